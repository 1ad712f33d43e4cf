package access

import (
	"context"
	"slices"
	"strings"

	"github.com/trilha-audit/trilha/internal/findings"
	"github.com/trilha-audit/trilha/internal/refusal"
)

// The permissions for findings. Only those for whom confidential actions exist may read them.
var (
	ReadFindings    = Permission{"read findings", []string{Auditor, Compliance}, true}
	ResolveFindings = Permission{"resolve findings", []string{Compliance}, true}
	ReportFindings  = Permission{"report findings", []string{Writer}, false}
)

// Findings returns one page, and records which events it named.
func (s *Session) Findings(ctx context.Context, filter findings.Filter) (findings.Listing, error) {
	if err := s.Require(ctx, ReadFindings); err != nil {
		return findings.Listing{}, err
	}
	page, err := s.gate.Findings.List(ctx, filter)
	if err != nil {
		return findings.Listing{}, err
	}
	var indexes []int64
	for _, f := range page.Findings {
		for _, e := range f.Events {
			indexes = append(indexes, e.Index)
		}
	}
	slices.Sort(indexes)
	if err := s.startReading(ctx, "trilha.findings_listed", nil).recordUnordered(ctx, slices.Compact(indexes)); err != nil {
		return findings.Listing{}, err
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
