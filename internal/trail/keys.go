package trail

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"

	"golang.org/x/mod/sumdb/note"

	"github.com/trilha-audit/trilha/internal/index"
	"github.com/trilha-audit/trilha/internal/keychain"
	"github.com/trilha-audit/trilha/internal/record"
	"github.com/trilha-audit/trilha/proof"
)

// A KeyStore keeps a trail's signing keys where every server finds them. A new
// key is staged, then named in the log, then promoted, so that at every moment
// the store has the key that the log ends under.
type KeyStore interface {
	// Load returns the signing key, if there is one, and those that are staged.
	Load() (private []string, err error)
	// Stage durably adds a key, and keeps naming as Keys.Naming.
	Stage(private string, naming []byte) error
	// Promote durably puts a staged key in the signing key's place, and makes
	// public Keys.Public. It does nothing that has been done.
	Promote(private, public string) error
}

// A keyring is the keys of a log as of some head. It never changes.
type keyring struct {
	chain keychain.Chain
	// given and public are Keys.Public, the only key of a log with no handover.
	given  note.Verifier
	public string
	// private is the last that this server held, and signer is nil unless it is the current one.
	private string
	signer  note.Signer
}

func (k keyring) current() note.Verifier { return k.chain.KeyAt(math.MaxInt64, k.given) }

func (k keyring) firstOrigin() string { return k.chain.KeyAt(0, k.given).Name() }

// firstOfOrigin is the key that verifiers were given.
func (k keyring) firstOfOrigin() string {
	if len(k.chain) == 0 {
		return k.public
	}
	for _, h := range slices.Backward(k.chain) {
		if h.IsSuccession() {
			return h.Next
		}
	}
	return k.chain[0].Previous
}

func (k keyring) extend(handovers ...[]byte) (_ keyring, err error) {
	if len(handovers) > 0 {
		k.signer = nil
		k.chain, err = k.chain.Extend(handovers...)
	}
	return k, err
}

// holding returns k with whichever of the private keys is the current one.
func (k keyring) holding(candidates ...string) keyring {
	probe := []byte("Is this the key?") // Two keys can be made to have the same id.
	for _, private := range candidates {
		if signer, err := note.NewSigner(private); err == nil && signer.KeyHash() == k.current().KeyHash() {
			if signature, err := signer.Sign(probe); err == nil && k.current().Verify(probe, signature) {
				k.private, k.signer = private, signer
			}
		}
	}
	return k
}

// withSigner looks for the current key where another server, or a rotation cut short, has left it.
func (t *Trail) withSigner(k keyring) (keyring, error) {
	if k.signer != nil {
		return k, nil
	}
	if k = k.holding(t.opts.Keys.Private); k.signer == nil && t.opts.KeyStore != nil {
		stored, err := t.opts.KeyStore.Load()
		if err != nil {
			return k, err
		}
		k = k.holding(stored...)
	}
	if k.signer == nil {
		return k, fmt.Errorf("%w: it is missing, malformed, or not the one that the log ends under", ErrWrongKey)
	}
	return k, nil
}

// loadKeys adds the handovers between the head and size. They prove
// themselves, and one that is hidden leaves a head that does not open.
func (t *Trail) loadKeys(ctx context.Context, size int64) (keyring, error) {
	k, first, indexed := t.Head().keys, t.Head().Size, t.index.Size()
	found, err := t.Having(ctx, []index.Term{record.Action.Term(proof.ActionKeyRotated), record.Action.Term(proof.ActionContinued)})
	if errors.Is(err, index.ErrDamaged) && t.ReadOnly() {
		found, indexed = nil, 0
	} else if err != nil {
		return k, err
	}
	found = slices.DeleteFunc(found, func(at int64) bool { return at < first || at >= min(size, indexed) })
	for _, indexes := range []iter.Seq[int64]{slices.Values(found), span(max(first, indexed), size)} {
		for e, err := range t.log.Read(ctx, indexes) {
			if errors.Is(err, ErrCorrupt) && t.ReadOnly() {
				break
			}
			if err != nil {
				return k, err
			}
			if handover := proof.HandoverIn(e.Record); handover != nil {
				if k, err = k.extend(handover); err != nil {
					return k, fmt.Errorf("%w: see entry %d: %w", ErrAltered, e.Index, err)
				}
			}
		}
	}
	return k, nil
}

