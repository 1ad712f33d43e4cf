package mask

import (
	"encoding/json/jsontext"
	"flag"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/trilha-audit/trilha/internal/jsontree"
)

func TestMain(m *testing.M) {
	// A seed on the command line is parsed later, and wins.
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

type reporter interface {
	Helper()
	Fatalf(format string, args ...any)
}

// checkInvariants masks an event and checks what must hold for any. It returns
// the record, and the record with its originals put back.
func checkInvariants(t reporter, rules *Rules, sent string) (record, restored string) {
	t.Helper()
	mustParse := func(data []byte) jsontree.Node {
		n, err := jsontree.Parse(data)
		if err != nil {
			t.Fatalf("%v in %q, from %q", err, data, sent)
		}
		return n
	}
	event, want := mustParse([]byte(sent)), mustParse([]byte(sent))
	result := rules.Event(&event, hashed)
	record = canonical(&event)
	if again := mustParse([]byte(record)); canonical(&again) != record {
		t.Fatalf("the record is not canonical: %s", record)
	}
	if result.Changed != (record != canonical(&want)) && !strings.Contains(sent, vaultMask) {
		t.Fatalf("Changed is %v for %s from %s", result.Changed, record, sent)
	}
	if !slices.Equal(result.Mentions, distinct(result.Mentions)) {
		t.Fatalf("mentions are not sorted and distinct: %v", result.Mentions)
	}
	for i, change := range result.Changes {
		for _, other := range result.Changes[:i] {
			if a, b := jsontext.Pointer(change.Pointer), jsontext.Pointer(other.Pointer); a.Contains(b) || b.Contains(a) {
				t.Fatalf("%s overlaps %s", a, b)
			}
		}
		for _, mention := range change.Mentions {
			if !slices.Contains(result.Mentions, mention) {
				t.Fatalf("%s is mentioned at %s alone", mention, change.Pointer)
			}
		}
		place := event.At(change.Pointer)
		if place == nil {
			t.Fatalf("nothing is at %s in %s", change.Pointer, record)
		}
		place.Replace(mustParse(change.Original))
	}
	want.Delete("seen")
	restored = canonical(&event)
	if !strings.Contains(restored, secretMask) && restored != canonical(&want) {
		t.Fatalf("restored %s\nfrom     %s", restored, canonical(&want))
	}
	return record, restored
}

var (
	// Each of these is hidden wherever it stands, and holds one of the telltales.
	identifiers = []string{"838.848.029-41", "838%2E848%2E029%2D41", "lia.tavarim@example.com", "LIA.tavarim@example.com",
		"(11) 97250-2069", "85.627.622/0001-05", "DE84518658690138681943"}
	telltales = []string{"848", "tavarim", "97250", "627.622", "518658690"}
	plainKeys = []string{"a", "b/c", "~", "", "nome", "cpf", "endereco", "order_id", "name", "cliente", "type", "value", "rows", "columns", "é", "😀"}
	plainText = []string{"pedido", "R$ 2.300,00", "ok", "cpf", "é", "[cpf:k3f9a27qm2xd4t8b]"}
	aToken    = "ghp_" + strings.Repeat("aB3", 12)

	// Some of these overlap what is built in, or remove the context that it needs.
	sampleRules = []Rule{
		{Path: "proposal.a"}, {Path: "*.*.name", As: "id"}, {Path: "metadata.*", As: "vault"}, {Path: "metadata", As: "vault"},
		{Path: "input.cpf", As: "secret"}, {Path: "proposal.type", As: "secret"}, {Path: "correlation_id"}, {Path: "actor.id"},
		{Key: "cliente", As: "id"}, {Key: "a"}, {Key: "columns", As: "secret"}, {Key: "value", As: "secret"},
		{Pattern: `\d+ ; \w`}, {Pattern: `(\d\d)-`, As: "id"}, {Pattern: `é|😀`}, {Pattern: `cpf|nome`, As: "secret"}, {Pattern: `aB3a`, As: "id"},
	}
)

func drawText(t *rapid.T) string {
	words := slices.Concat(identifiers, plainText, []string{aToken})
	return strings.Join(rapid.SliceOfN(rapid.SampledFrom(words), 0, 3).Draw(t, "words"), " ; ")
}

func drawValue(t *rapid.T, depth int) jsontree.Node {
	switch shape := rapid.IntRange(0, min(depth, 1)*3+2).Draw(t, "shape"); shape {
	case 0:
		return jsontree.Node{Kind: jsontree.Number, Text: rapid.SampledFrom([]string{"14204286089", "2300.10", "1e3"}).Draw(t, "number")}
	case 1, 2:
		return jsontree.NewString(drawText(t))
	case 3:
		list := jsontree.Node{Kind: jsontree.Array}
		for range rapid.IntRange(0, 3).Draw(t, "items") {
			list.Items = append(list.Items, drawValue(t, depth-1))
		}
		return list
	}
	object := jsontree.Node{Kind: jsontree.Object}
	keys := slices.Concat(plainKeys, identifiers[:4], []string{strings.Repeat("k", 300)})
	for range rapid.IntRange(0, 4).Draw(t, "members") {
		object.Set(rapid.SampledFrom(keys).Draw(t, "key"), drawValue(t, depth-1))
	}
	return object
}

func TestOriginalsRestoreTheEvent(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 10 {
			event := jsontree.Node{Kind: jsontree.Object}
			for _, field := range []string{"input", "personal", "proposal", "metadata"} {
				event.Set(field, drawValue(t, 4))
			}
			event.Set("rationale", jsontree.NewString(drawText(t)))
			event.Set("correlation_id", jsontree.NewString(drawText(t)))
			sent := canonical(&event)

			chosen := rapid.SliceOfN(rapid.SampledFrom(sampleRules), 0, 4).Draw(t, "rules")
			rules := compile(t, chosen...)
			record, restored := checkInvariants(t, rules, sent)
			discards := slices.ContainsFunc(chosen, func(rule Rule) bool { return rule.As == "secret" })
			if want := strings.ReplaceAll(sent, aToken, secretMask); restored != want && !discards || strings.Contains(restored, aToken) {
				t.Fatalf("restored %s\nwant     %s", restored, want)
			}
			for _, pseudonym := range rules.Event(&event, hashed).Mentions {
				record = strings.ReplaceAll(record, pseudonym, "")
			}
			for _, telltale := range append(telltales, aToken) {
				if strings.Contains(record, telltale) {
					t.Fatalf("%s is in %s", telltale, record)
				}
			}
			builtIn, _ := checkInvariants(t, nil, sent)
			for _, text := range []string{"14204286089", "2300.10", "pedido", "2.300,00"} {
				if strings.Count(record, text) > strings.Count(builtIn, text) {
					t.Fatalf("the rules unmasked %s:\n%s\n%s", text, record, builtIn)
				}
			}
		}
	})
}

