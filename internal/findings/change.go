package findings

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/jsontree"
	"github.com/trilha-audit/trilha/internal/mask"
	"github.com/trilha-audit/trilha/internal/trail"
)

// A Change is what one run of a check has to say. It is recorded whole or not at all.
type Change struct {
	// By is the server, if zero.
	By trilha.Actor
	// Raise may repeat problems that are already known, and is read once.
	Raise iter.Seq[Problem]
	// Source names what was checked, such as a statement by its hash. Its
	// overflow findings are settled once a change with it has room for all.
	Source string
	// Settle has the problems that have ended. They may be raised again later.
	Settle []Key
	// SettleIDs is the same for findings that were listed. Any that is closed is passed over.
	SettleIDs []string
	// Mentions are the pseudonyms in the problems' texts.
	Mentions []string
	// With is recorded in the same commit, even if nothing else changes.
	With []trail.Act
}

// An Outcome counts what a Change did.
type Outcome = trilha.FindingsOutcome

// lockName is held from a decision until it is recorded.
const lockName = "findings"

// Apply settles first, and then raises.
func (b *Book) Apply(ctx context.Context, c Change) (outcome Outcome, err error) {
	err = b.trail.Exclusively(ctx, lockName, func(ctx context.Context) error {
		d, err := b.draft(ctx, c)
		if err != nil {
			return err
		}
		outcome = d.outcome
		acts := slices.Concat(c.With,
			actsOf(actionSettled, c.By, facts{Findings: d.settled}, nil),
			actsOf(actionCounted, c.By, facts{Findings: d.counted}, nil),
			actsOf(ActionRaised, c.By, facts{Findings: d.raised}, c.Mentions))
		if len(acts) == 0 {
			return nil
		}
		_, err = b.trail.Record(ctx, acts...)
		return err
	})
	return outcome, err
}

// IsNews reports whether c would change a finding. It takes no lock across
// servers, and reads c.Raise, which must then bear a second reading.
func (b *Book) IsNews(ctx context.Context, c Change) (bool, error) {
	d, err := b.draft(ctx, c)
	return len(d.settled)+len(d.counted)+len(d.raised) > 0, err
}

func (b *Book) draft(ctx context.Context, c Change) (*draft, error) {
	d := &draft{Book: b, masking: b.trail.Masking(), ended: map[digest]bool{}, met: map[digest]bool{}, leftOut: map[Kind]int64{}}
	return d, b.read(ctx, func() { d.decide(c) })
}

// entriesPerRecord keeps a record, and the alert that is made of it, small.
const entriesPerRecord = 250

func actsOf(action string, by trilha.Actor, all facts, mentions []string) (acts []trail.Act) {
	for part := range slices.Chunk(all.Findings, entriesPerRecord) {
		acts = append(acts, trail.Act{Action: action, Actor: by, IsState: true, Metadata: facts{part, all.Note}, Mentions: mentions})
	}
	return acts
}

// A draft works out a Change's records, with the book locked.
type draft struct {
	*Book
	masking *mask.Rules
	// ended and met have the problems that this change has settled, and raised or counted.
	ended, met map[digest]bool
	counts     map[Kind]int
	leftOut    map[Kind]int64

	settled, counted, raised []entry
	outcome                  Outcome
}

func (d *draft) decide(c Change) {
	d.counts = d.openCounts()
	for _, key := range c.Settle {
		d.settle(key.Kind, d.digestOf(key))
	}
	for _, f := range d.openWithIDs(c.SettleIDs) {
		d.settle(f.Kind, f.key)
	}
	if c.Raise != nil {
		for p := range c.Raise {
			d.raise(p)
		}
	}
	for _, kind := range Kinds {
		d.overflow(kind, c.Source)
	}
}

func (d *draft) settle(kind Kind, key digest) {
	f := d.open[key]
	if _, isAccepted := d.accepted[key]; d.ended[key] || f == nil && !isAccepted {
		return
	}
	e := entry{Key: key, Kind: kind}
	if f != nil {
		e.ID = f.ID
		d.counts[kind]--
		d.outcome.Settled++
	}
	d.ended[key], d.settled = true, append(d.settled, e)
}

