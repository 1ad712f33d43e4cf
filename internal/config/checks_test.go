package config

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/trilha-audit/trilha/internal/checks"
	"github.com/trilha-audit/trilha/internal/reconcile"
	"github.com/trilha-audit/trilha/internal/statement"
)

const webhookSecret = "whsec_MDEyMzQ1Njc4OWFiY2RlZjAxMjM0NTY3ODlhYmNkZWY="

func TestChecksOfEachTrail(t *testing.T) {
	path := writeFile(t, `
checks:
  every: 30s
  integrity: {at: 2:30}
  never_ended: {after: 3d, except: [schedule.*]}
  recorded_late: false
  silent_source: {after: {batch: 26h}}
  reconcile:
    bank: {folder: in, files: "*.csv", max_wait: 4d, action: [pix, ted], id_column: E2E, date_column: Data, row: Valor<0}
alerts: {url: "https://example.com/hook"}
trails:
  cards:
    checks:
      integrity: false
      recorded_late: true
      reconcile:
        erp: {postgres: "postgres://db/erp", query: select 1, at: "06:15", action: pay, id_column: id, since: 1d}
    alerts: {url: "http://127.0.0.1:9/hook", secret_file: secret}
`)
	dir := filepath.Dir(path)
	if err := os.WriteFile(filepath.Join(dir, "secret"), []byte(webhookSecret+"\r\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	c := mustLoad(t, path, "TRILHA_ALERTS_SECRET="+webhookSecret)

	other := checks.Settings{
		Every: 30 * time.Second, Integrity: checks.Integrity{At: &checks.TimeOfDay{Hour: 2, Minute: 30}},
		NeverEnded: checks.Rule{After: 72 * time.Hour, Except: []string{"schedule.*"}}, RecordedLate: checks.Rule{IsOff: true},
		SilentSource: checks.Silence{After: map[string]time.Duration{"batch": 26 * time.Hour}},
		Webhook:      checks.Webhook{URL: "https://example.com/hook", Secret: webhookSecret},
	}
	main, cards := other, other
	main.Reconciliations = []checks.Reconciliation{{
		Name: "bank", Folder: filepath.Join(dir, "in"), Files: "*.csv", MaxWait: 96 * time.Hour,
		Request: reconcile.Request{Actions: []string{"pix", "ted"}, Layout: statement.Layout{IDColumn: "E2E", DateColumn: "Data", Rows: []string{"Valor<0"}}},
	}}
	cards.Integrity, cards.RecordedLate, cards.Webhook.URL = checks.Integrity{IsOff: true}, checks.Rule{}, "http://127.0.0.1:9/hook"
	cards.Reconciliations = []checks.Reconciliation{{
		Name: "erp", URL: "postgres://db/erp", Query: "select 1", At: &checks.TimeOfDay{Hour: 6, Minute: 15},
		Request: reconcile.Request{Actions: []string{"pay"}, Since: "1d", Layout: statement.Layout{IDColumn: "id"}},
	}}
	for trail, want := range map[string]checks.Settings{"main": main, "cards": cards, "other": other} {
		if got := c.ChecksOf(trail); !reflect.DeepEqual(got, want) {
			t.Errorf("%s has\n%+v, want\n%+v", trail, got, want)
		}
	}
}

func TestMistakesInChecks(t *testing.T) {
	const bank = "checks: {reconcile: {bank: {action: pix, "
	for text, want := range map[string]string{
		"checks: {every: 5}":                                     "checks.every: \"5\" is not a length of time",
		"checks: {never_ended: {after: -1h}}":                    "not a length of time",
		"checks: {stopped_relay: {after: 1m}}":                   "give 5m0s or more",
		"checks: {integrity: nightly}":                           "true or false",
		"checks: {integrity: {at: 3am}}":                         "such as 03:00",
		"checks: {completeness: false}":                          "the keys here are every, future_dated, incomplete,",
		"checks: {reconcile: {bank: {folder: in}}}":              "checks.reconcile.bank: action is needed",
		"checks: {reconcile: {My Bank: {folder: in}}}":           "a check's name",
		bank + "id_column: id}}}":                                "either folder, or postgres and query",
		bank + "folder: in, id_column: id}}}":                    "give date_column or since",
		bank + "folder: in, at: '06:00'}}}":                      "go with query",
		bank + "folder: in, files: '[a'}}}":                      "files must be a pattern",
		bank + "folder: in, date_order: ymd}}}":                  "date_order must be dmy",
		bank + "folder: in, since: last week}}}":                 "since",
		bank + "query: select 1}}}":                              "query needs postgres",
		"alerts: {url: 'https://example.com/t0ken'}":             "secret must be",
		"alerts: {url: 'https://example.com', secret: t0ken123}": "secret must be",
		"alerts: {url: 'http://example.com/t0ken'}":              "must start with https://",
		"trails: {a: {alerts: {secret: t0ken}}}":                 "trails.a.alerts: url must be",
	} {
		if _, err := Load(writeFile(t, text), nil); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "t0ken") {
			t.Errorf("%s gave %v, want %q", text, err, want)
		}
	}
}