// Random ids pass check digits by chance, and there are very many of them.
func TestRandomIDsAreLeftAlone(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	draw := func(alphabet, shape string) string {
		return strings.Map(func(r rune) rune {
			if r != 'x' {
				return r
			}
			return rune(alphabet[random.IntN(len(alphabet))])
		}, shape)
	}
	const digits, hex = "0123456789", "0123456789abcdef"
	const base36 = digits + "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	for range 20_000 {
		for _, id := range []string{
			draw(hex, "xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx"), draw(hex, "be12xxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx"),
			draw(digits, "job-xxxxxxxx-xxxx-4xxx-8xxx-xxxxxxxxxxxx"), draw(hex, "be12xxxxxxxxxxxa"), draw(hex, strings.Repeat("x", 32)),
			draw(base36+"abcdefghijklmnopqrstuvwyz", "req_xxxxxxxxxxxxxxxxxxxx"), draw(base36, "xxxxxxxxxxxxxx"),
			draw(digits, "Exxxxxxxx202701051432xxxxxxxxxxx"), draw(digits, "xxxxxxxxxxx"), draw(digits, "ord_xxxxxxxxxxxxxxxx"),
			draw(digits, "xxxxx.xxxxx xxxxx.xxxxxx xxxxx.xxxxxx x xxxxxxxxxxxxxx"), draw(digits, strings.Repeat("xxxx ", 11)),
			draw(digits, "8xxxxxxxxxx x xxxxxxxxxxx x xxxxxxxxxxx x xxxxxxxxxxx x"), draw(digits, "8xxxxxxxxxxx xxxxxxxxxxxx xxxxxxxxxxxx xxxxxxxxxxxx"),
			draw(digits, "2027-01-05 1x:xx:xx.xxxxxx"), draw(digits, "R$ xxx.xxx.xxx,xx"), draw(digits, "0.xxxxxxxxxxxxxxxx"), draw(digits, "1xx.1xx.1xx.1x"),
		} {
			if _, found := Unmistakable(id); found || Text(id, none) != id {
				t.Fatalf("%s became %s (unmistakable: %v)", id, Text(id, none), found)
			}
		}
	}
}

