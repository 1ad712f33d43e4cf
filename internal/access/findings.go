package access

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/findings"
	"github.com/trilha-audit/trilha/internal/refusal"
)

// The permissions for findings. Only those for whom confidential actions exist may read them.
var (
	ReadFindings    = Permission{"read findings", []string{Auditor, Compliance}, true}
	ResolveFindings = Permission{"resolve findings", []string{Compliance}, true}
	ReportFindings  = Permission{"report findings", []string{Writer}, false}
)

func (g *Gate) openFindings(context.Context) error {
	g.Findings = findings.New(g.Trail)
	return nil
}

// Findings returns one page, and records which events it named.
func (s *Session) Findings(ctx context.Context, filter findings.Filter) (findings.Page, error) {
	if err := s.Require(ctx, ReadFindings); err != nil {
		return findings.Page{}, err
	}
	page, err := s.gate.Findings.List(ctx, filter)
	if err != nil {
		return findings.Page{}, err
	}
	var indexes []int64
	for _, f := range page.Findings {
		for _, e := range f.Events {
			indexes = append(indexes, e.Index)
		}
	}
	slices.Sort(indexes)
	if err := s.startReading(ctx, "trilha.findings_listed", nil).recordUnordered(ctx, slices.Compact(indexes)); err != nil {
		return findings.Page{}, err
	}
	return page, nil
}

// ResolveFindings closes all of the findings or none.
func (s *Session) ResolveFindings(ctx context.Context, ids []string, note string) ([]findings.Finding, error) {
	if err := s.Require(ctx, ResolveFindings); err != nil {
		return nil, err
	}
	if strings.TrimSpace(note) == "" || len(note) > maxReasonBytes {
		return nil, refusal.New(refusal.Invalid, "note is required, in at most %d bytes: say why the finding can be closed; it is recorded", maxReasonBytes).At("/note")
	}
	r := s.newRedactor(ctx)
	if note = r.text(note); r.pseudonyms.Err != nil {
		return nil, r.pseudonyms.Err
	}
	return s.gate.Findings.Resolve(ctx, s.actor(), ids, note, r.mentions)
}

// ReportFindings takes what the relay has met in an application's database.
func (s *Session) ReportFindings(ctx context.Context, report trilha.FindingsReport) (findings.Outcome, error) {
	if err := s.Require(ctx, ReportFindings); err != nil {
		return findings.Outcome{}, err
	}
	if max(len(report.Raise), len(report.Settle)) > trilha.MaxReportedFindings {
		return findings.Outcome{}, refusal.New(refusal.TooLarge, "a report raises at most %d findings, and settles as many; send several", trilha.MaxReportedFindings)
	}
	change, r := findings.Change{By: s.actor()}, s.newRedactor(ctx)
	for i, ended := range report.Settle {
		// The writer may be the very application that made the change.
		key, err := reportedKey(fmt.Sprintf("/settle/%d", i), ended, findings.OutboxRefused, findings.TriggerMissing)
		if err != nil {
			return findings.Outcome{}, err
		}
		change.Settle = append(change.Settle, key)
	}
	var problems []findings.Problem
	for i, met := range report.Raise {
		at := fmt.Sprintf("/raise/%d", i)
		key, err := reportedKey(at, met.FindingKey, findings.OutboxRefused, findings.UnauditedChange, findings.TriggerMissing)
		if err != nil {
			return findings.Outcome{}, err
		}
		if strings.TrimSpace(met.Detail) == "" || len(met.Detail) > trilha.MaxFindingDetailBytes || len(met.Ref) > trilha.MaxIDBytes || met.Count < 0 {
			return findings.Outcome{}, refusal.New(refusal.Invalid, "a finding needs a detail of at most %d bytes, and may have a ref of at most %d and a count that is not negative",
				trilha.MaxFindingDetailBytes, trilha.MaxIDBytes).At(at)
		}
		problems = append(problems, findings.Problem{Key: key, Ref: r.text(met.Ref), Detail: r.text(met.Detail), Count: met.Count})
	}
	if r.pseudonyms.Err != nil {
		return findings.Outcome{}, r.pseudonyms.Err
	}
	change.Raise, change.Mentions = slices.Values(problems), r.mentions
	return s.gate.Findings.Apply(ctx, change)
}

func reportedKey(at string, reported trilha.FindingKey, allowed ...findings.Kind) (findings.Key, error) {
	key := findings.Key{Kind: findings.Kind(reported.Kind), Name: reported.Key}
	switch {
	case !slices.Contains(allowed, key.Kind):
		return key, refusal.New(refusal.Invalid, "kind must be one of %s", findings.Join(allowed)).At(at + "/kind")
	case key.Name == "" || len(key.Name) > trilha.MaxIDBytes:
		return key, refusal.New(refusal.Invalid, "key must have from 1 to %d bytes", trilha.MaxIDBytes).At(at + "/key")
	}
	return key, nil
}
