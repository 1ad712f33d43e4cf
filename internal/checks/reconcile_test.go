package checks_test

import (
	"context"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/trilha-audit/trilha/internal/checks"
	"github.com/trilha-audit/trilha/internal/findings"
	"github.com/trilha-audit/trilha/internal/pgtest"
	"github.com/trilha-audit/trilha/internal/reconcile"
	"github.com/trilha-audit/trilha/internal/refusal"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
	"github.com/trilha-audit/trilha/internal/statement"
)

// runs notes each statement that is handed over, and refuses one that says bad.
type runs []string

func (r *runs) options(c checks.Reconciliation) checks.Options {
	opts := checks.Options{Settings: checks.Settings{Integrity: checks.Integrity{IsOff: true}, Reconciliations: []checks.Reconciliation{c}}}
	opts.Reconcile = func(_ context.Context, req reconcile.Request, source io.Reader) (*reconcile.Result, error) {
		text, err := io.ReadAll(source)
		if string(text) == "bad" {
			return nil, refusal.New(refusal.Invalid, "give --id-column")
		}
		*r = append(*r, req.Name)
		return new(reconcile.Result), err
	}
	return opts
}

func (r *runs) want(t *testing.T, names ...string) {
	t.Helper()
	if !slices.Equal(slices.Sorted(slices.Values(*r)), names) {
		t.Fatalf("reconciled %q, want %q", *r, names)
	}
	*r = nil
}

// put leaves a file that was finished a while ago.
func put(t *testing.T, folder, name, text string) {
	t.Helper()
	staged := filepath.Join(folder, ".staged")
	st.Check(t, os.WriteFile(staged, []byte(text), 0o600))
	st.Check(t, os.Chtimes(staged, time.Time{}, time.Now().Add(-time.Hour)))
	st.Check(t, os.Rename(staged, filepath.Join(folder, name)))
}

func TestEachStatementInAFolderIsReconciledOnce(t *testing.T) {
	var ran runs
	folder := filepath.Join(t.TempDir(), "in")
	w := newWorld(t, ran.options(checks.Reconciliation{Name: "bank", Folder: folder, Files: "*.csv"}))
	w.after(time.Minute)
	w.want("check_not_run reconcile.bank")
	st.Check(t, os.Mkdir(folder, 0o700))
	w.after(time.Minute)
	w.want()

	for name, text := range map[string]string{"1.csv": "one", "2.CSV": "two", "3.csv": "bad", "notes.txt": "x", ".4.csv": "y", "~$1.csv": "z"} {
		put(t, folder, name, text)
	}
	st.Check(t, os.WriteFile(filepath.Join(folder, "growing.csv"), []byte("half"), 0o600))
	w.after(time.Minute)
	ran.want(t, "1.csv", "2.CSV")
	if w.want("check_not_run reconcile.bank"); w.list(findings.Open)[0].Detail != "The file 3.csv was not reconciled: give id_column." {
		t.Errorf("got %+v", w.list(findings.Open))
	}

	put(t, folder, "growing.csv", "half and the rest")
	put(t, folder, "copy of 1.csv", "one")
	put(t, folder, "3.csv", "mended")
	w.restart()
	w.after(time.Minute)
	ran.want(t, "3.csv", "growing.csv")
	w.want()

	w.after(26*time.Hour - time.Second)
	w.want()
	w.after(time.Second)
	w.want("check_not_run reconcile.bank")
	put(t, folder, "1.csv", "another day's")
	w.after(time.Minute)
	ran.want(t, "1.csv")
	w.want()
}

func TestAQueryRunsDailyAndAMissedDayStaysOpen(t *testing.T) {
	var ran runs
	db := pgtest.New(t)
	opts := ran.options(checks.Reconciliation{Name: "erp", URL: db.URL, Query: "select id from payments"})
	opts.Zone = time.FixedZone("", -3*60*60)
	w := newWorld(t, opts)
	w.after(0)
	w.want("check_not_run reconcile.erp")
	pgtest.Exec(t, db.URL, "create table payments as select 'E1' as id")
	w.after(0)
	ran.want(t, "erp")
	w.want()

	w.restart()
	w.after(21*time.Hour - time.Second) // It is 05:59:59.
	ran.want(t)
	w.after(time.Second)
	w.after(time.Minute)
	ran.want(t, "erp")
	w.want()

	w.after(48 * time.Hour)
	w.after(24 * time.Hour)
	ran.want(t, "erp", "erp")
	w.want("check_not_run reconcile.erp")
}

func TestAServerReconcilesAFolderAndALateEventSettlesTheFinding(t *testing.T) {
	t.Parallel()
	folder, cfg := t.TempDir(), st.Config(t)
	cfg.Checks.Every = 50 * time.Millisecond
	cfg.Checks.Reconciliations = []checks.Reconciliation{{Name: "bank", Folder: folder, Request: reconcile.Request{
		Actions: []string{"pix"}, Since: "1d", Layout: statement.Layout{IDColumn: "id", AmountColumn: "valor"},
	}}}
	s := st.Start(t, cfg)
	paid := func(id, amount string) string {
		return st.Event(id, "pix", "u1", execution(`"status":"ok","external_id":"`+id+`","amount":"`+amount+`"`))
	}
	s.Record(paid("E1", "10.00"))
	put(t, folder, "extrato.csv", "id;valor\nE1;10,00\nE2;20,00\nE3;30,00\n")
	awaitOpen(t, s, "without_event E2, without_event E3")
	s.Record(paid("E2", "20.00"), paid("E3", "3.00"))
	awaitOpen(t, s, "mismatched E3")
	if done := s.Find("action=trilha.reconciled"); len(done) != 1 {
		t.Errorf("it was reconciled %d times", len(done))
	}
}

func awaitOpen(t *testing.T, s *st.Server, want string) {
	t.Helper()
	eventually(t, "the findings "+want, func() bool {
		var open []string
		for _, f := range s.Get("/v1/findings").As[findings.Listing]().Findings {
			open = append(open, string(f.Kind)+" "+f.Ref)
		}
		return strings.Join(slices.Sorted(slices.Values(open)), ", ") == want
	})
}

func TestNoDayFallsBetweenTheStatementsOfAFolder(t *testing.T) {
	t.Parallel()
	folder, cfg := t.TempDir(), st.Config(t)
	cfg.TimeZone, cfg.Checks.Every, cfg.Checks.RecordedLate.IsOff = time.UTC, 50*time.Millisecond, true
	cfg.Checks.Reconciliations = []checks.Reconciliation{{Name: "bank", Folder: folder, Request: reconcile.Request{
		Actions: []string{"pix"}, Layout: statement.Layout{IDColumn: "id", DateColumn: "dia"},
	}}}
	s := st.Start(t, cfg)
	for _, day := range []string{"11", "12", "13", "14", "15"} {
		s.Record(st.Event(day, "pix", "u1", `"occurred_at":"2026-01-`+day+`T12:00:00Z"`, execution(`"status":"ok","external_id":"E`+day+`"`)))
	}
	put(t, folder, "12.csv", "id;dia\nE12;2026-01-12\nGHOST;2026-01-12\n")
	awaitOpen(t, s, "without_event GHOST")
	put(t, folder, "15.csv", "id;dia\nE15;2026-01-15\n")
	awaitOpen(t, s, "without_event GHOST, without_execution E13, without_execution E14")
	put(t, folder, "13.csv", "id;dia\nE13;2026-01-13\n")
	awaitOpen(t, s, "without_event GHOST, without_execution E14")
}
