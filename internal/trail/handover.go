package trail

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"

	"golang.org/x/mod/sumdb/note"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/keychain"
	"github.com/trilha-audit/trilha/proof"
)

const signingKeyLock = "signing key"

// A keyChange is how the commit that hands the log over is signed.
type keyChange struct {
	keys    keyring
	signers []note.Signer
}

// RotateSigningKey hands the log over to a new key, while events go on being
// recorded, and destroys the old one. After a crash the log says which key signs.
func (t *Trail) RotateSigningKey(ctx context.Context, by trilha.Actor) (public string, receipts trilha.Receipts, err error) {
	err = t.Exclusively(context.WithoutCancel(ctx), signingKeyLock, func(held context.Context) error {
		// A rotation that was cut short ends first, so that its key cannot be promoted over this one's.
		if err := t.promoteKey(); err != nil {
			return err
		}
		var private string
		if private, public, err = note.GenerateKey(rand.Reader, t.Head().Origin); err != nil {
			return err
		}
		receipts, err = t.handOver(held, private, keychain.Handover{Next: public}, func(h keychain.Handover) []Act {
			return []Act{{
				Action: proof.ActionKeyRotated, Actor: by, Subject: trilha.Ref{Type: "trail", ID: t.Name()}, IsState: true,
				Metadata: map[string]string{"public_key": h.Next, "previous_key": h.Previous, "handover": string(h.Signed)},
			}}
		})
		return err
	})
	return public, receipts, err
}

// handOver completes h in its turn, and commits the acts, of which the first must carry it.
func (t *Trail) handOver(ctx context.Context, private string, h keychain.Handover, acts func(keychain.Handover) []Act) (trilha.Receipts, error) {
	next, err := note.NewSigner(private)
	if err != nil {
		return trilha.Receipts{}, err
	}
	if err := t.opts.KeyStore.Stage(private, t.NamingKey()); err != nil {
		return trilha.Receipts{}, fmt.Errorf("save the new key: %w", err)
	}
	receipts, err := t.submitAlone(ctx, func() (*request, error) {
		head, change := t.Head(), &keyChange{signers: []note.Signer{next}}
		h.Size, h.Root, h.Previous, h.Published = head.Size, head.Root, head.SigningKey(), max(h.Published, head.Size)
		if !h.IsSuccession() {
			old, err := t.withSigner(head.keys)
			if err != nil {
				return nil, err
			}
			change.signers = slices.Insert(change.signers, 0, old.signer)
		}
		if h.Signed, err = h.Sign(change.signers...); err != nil {
			return nil, err
		}
		if change.keys, err = head.keys.extend(h.Signed); err != nil {
			return nil, err
		}
		change.keys = change.keys.holding(private)
		r, err := draftActs(ctx, nil, acts(h))
		if err == nil {
			r.keyChange = change
		}
		return r, err
	})
	if err != nil {
		return trilha.Receipts{}, err
	}
	if err := t.promoteKey(); err != nil {
		return trilha.Receipts{}, fmt.Errorf("the new key signs, but the old one stays on the disk until the next start: %w", err)
	}
	return receipts, nil
}
