package mcprecord

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/mask"
	"github.com/trilha-audit/trilha/internal/rawjson"
)

func identifiersIn(t testing.TB, content string) []string {
	rules, err := CompileIDColumns([]string{"customer_id"})
	if err != nil {
		t.Fatal(err)
	}
	found := map[string]bool{}
	findIdentifiers(rawjson.Value(content), rules, func(id mask.Identifier) { found[id.Value] = true })
	return slices.Sorted(maps.Keys(found))
}

// Each shape is tried small, and large enough to be searched in parts. The CPFs
// and phones are bare, so only their columns give them away.
func TestEveryIdentifierIsFoundWhateverTheShape(t *testing.T) {
	quoted := func(text string) string { return string(rawjson.Quote(text)) }
	const (
		object = `{"cpf":"%s","celular":%s,"customer_id":"%s","order":"11987654321","paid":true}`
		list   = `["%s",null,%s,"%s","11987654321"]`
		table  = `{"columns":["cpf","paid","celular","customer_id","order"],"rows":[%s]}`
	)
	for name, shape := range map[string]struct {
		row, separator, whole string
		isText                bool
	}{
		"objects":         {object, ",", `{"rows":[%s]}`, false},
		"objects in text": {object, ",\n", `[%s]`, true},
		"JSON Lines":      {object, "\n", `%s`, true},
		"JSON in prose":   {object, ",", `Here they are: [%s]`, true},
		"JSON cut short":  {object, ",", `[%s,{"cp`, true},
		"table":           {list, ",", table, false},
		"table in text":   {list, ",", table, true},
		"CSV":             {`%s,%s,%s,11987654321`, "\r\n", "cpf,celular,customer_id,order\r\n%s", true},
		"Markdown":        {`| %s | %s | %s |`, "\n", "| cpf | celular | customer_id |\n|---|---|---|\n%s", true},
		"prose":           {`CPF %s e celular %s e customer_id=%s`, " e ", "%s", true},
	} {
		for _, count := range []int{2, 4000} {
			var rows, want []string
			for i := range count {
				cpf, phone, id := cpfOf(300_000_000+i), fmt.Sprint(21_991_230_000+i), fmt.Sprint("c-", i)
				rows, want = append(rows, fmt.Sprintf(shape.row, cpf, phone, id)), append(want, cpf, "+55"+phone, id)
			}
			content := fmt.Sprintf(shape.whole, strings.Join(rows, shape.separator))
			if shape.isText {
				content = `{"content":[{"type":"text","text":` + quoted(content) + `}]}`
			}
			slices.Sort(want)
			if got := identifiersIn(t, content); !slices.Equal(got, want) {
				wrong := slices.DeleteFunc(slices.Clone(got), func(id string) bool { _, ok := slices.BinarySearch(want, id); return ok })
				t.Errorf("%s, %d rows: found %d of %d, and %d wrongly: %v", name, count, len(got)-len(wrong), len(want), len(wrong), wrong[:min(len(wrong), 5)])
			}
		}
	}
}

// Many servers return rows with no column names, or with names of the user's choosing.
func TestABareCPFNeedsNoColumn(t *testing.T) {
	for _, text := range []string{
		`52998224725`, `[('Ana', '52998224725', 11987654321)]`, `[["Ana","52998224725",11987654321]]`, `[{"f0_":52998224725}]`,
		"Ana\t52998224725\n", `{"titular":"52998224725","order_id":"11144477735"}`,
	} {
		content := `{"content":[{"type":"text","text":` + string(rawjson.Quote(text)) + `}]}`
		if got := identifiersIn(t, content); !slices.Equal(got, []string{"52998224725"}) {
			t.Errorf("%s: found %v", text, got)
		}
	}
}

func cpfOf(number int) string {
	digits := fmt.Sprintf("%09d", number)
	for range 2 {
		sum := 0
		for i, digit := range digits {
			sum += int(digit-'0') * (len(digits) + 1 - i)
		}
		digits += fmt.Sprint(sum * 10 % 11 % 10)
	}
	return digits
}

func TestCallIDsAreNeverTakenForPersonalData(t *testing.T) {
	for range 20_000 {
		id := newCallID()
		for _, text := range []string{id, id + ".started", id + ".12"} {
			if kind, found := mask.Unmistakable(text); found {
				t.Fatalf("%s reads as a %s, so its record would be refused", text, kind)
			}
		}
	}
}

// Whatever a peer sends, it is read without a panic, and its names fit in a record.
func FuzzMessage(f *testing.F) {
	f.Add(`{"id":1,"method":"tools/call","params":{"name":"a","_meta":{}}}`)
	f.Add(`{"id":"x","result":{"content":[{"text":"[{\"cpf\":\"52998224725\"}]"}],"_meta":{"io.github.trilha-audit/execution":{"tables":["a"]}}}}`)
	f.Fuzz(func(t *testing.T, text string) {
		if m := ReadClient([]byte(text)); m.Fault == nil && ruleOf(m.Method).isCall() {
			name, _ := m.Name()
			again := ReadClient(m.withCallID("params", m.params, "id").Join())
			if forwarded, _ := again.Name(); again.Fault != nil || forwarded != name || len(scrubbed(strings.Repeat(name, 100))) > trilha.MaxIDBytes {
				t.Fatalf("the call changed: %v", again.Fault)
			}
		}
		if m := readServer([]byte(text)); m.Fault == nil && m.Method == "" {
			o := outcomeOf(m.envelope)
			if _, err := o.hash(); err != nil && len(text) < 32<<10 {
				t.Fatal(err)
			}
			identifiersIn(t, string(o.content))
		}
	})
}
