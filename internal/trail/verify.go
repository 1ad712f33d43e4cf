package trail

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"

	"golang.org/x/mod/sumdb/note"

	"github.com/trilha-audit/trilha/internal/index"
	"github.com/trilha-audit/trilha/internal/jsontree"
	"github.com/trilha-audit/trilha/internal/record"
	"github.com/trilha-audit/trilha/internal/vault"
	"github.com/trilha-audit/trilha/proof"
)

// An inspection checks what is stored beside the log against its records.
type inspection struct {
	*Trail
	faults proof.Report
	tree   proof.Tree
	parser jsontree.Parser
	index  *index.Audit

	beingRemoved []record.Ranges
	vaultWalk
}

// Verify checks the log as an outsider would, and then what an outsider cannot
// see: that the index hides no record, and that the vault has lost or changed
// nothing. Without opts.Key it trusts the trail's own.
func (t *Trail) Verify(ctx context.Context, opts proof.Options) (proof.Report, error) {
	if opts.Key == nil {
		opts.Key, _ = note.NewVerifier(t.PublicKey()) // The trail has opened with it.
	}
	opts.Now = t.Now()
	release, err := t.KeepSteady(ctx)
	if err != nil {
		return proof.Report{}, err
	}
	defer release()
	in := &inspection{Trail: t, vaultWalk: vaultWalk{checked: map[string]bool{}, announced: map[int64]*Destruction{}}}
	if err := t.noteOthersPurges(ctx); err != nil {
		return proof.Report{}, err
	}
	audit, err := t.index.StartAudit(ctx)
	if err == nil {
		in.index = audit
	} else if err := in.tolerate(err, -1, "The search index is corrupt."); err != nil {
		return proof.Report{}, err
	}
	// The index is read first and the vault last, so each covers what it should.
	head := t.Head()
	opts.Handovers = head.keys.chain.Notes()
	in.findBeingRemoved(ctx, head)
	var stop func()
	in.nextEntry, stop = iter.Pull2(t.vault.Entries(ctx, 0))
	defer stop()

	report, err := proof.VerifyLog(head.Signed, in.entries(ctx, head), opts)
	if err == nil {
		err = in.inspectPseudonyms(ctx)
	}
	if err != nil {
		return proof.Report{}, err
	}
	if report.Verdict == proof.Intact {
		if err := in.checkEnds(ctx, head); err != nil {
			return proof.Report{}, err
		}
	}
	if in.faults.Verdict != "" && report.Verdict != proof.Unreadable {
		report.Flag(in.faults.Verdict, *cmp.Or(in.faults.FirstBadIndex, new(int64(-1))), in.faults.Detail)
	}
	if report.VaultLost = in.lost; in.lost > 0 {
		report.Detail += fmt.Sprintf(" A restore found no backup of the personal data of %d of the records, and declared it lost.", in.lost)
	}
	if t.vault.IsLocked() {
		report.Detail += " The vault was not checked, since its key is missing."
	}
	return report, nil
}

// tolerate turns damage into a finding. Any other error ends the verification.
func (in *inspection) tolerate(err error, at int64, detail string) error {
	if errors.Is(err, ErrCorrupt) || errors.Is(err, vault.ErrDamaged) || errors.Is(err, index.ErrDamaged) {
		in.faults.Flag(proof.Altered, at, detail)
		return nil
	}
	return err
}

// entries inspects each entry once the verifier has accepted it.
func (in *inspection) entries(ctx context.Context, head Head) iter.Seq2[proof.Entry, error] {
	return func(yield func(proof.Entry, error) bool) {
		var next int64
		for e, err := range in.log.Read(ctx, head.All()) {
			if err == nil {
				next = e.Index + 1
				if e.Seal == nil {
					continue
				}
				if !yield(proof.Entry{Seal: e.Seal, Record: e.Record}, nil) {
					return
				}
				err = in.inspect(ctx, e)
			}
			if err != nil {
				if err := in.tolerate(err, next, fmt.Sprintf("The stored log is corrupt at entry %d.", next)); err != nil {
					yield(proof.Entry{}, err)
				}
				return
			}
		}
	}
}

