package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"

	"github.com/trilha-audit/trilha/internal/access"
	"github.com/trilha-audit/trilha/internal/anchor"
	"github.com/trilha-audit/trilha/internal/config"
	"github.com/trilha-audit/trilha/internal/trail"
	"github.com/trilha-audit/trilha/proof"
)

// A SuccessorOrder asks for a trail to go on under a new origin.
type SuccessorOrder struct {
	Trail, Reason string
	// Checkpoint, if set, is the latest that anyone has kept.
	Checkpoint []byte
	// KeepTokens leaves them in force although a revocation may be among the lost records.
	KeepTokens bool
	// Confirmed is false to see what would happen, and change nothing.
	Confirmed bool
}

// A Successor is what was done, or would be.
type Successor struct {
	Confirmed bool      `json:"confirmed"`
	Continues string    `json:"continues"`
	Kept      int64     `json:"kept"`
	Lost      int64     `json:"lost"`
	Gap       trail.Gap `json:"gap"`
	// Unasked says which anchors gave no answer, and may know of more.
	Unasked       string `json:"unasked,omitzero"`
	RevokesTokens bool   `json:"revokes_tokens"`

	PublicKey  string `json:"public_key,omitzero"`
	OwnerToken string `json:"owner_token,omitzero"`
}

var errNothingLost = errors.New("it has its signing key, and nothing shows that it has lost records, so it needs no successor. " +
	"If someone has a later checkpoint, give it as --checkpoint. To replace a key that has leaked, use trilha key rotate")

// Succeed is the way on for a stopped server's trail that has lost records or its signing key.
func Succeed(ctx context.Context, cfg config.Config, order SuccessorOrder) (s Successor, err error) {
	ts := newTrails(cfg, slog.New(slog.DiscardHandler))
	if err := ts.openStoppedStore(ctx, order.Trail, !order.Confirmed); err != nil {
		return s, err
	}
	// The trail is never added to ts, which would note its head over the later one.
	defer func() { err = errors.Join(err, ts.Close()) }()
	keys, err := ts.folder.readKeys(order.Trail, true)
	if err == nil && keys.Vault == nil {
		err = fmt.Errorf("%w: a successor needs %s", errNoKeys, vaultKeyFile)
	}
	if err == nil {
		s, err = ts.findGap(ctx, ts.options(order.Trail, keys), order)
	}
	if err == nil && order.Confirmed {
		err = ts.succeed(context.WithoutCancel(ctx), ts.options(order.Trail, keys), order, &s)
	}
	return s, ts.explain(order.Trail, err)
}

func (ts *trails) findGap(ctx context.Context, opts trail.Options, order SuccessorOrder) (Successor, error) {
	opts.ReadOnly = true
	t, err := trail.Open(ctx, opts)
	if errors.Is(err, trail.ErrWrongKey) {
		return Successor{}, fmt.Errorf("the public key is not this log's, which may be from before an earlier successor; save the %s of that time as %s",
			PublicKeyFile, ts.folder.path(keysDir, order.Trail, verifyKeyFile))
	}
	if err != nil {
		return Successor{}, err
	}
	head := t.Head()
	if given, err := proof.ParseCheckpoint(order.Checkpoint); err == nil && given.Origin != head.Origin {
		return Successor{}, fmt.Errorf("the checkpoint that was given is not of %s", head.Origin)
	}
	claims, unasked, err := ts.contradictions(ctx, t, opts.Storage.Shared, order.Checkpoint)
	if err != nil {
		return Successor{}, err
	}
	s := Successor{Confirmed: order.Confirmed, Continues: head.Origin, Kept: head.Size, Gap: trail.Gap{Published: head.Size}}
	if unasked != nil {
		s.Unasked = unasked.Error()
	}
	if len(claims) > 0 {
		most := slices.MaxFunc(claims, func(a, b anchor.AheadError) int { return cmp.Compare(a.Size, b.Size) })
		s.Gap = trail.Gap{Causes: []string{trail.CauseLostRecords}, Published: max(most.Size, head.Size), KnownBy: most.Name, Checkpoint: string(most.Signed)}
		s.Lost, s.RevokesTokens = s.Gap.Published-head.Size, !order.KeepTokens
	}
	hasKey, err := t.HoldsSigningKey()
	// Another key than the log's is most likely one that the lost records rotated to.
	if !hasKey && (len(claims) == 0 || opts.Keys.Private == "") {
		s.Gap.Causes = append(s.Gap.Causes, trail.CauseLostKey)
	}
	if len(s.Gap.Causes) == 0 {
		return Successor{}, errors.Join(errNothingLost, unasked)
	}
	return s, err
}

// contradictions returns all who know of records that t's log does not have.
func (ts *trails) contradictions(ctx context.Context, t *trail.Trail, shared trail.Shared, given []byte) (claims []anchor.AheadError, unasked, err error) {
	ahead, unasked := anchor.Check(ctx, t, ts.anchorsOf(t.Name()).Targets)
	if ahead != nil {
		claims = append(claims, *ahead)
	}
	head := t.Head()
	// A later checkpoint may be signed by a key whose handover is lost too, so one from a trusted place is believed.
	weigh := func(name string, signed []byte, isTrusted bool) {
		c, _ := proof.ParseCheckpoint(signed) // A malformed one has no origin.
		// Its origin may be that of a successor which is among the lost records.
		if isTrusted && c.Size > head.Size && !t.IsPredecessors(signed) || errors.Is(t.CheckExtends(ctx, signed), trail.ErrOtherHistory) {
			claims = append(claims, anchor.AheadError{Name: name, Known: anchor.Known{Size: c.Size, Signed: signed}})
		}
	}
	noted, err := ts.folder.readHead(t.Name())
	if err != nil {
		return nil, nil, err
	}
	weigh("the checkpoint that was given", given, true)
	weigh("the server's note of its head", noted, true)
	if shared != nil {
		marks, err := shared.Look(ctx)
		if err != nil {
			return nil, nil, err
		}
		for _, lost := range marks.Lost {
			weigh("a server that saw them", lost, false)
		}
	}
	known, err := t.VaultKnowsOf(ctx)
	if known > head.Size {
		claims = append(claims, anchor.AheadError{Name: "the vault", Known: anchor.Known{Size: known}})
	}
	return claims, unasked, err
}

// succeed is done once the log has its record: a start finishes whatever a crash leaves of the rest.
func (ts *trails) succeed(ctx context.Context, opts trail.Options, order SuccessorOrder, s *Successor) (err error) {
	t, err := trail.OpenToSucceed(ctx, opts)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, t.Close(ctx)) }()
	gate, err := access.NewGate(ctx, t, access.Settings{})
	if err != nil {
		return err
	}
	// A start needs some note, and passes over a predecessor's.
	if !ts.folder.has(keysDir, t.Name(), headFile) {
		if err := ts.folder.write(string(t.Head().Signed), 0o600, keysDir, t.Name(), headFile); err != nil {
			return err
		}
	}
	if s.OwnerToken, err = gate.Succeed(ctx, s.Gap, order.Reason, s.RevokesTokens); err != nil {
		return err
	}
	s.PublicKey = t.PublicKey()
	if err := ts.noteHead(t); err != nil || t.Name() != access.MainTrail {
		return err
	}
	if s.OwnerToken != "" {
		err = ts.folder.write(s.OwnerToken+"\n", 0o600, OwnerTokenFile)
	}
	return errors.Join(err, ts.folder.write(s.PublicKey+"\n", 0o644, PublicKeyFile))
}
