package mask

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/trilha-audit/trilha/internal/jsontree"
)

func fixed(Identifier) string { return "k3f9a27qm2xd4t8b" }

func typicalEvent(t testing.TB) string {
	data, err := os.ReadFile("testdata/typical.json")
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestACleanEventAllocatesLittle(t *testing.T) {
	event := parse(t, typicalEvent(t))
	allocations := testing.AllocsPerRun(10, func() {
		if Event(event, fixed).Changed {
			t.Error("it was changed")
		}
	})
	if allocations > 4 {
		t.Errorf("%v allocations", allocations)
	}
}

// BenchmarkClean masks a 2 KB event that has no personal data.
func BenchmarkClean(b *testing.B) {
	event := parse(b, typicalEvent(b))
	b.ReportAllocs()
	for b.Loop() {
		Event(event, fixed)
	}
}

// BenchmarkPersonal masks the same event with three identifiers in its rationale.
func BenchmarkPersonal(b *testing.B) {
	event := parse(b, typicalEvent(b))
	rationale := event.Get("rationale")
	text := rationale.Text + " CPF 838.848.029-41, lia@example.com, (11) 97250-2069."
	b.ReportAllocs()
	for b.Loop() {
		rationale.Text = text
		Event(event, fixed)
	}
}

// BenchmarkRules masks the clean event with one rule of each sort.
func BenchmarkRules(b *testing.B) {
	for _, rule := range []Rule{{Path: "proposal.customer.doc"}, {Key: "matricula"}, {Pattern: `\bMAT-\d{6}`}} {
		b.Run(rule.Path+rule.Key+rule.Pattern, func(b *testing.B) {
			rules, event := compile(b, rule), parse(b, typicalEvent(b))
			b.ReportAllocs()
			for b.Loop() {
				rules.Event(event, fixed)
			}
		})
	}
}

// BenchmarkHostile repeats what starts a search. The rate in MB/s should be the
// same at both sizes.
func BenchmarkHostile(b *testing.B) {
	for _, unit := range []string{
		"1", "1 ", "1.1-", "12345678 ", "4532 ", "a1", "a1_", "a-", "@", "a@", "a@b.", "a@b.co ", "%", "%2525", `\\`, "(", "nome:{", `name:"`,
		"nome=a ", "senha=(", "token=", "://a:", "eyJ-", "ghp_a_", "Bearer ", "-----BEGIN ", "000201", "000201br.gov.bcb.pix ",
		"(a)values(", "<nome>", "cpf 12345678900 ", "a:", "DE84 ", "a '", "12 ", "nome:{(a)values(1)", `token="a"1`,
		"\n", "a,cpf\n\"\n", "a:\n ", "Cookie: a=b; ", "cookie:a", "curl -u a:", "&a;", "f(a,1)=", "nome=a(",
	} {
		for _, size := range []int{400 << 10, 4 << 20} {
			text := strings.Repeat(unit, size/len(unit))
			b.Run(fmt.Sprintf("%q/%dKiB", strings.ReplaceAll(unit, "/", "|"), size>>10), func(b *testing.B) {
				b.SetBytes(int64(len(text)))
				b.ReportAllocs()
				for b.Loop() {
					event := jsontree.Node{Kind: jsontree.Object}
					event.Set("rationale", jsontree.NewString(text))
					Event(&event, fixed)
				}
			})
		}
	}
}
