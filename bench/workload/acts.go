package workload

import (
	"fmt"
	"strings"
	"time"
)

// acts make the part of an event that depends on its action. Payments are
// listed more than once because they are the most common.
var acts = []func(*generator) object{
	(*generator).payment, (*generator).payment, (*generator).payment,
	(*generator).creditDecision, (*generator).limitChange, (*generator).dataQuery, (*generator).toolCall,
}

func (g *generator) payment() object {
	amount, payee := g.money(320), g.company()
	endToEnd := "E" + g.pick(bankCodes) + g.now.Format("200601021504") + g.chars(base62, 11)
	return object{
		{"action", g.pick([]string{"send_pix", "schedule_pix", "refund_pix"})},
		{"subject", ref("payment", g.id("pay"))},
		{"prompt_version", g.version("finance-assistant")},
		{"policy_version", g.version("pix-approval")},
		{"proposal", object{
			{"amount_brl", amount.decimal()},
			{"from", g.customer.account},
			{"merchant", payee},
			{"merchant_id", g.id("mer")},
			{"due", g.day(30).Format(time.DateOnly)},
		}},
		{"shown_to_human", object{
			{"title", "Confirmar Pix para " + payee},
			{"amount", amount.display()},
			{"notice", g.sentence()},
		}},
		{"context", g.riskContext()},
		{"decision", "approved"},
		{"reviewer", g.reviewer("user", g.customer.id)},
		{"execution", append(g.execution(), object{{"external_id", endToEnd}, {"amount", amount.decimal()}, {"currency", "BRL"}}...)},
	}
}

func (g *generator) creditDecision() object {
	var factors []object
	for _, signal := range g.some(signals, g.between(3, 5)) {
		factors = append(factors, object{{"factor", signal}, {"weight", g.score()}})
	}
	return object{
		{"action", g.pick([]string{"assess_loan", "renegotiate_debt"})},
		{"subject", ref("loan", g.id("loan"))},
		{"purpose", "análise de crédito"},
		{"legal_basis", "credit_protection"},
		{"prompt_version", g.version("credit-analyst")},
		{"policy_version", g.version("credit-policy")},
		{"proposal", object{
			{"principal_brl", g.money(9000).decimal()},
			{"instalments", 6 * g.between(1, 10)},
			{"monthly_rate", money(g.between(119, 690)).decimal()},
			{"factors", factors},
		}},
		{"citations", g.citations()},
		{"context", g.riskContext()},
		{"decision", g.pick([]string{"approved", "approved", "rejected"})},
		{"reviewer", g.reviewer("reviewer", fmt.Sprintf("analyst_%03d", g.IntN(240)))},
	}
}

func (g *generator) limitChange() object {
	before := g.money(4000)
	after := before + g.money(1500)
	return object{
		{"action", g.pick([]string{"raise_card_limit", "raise_pix_limit"})},
		{"subject", ref("account", g.customer.account)},
		{"prompt_version", g.version("limits-assistant")},
		{"policy_version", g.version("limits")},
		{"shown_to_human", object{{"title", "Novo limite de " + after.display()}, {"notice", g.prose(150)}}},
		{"changes", object{
			{"before", object{{"limit_brl", before.decimal()}, {"review_on", g.day(90).Format(time.DateOnly)}}},
			{"after", object{{"limit_brl", after.decimal()}, {"review_on", g.day(365).Format(time.DateOnly)}}},
		}},
		{"context", g.riskContext()},
		{"decision", "auto"},
		{"execution", append(g.execution(), member{"external_id", g.id("chg")})},
	}
}

func (g *generator) dataQuery() object {
	from, by := g.some(tables, 2), strings.Join(g.some(columns, g.between(2, 4)), ", ")
	query := fmt.Sprintf("SELECT %s, SUM(t.amount) AS total FROM %s t JOIN %s d USING (entry_id) "+
		"WHERE t.account_id = '%s' AND t.booked_on >= '%s' GROUP BY %[1]s ORDER BY total DESC LIMIT %[6]d",
		by, from[0], from[1], g.customer.account, g.now.AddDate(0, 0, -g.IntN(400)).Format(time.DateOnly), 10*g.between(1, 50))
	return object{
		{"action", g.pick([]string{"query_spending", "build_statement"})},
		{"subject", ref("account", g.customer.account)},
		{"purpose", "consulta do próprio titular"},
		{"legal_basis", "contract"},
		{"prompt_version", g.version("insights")},
		{"shown_to_human", object{{"summary", g.prose(150)}}},
		{"decision", "auto"},
		{"execution", append(g.execution(), object{
			{"query", query},
			{"job_id", g.id("job")},
			{"tables", from},
			{"rows", g.IntN(500)},
			{"bytes_billed", g.between(10, 900) << 20},
		}...)},
	}
}

func (g *generator) toolCall() object {
	return object{
		{"action", g.pick([]string{"open_dispute", "answer_ticket", "block_card"})},
		{"subject", ref("ticket", g.id("tkt"))},
		{"about", []object{ref("card", g.id("card")), ref("purchase", g.id("txn"))}},
		{"prompt_version", g.version("support-agent")},
		{"proposal", object{
			{"merchant", g.company()},
			{"amount_brl", g.money(140).decimal()},
			{"priority", g.between(1, 4)},
			{"reply", g.prose(200)},
		}},
		{"citations", g.citations()},
		{"decision", "auto"},
		{"execution", append(g.execution(), member{"external_id", g.id("case")})},
	}
}

func ref(kind, id string) object { return object{{"type", kind}, {"id", id}} }

func (g *generator) version(of string) string { return fmt.Sprintf("%s@%d", of, g.between(5, 8)) }

func (g *generator) day(within int) time.Time { return g.now.AddDate(0, 0, g.IntN(within)) }

func (g *generator) reviewer(kind, id string) object {
	return append(ref(kind, id), object{{"auth", g.pick(authMethods)}, {"at", timestamp(g.now)}}...)
}

func (g *generator) execution() object {
	e := object{{"status", "ok"}}
	if g.oneIn(25) {
		e = object{{"status", "error"}, {"error", g.pick(failures)}}
	}
	return append(e, member{"duration_ms", float64(g.between(80, 25_000)) / 10})
}

func (g *generator) riskContext() object {
	return object{
		{"available_brl", g.money(5200).decimal()},
		{"segment", g.customer.segment},
		{"risk_score", g.score()},
		{"signals", g.some(signals, g.between(1, 3))},
	}
}

func (g *generator) citations() []object {
	cited := make([]object, g.between(1, 3))
	for i := range cited {
		cited[i] = object{
			{"source", fmt.Sprintf("kb/%s/%d#s%d", g.pick(manuals), g.between(100, 999), g.between(1, 12))},
			{"relevance", g.score()},
		}
	}
	return cited
}
