package trail

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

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

// Metadata decodes the metadata of one of Trilha's own records.
func (r *Stored) Metadata[T any]() (T, error) {
	var stored struct {
		Metadata T `json:"metadata"`
	}
	err := json.Unmarshal(r.Entry.Record, &stored)
	return stored.Metadata, err
}

// Time returns when the event occurred or, if it does not say, when it was recorded.
func (r *Stored) Time() time.Time {
	if at, ok := record.OccurredAt(&r.Tree); ok {
		return at
	}
	return r.Seal.RecordedAt
}

// parse refuses a record that is not the one that its seal names.
func parse(e Entry) (*Stored, error) { return parseWith(new(jsontree.Parser), e) }

func parseWith(parser *jsontree.Parser, e Entry) (*Stored, error) {
	r := &Stored{Entry: e}
	var err error
	if r.Seal, err = proof.ParseSeal(e.Seal); err == nil && r.Seal.Index == e.Index && r.Seal.RecordHash == proof.RecordHash(e.Record) {
		if r.Tree, err = parser.Parse(e.Record); err == nil {
			return r, nil
		}
	}
	return nil, fmt.Errorf("%w: entry %d is missing or does not match its seal", ErrCorrupt, e.Index)
}

// Records yields the records at indexes, in that order, but for those that are
// removed. Each is valid only until the next, but for the strings in its Tree.
func (t *Trail) Records(ctx context.Context, indexes iter.Seq[int64]) iter.Seq2[*Stored, error] {
	return func(yield func(*Stored, error) bool) {
		parser := parsers.Get().(*jsontree.Parser)
		defer parsers.Put(parser)
		for e, err := range t.log.Read(ctx, indexes) {
			if e.isRemoved() {
				continue
			}
			var r *Stored
			if err == nil {
				r, err = parseWith(parser, e)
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

// Find returns the record with an event id, or nil if there is none or it is removed.
func (t *Trail) Find(ctx context.Context, eventID string) (*Stored, error) {
	found, err := t.Having(ctx, []index.Term{record.EventID.Term(eventID)})
	if err != nil {
		return nil, err
	}
	for r, err := range t.Records(ctx, slices.Values(found)) {
		if err != nil {
			return nil, err
		}
		if r.ID() == eventID {
			return parse(Entry{Index: r.Entry.Index, Seal: slices.Clone(r.Entry.Seal), Record: slices.Clone(r.Entry.Record)})
		}
	}
	return nil, nil
}

// FindRemoved returns the index of the removed record that had an event id.
func (t *Trail) FindRemoved(ctx context.Context, eventID string) (at int64, isFound bool, err error) {
	found, err := t.Having(ctx, []index.Term{record.EventID.Term(eventID)})
	if err != nil {
		return 0, false, err
	}
	for e, err := range t.log.Read(ctx, slices.Values(found)) {
		if err != nil || e.isRemoved() && e.Trace.ID() == record.HashID(eventID) {
			return e.Index, err == nil, err
		}
	}
	return 0, false, nil
}

// Having returns, in ascending order, the indexes of the records that may have any of terms.
func (t *Trail) Having(ctx context.Context, terms []index.Term) ([]int64, error) {
	return t.index.Lookup(ctx, terms)
}

// Search returns the places of the first limit records that may fit q.
func (t *Trail) Search(ctx context.Context, q index.Query, limit int) ([]index.Hit, error) {
	return t.index.Search(ctx, q, limit)
}

// Count returns how many records may fit q from each of edges up to the next.
func (t *Trail) Count(ctx context.Context, q index.Query, edges []int64) ([]int64, error) {
	return t.index.Count(ctx, q, edges)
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
	return &Pseudonyms{ctx: ctx, vault: t.vault, Err: t.checkVaultInLine()}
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

// VaultEntry returns what the vault has for a record, which may be nothing.
func (t *Trail) VaultEntry(ctx context.Context, r *Stored) (*vault.Entry, error) {
	entry, err := t.vault.Entry(ctx, r.Entry.Index, r.Seal.RecordHash)
	if err != nil {
		return nil, fmt.Errorf("record %d: %w", r.Entry.Index, err)
	}
	return cmp.Or(entry, &vault.Entry{}), nil
}

// Originals returns what masking took out of a record, by pointer, and the
// pointers whose originals have been erased, or lost if IsLost.
func (t *Trail) Originals(ctx context.Context, r *Stored) (originals []proof.Original, gone []string, err error) {
	if err := t.checkVaultInLine(); err != nil {
		return nil, nil, err
	}
	entry, err := t.VaultEntry(ctx, r)
	if err != nil {
		return nil, nil, err
	}
	originals, goneItems, err := openCommitments(r, entry)
	for _, item := range goneItems {
		if gone = append(gone, item.Pointer); !item.IsErased() && !t.IsLost(r.Entry.Index) {
			return nil, nil, fmt.Errorf("record %d: %w", r.Entry.Index, vault.ErrDamaged)
		}
	}
	return originals, gone, err
}

// openCommitments pairs a record's commitments with the vault's items. Of those
// that are gone, the ones that were not erased have only their Pointer.
func openCommitments(r *Stored, entry *vault.Entry) (originals []proof.Original, gone []vault.Item, err error) {
	items := map[string]vault.Item{}
	for _, item := range entry.Items {
		items[item.Pointer] = item
	}
	for _, commitment := range r.Tree.ItemsAt("vault") {
		item, ok := items[commitment.Key]
		switch item.Pointer = commitment.Key; {
		case !ok || item.IsErased():
			gone = append(gone, item)
		case proof.Commitment(item.Salt, item.Original) != commitment.Text:
			return nil, nil, fmt.Errorf("record %d: %w", r.Entry.Index, vault.ErrDamaged)
		default:
			originals = append(originals, proof.Original{Index: r.Entry.Index, Pointer: item.Pointer, Salt: item.Salt, Value: item.Original})
		}
	}
	return originals, gone, nil
}