// sign ends a batch. With a change of key, that is the batch's only request.
func (t *Trail) sign(h *Head, change *keyChange) (err error) {
	var signers []note.Signer
	if change != nil {
		h.keys, h.Origin, signers = change.keys, change.keys.current().Name(), change.signers
	} else if t.opts.isSucceeding {
		return errClosed // The origin is never to sign again.
	} else if h.keys, err = t.withSigner(h.keys); err != nil {
		return err
	} else {
		signers = []note.Signer{h.keys.signer}
	}
	h.Signed, err = h.Sign(signers...)
	return err
}

// PublicKey returns the key that verifiers hold: the first of the trail's origin,
// which leads to all the others.
func (t *Trail) PublicKey() string {
	if t.ReadOnly() {
		return t.opts.Keys.Public // The log is yet to be judged.
	}
	return t.Head().keys.firstOfOrigin()
}

// SigningKey returns the public half of the key that signs now.
func (t *Trail) SigningKey() string { return t.Head().SigningKey() }

// SigningKey returns the public half of the key that signed h.
func (h Head) SigningKey() string {
	if chain := h.keys.chain; len(chain) > 0 {
		return chain[len(chain)-1].Next
	}
	return h.keys.public
}

// Handovers returns those among the first size records, for proof.FollowKeys.
func (t *Trail) Handovers(size int64) [][]byte { return t.Head().keys.chain.Before(size).Notes() }

// OpenCheckpoint reads a checkpoint that was signed by the trail's key at that
// size, which may be a predecessor's, or either key of a rotation.
func (t *Trail) OpenCheckpoint(signed []byte) (proof.Checkpoint, error) {
	k := t.Head().keys
	claimed, _ := proof.ParseCheckpoint(signed) // A malformed one opens with no key.
	if retired, ok := k.chain.RetiredAt(claimed.Size); ok {
		if c, err := proof.OpenCheckpoint(signed, retired); err == nil {
			return c, nil
		}
	}
	return k.open(signed)
}

func (k keyring) open(signed []byte) (proof.Checkpoint, error) {
	claimed, err := proof.ParseCheckpoint(signed)
	if err != nil {
		return claimed, err
	}
	return proof.OpenCheckpoint(signed, k.chain.KeyAt(claimed.Size, k.given))
}

// IsPredecessors reports whether a checkpoint is of an origin that has ended. It then binds nothing.
func (t *Trail) IsPredecessors(signed []byte) bool { return t.Head().keys.isPredecessors(signed) }

func (k keyring) isPredecessors(signed []byte) bool {
	claimed, _ := proof.ParseCheckpoint(signed) // A malformed one has no origin.
	return slices.ContainsFunc(k.chain, func(h keychain.Handover) bool {
		return h.IsSuccession() && keychain.Origin(h.Previous) == claimed.Origin
	})
}

// promoteKey destroys the retired key, if a change has left one.
func (t *Trail) promoteKey() error {
	k, err := t.withSigner(t.Head().keys)
	if err != nil || len(k.chain) == 0 || t.opts.KeyStore == nil {
		return err
	}
	return t.opts.KeyStore.Promote(k.private, k.firstOfOrigin())
}

// checkNotBehind believes a note from the keys folder without its signature,
// which may be by a key whose handover is among the lost records.
func checkNotBehind(origin string, size int64, noted []byte) error {
	if c, _ := proof.ParseCheckpoint(noted); c.Origin == origin && c.Size > size {
		return fmt.Errorf("%w: it has %d records, and the checkpoint covers %d", ErrOtherHistory, size, c.Size)
	}
	return nil
}
