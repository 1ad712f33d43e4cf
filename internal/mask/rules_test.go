package mask

import (
	"slices"
	"strings"
	"testing"
)

func compile(t reporter, rules ...Rule) *Rules {
	t.Helper()
	compiled, err := Compile(rules)
	if err != nil {
		t.Fatalf("%v in %+v", err, rules)
	}
	return compiled
}

func TestEveryWayToWriteAPath(t *testing.T) {
	const sent = `{"proposal":{"doc":"c","items":[{"doc":"a","n":1},[{"doc":7}]]}}`
	const want = `{"proposal":{"doc":"c","items":[{"doc":"[personal]","n":1},[{"doc":"[personal]"}]]}}`
	for _, path := range []string{
		"proposal.items.doc", " proposal.items.doc ", "proposal.*.doc", "*.items.doc", "proposal.items.*.doc", "$.proposal.items[*].doc",
		".proposal.items[].doc", "proposal.items[0].doc", `$['proposal']["items"].doc`, "/proposal/items/doc", "/proposal/items/0/doc",
	} {
		event := parse(t, sent)
		if compile(t, Rule{Path: path}).Event(event, hashed); canonical(event) != want {
			t.Errorf("%s gave %s", path, canonical(event))
		}
	}
}

func TestRules(t *testing.T) {
	staff := Rule{Pattern: `MAT-\d+`}
	for name, c := range map[string]struct {
		rule       Rule
		sent, want string
		// vault has the originals, in order.
		vault string
	}{
		"children inherit": {Rule{Path: "context.health"}, `{"context":{"health":{"a":[1,true,null,""],"b":"x"},"z":"x"}}`,
			`{"context":{"health":{"a":["[personal]","[personal]",null,""],"b":"[personal]"},"z":"x"}}`, `1 true "x"`},
		"keys with dots": {Rule{Path: "metadata.user.doc"}, `{"metadata":{"user.doc":"a","user.doc.x":"b","user.docs":"c"}}`,
			`{"metadata":{"user.doc":"[personal]","user.doc.x":"[personal]","user.docs":"c"}}`, `"a" "b"`},
		"before and after": {Rule{Path: "changes.*.pin", As: "secret"}, `{"changes":{"after":{"pin":1},"before":{"pin":"a"}}}`,
			`{"changes":{"after":{"pin":"[secret]"},"before":{"pin":"[secret]"}}}`, ``},
		"vault": {Rule{Path: "shown_to_human", As: "vault"}, `{"shown_to_human":{"a":"b@c.com","senha":"x"}}`,
			`{"shown_to_human":"[vault]"}`, `{"a":"b@c.com","senha":"[secret]"}`},
		"vault each item":   {Rule{Path: "citations[*]", As: "vault"}, `{"citations":[[1],{}]}`, `{"citations":["[vault]","[vault]"]}`, `[1] {}`},
		"secret in input":   {Rule{Path: "input.pin", As: "secret"}, `{"input":{"pin":1}}`, `{"input":"[vault]"}`, `{"pin":"[secret]"}`},
		"party":             {Rule{Path: "about[*].id"}, `{"about":[{"id":"a1","type":"t"}]}`, `{"about":[{"id":"[id:a1]","type":"t"}]}`, `"a1"`},
		"flow":              {Rule{Path: "session_id"}, `{"session_id":"s"}`, `{"session_id":"[id:s]"}`, `"s"`},
		"a CPF stays a CPF": {Rule{Path: "actor.id"}, `{"actor":{"id":"83884802941"}}`, `{"actor":{"id":"[cpf:83884802941]"}}`, `"83884802941"`},
		"key by words": {Rule{Key: "código do sócio"}, `{"metadata":{"a":{"novoCodigoSocio":1},"codigo":2,"codigos_socios":3,"codigosocio":4}}`,
			`{"metadata":{"a":{"novoCodigoSocio":"[personal]"},"codigo":2,"codigos_socios":"[personal]","codigosocio":"[personal]"}}`, `1 3 4`},
		"key stays in content": {Rule{Key: "role"}, `{"actor":{"role":"a"},"metadata":{"role":"a"}}`, `{"actor":{"role":"a"},"metadata":{"role":"[personal]"}}`, `"a"`},
		"key as a label": {Rule{Key: "matricula", As: "id"}, `{"metadata":{"type":"matrícula","value":"a1"}}`,
			`{"metadata":{"type":"matrícula","value":"[id:a1]"}}`, `"a1"`},
		"key as a column": {Rule{Key: "matricula", As: "id"}, `{"context":{"columns":["n","matricula"],"rows":[[1,2]]}}`,
			`{"context":{"columns":["n","matricula"],"rows":[[1,"[id:2]"]]}}`, `2`},
		"pattern in keys and numbers": {Rule{Pattern: `77\d+`}, `{"metadata":{"771":1772}}`, `{"metadata":{"[personal]":"1[personal]"}}`, `{"771":1772}`},
		"pattern in an id": {staff, `{"action":"MAT-1","actor":{"id":"u:MAT-1"},"rationale":"MAT-1"}`,
			`{"action":"MAT-1","actor":{"id":"u:[id:MAT-1]"},"rationale":"[personal]"}`, `"u:MAT-1" "MAT-1"`},
		"a discarded key keeps its sense": {Rule{Pattern: `senha`, As: "secret"}, `{"metadata":{"senha":"x"}}`, `{"metadata":{"[secret]":"[secret]"}}`, ``},
		"a discarded CPF keeps its sense": {Rule{Key: "doc", As: "secret"}, `{"metadata":{"doc":"838.848.029-41","name":"Lia"}}`,
			`{"metadata":{"doc":"[secret]","name":"[personal]"}}`, `"Lia"`},
		"a credential is never vaulted": {Rule{Key: "senha", As: "id"}, `{"metadata":{"senha":"x"}}`, `{"metadata":{"senha":"[secret]"}}`, ``},
	} {
		t.Run(name, func(t *testing.T) {
			rules, event := compile(t, c.rule), parse(t, c.sent)
			var originals []string
			for _, change := range rules.Event(event, readable).Changes {
				originals = append(originals, string(change.Original))
			}
			if got, vault := canonical(event), strings.Join(originals, " "); got != c.want || vault != c.vault {
				t.Errorf("got  %s with %s\nwant %s with %s", got, vault, c.want, c.vault)
			}
			checkInvariants(t, rules, c.sent)
		})
	}
}

