package proof

import (
	"bytes"
	"encoding/base64"
	"errors"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// A Checkpoint commits to the first Size entries of the log named Origin.
type Checkpoint struct {
	Origin string
	Size   int64
	Root   Hash
}

var (
	errNotCheckpoint = errors.New("not a signed checkpoint: expected an origin, a size, a hash, an empty line and a signature")
	errOtherTrail    = errors.New("the checkpoint and the key belong to different trails")
	errOtherKey      = errors.New("the checkpoint is not signed by this key")
	errBadSignature  = errors.New("the checkpoint does not match its signature")
)

// Sign returns c as a signed note. Each signer's name must be c's origin.
func (c Checkpoint) Sign(signers ...note.Signer) ([]byte, error) {
	if slices.ContainsFunc(signers, func(s note.Signer) bool { return s.Name() != c.Origin }) {
		return nil, errOtherTrail
	}
	return note.Sign(&note.Note{Text: fmt.Sprintf("%s\n%d\n%s\n", c.Origin, c.Size, c.Root)}, signers...)
}

// OpenCheckpoint reads a checkpoint that key signed, and whose origin is the
// key's name. Signatures by other keys are ignored. Like [ParseCheckpoint] and
// [ParseKey], it forgives a byte order mark, CRLF and blank space at either end.
func OpenCheckpoint(signed []byte, key note.Verifier) (Checkpoint, error) {
	c, err := ParseCheckpoint(signed)
	if err != nil {
		return Checkpoint{}, err
	}
	if c.Origin != key.Name() {
		return Checkpoint{}, errOtherTrail
	}
	_, err = note.Open(tidy(signed), note.VerifierList(key))
	if _, ok := errors.AsType[*note.UnverifiedNoteError](err); ok {
		return Checkpoint{}, errOtherKey
	}
	if err != nil {
		return Checkpoint{}, errBadSignature
	}
	return c, nil
}

// ParseCheckpoint reads a checkpoint without checking its signature.
func ParseCheckpoint(signed []byte) (Checkpoint, error) {
	_, err := note.Open(tidy(signed), nil)
	unverified, ok := errors.AsType[*note.UnverifiedNoteError](err)
	if !ok {
		return Checkpoint{}, errNotCheckpoint
	}
	for _, signature := range unverified.Note.UnverifiedSigs {
		// note.Open ignores base64's spare bits, where a change would go unseen.
		if _, err := base64.StdEncoding.Strict().DecodeString(signature.Base64); err != nil {
			return Checkpoint{}, errNotCheckpoint
		}
	}
	lines := strings.Split(strings.TrimSuffix(unverified.Note.Text, "\n"), "\n")
	if len(lines) < 3 || slices.Contains(lines, "") {
		return Checkpoint{}, errNotCheckpoint
	}
	size, sizeOK := parseCount([]byte(lines[1]))
	root, rootOK := parseBase64Hash(lines[2])
	if !sizeOK || !rootOK {
		return Checkpoint{}, errNotCheckpoint
	}
	return Checkpoint{Origin: lines[0], Size: size, Root: root}, nil
}

// Extends reports whether proof shows that c's log begins with old's.
func (c Checkpoint) Extends(old Checkpoint, proof tlog.TreeProof) bool {
	if old.Size == 0 {
		return old.Root == emptyRoot && len(proof) == 0
	}
	return tlog.CheckTree(proof, c.Size, c.Root, old.Size, old.Root) == nil
}

// ParseKey reads a public key, as a server writes it to trail.pub. Its errors
// never repeat the text.
func ParseKey(text string) (note.Verifier, error) {
	text = strings.TrimSuffix(string(tidy([]byte(text))), "\n")
	if strings.Contains(text, "PRIVATE+KEY+") || strings.Contains(text, "PRIVATE KEY") {
		return nil, errors.New("this is a private key: keep it secret, and use the public key in trail.pub")
	}
	key, err := note.NewVerifier(text)
	if err != nil {
		return nil, errors.New("not a trail's public key: expected the one line of trail.pub, in the form ORIGIN+ID+KEY")
	}
	return key, nil
}

// tidy undoes what editors, shells and mail do to a small text file.
func tidy(file []byte) []byte {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), file) // It replaces what it cannot decode.
	return append(bytes.TrimSpace(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n"))), '\n')
}

// parseBase64Hash accepts only the one spelling that Hash.String writes.
func parseBase64Hash(text string) (Hash, bool) {
	h, err := tlog.ParseHash(text)
	return h, err == nil && h.String() == text
}

func parseBase64Hashes(texts []string) ([]Hash, bool) {
	hashes := make([]Hash, len(texts))
	for i, text := range texts {
		var ok bool
		if hashes[i], ok = parseBase64Hash(text); !ok {
			return nil, false
		}
	}
	return hashes, true
}
