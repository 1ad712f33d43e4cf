package export_test

import (
	"encoding/csv"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf16"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/api"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
	"github.com/trilha-audit/trilha/proof"
)

// exportCSV returns each row's cells by column.
func exportCSV(c st.Client, comma rune, filters ...string) (rows []map[string]string) {
	c.T.Helper()
	text, hasMark := strings.CutPrefix(c.Get("/v1/export"+st.Query(append(filters, "format=csv", "order=asc")...)).OK(), "\uFEFF")
	if !hasMark || !strings.HasSuffix(text, "\r\n") {
		c.T.Error("Excel needs a byte order mark and CRLF")
	}
	reader := csv.NewReader(strings.NewReader(text))
	reader.Comma = comma
	table, err := reader.ReadAll()
	st.Check(c.T, err)
	for _, cells := range table[1:] {
		row := map[string]string{}
		for i, column := range table[0] {
			row[column] = cells[i]
		}
		rows = append(rows, row)
	}
	return rows
}

func TestCSVHasTheWholeRecord(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Config(t))
	receipt := s.Record(st.Pix)[0]
	for separator, comma := range map[string]rune{"comma": ',', "semicolon": ';', "tab": '\t'} {
		row := exportCSV(s.Client, comma, "separator="+separator)[0]
		for column, want := range map[string]string{
			"index": fmt.Sprint(receipt.Index), "hash": receipt.Hash, "recorded_at": receipt.RecordedAt, "event_id": "pix-88123", "actor.permissions": `["pix:create"]`,
			"execution.amount": "2300.00", "rationale": "Fatura vence amanhã.", "input": "[vault]", "execution.error": "",
			"shown_to_human": `{"amount":"R$ 2.300,00","dest":"Fornecedor X","title":"Agendar Pix"}`,
		} {
			if row[column] != want {
				t.Errorf("with %s, %s is %q, want %q", separator, column, row[column], want)
			}
		}
	}

	columns := exportCSV(s.Client, ',')[0]
	var checkColumns func(prefix string, fields reflect.Type)
	checkColumns = func(prefix string, fields reflect.Type) {
		for _, field := range reflect.VisibleFields(fields) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			switch _, ok := columns[prefix+name]; {
			case ok || field.Anonymous || name == "seen":
			case field.Type.Kind() == reflect.Struct && field.Type != reflect.TypeFor[time.Time]():
				checkColumns(name+".", field.Type)
			default:
				t.Errorf("%s%s has no column", prefix, name)
			}
		}
	}
	checkColumns("", reflect.TypeFor[trilha.Event]())
	if rows := exportCSV(s.Client, ',', "action=nothing"); len(rows) != 0 {
		t.Errorf("an empty export has %v", rows)
	}
}

func TestCSVCellsStayText(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Config(t))
	guarded := []string{"=1+1", "+1+1", "-1+1", "@SUM(A1)", " =1", "\t=1", "\n=1", "\u200b=1", "＝1", "'quoted", "007", "1234567890123456"}
	plain := []string{"a=1", "2300.00", "0", "two\nlines", `"a","b"`, "ação"}
	for _, text := range slices.Concat(guarded, plain) {
		s.Record(st.JSON(map[string]any{"action": text, "actor": map[string]string{"id": "x", "role": text}, "rationale": text, "proposal": text}))
	}
	rows := exportCSV(s.Client, ',')
	for i, want := range slices.Concat(guarded, plain) {
		if i < len(guarded) {
			want = "'" + want
		}
		for _, column := range []string{"action", "actor.role", "rationale", "proposal"} {
			if rows[i][column] != want {
				t.Errorf("%s is %q, want %q", column, rows[i][column], want)
			}
		}
	}

	s.Record(st.Event("long", "long", "x", `"rationale":"`+strings.Repeat("😀", 20_000)+`"`))
	cell := exportCSV(s.Client, ',', "action=long")[0]["rationale"]
	if length := len(utf16.Encode([]rune(cell))); length > 32_767 || length < 32_000 || !strings.Contains(cell, "cut to fit") {
		t.Errorf("a long cell has %d units, and ends %q", length, cell[len(cell)-70:])
	}
}

