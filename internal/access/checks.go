package access

import (
	"context"
	"sync/atomic"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/anchor"
	"github.com/trilha-audit/trilha/internal/checks"
	"github.com/trilha-audit/trilha/internal/findings"
)

// The permissions for the scheduled checks. Metrics name no action, event or person.
var (
	RunChecks   = Permission{"run the checks", []string{Auditor, Compliance}, true}
	ReadMetrics = Permission{"read metrics", []string{Engineer, Auditor, Compliance, Admin}, false}
)

// monitoring is the part of a Gate that watches over its trail.
type monitoring struct {
	checks *checks.Runner
	// These count the events that callers have sent to this server.
	appended, duplicates atomic.Int64
}

func (m *monitoring) countAppend(answer trilha.Receipts) {
	var duplicates int64
	for _, receipt := range answer.Receipts {
		if receipt.Duplicate {
			duplicates++
		}
	}
	m.appended.Add(int64(len(answer.Receipts)) - duplicates)
	m.duplicates.Add(duplicates)
}

func (g *Gate) openFindings(context.Context) error {
	g.Findings = findings.New(g.Trail)
	g.checks = checks.New(checks.Options{
		Trail: g.Trail, Book: g.Findings, Settings: g.settings.Checks, Rules: g.settings.Actions,
		Reconcile: g.Operator().Reconcile, Zone: g.settings.Zone, Logger: g.settings.Logger,
	})
	return nil
}

// RunScheduled runs the trail's checks and sends its alerts, until ctx ends.
func (g *Gate) RunScheduled(ctx context.Context) { g.checks.Run(ctx) }

// Health is how a trail's checks are doing, and what they have found.
type Health struct {
	Checks []checks.JobStatus    `json:"checks"`
	Open   map[findings.Kind]int `json:"open" doc:"How many findings of each kind are open."`
}

func (g *Gate) health(ctx context.Context) (h Health, err error) {
	if h.Checks, err = g.checks.Status(ctx); err == nil {
		h.Open, err = g.Findings.OpenCounts(ctx)
	}
	return h, err
}

// RunChecks does at once what is due, and returns when that is done.
func (s *Session) RunChecks(ctx context.Context) (Health, error) {
	return recorded(ctx, s, RunChecks, "trilha.checks_requested", func(ctx context.Context) (Health, error) {
		s.gate.checks.RunDue(ctx)
		return s.gate.health(ctx)
	})
}

// Metrics are a trail's, as one server sees them.
type Metrics struct {
	Health
	Appended, Duplicates int64
	LogSize              int64
	AlertBacklog         int
	anchor.Reach
}

// Metrics reads no event, and so is not recorded.
func (s *Session) Metrics(ctx context.Context) (m Metrics, err error) {
	if err := s.Require(ctx, ReadMetrics); err != nil {
		return m, err
	}
	g := s.gate
	m = Metrics{Appended: g.appended.Load(), Duplicates: g.duplicates.Load(), LogSize: g.Trail.Head().Size}
	if m.Health, err = g.health(ctx); err == nil {
		m.AlertBacklog, err = g.checks.AlertBacklog(ctx)
	}
	if err == nil {
		m.Reach, err = g.Anchors.Reach(ctx)
	}
	return m, err
}
