package access

import (
	"context"
	"crypto/sha256"
	"encoding/json/v2"
	"fmt"
	"slices"
	"strings"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/findings"
	"github.com/trilha-audit/trilha/internal/jsontree"
	"github.com/trilha-audit/trilha/internal/refusal"
)

var (
	reportedKinds = []findings.Kind{findings.OutboxRefused, findings.UnauditedChange, findings.TriggerMissing}
	// A writer cannot settle what the watch found or missed: it may be the application that made the change.
	settledKinds = []findings.Kind{findings.OutboxRefused}
)

// ReportFindings takes what the relay has met in an application's database.
func (s *Session) ReportFindings(ctx context.Context, report trilha.FindingsReport) (findings.Outcome, error) {
	if err := s.Require(ctx, ReportFindings); err != nil {
		return findings.Outcome{}, err
	}
	if err := checkReport(report); err != nil {
		return findings.Outcome{}, err
	}
	if report.Relaying != (trilha.Outbox{}) {
		if err := s.gate.checks.HearRelay(ctx, report.Relaying); err != nil {
			return findings.Outcome{}, err
		}
	}
	change, r := findings.Change{By: s.actor()}, s.newRedactor(ctx)
	for _, ended := range report.Settle {
		change.Settle = append(change.Settle, keyOf(ended))
	}
	var problems []findings.Problem
	for _, met := range report.Raise {
		records, err := s.recordEvidence(ctx, met)
		if err != nil {
			return findings.Outcome{}, err
		}
		problems = append(problems, findings.Problem{Key: keyOf(met.FindingKey), Ref: r.text(met.Ref), Detail: r.text(met.Detail), Count: met.Count, Records: records})
	}
	if r.pseudonyms.Err != nil {
		return findings.Outcome{}, r.pseudonyms.Err
	}
	change.Raise, change.Mentions = slices.Values(problems), r.mentions
	return s.gate.Findings.Apply(ctx, change)
}

func keyOf(reported trilha.FindingKey) findings.Key {
	return findings.Key{Kind: findings.Kind(reported.Kind), Name: reported.Key}
}

func checkReport(report trilha.FindingsReport) error {
	if max(len(report.Raise), len(report.Settle)) > trilha.MaxReportedFindings {
		return refusal.New(refusal.TooLarge, "a report raises at most %d findings, and settles as many; send several", trilha.MaxReportedFindings)
	}
	for i, ended := range report.Settle {
		if err := checkKey(fmt.Sprintf("/settle/%d", i), keyOf(ended), settledKinds); err != nil {
			return err
		}
	}
	for i, met := range report.Raise {
		at := fmt.Sprintf("/raise/%d", i)
		if err := checkKey(at, keyOf(met.FindingKey), reportedKinds); err != nil {
			return err
		}
		if strings.TrimSpace(met.Detail) == "" || len(met.Detail) > trilha.MaxFindingDetailBytes || len(met.Ref) > trilha.MaxIDBytes || met.Count < 0 {
			return refusal.New(refusal.Invalid, "a finding needs a detail of at most %d bytes, and may have a ref of at most %d and a count that is not negative",
				trilha.MaxFindingDetailBytes, trilha.MaxIDBytes).At(at)
		}
	}
	return nil
}

func checkKey(at string, key findings.Key, allowed []findings.Kind) error {
	switch {
	case !slices.Contains(allowed, key.Kind):
		return refusal.New(refusal.Invalid, "kind must be one of %s", findings.Join(allowed)).At(at + "/kind")
	case key.Name == "" || len(key.Name) > trilha.MaxIDBytes:
		return refusal.New(refusal.Invalid, "key must have from 1 to %d bytes", trilha.MaxIDBytes).At(at + "/key")
	}
	return nil
}

// recordEvidence returns the index of the event that holds met's evidence, if it has any.
func (s *Session) recordEvidence(ctx context.Context, met trilha.ReportedFinding) ([]int64, error) {
	if met.Evidence == nil && met.Personal == nil {
		return nil, nil
	}
	sum := sha256.Sum256([]byte(met.Kind + "\x00" + met.Key))
	e := trilha.Event{
		EventID: fmt.Sprintf("finding-%x", sum[:12]), Action: "finding." + met.Kind, Actor: trilha.Actor{Type: "service", ID: s.token.Name},
		Subject: trilha.Ref{ID: met.Ref}, Metadata: met.Evidence, Personal: met.Personal,
	}
	data, err := json.Marshal(e)
	if err != nil {
		return nil, err
	}
	receipts, err := s.gate.Trail.Append(ctx, reporter{s.token.Name}, [][]byte{data})
	if refusal.KindOf(err) == refusal.Conflict {
		// The problem was reported before, with other evidence. The first stands.
		first, err := s.gate.Trail.Find(ctx, e.EventID)
		if first == nil {
			return nil, err
		}
		return []int64{first.Entry.Index}, nil
	}
	if err != nil {
		return nil, err
	}
	return []int64{receipts.Receipts[0].Index}, nil
}

// A reporter is a trail.Sender whose events the server has made, so no allowance applies.
type reporter struct{ name string }

func (r reporter) Name() string { return r.name }

func (reporter) MayAppend(*jsontree.Node) error { return nil }

// Check has nothing to add: the report's session was checked just now.
func (reporter) Check(context.Context) error { return nil }
