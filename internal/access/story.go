package access

import (
	"cmp"
	"context"
	"net/url"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/act"
	"github.com/trilha-audit/trilha/internal/jsontree"
	"github.com/trilha-audit/trilha/internal/mask"
	"github.com/trilha-audit/trilha/internal/record"
	"github.com/trilha-audit/trilha/internal/refusal"
	"github.com/trilha-audit/trilha/internal/search"
	"github.com/trilha-audit/trilha/internal/story"
	"github.com/trilha-audit/trilha/internal/trail"
	"github.com/trilha-audit/trilha/internal/words"
	"github.com/trilha-audit/trilha/proof"
)

// A StoryOrder asks for a story or its dossier.
type StoryOrder struct {
	// ID is that of an event, a flow, an execution, a job, a trace or a subject.
	ID string
	// As, if set, says which of those, as Story.FoundAs does.
	As       string
	Language string
	// Reveal puts the personal data back in what is told. It needs a Reason.
	Reveal bool
	Reason string
}

// A telling is a story whose read is yet to be recorded.
type telling struct {
	*reading
	story.Telling
	order     StoryOrder
	story     trilha.Story
	originals []proof.Original
}

// Story tells the acts that an id names.
func (s *Session) Story(ctx context.Context, order StoryOrder) (trilha.Story, error) {
	if err := s.allowStory(ctx, order, Read); err != nil {
		return trilha.Story{}, err
	}
	t, err := s.tell(ctx, order, "trilha.shown", "story")
	if err == nil {
		_, err = t.recordTelling(ctx)
	}
	if err != nil {
		return trilha.Story{}, err
	}
	return t.story, nil
}

func (s *Session) allowStory(ctx context.Context, order StoryOrder, needs Permission) error {
	s.Concerning("", url.Values{"id": {order.ID}})
	return s.Require(ctx, needs)
}

// tell takes the action and format of the record of the read.
func (s *Session) tell(ctx context.Context, order StoryOrder, action, format string) (*telling, error) {
	t := &telling{reading: s.startReading(ctx, action, nil), order: order}
	t.facts.Format = format
	if err := t.accept(ctx); err != nil {
		return nil, err
	}
	v, err := t.find(ctx)
	if err == nil {
		err = t.gather(ctx, v)
	}
	if err != nil {
		return nil, err
	}
	t.story = story.Tell(t.Telling)
	window, err := s.window(nil)
	t.story.TimeZone = window.TimeZone
	for _, r := range t.Events() {
		t.story.Events = append(t.story.Events, v.entry(r))
	}
	return t, err
}

func (s *Session) window(params url.Values) (trilha.Window, error) {
	return search.ReadWindow(params, s.gate.Trail.Now().In(s.gate.settings.Zone))
}

func (t *telling) accept(ctx context.Context) (err error) {
	switch id := t.order.ID; {
	case strings.TrimSpace(id) == "" || !utf8.ValidString(id):
		return refusal.New(refusal.Malformed, "id is required, in UTF-8: that of an event, a flow, an execution, a job, a trace or a subject").At("id")
	case len(id) > trilha.MaxIDBytes:
		return refusal.New(refusal.TooLarge, "no id is longer than %d bytes", trilha.MaxIDBytes).At("id")
	}
	if t.Language, err = words.Parse(t.order.Language); err != nil {
		return refusal.New(refusal.Malformed, "language %v", err).At("language")
	}
	t.act.Subject = trilha.Ref{Type: "story", ID: t.term(t.order.ID, false)}
	if t.order.Reveal {
		return t.allowWithReason(ctx, Reveal, t.order.Reason)
	}
	return t.setReason(t.order.Reason)
}

func (s *Session) acts(v view) act.Source {
	from := act.Source{Trail: s.gate.Trail, Sees: s.sees}
	if v == allowedFields {
		// What is not kept cannot show through a sentence or a check.
		from.Keep = func(r *trail.Stored) *trail.Stored {
			kept := act.Keep(r)
			kept.Tree = keepAllowed(kept.Tree, "")
			return kept
		}
	}
	return from
}

// spellings keeps an engineer from learning anyone's pseudonym.
func (r *reading) spellings(v view, id string) []string {
	if v == allowedFields {
		return r.rules.Spellings(id, func(mask.Identifier) string { return "" })
	}
	return r.rules.Spellings(id, r.pseudonyms.Find)
}

