package proof_test

import (
	"encoding/json/v2"
	"strings"
	"testing"
	"time"

	"github.com/trilha-audit/trilha/internal/jsontree"
	"github.com/trilha-audit/trilha/proof"
)

// The hashes are SHA-256 of "a" and of "b".
const exampleSeal = `{"index":41,"prev_hash":"ca978112ca1bbdcafac231b39a23dc4da786eff8147c4e72b9807785afee48bb",` +
	`"record_hash":"3e23e8160039594a33894f6564e1b1348bbd7a0088d42c4acb73eeaed59c009d",` +
	`"recorded_at":"2026-01-12T14:32:11.204518Z","retain_until":"2031-01-12T14:32:11.000000Z","v":1}`

func TestSealBytes(t *testing.T) {
	saoPaulo := time.FixedZone("", -3*60*60)
	seal := proof.Seal{
		Index: 41, PrevHash: proof.FirstPrevHash("a"), RecordHash: proof.RecordHash([]byte("b")),
		RecordedAt:  time.Date(2026, 1, 12, 11, 32, 11, 204518999, saoPaulo),
		RetainUntil: time.Date(2031, 1, 12, 11, 32, 11, 0, saoPaulo),
	}
	if got := string(seal.Append(nil)); got != exampleSeal {
		t.Errorf("got %s", got)
	}
	tree := must(jsontree.Parse([]byte(exampleSeal)))
	if got := string(tree.AppendCanonical(nil)); got != exampleSeal {
		t.Errorf("the seal is not canonical: %s", got)
	}
}

type sealForm struct {
	Name string `json:"name"`
	Seal string `json:"seal"`
	Form string `json:"form"`
}

func sealWith(name, old, with, form string) sealForm {
	return sealForm{name, strings.Replace(exampleSeal, old, with, 1), form}
}

var sealForms = []sealForm{
	{"as written", exampleSeal, "valid"},
	sealWith("an unknown member", `"v"`, `"u":{"index":7},"v"`, "valid"),
	sealWith("the largest index", ":41", ":9007199254740991", "valid"),
	sealWith("kept for ever", "2031-01-12T14:32:11.000000Z", "9999-12-31T23:59:59.999999Z", "valid"),
	{"version 2, with other members", `{"position":41,"v":2}`, "later"},
	sealWith("version 0", `"v":1`, `"v":0`, "malformed"),
	sealWith("no index", `"index":41,`, "", "malformed"),
	sealWith("an index twice", `"v"`, `"index":41,"v"`, "malformed"),
	sealWith("an index too large", ":41", ":9007199254740992", "malformed"),
	sealWith("an index with a fraction", ":41", ":41.0", "malformed"),
	sealWith("an escaped name", "index", `\u0069ndex`, "malformed"),
	sealWith("upper-case hex", "ca97", "CA97", "malformed"),
	sealWith("three fraction digits", ".204518Z", ".204Z", "malformed"),
	sealWith("an offset", ".204518Z", ".2+00:00", "malformed"),
	sealWith("30 February", "2026-01-12", "2026-02-30", "malformed"),
	sealWith("a leap second", "14:32:11", "23:59:60", "malformed"),
	{"a second value", exampleSeal + "{}", "malformed"},
}

func TestSealForms(t *testing.T) {
	for _, c := range sealForms {
		got := "valid"
		if _, err := proof.ParseSeal([]byte(c.Seal)); err != nil && strings.Contains(err.Error(), "later format") {
			got = "later"
		} else if err != nil {
			got = "malformed"
		}
		if got != c.Form {
			t.Errorf("%s: %s, want %s", c.Name, got, c.Form)
		}
	}
}

// What ParseSeal accepts, a general JSON reader must read the same way.
func FuzzParseSeal(f *testing.F) {
	for _, c := range sealForms {
		f.Add([]byte(c.Seal))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		seal, err := proof.ParseSeal(data)
		if err != nil {
			return
		}
		var given, written struct {
			Index       int64  `json:"index"`
			PrevHash    string `json:"prev_hash"`
			RecordHash  string `json:"record_hash"`
			RecordedAt  string `json:"recorded_at"`
			RetainUntil string `json:"retain_until"`
			V           int    `json:"v"`
		}
		ok(t, json.Unmarshal(data, &given))
		ok(t, json.Unmarshal(seal.Append(nil), &written))
		if given != written {
			t.Errorf("%+v was read as %+v", given, written)
		}
	})
}
