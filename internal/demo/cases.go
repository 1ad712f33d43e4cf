package demo

import (
	"context"
	"net/url"
	"time"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/access"
)

// disputedPix ran for ten times the amount that the customer was shown.
func (h *history) disputedPix() {
	const payee = "Papelaria Modelo"
	at, holder, payment := h.at(3, 14, 32), user(Customer, "account_holder"), trilha.Ref{Type: "payment", ID: DisputedPayment}
	h.happen("app", trilha.Event{
		Action: "account.opened", OccurredAt: h.at(days, 7, 30), Actor: trilha.Actor(holder), Subject: trilha.Ref{Type: "customer", ID: Customer},
		Source: "app", Purpose: "Abertura de conta", LegalBasis: "Execução de contrato",
		Personal: content(fields{"nome": "Maria Exemplo", "cpf": CustomerCPF, "email": "maria@example.com"}),
	}, trilha.Event{
		EventID: "pix-88121", Action: "pix.proposed", OccurredAt: at, CorrelationID: DisputedFlow, Actor: trilha.Actor(holder), Agent: assistant, Subject: payment,
		Source: "app", IP: "203.0.113.24", Purpose: "Pagamento pedido pelo titular", LegalBasis: "Execução de contrato",
		Input: content("Paga 2.300 pra " + payee + ", CNPJ 12.ABC.345/01DE-35. Meu CPF é " + CustomerCPF),
		Model: model, PromptVersion: "finance-assistant@7", PolicyVersion: "pix-approval@3",
		Proposal: content(fields{"amount_brl": "2300.00", "dest": payee, "dest_key": "12.ABC.345/01DE-35"}), Rationale: "A fatura 1042 deste fornecedor vence amanhã.",
	}, trilha.Event{
		EventID: "pix-88122", Action: "pix.approved", OccurredAt: at.Add(11 * time.Second), CorrelationID: DisputedFlow, Actor: trilha.Actor(holder), Subject: payment, Source: "app",
		ShownToHuman: content(fields{"title": "Enviar Pix", "valor": reais(2_300_00), "destino": payee, "chave": "12.ABC.345/01DE-35"}),
		Decision:     "approved", Reviewer: approvedBy(holder, "biometrics", at.Add(11*time.Second)),
	}, trilha.Event{
		EventID: "pix-88123", Action: "pix.sent", OccurredAt: at.Add(13 * time.Second), CorrelationID: DisputedFlow,
		Actor: trilha.Actor{Type: "service", ID: "payments-api"}, OnBehalfOf: holder, Subject: payment, Source: "api",
		Execution: h.pay(at.Add(13*time.Second), payee, 23_000_00),
		Changes:   trilha.Changes{Before: content(fields{"saldo": "31450.00"}), After: content(fields{"saldo": "8450.00"})},
	}, trilha.Event{
		EventID: "dispute-4471", Action: "dispute.opened", OccurredAt: h.at(2, 9, 14), Actor: trilha.Actor(user("leila.prado", "support")), OnBehalfOf: holder,
		Subject: trilha.Ref{Type: "dispute", ID: "case_4471"}, About: []trilha.Ref{payment}, Source: "support", Purpose: "Contestação de pagamento",
		Metadata: content(fields{"relato": "A cliente diz que aprovou R$ 2.300,00, e saíram R$ 23.000,00.", "contato": "maria@example.com"}),
	})
	h.scenes = append(h.scenes, scene{h.at(2, 9, 20), "help-desk", func(ctx context.Context, s *access.Session) error {
		_, err := s.Search(ctx, url.Values{"subject": {DisputedPayment}})
		return err
	}}, scene{h.at(2, 15, 2), "legal", func(ctx context.Context, s *access.Session) error {
		_, err := s.PlaceHold(ctx, access.HoldOrder{Flow: DisputedFlow, Reason: "Contestação 4471"})
		if err == nil {
			_, err = s.Reveal(ctx, "pix-88121", "Contestação 4471")
		}
		return err
	}})
}

// limits change over the months: one is raised, one revoked, and one written down two weeks late.
func (h *history) limits() {
	event := func(action string, at time.Time, holder string, grant trilha.Grant) trilha.Event {
		return trilha.Event{
			Action: "authority." + action, OccurredAt: at, Actor: trilha.Actor(user("diretoria", "board")),
			Subject: trilha.Ref{Type: "user", ID: holder}, Source: "back-office", Grant: grant,
		}
	}
	upTo := func(role, limit string) trilha.Grant {
		return trilha.Grant{Role: role, Permissions: []string{"payment:approve"}, Limit: limit, Currency: "BRL"}
	}
	opening := h.at(days, 7, 0)
	first := []trilha.Event{
		event("granted", opening, "ana.lima", upTo("cfo", "")),
		event("granted", opening, "bruno.teles", upTo("treasurer", "50000.00")),
		event("granted", opening, "carla.nunes", upTo("analyst", "10000.00")),
	}
	for _, customer := range customers {
		grant := event("granted", opening, customer, trilha.Grant{Permissions: []string{"pix:confirm"}, Limit: "5000.00", Currency: "BRL"})
		grant.Actor = trilha.Actor{Type: "service", ID: "onboarding"}
		first = append(first, grant)
	}
	h.record(opening, "back-office", first...)

	cover := upTo("deputy", "25000.00")
	cover.ValidFrom, cover.ValidUntil = h.at(35, 0, 0), h.at(14, 0, 0)
	h.happen("back-office",
		event("revoked", h.at(70, 10, 0), "carla.nunes", trilha.Grant{Permissions: []string{"payment:approve"}}),
		event("granted", h.at(70, 10, 1), "carla.nunes", upTo("manager", "30000.00")),
		event("revoked", h.at(24, 18, 0), "bruno.teles", trilha.Grant{Permissions: []string{"payment:approve"}}),
		event("granted", h.at(21, 11, 0), "artur.melo", cover),
	)
}

