package story

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/act"
	"github.com/trilha-audit/trilha/internal/event"
	"github.com/trilha-audit/trilha/internal/index"
	"github.com/trilha-audit/trilha/internal/record"
	"github.com/trilha-audit/trilha/internal/refusal"
	"github.com/trilha-audit/trilha/internal/search"
)

// Limits on one request.
const (
	MaxChecks     = 1000
	maxSample     = 1000
	defaultSample = 20
)

// A Checklist is the body of POST /v1/check.
type Checklist struct {
	Checks []EvidenceCheck `json:"checks"`
}

// An EvidenceCheck asks whether acts can be reconstructed from their records.
type EvidenceCheck struct {
	Check       string   `json:"check" enum:"reconstruct"`
	ActionID    string   `json:"action_id,omitzero" doc:"Any id that a story takes. Give this or action."`
	Action      string   `json:"action,omitzero" doc:"Judge a random sample of the acts that have this action. It may end in *."`
	Sample      int      `json:"sample,omitzero" doc:"How many acts: 20 by default, 1,000 at most."`
	Since       string   `json:"since,omitzero" doc:"Sample the events that occurred at or after this."`
	Until       string   `json:"until,omitzero" doc:"Sample the events that occurred before this."`
	MustInclude []string `json:"must_include,omitzero" doc:"Fields that some event of each act must have. By default, those whose absence a story reports."`
}

// A CheckReport answers a Checklist.
type CheckReport struct {
	Passed  bool          `json:"passed"`
	Results []CheckResult `json:"results" doc:"One for each check, in order."`
}

// A CheckResult fails if an act lacks something, and also if there was no act to judge.
type CheckResult struct {
	Passed     bool          `json:"passed"`
	Acts       int           `json:"acts" doc:"How many were judged."`
	Missing    []string      `json:"missing" doc:"What any of them lacks."`
	Incomplete []ThinAct     `json:"incomplete"`
	Window     trilha.Window `json:"window,omitzero"`
}

// A ThinAct lacks some evidence.
type ThinAct struct {
	ID      string   `json:"id" doc:"The correlation_id or, if there is none, the event_id."`
	Missing []string `json:"missing"`
}

// Validate refuses whatever would make a check pass without checking.
func (list Checklist) Validate() error {
	if len(list.Checks) == 0 {
		return refusal.New(refusal.Invalid, `there are no checks; give one such as {"check":"reconstruct","action_id":"pix-88123"}`).At("/checks")
	}
	if len(list.Checks) > MaxChecks {
		return refusal.New(refusal.TooLarge, "there are more than %d checks; split them", MaxChecks).At("/checks")
	}
	for i, c := range list.Checks {
		if field, problem := c.fault(); field != "" {
			return refusal.New(refusal.Invalid, "check %d: %s %s", i+1, field, problem).At(fmt.Sprintf("/checks/%d/%s", i, field))
		}
	}
	return nil
}

func (c EvidenceCheck) fault() (field, problem string) {
	unknown := slices.IndexFunc(c.MustInclude, func(name string) bool { return act.PathOf(name) == nil })
	switch {
	case c.Check != "reconstruct":
		return "check", `must be "reconstruct"`
	case (c.ActionID == "") == (c.Action == ""):
		return "action_id", "or action must be given, and not both"
	case len(c.ActionID) > trilha.MaxIDBytes:
		return "action_id", fmt.Sprintf("is longer than %d bytes", trilha.MaxIDBytes)
	case c.Action != "" && search.CheckPattern(c.Action) != nil:
		return "action", search.CheckPattern(c.Action).Error()
	case c.Action == "" && (c.Sample != 0 || c.Since+c.Until != ""):
		return "action_id", "names its acts, so it takes no sample, since or until"
	case c.Sample < 0 || c.Sample > maxSample:
		return "sample", fmt.Sprintf("must be from 1 to %d", maxSample)
	case c.MustInclude != nil && len(c.MustInclude) == 0:
		return "must_include", "is empty; name some fields, or leave it out"
	case unknown >= 0:
		return "must_include", fmt.Sprintf("has %s, which %v", event.Printable(c.MustInclude[unknown]), act.ErrNotEvidence)
	}
	return "", ""
}