func TestRulesInsideText(t *testing.T) {
	rules := compile(t, Rule{Key: "matricula", As: "id"}, Rule{Key: "plano de saude"}, Rule{Key: "frase", As: "secret"},
		Rule{Pattern: `(?i)placa (\w{3}-\w{4})|RENAVAM\d+`})
	for sent, want := range map[string]string{
		`{"Matrícula":"A 1","n":1}`:                         `{"Matrícula":"[id:A 1]","n":1}`,
		`{\"matricula\":\"a1\"}`:                            `{\"matricula\":\"[id:a1]\"}`,
		`{"matricula":"a\"b"}`:                              `{"matricula":"[id:a\"b]"}`,
		`{"matriculas":["a","b"]}`:                          `{"matriculas":[[personal]]}`,
		`/x?matricula=a%2D1&frase=abc&n=1`:                  `/x?matricula=[id:a-1]&frase=[secret]&n=1`,
		`matricula: a1. Pronto`:                             `matricula: [id:a1]. Pronto`,
		`<matricula>7</matricula>`:                          `<matricula>[id:7]</matricula>`,
		"n,matricula\n1,a1":                                 "n,matricula\n1,[id:a1]",
		`INSERT INTO t (n, matricula) VALUES (1, 'a1')`:     `INSERT INTO t (n, matricula) VALUES (1, '[id:a1]')`,
		`WHERE matricula = 'a1' AND planoSaude LIKE 'Ouro'`: `WHERE matricula = '[id:a1]' AND planoSaude LIKE '[personal]'`,
		`Plano de saúde: Ouro`:                              `Plano de saúde: [personal]`,
		`Placa ABC-1D23, placa%20ABC-1D24, renavam12`:       `Placa [personal], placa%20[personal], [personal]`,
	} {
		if got := rules.Text(sent, readable); got != want {
			t.Errorf("got  %s\nwant %s", got, want)
		}
	}
}