func (d *draft) raise(p Problem) {
	key := d.digestOf(p.Key)
	f := d.open[key]
	_, isAccepted := d.accepted[key]
	switch {
	case d.met[key]:
		d.outcome.Known++
	case (f != nil || isAccepted) && !d.ended[key]:
		d.outcome.Known++
		if p.Kind.isTally() && (f.Count <= MaxCount || len(union(f.Missing, p.Missing)) > len(f.Missing)) {
			d.count(f, f.Count+max(p.Count, 1), p)
		}
	case d.counts[p.Kind] >= MaxOpen:
		d.outcome.LeftOut++
		d.leftOut[p.Kind]++
	default:
		d.add(entry{
			Key: key, Kind: p.Kind, Action: p.Action, Ref: d.maskID(p.Ref), Amount: p.Amount, Count: p.Count,
			Detail: shorten(d.masking.Text(p.Detail, noPseudonym)), Missing: union(p.Missing), Records: firstRecords(p.Records),
		})
	}
}

func (d *draft) add(e entry) {
	d.met[e.Key], d.raised = true, append(d.raised, e)
	d.counts[e.Kind]++
	d.outcome.Raised++
}

func (d *draft) count(f *Finding, count int64, more Problem) {
	d.met[f.key] = true
	d.counted = append(d.counted, entry{
		ID: f.ID, Key: f.key, Kind: f.Kind, Count: count,
		Missing: union(f.Missing, more.Missing), Records: firstRecords(slices.Concat(f.Records, more.Records)),
	})
}

func union(lists ...[]string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(lists...))))
}

func (d *draft) overflow(kind Kind, source string) {
	key, count := hashKey("overflow", kind, source), d.leftOut[kind]
	switch f := d.open[key]; {
	case count == 0 && source != "":
		d.settle(kind, key)
	case count == 0:
	case f == nil || d.ended[key]:
		detail := fmt.Sprintf("More problems of this kind came while %d findings of it were open, and have no finding of their own.", MaxOpen)
		d.add(entry{Key: key, Kind: kind, Detail: detail, Count: count, IsOverflow: true})
	case source != "" && count != f.Count:
		d.count(f, count, Problem{})
	case source == "" && f.Count <= MaxCount:
		d.count(f, f.Count+count, Problem{})
	}
}

// A digest is a problem's key as it is recorded.
type digest string

// digestOf masks first, since the hash of a CPF would give the CPF away.
func (d *draft) digestOf(key Key) digest { return hashKey("problem", key.Kind, d.maskID(key.Name)) }

func hashKey(space string, kind Kind, name string) digest {
	sum := sha256.Sum256([]byte(space + "\x00" + string(kind) + "\x00" + name))
	return digest(hex.EncodeToString(sum[:12]))
}

func noPseudonym(mask.Identifier) string { return "" }

// maskID masks id as an event's external_id would be, but links it to nobody.
func (d *draft) maskID(id string) string {
	if id == "" {
		return ""
	}
	execution, event := jsontree.Node{Kind: jsontree.Object}, jsontree.Node{Kind: jsontree.Object}
	execution.Set("external_id", jsontree.NewString(strings.ToValidUTF8(id, "\uFFFD")))
	event.Set("execution", execution)
	d.masking.Event(&event, noPseudonym)
	return shorten(cmp.Or(event.TextAt("execution", "external_id"), "[personal]"))
}

func shorten(text string) string {
	if len(text) > maxDetailBytes {
		text = text[:maxDetailBytes] + "…"
	}
	return strings.ToValidUTF8(text, "")
}

func firstRecords(records []int64) []int64 {
	return slices.Clone(records[:min(len(records), MaxRecords)])
}

func (b *Book) openWithIDs(ids []string) (found []*Finding) {
	wanted := map[string]bool{}
	for _, id := range ids {
		wanted[id] = true
	}
	for _, f := range b.open {
		if wanted[f.ID] {
			found = append(found, f)
		}
	}
	slices.SortFunc(found, func(a, b *Finding) int { return a.place.compare(b.place) })
	return found
}
