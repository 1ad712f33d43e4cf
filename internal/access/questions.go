package access

import (
	"context"
	"net/url"
	"slices"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/authority"
	"github.com/trilha-audit/trilha/internal/refusal"
	"github.com/trilha-audit/trilha/internal/search"
	"github.com/trilha-audit/trilha/internal/story"
	"github.com/trilha-audit/trilha/internal/trail"
)

// These questions are about everybody at once.
var (
	ReadAuthority = Permission{"ask who held authority", []string{Auditor, Compliance}, false}
	CheckEvidence = Permission{"check the evidence of acts", []string{Auditor, Compliance}, false}
)

// seesAuthority wants both actions, since grants alone would seem never to end.
func (s *Session) seesAuthority() bool {
	return s.token.holds(ReadAuthority) && s.sees(authority.Granted) && s.sees(authority.Revoked)
}

// Authority says who held a permission or role, and when. params are authority.Parameters.
func (s *Session) Authority(ctx context.Context, params url.Values) (trilha.Authority, error) {
	q, err := s.newQuestion(ctx, params)
	if err != nil {
		return trilha.Authority{}, err
	}
	reading := s.startReading(ctx, "trilha.searched", params)
	reading.facts.Format = "authority"
	for _, name := range []string{"permission", "role", "currency", "holder", "over"} {
		if params.Has(name) {
			reading.facts.Query[name] = reading.term(params.Get(name), name == "holder")
		}
	}
	if params.Has("holder") {
		q.Holder = reading.spellings(wholeRecords, params.Get("holder"))
	}
	holders, err := s.gate.grants.Holders(ctx, s.gate.Trail)
	if err != nil {
		return trilha.Authority{}, err
	}
	answer := holders.Ask(q)
	var cited []int64
	for _, holder := range answer.Holders {
		for _, p := range holder.Periods {
			for _, c := range authority.Records(p) {
				cited = append(cited, c.Index)
			}
		}
	}
	if err := reading.recordDistinct(ctx, cited); err != nil {
		return trilha.Authority{}, err
	}
	return answer, nil
}

func (r *reading) recordDistinct(ctx context.Context, indexes []int64) error {
	slices.Sort(indexes)
	return r.recordUnordered(ctx, slices.Compact(indexes))
}

func (s *Session) newQuestion(ctx context.Context, params url.Values) (q authority.Question, err error) {
	if err := s.Require(ctx, ReadAuthority); err != nil {
		return q, err
	}
	if !s.seesAuthority() {
		return q, s.deny(ctx, forbidden("this token is limited to some actions, so it may not %s; that needs authority.* among them", ReadAuthority.verb))
	}
	if err := search.CheckParameters(params, authority.Parameters); err != nil {
		return q, err
	}
	window, err := s.window(params)
	if err != nil {
		return q, err
	}
	return authority.NewQuestion(params, window)
}

// History returns one page of everything that happened to a subject. params are
// story.HistoryParameters.
func (s *Session) History(ctx context.Context, params url.Values) (page trilha.Page, err error) {
	s.Concerning("", params)
	if err := search.CheckParameters(params, story.HistoryParameters); err != nil {
		return page, err
	}
	if !params.Has("subject") {
		return page, refusal.New(refusal.Malformed, "subject is required: the id of the thing or person").At("subject")
	}
	v, err := s.viewFor(ctx, params)
	if err != nil {
		return page, err
	}
	if page.Window, err = s.window(nil); err != nil {
		return page, err
	}
	reading := s.startReading(ctx, "trilha.searched", params)
	reading.facts.Format = "history"
	var indexes []int64
	page.NextCursor, err = story.History(ctx, s.acts(v), reading.spellings(v, params.Get("subject")), params, func(r *trail.Stored) {
		page.Events, indexes = append(page.Events, v.entry(r)), append(indexes, r.Entry.Index)
	})
	if err == nil {
		err = reading.recordUnordered(ctx, indexes)
	}
	if err != nil {
		return trilha.Page{}, err
	}
	return page, nil
}

// Check says whether acts have the evidence that each check asks for.
func (s *Session) Check(ctx context.Context, list story.Checklist) (story.CheckReport, error) {
	if err := s.Require(ctx, CheckEvidence); err != nil {
		return story.CheckReport{}, err
	}
	if err := list.Validate(); err != nil {
		return story.CheckReport{}, err
	}
	reading := s.startReading(ctx, "trilha.searched", nil)
	reading.facts.Format = "check"
	checker := &story.Checker{
		From: s.acts(wholeRecords), Actions: s.gate.settings.Actions, Now: s.gate.Trail.Now().In(s.gate.settings.Zone),
		Spellings: func(id string) []string { return reading.spellings(wholeRecords, id) },
	}
	report, err := checker.Run(ctx, list)
	if err == nil {
		err = reading.recordDistinct(ctx, checker.Judged)
	}
	if err != nil {
		return story.CheckReport{}, err
	}
	return report, nil
}