func (in *inspection) inspect(ctx context.Context, e Entry) error {
	r, err := parseWith(&in.parser, e)
	if err != nil && !e.isRemoved() || in.tree.Size() != e.Index {
		return nil // The verifier reports it, and what follows cannot be compared.
	}
	if !slices.Equal(e.Subtrees, storedSubtrees(in.tree.Append(proof.EntryHash(e.Seal)))) {
		in.faults.Flag(proof.Altered, e.Index, fmt.Sprintf("The tree hashes stored with entry %d were changed.", e.Index))
	}
	isBeingRemoved := slices.ContainsFunc(in.beingRemoved, func(ranges record.Ranges) bool { return ranges.Has(e.Index) })
	if err := in.inspectIndex(ctx, e, r, isBeingRemoved); err != nil || r == nil || isBeingRemoved || in.vault.IsLocked() {
		return err
	}
	if err := in.inspectVault(ctx, r); err != nil {
		return in.tolerate(err, e.Index, fmt.Sprintf("The vault's data for record %d was changed.", e.Index))
	}
	return nil
}

// inspectIndex takes a nil r for a removed record.
func (in *inspection) inspectIndex(ctx context.Context, e Entry, r *Stored, isBeingRemoved bool) error {
	if in.index == nil {
		return nil
	}
	if isBeingRemoved {
		in.index.Excuse()
	}
	var doc index.Doc
	if r == nil {
		seal, _ := proof.ParseSeal(e.Seal) // The verifier has accepted it.
		doc = describe(e, seal)
	} else {
		doc = record.Summarise(&r.Tree).Doc(r.Seal.RecordedAt)
	}
	bad, err := in.index.Add(ctx, doc)
	if err == nil && bad >= 0 {
		in.faults.Flag(proof.Altered, bad, fmt.Sprintf("The search index was changed: it hides or misplaces record %d or one soon after it.", bad))
	}
	return err
}

// findBeingRemoved notes the removals that a crash has left half done.
func (in *inspection) findBeingRemoved(ctx context.Context, head Head) {
	for r, err := range in.State(ctx, in.destroyed.Load(), head.Size, ActionRemoved) {
		if err != nil {
			return // The pass over the log finds whatever is wrong.
		}
		if d, err := destructionOf(r); err == nil {
			in.beingRemoved = append(in.beingRemoved, d.Ranges)
		}
	}
}

// checkEnds looks for signs that the log once went further.
func (in *inspection) checkEnds(ctx context.Context, head Head) error {
	if !in.ReadOnly() {
		size, _, err := in.log.Head(ctx)
		if err == nil && size < head.Size {
			in.faults.Flag(proof.Incomplete, size, "The stored log is shorter than the server knows it to be.")
		}
		return err
	}
	if in.Trail.index.Size() > head.Size {
		in.faults.Flag(proof.Incomplete, head.Size, "The search index knows of records that the log no longer has.")
	}
	// The note may be signed by a key whose handover is among the lost records.
	floor, err := proof.ParseCheckpoint(in.opts.Floor)
	if err == nil && floor.Size <= head.Size {
		_, err = head.keys.open(in.opts.Floor)
	}
	if err != nil || floor.Origin != head.Origin {
		return nil // There is no note of an earlier head to go by.
	}
	if floor.Size > head.Size {
		in.faults.Flag(proof.Incomplete, head.Size, fmt.Sprintf("The server last noted a log of %d records, but only %d are there.", floor.Size, head.Size))
	} else if _, err = in.ProveExtends(ctx, head.Checkpoint, floor); errors.Is(err, ErrOtherHistory) {
		in.faults.Flag(proof.Altered, -1, "The log is not the one that the server last noted: it was rewritten and signed again.")
	} else if err != nil {
		return in.tolerate(err, -1, "The stored tree is corrupt.")
	}
	return nil
}
