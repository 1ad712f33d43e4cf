package workload

import (
	"fmt"
	"strings"
)

// prose returns whole sentences of at least size bytes.
func (g *generator) prose(size int) string {
	text := g.sentence()
	for len(text) < size {
		text += " " + g.sentence()
	}
	return text
}

func (g *generator) sentence() string {
	parts := []string{g.pick(openers), g.pick(doers), g.pick(verbs), g.nounPhrase()}
	for range g.between(1, 2) {
		parts = append(parts, g.detail())
	}
	if g.oneIn(2) {
		parts = append(parts, g.pick(conjunctions), g.pick(verbs), g.nounPhrase(), g.detail())
	}
	return strings.Join(parts, " ") + "."
}

func (g *generator) nounPhrase() string { return g.pick(nouns) + " " + g.pick(adjectives) }

func (g *generator) detail() string {
	switch g.IntN(8) {
	case 0:
		return "no valor de " + g.money(450).display()
	case 1:
		return "com vencimento em " + g.day(120).Format("02/01/2006")
	case 2:
		return "junto a " + g.company()
	case 3:
		return fmt.Sprintf("com variação de %d,%d%% em %d dias", g.IntN(80), g.IntN(10), g.between(2, 180))
	default:
		return g.pick(circumstances)
	}
}

func (g *generator) company() string { return g.pick(trades) + " " + g.pick(brands) }

// request is what the customer typed.
func (g *generator) request() string {
	return strings.Join([]string{g.pick(asks), g.nounPhrase(), g.detail()}, " ") + "? " + g.prose(g.between(50, 300))
}

func (g *generator) identifyingSentence() string {
	if g.oneIn(2) {
		return fmt.Sprintf("O CPF %s foi conferido %s.", g.customer.cpf, g.pick(circumstances))
	}
	return fmt.Sprintf("O aviso seguiu para %s %s.", g.customer.email, g.pick(circumstances))
}