// A Checker runs checks on a trail.
type Checker struct {
	From      act.Source
	Actions   act.Rules
	Spellings func(id string) []string
	// Now is in the zone in which dates are read.
	Now time.Time
	// Judged grows by the index of each event that is read.
	Judged []int64
}

// Run takes a list that has been validated.
func (k *Checker) Run(ctx context.Context, list Checklist) (CheckReport, error) {
	report := CheckReport{Passed: true}
	for i, c := range list.Checks {
		result, err := k.run(ctx, c)
		if refused, ok := errors.AsType[*refusal.Error](err); ok {
			err = refusal.New(refused.Kind, "check %d: %s", i+1, refused.Detail).At(fmt.Sprintf("/checks/%d", i))
		}
		if err != nil {
			return CheckReport{}, err
		}
		report.Passed, report.Results = report.Passed && result.Passed, append(report.Results, result)
	}
	return report, nil
}

func (k *Checker) run(ctx context.Context, c EvidenceCheck) (result CheckResult, err error) {
	if c.Action != "" {
		err = k.sample(ctx, c, &result)
	} else {
		var found Found
		found, err = Find(ctx, k.From, k.Spellings(c.ActionID), "")
		for _, a := range found.Acts {
			k.judge(a, c, &result)
		}
	}
	result.Passed = result.Acts > 0 && len(result.Incomplete) == 0
	return result, err
}

func (k *Checker) judge(a *act.Act, c EvidenceCheck, result *CheckResult) {
	result.Acts++
	k.Judged = append(k.Judged, Found{Acts: []*act.Act{a}}.Indexes()...)
	missing := slices.DeleteFunc(slices.Clone(c.MustInclude), a.Has)
	if c.MustInclude == nil {
		missing = a.Missing(k.Actions)
	}
	if len(missing) > 0 {
		result.Incomplete, result.Missing = append(result.Incomplete, ThinAct{a.ID, missing}), appendNew(result.Missing, missing...)
	}
}

func appendNew[T comparable](list []T, items ...T) []T {
	for _, item := range items {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}

// sample draws events, so an act with several of the action's is the more likely.
func (k *Checker) sample(ctx context.Context, c EvidenceCheck, result *CheckResult) (err error) {
	times := url.Values{}
	for name, value := range map[string]string{"since": c.Since, "until": c.Until} {
		if value != "" {
			times.Set(name, value)
		}
	}
	if result.Window, err = search.ReadWindow(times, k.Now); err != nil {
		return err
	}
	hits, err := k.candidates(ctx, c.Action, result.Window)
	rand.Shuffle(len(hits), func(i, j int) { hits[i], hits[j] = hits[j], hits[i] })
	from, isJudged := k.From, map[int64]bool{}
	from.MaxEvents, from.MaxBytes = MaxEvents, MaxBytes
	for ; err == nil && len(hits) > 0 && result.Acts < cmp.Or(c.Sample, defaultSample); hits = hits[1:] {
		if isJudged[hits[0].Index] {
			continue
		}
		var acts []*act.Act
		acts, err = from.Load(ctx, []int64{hits[0].Index})
		for _, a := range acts {
			k.judge(a, c, result)
			for _, r := range a.Events {
				isJudged[r.Entry.Index] = true
			}
		}
	}
	return explainSize(err)
}

func (k *Checker) candidates(ctx context.Context, pattern string, window trilha.Window) ([]index.Hit, error) {
	t, actions := k.From.Trail, []string{pattern}
	if strings.HasSuffix(pattern, "*") {
		var complete bool
		if actions, _, complete = t.Actions(func(action string) bool { return search.MatchAction(pattern, action) }); !complete {
			return nil, refusal.New(refusal.Invalid, "this trail has too many actions to sample by a pattern; name one action").At("action")
		}
	}
	q := index.Query{All: [][]index.Term{nil}, Time: index.Always, RecordedAt: index.Always, Size: t.Head().Size}
	for _, action := range actions {
		if !record.IsSystem(action) && k.From.Sees(action) {
			q.All[0] = append(q.All[0], record.Action.Term(action))
		}
	}
	if !window.Since.IsZero() {
		q.Time.Min = record.Instant(window.Since)
	}
	if !window.Until.IsZero() {
		q.Time.Max = record.Instant(window.Until) - 1
	}
	return t.Search(ctx, q, int(q.Size))
}
