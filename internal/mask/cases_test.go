package mask

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/trilha-audit/trilha/internal/jsontree"
)

// hashed gives every identifier a pseudonym.
func hashed(id Identifier) string {
	sum := sha256.Sum256([]byte(string(id.Kind) + ":" + id.Value))
	return "p" + hex.EncodeToString(sum[:])[:pseudonymLength-1]
}

func none(Identifier) string { return "" }

func parse(t testing.TB, text string) *jsontree.Node {
	t.Helper()
	n, err := jsontree.Parse([]byte(text))
	if err != nil {
		t.Fatalf("%v in %.200s", err, text)
	}
	return &n
}

func canonical(n *jsontree.Node) string { return string(n.AppendCanonical(nil)) }

// A labelledCase is one line of testdata/*.jsonl. The cases are model-written
// and model-labelled, and their people and numbers are invented.
type labelledCase struct {
	ID    string         `json:"id"`
	Kind  string         `json:"kind"`
	Value jsontext.Value `json:"value"`
	Hide  []string       `json:"hide"`
	Keep  []string       `json:"keep"`
}

func labelledCases(t testing.TB) (cases []labelledCase) {
	files, err := filepath.Glob("testdata/*.jsonl")
	if err != nil || len(files) == 0 {
		t.Fatalf("no cases: %v", err)
	}
	for _, file := range files {
		data, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		for line := range bytes.Lines(data) {
			var c labelledCase
			if err := json.Unmarshal(line, &c); err != nil {
				t.Fatal(err)
			}
			c.ID = strings.TrimSuffix(filepath.Base(file), ".jsonl") + "/" + c.ID
			cases = append(cases, c)
		}
	}
	return cases
}

func TestLabelledCases(t *testing.T) {
	for _, c := range labelledCases(t) {
		t.Run(c.ID, func(t *testing.T) {
			sent := `{"proposal":` + string(c.Value) + `}`
			event := parse(t, sent)
			result := Event(event, hashed)
			record := canonical(event)
			for _, text := range c.Hide {
				if strings.Contains(record, text) {
					t.Fatalf("%q is still in %s", text, record)
				}
			}
			for _, text := range c.Keep {
				if !strings.Contains(record, text) {
					t.Fatalf("%q is gone from %s", text, record)
				}
			}
			switch kind := strings.TrimSuffix(c.Kind, "_alpha"); {
			case strings.HasPrefix(kind, "trap_"):
				if result.Changed || record != canonical(parse(t, sent)) {
					t.Errorf("%s became %s", c.Value, record)
				}
			case kind == "secret" && len(result.Changes) > 0:
				t.Errorf("a credential reached the vault: %s", result.Changes[0].Original)
			case kind != "mixed" && kind != "br_code" && !strings.Contains(record, "["+kind) && !strings.Contains(record, personalMask):
				t.Errorf("no %s in %s", kind, record)
			}
			checkInvariants(t, nil, sent)
		})
	}
}
