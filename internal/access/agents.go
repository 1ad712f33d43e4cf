package access

import (
	"context"
	"net/url"

	"github.com/trilha-audit/trilha/internal/agents"
	"github.com/trilha-audit/trilha/internal/search"
)

// ReadAgents is for a report that holds only ids, times, status and cost, but of everyone at once.
var ReadAgents = Permission{"read what agents did", []string{Engineer, Auditor, Compliance}, false}

// Agents adds up the tool calls that the caller may see. params are those that
// search.CheckParameters accepts as agents.Parameters.
func (s *Session) Agents(ctx context.Context, params url.Values) (agents.Report, error) {
	tally, err := s.countCalls(ctx, params)
	if err != nil {
		return agents.Report{}, err
	}
	return tally.Report, nil
}

// AgentsWithNames is Agents, with who each pseudonym stands for.
func (s *Session) AgentsWithNames(ctx context.Context, params url.Values, reason string) (agents.Report, error) {
	reading := s.startReading(ctx, "trilha.revealed", params)
	reading.facts.Format = agentsFormat
	if err := reading.allowWithReason(ctx, Reveal, reason); err != nil {
		return agents.Report{}, err
	}
	tally, err := s.countCalls(ctx, params)
	if err != nil {
		return agents.Report{}, err
	}
	revealed, err := tally.Name(ctx, s.gate.Trail)
	if err == nil {
		err = reading.recordUnordered(ctx, revealed)
	}
	if err != nil {
		return agents.Report{}, err
	}
	return tally.Report, nil
}

// agentsFormat marks the record of such a read.
const agentsFormat = "agents"

func (s *Session) countCalls(ctx context.Context, params url.Values) (*agents.Tally, error) {
	if err := s.Require(ctx, ReadAgents); err != nil {
		return nil, err
	}
	scope := search.Scope{Sees: s.sees, LiteralsOnly: !s.token.holds(ReadAll), Zone: s.gate.settings.Zone}
	tally, err := agents.Count(ctx, agents.Source{Trail: s.gate.Trail, Scope: scope}, params)
	if err == nil {
		err = s.recheck(ctx)
	}
	if err != nil {
		return nil, err
	}
	reading := s.startReading(ctx, "trilha.searched", params)
	reading.facts.Format = agentsFormat
	return tally, reading.recordUnordered(ctx, tally.Shown)
}
