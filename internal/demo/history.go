package demo

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/words"
)

// days is how long the history is. It ends yesterday.
const days = 120

// A history is the same whenever it is made, but for its dates.
type history struct {
	*rand.Rand
	today  time.Time
	scenes []scene
	// paid are the Pix that the bank knows of.
	paid []payment
}

type payment struct {
	at        time.Time
	id, payee string
	cents     int
}

func invent(now time.Time) *history {
	h := &history{Rand: rand.New(rand.NewPCG(8821, 771)), today: now}
	h.limits()
	for ago := days; ago > 0; ago-- {
		h.ordinaryDay(ago)
	}
	h.disputedPix()
	h.supplierPayment()
	h.screening()
	h.legalOpinion()
	h.suspicion()
	h.pay(h.at(4, 23, 47), "Comercial Três Rios", 18_750_00) // This one gets no event.
	h.closeTheDay()
	return h
}

func (h *history) at(daysAgo, hour, minute int) time.Time {
	return time.Date(h.today.Year(), h.today.Month(), h.today.Day()-daysAgo, hour, minute, 0, 0, h.today.Location())
}

func (h *history) pick[T any](from ...T) T { return from[h.IntN(len(from))] }

// pay returns what the bank answered.
func (h *history) pay(at time.Time, payee string, cents int) trilha.Execution {
	id := fmt.Sprintf("E00000000%s%011x", at.UTC().Format("200601021504"), h.Int64N(1<<44))
	h.paid = append(h.paid, payment{at, id, payee, cents})
	return trilha.Execution{Status: "ok", ExternalID: id, Amount: decimal(cents), Currency: "BRL"}
}

const statementDays = 7

// statement is the last week's, as a Brazilian bank exports one.
func (h *history) statement() []byte {
	file := []byte("\ufeffData;Histórico;Identificador;Valor\r\n")
	for _, p := range slices.SortedFunc(slices.Values(h.paid), func(a, b payment) int { return a.at.Compare(b.at) }) {
		if !p.at.Before(h.at(statementDays, 0, 0)) {
			file = fmt.Appendf(file, "%s;Pix enviado - %s;%s;-%s\r\n", p.at.Format("02/01/2006"), p.payee, p.id, brazilian.Number(decimal(p.cents)))
		}
	}
	return file
}

var brazilian = words.Speaker{Language: words.Portuguese}

func decimal(cents int) string { return fmt.Sprintf("%d.%02d", cents/100, cents%100) }

func reais(cents int) string { return brazilian.Money(decimal(cents), "R$") }

type fields map[string]any

func content(value any) jsontext.Value {
	data, _ := json.Marshal(value, json.Deterministic(true)) // It is given only texts, numbers, lists and fields.
	return data
}

func user(id, role string) trilha.Party { return trilha.Party{Type: "user", ID: id, Role: role} }

func approvedBy(who trilha.Party, auth string, at time.Time) trilha.Reviewer {
	who.Auth = auth
	return trilha.Reviewer{Party: who, At: at}
}