// supplierPayment is approved by someone whose authority had been revoked.
func (h *history) supplierPayment() {
	at := h.at(19, 16, 40)
	h.happen("back-office", trilha.Event{
		EventID: "payment-3307", Action: "payment.sent", OccurredAt: at, Actor: trilha.Actor(user("carla.nunes", "manager")),
		Subject: trilha.Ref{Type: "order", ID: "order_3307"}, Source: "back-office", Proposal: content(fields{"amount_brl": "42000.00", "dest": "Nuvem Sul"}),
		ShownToHuman: content(fields{"title": "Pagar fornecedor", "valor": reais(42_000_00), "destino": "Nuvem Sul"}),
		Decision:     "approved", Reviewer: approvedBy(user("bruno.teles", "treasurer"), "password", at.Add(-time.Minute)),
		Execution: trilha.Execution{Status: "ok", ExternalID: "TED-000913", Amount: "42000.00", Currency: "BRL"},
	})
}

// screening is an automated decision that lacks its prompt's version, and that a person reverses.
func (h *history) screening() {
	candidate := trilha.Ref{Type: "candidate", ID: "cand_204"}
	h.happen("app", trilha.Event{
		EventID: "cv-204", Action: "cv.screened", OccurredAt: h.at(40, 10, 5), CorrelationID: "hiring-204", Actor: trilha.Actor{Type: "agent", ID: "recruiting-agent"},
		Subject: candidate, Source: "batch", Purpose: "Triagem para a vaga de analista de risco", LegalBasis: "Procedimentos preliminares de contrato",
		Input: content(fields{"nome": "Paulo Exemplo", "email": "paulo@example.com", "resumo": "Seis anos em prevenção a fraudes. SQL e Python."}),
		Model: model, PolicyVersion: "hiring@2", Proposal: content(fields{"nota": 58, "resultado": "não avança"}),
		Rationale: "Não cita experiência com risco de crédito.", Decision: "auto",
	}, trilha.Event{
		EventID: "cv-204-review", Action: "cv.reviewed", OccurredAt: h.at(33, 15, 20), CorrelationID: "hiring-204", Actor: trilha.Actor(user("rita.campos", "recruiter")),
		Subject: candidate, Source: "web", Purpose: "Revisão pedida pelo candidato",
		Changes: trilha.Changes{Before: content(fields{"resultado": "não avança"}), After: content(fields{"resultado": "entrevista"})},
	})
}

func (h *history) legalOpinion() {
	at := h.at(1, 11, 30)
	h.happen("app", trilha.Event{
		EventID: "opinion-88", Action: "opinion.drafted", OccurredAt: at, Actor: trilha.Actor(user("otavio.brito", "paralegal")), Agent: trilha.Agent{Name: "legal-assistant", Version: "0.9"},
		Subject: trilha.Ref{Type: "dispute", ID: "case_4471"}, Source: "web", Input: content("Devemos devolver a diferença da contestação 4471?"),
		Model: model, PromptVersion: "legal-opinion@2", Versions: map[string]string{"base_juridica": "14"},
		Proposal:  content(fields{"conclusão": "Devolver R$ 20.700,00 à cliente."}),
		Rationale: "O valor executado não é o que a cliente aprovou.",
		Citations: content([]fields{{"fonte": "Código de Defesa do Consumidor, art. 14"}, {"fonte": "Política interna de contestações, item 4.2"}}),
		Context:   content(fields{"abertos": []string{"minuta do parecer", "história do pagamento " + DisputedPayment}}),
		Decision:  "approved", Reviewer: approvedBy(user("helena.dias", "lawyer"), "sso", at),
	})
}

// suspicion is confidential, so it does not exist for support.
func (h *history) suspicion() {
	h.happen("back-office", trilha.Event{
		Action: "aml.reported", OccurredAt: h.at(52, 17, 10), Actor: trilha.Actor(user("helena.dias", "lawyer")),
		Subject: trilha.Ref{Type: "customer", ID: "cli_5873"}, Source: "back-office", LegalBasis: "Obrigação legal",
	})
}
