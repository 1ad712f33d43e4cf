package dossier_test

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/act"
	"github.com/trilha-audit/trilha/internal/dossier"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
	"github.com/trilha-audit/trilha/proof"
)

// A download is a dossier, with its PDF as text on one line.
type download struct {
	report        proof.Report
	files         fs.FS
	text, records string
}

func fetch(t *testing.T, s *st.Server, r trilha.StoryRequest) (d download) {
	t.Helper()
	client, err := trilha.NewClient(trilha.Options{URL: s.URL, Token: s.Token})
	st.Check(t, err)
	defer client.Close()
	var archive bytes.Buffer
	st.Check(t, client.Dossier(t.Context(), &archive, r))
	path := filepath.Join(t.TempDir(), dossier.FileName)
	st.Check(t, os.WriteFile(path, archive.Bytes(), 0o600))
	trust := s.Trust()
	trust.Selection = true
	if d.report = proof.VerifyPath(path, trust); d.report.Verdict != proof.Genuine {
		t.Fatalf("as it is downloaded: %+v", d.report)
	}
	d.files, err = zip.NewReader(bytes.NewReader(archive.Bytes()), int64(archive.Len()))
	st.Check(t, err)
	records, err := fs.ReadFile(d.files, "records.jsonl")
	st.Check(t, err)
	document, err := d.files.Open(dossier.DocumentName)
	st.Check(t, err)
	read := exec.Command("pdftotext", "-raw", "-", "-")
	read.Stdin = document
	text, err := read.Output()
	st.Check(t, err)
	d.text, d.records = strings.Join(strings.Fields(string(text)), " "), string(records)
	return d
}

func (d download) mustSay(t *testing.T, phrases ...string) {
	t.Helper()
	for _, phrase := range phrases {
		if !strings.Contains(d.text, phrase) {
			t.Errorf("the PDF does not say %q:\n%s", phrase, d.text)
		}
	}
	if strings.Contains(d.text, "%!") {
		t.Errorf("the PDF has a broken sentence:\n%s", d.text)
	}
}

func TestDossier(t *testing.T) {
	if _, err := exec.LookPath("pdftotext"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("reading the PDF takes pdftotext: install poppler-utils")
	}
	cfg := st.Config(t)
	cfg.Acts.Rules = act.Rules{{Action: "schedule_pix", Permission: "pix:approve", Requires: []string{"citations"}}}
	s := st.Start(t, cfg)
	s.Record(st.Pix, st.Event("unrelated", "login", "somebody-else"),
		st.Event("grant", "authority.granted", "hr", `"occurred_at":"2026-01-01T00:00:00Z","ip":"10.9.8.7","subject":{"id":"cli_8821"},"grant":{"permissions":["pix:approve"],"limit":"1000"}`),
		st.Event("odd", "note", "u", `"subject":{"id":"pay_771"},"changes":{"before":{"a":1},"after":{"b":""}}`,
			`"metadata":{"scripts":"Conceição Łódź Жук 山田 (a\\b) {nb}","url":"`+strings.Repeat("q", 900)+`","long":"`+strings.Repeat("ã ", 2500)+`"}`))
	s.As("support").Get("/v1/events/pix-88123").OK()

	masked := fetch(t, s, trilha.StoryRequest{ID: "pay_771"})
	masked.mustSay(t, "Audit dossier", "“schedule_pix” ran, for BRL 2,300.00.", "held pix:approve only up to 1,000", "No record has citations", "Not checked",
		"Fatura vence amanhã.", "own claim", "support opened a record", "trilha verify trilha-dossier.zip --key trail.pub --selection", "act 2 of 2",
		"Conceição Łódź Жук ⟦U+5C71 U+7530⟧ (a\\b) {nb}", "1000 more characters", "before: 1 after: ⟦absent⟧", "DejaVu")
	if got := strings.Count(masked.text, "q"); got < 900 {
		t.Errorf("a long word has lost %d letters", 900-got)
	}
	if masked.report.Records != 4 || !strings.Contains(masked.records, `"event_id":"grant"`) || strings.Contains(masked.records, "somebody-else") {
		t.Errorf("want the two events, the grant and the read:\n%s", masked.records)
	}
	if _, err := fs.Stat(masked.files, "originals.jsonl"); err == nil || strings.Contains(masked.text+masked.records, "01DE") || strings.Contains(masked.text, "CONTAINS PERSONAL") {
		t.Error("personal data is there without being asked for")
	}

	revealed := fetch(t, s, trilha.StoryRequest{ID: "pix-88123", Language: "pt", RevealReason: "ofício 42"})
	revealed.mustSay(t, "Dossiê de auditoria", "CONTÉM DADOS PESSOAIS", "ofício 42", "Paga 2.300 pro Fornecedor X, CNPJ 12.ABC.345/01DE-35", "owner exportou um dossiê", "Página 1 de")
	if originals, _ := fs.ReadFile(revealed.files, "originals.jsonl"); revealed.report.Originals != 2 || bytes.Contains(originals, []byte("10.9.8.7")) {
		t.Errorf("want the event's originals, and not the grant's: %s", originals)
	}
	if reveals := s.Find("action=trilha.revealed"); len(reveals) != 1 || !strings.Contains(string(reveals[0].Metadata), `"reason":"ofício 42"`) {
		t.Errorf("the reveal is recorded as %+v", reveals)
	}

	s.As("auditor").Post("/v1/dossier?id=pay_771", `{"reveal":true,"reason":"curious"}`).Refused(http.StatusForbidden)
	s.Post("/v1/dossier?id=pay_771", `{"reveal":true}`).Refused(http.StatusUnprocessableEntity)
	s.Post("/v1/dossier?id=none", "").Refused(http.StatusNotFound)
	s.MustBeIntact()
}