func TestExportsGoBeyondOnePage(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Config(t))
	const count = 5200
	var receipts []trilha.Receipt
	for range 2 {
		receipts = append(receipts, s.Record(slices.Repeat([]string{`{"action":"a","actor":{"id":"x"},"proposal":{"<n>":2300.10}}`}, count/2)...)...)
	}
	lines := slices.Collect(strings.Lines(s.Get("/v1/export?format=jsonl&order=asc").OK()))
	rows := exportCSV(s.Client, ',')
	if len(lines) != count || len(rows) != count {
		t.Fatalf("got %d lines and %d rows", len(lines), len(rows))
	}
	for i, receipt := range receipts {
		entry := st.Decode[trilha.Entry](t, []byte(lines[i]))
		checkEntry(t, entry, receipt)
		if rows[i]["hash"] != receipt.Hash {
			t.Fatalf("row %d is %v", i, rows[i])
		}
	}
	checkEntry(t, s.Search("limit=1").As[trilha.Page]().Events[0], receipts[count-1])
	checkEntry(t, s.Get("/v1/events/" + receipts[0].EventID).As[trilha.Entry](), receipts[0])

	var read int64
	reads := s.Find("action=trilha.exported", "where=metadata.format=jsonl")
	for _, r := range reads {
		for _, span := range st.Decode[[][2]int64](t, st.Decode[map[string]jsontext.Value](t, r.Metadata)["ranges"]) {
			read += span[1] - span[0] + 1
		}
	}
	if len(reads) < 2 || read != count {
		t.Errorf("%d records say that %d were read", len(reads), read)
	}
	if report := verifySelection(s, s.Bundle(api.BundleRequest{}, "action=a")); report.Verdict != proof.Genuine || report.Records != count {
		t.Errorf("a selection of all is %+v", report)
	}
}

// checkEntry hashes the bytes as they came.
func checkEntry(t *testing.T, entry trilha.Entry, receipt trilha.Receipt) {
	t.Helper()
	seal, err := proof.ParseSeal(entry.Seal)
	hash := proof.EntryHash(entry.Seal)
	if err != nil || seal.RecordHash != proof.RecordHash(entry.Record) || fmt.Sprintf("%x", hash[:]) != receipt.Hash || entry.Hash != receipt.Hash || entry.Index != receipt.Index {
		t.Fatalf("%s is not the entry of %+v", st.JSON(entry), receipt)
	}
}

func TestAnswersStateTheInstantsThatTheyUsed(t *testing.T) {
	t.Parallel()
	cfg := st.Config(t)
	var err error
	cfg.TimeZone, err = time.LoadLocation("America/Sao_Paulo")
	st.Check(t, err)
	s := st.Start(t, cfg)
	s.Record(st.Pix)
	const filters, want = "since=2026-01-12&until=2026-02", `{"time_zone":"America/Sao_Paulo","since":"2026-01-12T03:00:00Z","until":"2026-02-01T03:00:00Z"}`
	for _, got := range []string{
		st.JSON(s.Get("/v1/events?" + filters).As[trilha.Page]().Window),
		s.Get("/v1/export?format=csv&" + filters).Header.Get(api.WindowHeader),
		s.Post("/v1/bundle?"+filters, "").Header.Get(api.WindowHeader),
	} {
		if got != want {
			t.Errorf("the window is %s", got)
		}
	}
}

func TestAnExportThatCannotFinishIsBrokenOff(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Config(t))
	// Two pages, of which the first is more than a connection holds unread.
	s.Record(slices.Repeat([]string{`{"action":"a","actor":{"id":"x"},"model":"` + strings.Repeat("m", 3<<20) + `"}`}, 7)...)
	req, err := http.NewRequest(http.MethodGet, s.URL+"/v1/export?format=jsonl", nil)
	st.Check(t, err)
	req.Header.Set("Authorization", "Bearer "+s.As("auditor").Token)
	resp, err := s.HTTP.Do(req)
	st.Check(t, err)
	defer func() { _ = resp.Body.Close() }() // Reading it has failed already.

	s.Do(http.MethodDelete, "/v1/tokens/auditor", "").OK()
	if body, err := io.ReadAll(resp.Body); !errors.Is(err, io.ErrUnexpectedEOF) || len(body) > 7*3<<20 {
		t.Errorf("after its token was revoked, the export gave %d bytes and the error %v", len(body), err)
	}
}