func FuzzEvent(f *testing.F) {
	for i, c := range labelledCases(f) {
		if value := parse(f, string(c.Value)); value.Kind == jsontree.String {
			f.Add(value.Text, uint32(0), "", "")
			f.Add(value.Text, uint32(i*i*i), `\d\W+(\w)`, "conta")
		} else {
			f.Add(string(c.Value), uint32(i*i*i), "$.proposal[*].name", "")
		}
	}
	f.Fuzz(func(t *testing.T, text string, picks uint32, source, name string) {
		var chosen []Rule
		for i, rule := range sampleRules {
			if picks>>i&1 != 0 {
				chosen = append(chosen, rule)
			}
		}
		as := []string{"", "id", "secret", "vault"}[picks>>30]
		for _, rule := range []Rule{{Path: source, As: as}, {Pattern: source, As: as}, {Key: name, As: as}} {
			if _, err := Compile([]Rule{rule}); err == nil {
				chosen = append(chosen, rule)
			}
		}
		rules := compile(t, chosen...)
		masked := rules.Text(text, hashed)
		rules.Spellings(text, hashed)
		if !utf8.ValidString(text) {
			return
		}
		if !utf8.ValidString(masked) {
			t.Fatalf("a character was cut in two: %q", masked)
		}
		quoted := canonical(new(jsontree.NewString(text)))
		checkInvariants(t, rules, `{"actor":{"id":`+quoted+`},"input":`+quoted+`,"metadata":{"a":{`+quoted+`:1},"cpf":`+quoted+`},"rationale":`+quoted+`}`)
		if _, err := jsontree.Parse([]byte(`{"proposal":[` + text + `]}`)); err == nil && jsontext.Value(text).IsValid() {
			checkInvariants(t, rules, `{"proposal":`+text+`}`)
		}

		// A search for an entry of seen finds every mention that it made.
		var readings []string
		for _, reading := range Identify(text) {
			readings = append(readings, hashed(reading))
		}
		for _, mention := range Event(parse(t, `{"seen":[`+quoted+`]}`), hashed).Mentions {
			if !slices.Contains(readings, mention) {
				t.Fatalf("seen reads %q in a way that Identify does not", text)
			}
		}
		// A search for an id finds it as it was recorded.
		event := parse(t, `{"actor":{"id":`+quoted+`}}`)
		rules.Event(event, hashed)
		if id := event.TextAt("actor", "id"); !strings.Contains(id, secretMask) && !strings.Contains(id, personalMask) &&
			!slices.Contains(rules.Spellings(text, hashed), id) {
			t.Fatalf("%q was recorded as %q, which is not among %q", text, id, rules.Spellings(text, hashed))
		}
	})
}
