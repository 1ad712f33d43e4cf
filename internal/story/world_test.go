package story_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/act"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
)

// start runs a server in São Paulo that knows what pix and wire need, and not loan.
func start(t *testing.T) *st.Server {
	t.Helper()
	t.Parallel()
	cfg := st.Config(t)
	zone, err := time.LoadLocation("America/Sao_Paulo")
	st.Check(t, err)
	cfg.TimeZone, cfg.Confidential = zone, []string{"aml.*"}
	cfg.Acts.Rules = act.Rules{
		{Action: "pix", Permission: "pix:approve", ProposedAmount: "proposal.amount", ShownAmount: "shown_to_human.amount", SelfApproval: new(false)},
		{Action: "schedule_pix", ProposedAmount: "proposal.amount_brl", ShownAmount: "shown_to_human.amount", SelfApproval: new(true)},
		{Action: "aml.*", Requires: []string{"legal_basis"}},
		{Action: "wire", Requires: []string{"policy_version"}},
	}
	return st.Start(t, cfg)
}

func at(moment string) string { return fmt.Sprintf(`"occurred_at":%q`, moment) }

func subject(kind, id string) string { return fmt.Sprintf(`"subject":{"type":%q,"id":%q}`, kind, id) }

func authorityEvent(id, what, holder, moment, grant string) string {
	return st.Event(id, "authority."+what, "hr", at(moment), subject("user", holder), `"grant":{`+grant+`}`)
}

// tell asks for a story in both languages, and wants no sentence broken in either.
func tell(c st.Client, id string) trilha.Story {
	c.T.Helper()
	s := c.Get("/v1/story" + st.Query("id="+id)).As[trilha.Story]()
	for _, body := range []string{st.JSON(s), c.Get("/v1/story" + st.Query("id="+id, "language=pt-BR")).OK()} {
		if _, broken, ok := strings.Cut(body, "%!"); ok {
			c.T.Errorf("the story of %s has a broken sentence: %.200s", id, broken)
		}
	}
	return s
}

func idsOf(t *testing.T, entries []trilha.Entry) string {
	var ids []string
	for _, entry := range entries {
		e := st.Decode[trilha.Event](t, entry.Record)
		if strings.HasPrefix(e.Action, "trilha.") {
			e.EventID = strings.TrimPrefix(e.Action, "trilha.") + ":" + e.Actor.ID
		}
		ids = append(ids, e.EventID)
	}
	return strings.Join(ids, " ")
}

func want[T comparable](t *testing.T, what string, got, wanted T) {
	t.Helper()
	if got != wanted {
		t.Errorf("%s:\n got %v\nwant %v", what, got, wanted)
	}
}

// lines returns statements as a person reads them.
func lines(statements []trilha.Statement) string {
	var out strings.Builder
	for _, s := range statements {
		fmt.Fprintf(&out, "%s: %s\n", s.Label, s.Text)
		for _, v := range s.Values {
			out.WriteString("  " + v.Name + " =")
			if v.Before != nil {
				out.WriteString(" " + *v.Before + " ->")
			}
			if v.Text != nil {
				out.WriteString(" " + *v.Text)
			}
			out.WriteString("\n")
		}
	}
	return out.String()
}
