package anchor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"filippo.io/torchwood"
	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/trilha-audit/trilha/internal/trail"
)

// A witness speaks C2SP tlog-witness. It is asked each time how far it has got.
type witness struct {
	name, address string
	key           note.Verifier
}

// NewWitness returns the witness at a submission prefix. every may be zero.
func NewWitness(prefix, publicKey string, every time.Duration) (Target, error) {
	key, err := torchwood.NewCosignatureVerifier(publicKey)
	if err != nil {
		return Target{}, errors.New("key must be the witness's public key, one line in the form NAME+ID+KEY")
	}
	w := witness{"witness " + key.Name(), strings.TrimSuffix(prefix, "/") + "/add-checkpoint", key}
	return Target{Anchor: w, ID: fmt.Sprintf("%s%08x", witnessPrefix, key.KeyHash()), Name: w.name, Every: cmp.Or(every, time.Minute)}, nil
}

// errOvertaken is no failure: the witness has a later head of this log.
var errOvertaken = errors.New("it has just been given a later checkpoint")

func (w witness) Publish(ctx context.Context, t *trail.Trail, head trail.Head) (Evidence, error) {
	var known int64
	for range 3 { // The first try learns its size, which another server may then change.
		status, answer, err := w.submit(ctx, t, head, known)
		size, sizeErr := strconv.ParseUint(strings.TrimSpace(string(answer)), 10, 63)
		switch isConflict := status == http.StatusConflict && sizeErr == nil; {
		case err != nil:
			return Evidence{}, err
		case status == http.StatusOK:
			return w.open(head, answer)
		// Witnesses differ on how they refuse another root at the size that they have.
		case known > 0 && (status == http.StatusUnprocessableEntity || isConflict && int64(size) == known && known == head.Size):
			return Evidence{}, &AheadError{Name: w.name, Known: Known{Size: known, Differs: true}, LogSize: head.Size}
		case status == http.StatusNotFound || status == http.StatusForbidden:
			return Evidence{}, fmt.Errorf("it answered %d; check its url, and have it trust this trail's key, %s", status, t.SigningKey())
		case !isConflict:
			return Evidence{}, fmt.Errorf("it answered %d", status)
		}
		if known = int64(size); known > head.Size {
			return Evidence{}, w.explainLead(ctx, t, known)
		}
	}
	return Evidence{}, errors.New("the size that it knows keeps changing")
}

func (w witness) submit(ctx context.Context, t *trail.Trail, head trail.Head, known int64) (status int, answer []byte, err error) {
	var path tlog.TreeProof
	if known > 0 {
		if path, err = t.ProveTree(ctx, head.Size, known); err != nil {
			return 0, nil, err
		}
	}
	body := fmt.Appendf(nil, "old %d\n", known)
	for _, hash := range path {
		body = fmt.Appendln(body, hash)
	}
	return post(ctx, w.address, "text/plain; charset=utf-8", slices.Concat(body, []byte("\n"), head.Signed))
}

func (w witness) explainLead(ctx context.Context, t *trail.Trail, known int64) error {
	if err := t.Refresh(ctx); err != nil {
		return err
	}
	if size := t.Head().Size; known > size {
		return &AheadError{Name: w.name, Known: Known{Size: known}, LogSize: size}
	}
	return errOvertaken
}

// open keeps only the line of the configured key.
func (w witness) open(head trail.Head, lines []byte) (Evidence, error) {
	opened, err := note.Open(slices.Concat(head.Signed, lines), note.VerifierList(w.key))
	if err != nil {
		return Evidence{}, errors.New("its answer is not a cosignature by the configured key")
	}
	return Evidence{Cosignature: fmt.Sprintf("— %s %s\n", opened.Sigs[0].Name, opened.Sigs[0].Base64)}, nil
}

// Latest offers the log's head, since not every witness tells its root any other way.
func (w witness) Latest(ctx context.Context, t *trail.Trail) (Known, error) {
	head := t.Head()
	_, err := w.Publish(ctx, t, head)
	if ahead, ok := errors.AsType[*AheadError](err); ok {
		return ahead.Known, nil
	}
	if err != nil && !errors.Is(err, errOvertaken) {
		return Known{}, err
	}
	return Known{Size: head.Size}, nil
}