// find returns the widest view in which the caller may have the story.
func (t *telling) find(ctx context.Context) (v view, err error) {
	s := t.session
	if !s.token.holds(ReadAll) && !s.token.has(Support) {
		v = allowedFields
	}
	t.Found, err = story.Find(ctx, s.acts(v), t.spellings(v, t.order.ID), t.order.As)
	if err == nil && v == wholeRecords && !s.token.holds(ReadAll) && !concernOne(t.Events()) {
		if v = allowedFields; !s.token.has(Engineer) {
			return v, s.deny(ctx, forbidden("support reads one person or subject at a time, and this story concerns several; search by person or subject"))
		}
		t.Found, err = story.Find(ctx, s.acts(v), t.spellings(v, t.order.ID), t.order.As)
	}
	if err == nil && len(t.Acts) == 0 {
		err = cmp.Or(t.recordUnordered(ctx, nil), s.explainAbsence(ctx, t.order.ID, refusal.New(refusal.NotFound,
			"this trail has no event, flow, execution, job, trace or subject with that id; search for it by other fields")))
	}
	return v, err
}

// concernOne reports whether some person or subject is in every event that names any.
func concernOne(events []*trail.Stored) bool {
	var common []string
	for _, r := range events {
		var named []string
		collect := func(id string) bool {
			named = append(named, id)
			return false
		}
		record.Subject.Any(&r.Tree, collect)
		record.OnBehalfOf.Any(&r.Tree, collect)
		// Whoever only answers a request is not whom it concerns.
		if actor := r.Tree.Get("actor"); !act.IsProgram(actor) && actor.TextAt("type") != "reviewer" {
			record.Actor.Any(&r.Tree, collect)
		}
		slices.Sort(named)
		if common == nil {
			common = named
		} else if named != nil {
			if common = slices.DeleteFunc(common, func(id string) bool { _, ok := slices.BinarySearch(named, id); return !ok || act.IsWithheld(id) }); len(common) == 0 {
				return false
			}
		}
	}
	return true
}

// gather adds what the caller may know beyond the events.
func (t *telling) gather(ctx context.Context, v view) (err error) {
	s, g := t.session, t.session.gate
	t.Actions, t.Zone, t.IsLimited, t.IsConfidential = g.settings.Actions, g.settings.Zone, !s.token.mayTouch("*"), g.isConfidential
	if v == allowedFields {
		t.Allows = isAllowed
	}
	if t.MayLackRemoved, err = t.HasRemovedNearby(ctx, g.Trail); err != nil {
		return err
	}
	if s.seesAuthority() {
		holders, err := g.grants.Holders(ctx, g.Trail)
		if t.Holders = &holders; err != nil {
			return err
		}
	}
	if !slices.ContainsFunc(record.ReadActions, func(action string) bool { return !s.sees(action) }) {
		if t.Reads, err = story.ReadsOf(ctx, g.Trail, t.Indexes()); err != nil {
			return err
		}
	}
	if t.order.Reveal {
		return t.reveal(ctx)
	}
	return nil
}

func (t *telling) reveal(ctx context.Context) error {
	t.Revealed = map[int64]story.Revealed{}
	for _, r := range t.Events() {
		originals, gone, err := t.session.gate.Trail.Originals(ctx, r)
		if err != nil {
			return err
		}
		tree := act.Keep(r).Tree
		if _, err := restore(&tree, originals, gone); err != nil {
			return err
		}
		tree.Set("recorded_by", jsontree.NewString(r.Tree.TextAt("recorded_by")))
		t.Revealed[r.Entry.Index], t.originals = story.Revealed{Tree: tree, Erased: gone}, append(t.originals, originals...)
	}
	slices.SortStableFunc(t.originals, func(a, b proof.Original) int { return cmp.Compare(a.Index, b.Index) })
	return nil
}

// recordTelling records the grants and reads that the story cites too, which are never revealed.
func (t *telling) recordTelling(ctx context.Context) (trilha.Receipts, error) {
	indexes := t.Indexes()
	if supporting := story.Supporting(t.story); !t.order.Reveal {
		indexes = slices.Sorted(slices.Values(append(indexes, supporting...)))
	} else if len(supporting) > 0 {
		if err := t.recordUnordered(ctx, supporting); err != nil {
			return trilha.Receipts{}, err
		}
	}
	if t.order.Reveal {
		t.act.Action = "trilha.revealed"
	}
	return t.record(ctx, slices.Values(indexes))
}