func TestARuledIDIsFoundAsSeenIs(t *testing.T) {
	const id = "9B1DEB4D-3B7D-4BAD-9BDD-2B0D7B3DCB6D"
	readings := Identify(strings.ToLower(id))
	pseudonym := hashed(readings[len(readings)-1])
	rules := compile(t, Rule{Path: "actor.id"}, Rule{Path: "context", As: "vault"})
	result := rules.Event(parse(t, `{"actor":{"id":"`+id+`"},"context":["a@b.com"],"seen":["`+id+`","`+id+`"]}`), hashed)
	if want := []string{pseudonym}; !slices.Equal(result.Seen, want) || !slices.Equal(result.Changes[0].Mentions, want) {
		t.Errorf("%+v, want %s in seen and the actor", result, pseudonym)
	}
	if want := []string{hashed(Identifier{Email, "a@b.com"})}; !slices.Equal(result.Changes[1].Mentions, want) || len(result.Mentions) != 2 {
		t.Errorf("%+v, want %s in the context", result, want)
	}
	if spellings := (*Rules)(nil).Spellings(id, hashed); !slices.Contains(spellings, maskOf(ID, pseudonym)) {
		t.Errorf("once the rule is gone, %v do not find the record", spellings)
	}
}

func TestBadRulesAreRefused(t *testing.T) {
	for cause, rules := range map[string][]Rule{
		"exactly one":    {{}, {As: "id"}, {Path: "metadata.a", Key: "a"}},
		"as must be":     {{Key: "a", As: "hash"}},
		"needs a path":   {{Key: "a", As: "vault"}, {Pattern: "a", As: "vault"}},
		"longer than":    {{Pattern: strings.Repeat("a", MaxRuleBytes+1)}},
		"empty string":   {{Pattern: `\d*`}, {Pattern: `\b`}, {Pattern: `a|`}, {Pattern: `^(a?){2}$`}},
		"RE2":            {{Pattern: `Tavarim(`}, {Pattern: `(?<=Tavarim)b`}},
		"steps":          {{Pattern: `a{900}b{900}`}},
		"Latin letters":  {{Key: "123"}, {Key: " "}},
		"no event has":   {{Path: "Tavarim.doc"}, {Path: "rationale.a"}, {Path: "actor.name"}, {Path: "nonce"}, {Path: "metadata" + strings.Repeat(".a", 64)}},
		"joined by dots": {{Path: "$..doc"}, {Path: "$"}, {Path: "proposal."}, {Path: "proposal[?(@.a)]"}, {Path: "proposal[1:2]"}},
		"JSON Pointer":   {{Path: "/"}, {Path: "/proposal/~2"}},
		"one whole key":  {{Path: "proposal.**"}, {Path: "proposal.doc*"}},
		"use as: id":     {{Path: "actor.id", As: "personal"}, {Path: "correlation_id", As: "vault"}, {Path: "*.id", As: "secret"}},
		"needs no rule":  {{Path: "seen"}},
		"evidence": {{Path: "action"}, {Path: "/event_id"}, {Path: "occurred_at"}, {Path: "decision"}, {Path: "execution.amount"}, {Path: "versions.a"},
			{Path: "actor"}, {Path: "execution", As: "vault"}, {Path: "actor.*"}, {Path: "*"}, {Path: "about[*]"}, {Path: "grant.permissions"},
			{Path: "corrects"}, {Key: "action"}, {Key: "eventId"}, {Key: "amount"}, {Key: "actor"}},
	} {
		for _, rule := range rules {
			_, err := Compile([]Rule{{Key: "fine"}, rule})
			if err == nil || !strings.Contains(err.Error(), "rule 2: ") || !strings.Contains(err.Error(), cause) || strings.Contains(err.Error(), "Tavarim") {
				t.Errorf("%+v: got %v, want %q", rule, err, cause)
			}
		}
	}
	if _, err := Compile(slices.Repeat([]Rule{{Key: "a"}}, MaxRules+1)); err == nil {
		t.Error("too many rules were accepted")
	}
}
