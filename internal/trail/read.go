package trail

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/trilha-audit/trilha/internal/index"
	"github.com/trilha-audit/trilha/internal/jsontree"
	"github.com/trilha-audit/trilha/internal/mask"
	"github.com/trilha-audit/trilha/internal/record"
	"github.com/trilha-audit/trilha/internal/vault"
	"github.com/trilha-audit/trilha/proof"
)

// A Stored is an entry, parsed.
type Stored struct {
	Entry Entry
	Seal  proof.Seal
	Tree  jsontree.Node
}

// ID returns the record's event_id.
func (r *Stored) ID() string { return strings.Clone(r.Tree.TextAt("event_id")) }

// Action returns the record's action.
func (r *Stored) Action() string { return r.Tree.TextAt("action") }

// wasMasked reports whether the record shows that it was given a vault entry.
func (r *Stored) wasMasked() bool {
	return r.Tree.Get("vault") != nil || r.Tree.Get("mentions") != nil && !record.IsSystem(r.Action())
}

// parse refuses a record that is not the one that its seal names.
func parse(e Entry) (*Stored, error) {
	r := &Stored{Entry: e}
	var err error
	if r.Seal, err = proof.ParseSeal(e.Seal); err == nil && r.Seal.Index == e.Index && r.Seal.RecordHash == proof.RecordHash(e.Record) {
		if r.Tree, err = jsontree.Parse(e.Record); err == nil {
			return r, nil
		}
	}
	return nil, fmt.Errorf("%w: entry %d is missing or does not match its seal", ErrCorrupt, e.Index)
}

// Records yields the records at indexes, in that order. The bytes of each
// one's Entry are valid only until the next.
func (t *Trail) Records(ctx context.Context, indexes iter.Seq[int64]) iter.Seq2[*Stored, error] {
	return func(yield func(*Stored, error) bool) {
		for e, err := range t.log.Read(ctx, indexes) {
			var r *Stored
			if err == nil {
				r, err = parse(e)
			}
			if !yield(r, err) || err != nil {
				return
			}
		}
	}
}

// Entries yields the entries at indexes as they are stored, checking nothing.
// Those that are absent are passed over, for a verifier to miss.
func (t *Trail) Entries(ctx context.Context, indexes iter.Seq[int64]) iter.Seq2[proof.Entry, error] {
	return func(yield func(proof.Entry, error) bool) {
		for e, err := range t.log.Read(ctx, indexes) {
			if (err != nil || e.Seal != nil) && !yield(proof.Entry{Seal: e.Seal, Record: e.Record}, err) {
				return
			}
		}
	}
}

// All yields the indexes that h covers.
func (h Head) All() iter.Seq[int64] { return span(0, h.Size) }

// Find returns the record with an event id, or nil.
func (t *Trail) Find(ctx context.Context, eventID string) (*Stored, error) {
	found, err := t.index.Lookup(ctx, []index.Term{record.EventID.Term(eventID)})
	if err != nil {
		return nil, err
	}
	for r, err := range t.Records(ctx, slices.Values(found[0])) {
		if err != nil {
			return nil, err
		}
		if r.ID() == eventID {
			r.Entry.Seal, r.Entry.Record = slices.Clone(r.Entry.Seal), slices.Clone(r.Entry.Record)
			return r, nil
		}
	}
	return nil, nil
}

// Search returns the places of the first limit records that may fit q.
func (t *Trail) Search(ctx context.Context, q index.Query, limit int) ([]index.Hit, error) {
	return t.index.Search(ctx, q, limit)
}

// Actions splits the trail's actions by whether keep accepts them. It reports
// false when there are too many for all to be known.
func (t *Trail) Actions(keep func(string) bool) (kept, dropped []string, complete bool) {
	kept, complete = t.index.Labels(func(action string) bool {
		if keep(action) {
			return true
		}
		dropped = append(dropped, action)
		return false
	})
	return kept, dropped, complete
}

// Pseudonyms finds the pseudonyms that exist, and never creates one. It is for
// one goroutine.
type Pseudonyms struct {
	ctx   context.Context
	vault *vault.Vault
	// Err is the first failure, after which nothing is found.
	Err error
}

// Pseudonyms starts looking.
func (t *Trail) Pseudonyms(ctx context.Context) *Pseudonyms {
	return &Pseudonyms{ctx: ctx, vault: t.vault}
}

// Find is a mask.Pseudonyms.
func (p *Pseudonyms) Find(id mask.Identifier) (pseudonym string) {
	if p.Err == nil {
		pseudonym, p.Err = p.vault.Pseudonym(p.ctx, id)
	}
	return pseudonym
}

// Exists reports whether some identifier has pseudonym.
func (p *Pseudonyms) Exists(pseudonym string) (exists bool) {
	if p.Err == nil {
		exists, p.Err = p.vault.Knows(p.ctx, pseudonym)
	}
	return exists
}

// Originals returns what masking took out of a record, by pointer, and the
// pointers whose originals the vault no longer has.
func (t *Trail) Originals(ctx context.Context, r *Stored) (originals []proof.Original, gone []string, err error) {
	commitments := r.Tree.ItemsAt("vault")
	if len(commitments) == 0 {
		return nil, nil, nil
	}
	entry, err := t.vault.Entry(ctx, r.Entry.Index, r.Seal.RecordHash)
	if err != nil {
		return nil, nil, fmt.Errorf("record %d: %w", r.Entry.Index, err)
	}
	return openCommitments(r, entry)
}
