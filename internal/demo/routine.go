package demo

import (
	"fmt"
	"time"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/mcprecord"
)

var (
	customers = []string{Customer, "cli_1047", "cli_2310", "cli_3962", "cli_4418", "cli_5873", "cli_6205", "cli_7734", "cli_9156"}
	payees    = []string{"Energia do Vale", "Imobiliária Ipê", "Gráfica Aurora", "Transportes Jatobá", "Contabilidade Horizonte", "Atacadão Serra Azul"}
	assistant = trilha.Agent{Name: "finance-assistant", Version: "3.2"}
)

const model = "claude-sonnet-5-5"

// ordinaryDay is busier on weekdays, and as the company grows. Each sender's
// events go in one request, so that the demo starts quickly on a slow disk.
func (h *history) ordinaryDay(ago int) {
	pace := 6 + (days-ago)/12
	weekday := h.at(ago, 12, 0).Weekday()
	isWorkday := weekday != time.Saturday && weekday != time.Sunday
	if !isWorkday {
		pace /= 3
	}
	sometime := func() time.Time { return h.at(ago, 8, 0).Add(time.Duration(h.IntN(11*60*60)) * time.Second) }
	var app, calls []trilha.Event
	for n := range pace + h.IntN(pace) {
		app = append(app, h.pix(fmt.Sprintf("pay_%d", 20000-100*ago+n), h.pick(customers[min(n, 1):]...), sometime()))
	}
	if isWorkday {
		for n := range 1 + h.IntN(2) {
			app = append(app, h.supportAct(fmt.Sprintf("%d", 9000-10*ago+n), sometime()))
		}
		for range 2 + h.IntN(pace/2) {
			calls = append(calls, h.warehouseCall(sometime())...)
		}
		h.record(h.at(ago, 19, 5), "mcp-gateway", calls...)
	}
	h.record(h.at(ago, 19, 5), "app", app...)
}

func (h *history) pix(id, customer string, at time.Time) trilha.Event {
	cents, payee, holder := 20_00+h.IntN(4000_00), h.pick(payees...), user(customer, "account_holder")
	e := trilha.Event{
		Action: "pix.sent", OccurredAt: at, Actor: trilha.Actor(holder), Agent: assistant, Subject: trilha.Ref{Type: "payment", ID: id},
		Source: "app", IP: fmt.Sprintf("203.0.113.%d", 1+h.IntN(250)), Purpose: "Pagamento pedido pelo titular", LegalBasis: "Execução de contrato",
		Input: content("Paga " + reais(cents) + " para " + payee), Model: model, PromptVersion: "finance-assistant@7", PolicyVersion: "pix-approval@3",
		Proposal:     content(fields{"amount_brl": decimal(cents), "dest": payee}),
		ShownToHuman: content(fields{"title": "Enviar Pix", "valor": reais(cents), "destino": payee}),
		Decision:     "rejected", Reviewer: approvedBy(holder, "biometrics", at.Add(-2*time.Second)),
	}
	if h.IntN(14) == 0 {
		e.Action = "pix.declined"
		return e
	}
	e.Decision, e.Execution = "approved", h.pay(at, payee, cents)
	return e
}

func (h *history) supportAct(ticket string, at time.Time) trilha.Event {
	customer := h.pick(customers[1:]...)
	e := trilha.Event{
		OccurredAt: at, Actor: trilha.Actor(user(h.pick("joao.reis", "leila.prado"), "support")), OnBehalfOf: user(customer, ""),
		Subject: trilha.Ref{Type: "customer", ID: customer}, Source: "support", Purpose: "Atendimento do chamado " + ticket,
	}
	before, after := fields{"cartão": "ativo"}, fields{"cartão": "bloqueado"}
	switch e.Action = h.pick("card.blocked", "contact.changed", "alert.changed"); e.Action {
	case "contact.changed":
		before, after = fields{"email": customer + "@example.com", "idioma": "pt-BR"}, fields{"email": customer + "." + ticket + "@example.org", "idioma": "pt-BR"}
	case "alert.changed":
		before, after = fields{"aviso_acima_de": "500.00", "canal": "sms"}, fields{"aviso_acima_de": "100.00", "canal": "push"}
	}
	e.Changes = trilha.Changes{Before: content(before), After: content(after)}
	return e
}

var queries = []struct {
	tool, sql, table string
	gibibytes        int64
}{
	{"run_query", "SELECT day, SUM(amount) FROM dw.pix_payments WHERE day >= CURRENT_DATE - 30 GROUP BY day", "dw.pix_payments", 14},
	{"run_query", "SELECT customer_id, COUNT(*) FROM dw.disputes GROUP BY customer_id ORDER BY 2 DESC LIMIT 20", "dw.disputes", 2},
	{"get_metric", "SELECT month, active_customers FROM dw.metrics_monthly", "dw.metrics_monthly", 1},
	{"export_table", "SELECT * FROM dw.customers", "dw.customers", 90},
}

// warehouseCall returns the two records that the MCP gateway makes of a call.
func (h *history) warehouseCall(at time.Time) []trilha.Event {
	q, id := queries[h.pick(0, 0, 0, 1, 1, 2, 2, 2, 3)], fmt.Sprintf("call-%012x", h.Int64N(1<<48))
	started := trilha.Event{
		EventID: id + ".started", Action: mcprecord.ActionToolCall, OccurredAt: at, CorrelationID: id, Source: "mcp",
		Actor: trilha.Actor{Type: "user", ID: h.pick("bia@example.com", "bia@example.com", "caio@example.com", "davi@example.com"), Role: "analyst", Auth: "oidc"},
		Agent: trilha.Agent{Name: h.pick("data-analyst", "data-analyst", "risk-copilot"), Version: "1.4"}, Subject: trilha.Ref{Type: "tool", ID: q.tool},
		Proposal: content(fields{"sql": q.sql}), Execution: trilha.Execution{Status: "started"},
	}
	took := 300 + h.IntN(4000)
	ended := started
	ended.EventID, ended.OccurredAt = id+".ended", at.Add(time.Duration(took)*time.Millisecond)
	switch {
	case q.tool == "export_table" && started.Actor.ID != "bia@example.com":
		ended.Execution = trilha.Execution{Status: "denied", Error: "this person may not call export_table"}
		return []trilha.Event{ended}
	case h.IntN(25) == 0:
		ended.Execution = trilha.Execution{Status: "error", Error: "query timed out"}
	default:
		ended.Execution = trilha.Execution{
			Status: "ok", Query: q.sql, JobID: "job_" + id[5:], Tables: []string{q.table}, Rows: new(12 + h.Int64N(q.gibibytes*40)),
			BytesBilled: new(q.gibibytes<<29 + h.Int64N(q.gibibytes<<30)), DurationMS: new(float64(took)),
		}
	}
	ended.Proposal = nil
	return []trilha.Event{started, ended}
}
