// Package keychain follows a log from one signing key to the next. It is apart
// from package proof so that the Go client can use it and stay light.
package keychain

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
)

// A Handover says that Previous signed a log's first Size entries, which have
// that Root, and that Next signs every longer checkpoint.
type Handover struct {
	Size int64
	Root tlog.Hash
	// Previous and Next are note verifier keys. If their names differ, Next is
	// a successor's, which Previous does not vouch for.
	Previous, Next string
	// Published is, for a successor, the most entries that its predecessor is known to have signed.
	Published int64

	// Signed is the note that the rest was read from.
	Signed         []byte
	previous, next note.Verifier
}

// Origin returns the name of a note verifier key.
func Origin(key string) string {
	origin, _, _ := strings.Cut(key, "+")
	return origin
}

// IsSuccession reports whether h starts a new origin.
func (h Handover) IsSuccession() bool { return Origin(h.Previous) != Origin(h.Next) }

func (h Handover) text() string {
	text := fmt.Sprintf("%s\n%d\n%s\nprevious %s\nnext %s\n", Origin(h.Next), h.Size, h.Root, h.Previous, h.Next)
	if h.IsSuccession() {
		text += fmt.Sprintf("published %d\n", h.Published)
	}
	return text
}

// Sign takes the previous key's signer, unless h is a succession, and then the next one's.
func (h Handover) Sign(signers ...note.Signer) ([]byte, error) {
	return note.Sign(&note.Note{Text: h.text()}, signers...)
}

// The reasons why a chain is not followed.
var (
	ErrBadHandover = errors.New("a handover is malformed, is not signed by its keys, or does not follow the one before it")
	ErrUnrelated   = errors.New("the key is none of those that the handovers name")
	ErrSucceeded   = errors.New("the key is of a trail that has ended, and does not vouch for its successor")
)

const maxSize = 1<<53 - 1

// open accepts only the one spelling that Sign writes.
func open(signed []byte) (Handover, error) {
	h := Handover{Signed: bytes.Clone(signed)}
	var origin, root string
	// Whatever does not scan shows when the note is written again.
	_, _ = fmt.Sscanf(string(signed), "%s\n%d\n%s\nprevious %s\nnext %s\npublished %d\n", &origin, &h.Size, &root, &h.Previous, &h.Next, &h.Published)
	var errs [3]error
	h.Root, errs[0] = tlog.ParseHash(root)
	h.previous, errs[1] = note.NewVerifier(h.Previous)
	h.next, errs[2] = note.NewVerifier(h.Next)
	if errors.Join(errs[:]...) != nil || h.Size < 1 || max(h.Size, h.Published) > maxSize || h.IsSuccession() && h.Published < h.Size {
		return Handover{}, ErrBadHandover
	}
	signers := []note.Verifier{h.previous, h.next}
	if h.IsSuccession() {
		signers = signers[1:]
	}
	opened, err := note.Open(signed, note.VerifierList(signers...))
	if err != nil || len(opened.Sigs) != len(signers) {
		return Handover{}, ErrBadHandover
	}
	want := h.text() + "\n"
	for i, signature := range opened.Sigs {
		if signature.Hash != signers[i].KeyHash() || !isStrictBase64(signature.Base64) {
			return Handover{}, ErrBadHandover
		}
		want += "— " + signature.Name + " " + signature.Base64 + "\n"
	}
	if want != string(signed) {
		return Handover{}, ErrBadHandover
	}
	return h, nil
}

// note.Open ignores base64's spare bits, where a change would go unseen.
func isStrictBase64(text string) bool {
	_, err := base64.StdEncoding.Strict().DecodeString(text)
	return err == nil
}

// A Chain is a log's handovers, in order. It is never changed.
type Chain []Handover

// Extend returns c with further signed handovers. It checks that they hold
// together, and CheckFrom that they are to be believed.
func (c Chain) Extend(handovers ...[]byte) (Chain, error) {
	c = slices.Clip(c)
	for _, signed := range handovers {
		h, err := open(signed)
		if err != nil || len(c) > 0 && (h.Previous != c[len(c)-1].Next || h.Size <= c[len(c)-1].Size) {
			return nil, ErrBadHandover
		}
		c = append(c, h)
	}
	return c, nil
}

// CheckFrom returns nil if whoever trusts key may trust c. Trust goes back from
// a key to all before it, but forward only within its origin.
func (c Chain) CheckFrom(key note.Verifier) error {
	if len(c) == 0 {
		return nil
	}
	for _, h := range slices.Backward(c) {
		if _, err := note.Open(h.Signed, note.VerifierList(key)); err == nil {
			return nil
		}
		if h.IsSuccession() {
			break
		}
	}
	if slices.ContainsFunc(c, func(h Handover) bool { return h.IsSuccession() && h.previous.Name() == key.Name() }) {
		return ErrSucceeded
	}
	return ErrUnrelated
}

// KeyAt returns the key that signs the checkpoint of a size. In a log with no
// handover, that is only.
func (c Chain) KeyAt(size int64, only note.Verifier) note.Verifier {
	if len(c) == 0 {
		return only
	}
	if before := c.Before(size); len(before) > 0 {
		return before[len(before)-1].next
	}
	return c[0].previous
}

// RetiredAt returns the other key that signs the checkpoint of a size, if that ends
// with a rotation's record. A witness that knows only this one keeps no other signature.
func (c Chain) RetiredAt(size int64) (key note.Verifier, ok bool) {
	for _, h := range c {
		if h.Size == size-1 && !h.IsSuccession() {
			return h.previous, true
		}
	}
	return nil, false
}

// Before returns the handovers whose records are among the first size entries.
func (c Chain) Before(size int64) Chain {
	if i := slices.IndexFunc(c, func(h Handover) bool { return h.Size >= size }); i >= 0 {
		return c[:i]
	}
	return c
}

// Notes returns each handover as it was signed.
func (c Chain) Notes() (notes [][]byte) {
	for _, h := range c {
		notes = append(notes, h.Signed)
	}
	return notes
}
