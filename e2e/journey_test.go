//go:build unix

package e2e

import (
	"net"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/trilha-audit/trilha"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
	"github.com/trilha-audit/trilha/proof"
)

const (
	cnpj  = "12.ABC.345/01DE-35"
	input = "Paga 2.300 pro Fornecedor X, CNPJ " + cnpj
)

// planted goes in a field that is never masked. It compresses well, and is
// longer than a block of the write-ahead log, so no file has it in one piece.
var planted = strings.Repeat("planted ", 5000)

func TestRecordFindRevealAndProve(t *testing.T) {
	t.Parallel()
	w := newWorkplace(t)
	server := w.serve()
	st.Check(t, os.WriteFile(w.path("pix.json"), []byte(st.Pix), 0o600))
	w.run(0, "record", "pix.json")
	server.Record(st.Event("planted", "plant", "gardener", `"model":"`+planted+`"`))
	// Enough for the index to be stored too.
	server.Record(slices.Repeat([]string{`{"action":"login","actor":{"id":"cli_1"}}`}, 5000)...)

	for _, filters := range [][]string{{"--actor", "cli_8821", "--action", "schedule_pix"}, {"--person", "12abc34501de35"}} {
		found := w.ask[trilha.Page](append([]string{"search"}, filters...)...).Events
		if len(found) != 1 || !strings.Contains(string(found[0].Record), `"amount":"R$ 2.300,00"`) {
			t.Fatalf("%v found %s", filters, st.JSON(found))
		}
	}
	revealed := st.Decode[trilha.Event](t, w.ask[trilha.Revealed]("reveal", "pix-88123", "--reason", "Complaint about "+cnpj).Event)
	if string(revealed.Input) != `"`+input+`"` || !strings.Contains(string(revealed.Proposal), cnpj) {
		t.Errorf("reveal gave %s", st.JSON(revealed))
	}
	checkpoint, _ := w.run(0, "checkpoint")
	st.Check(t, os.WriteFile(w.path("earlier"), []byte(checkpoint), 0o600))
	w.run(0, "export", "--bundle", "all.zip", "--checkpoint", "earlier")
	w.run(0, "export", "--bundle", "complaint", "--person", cnpj)
	w.run(0, "export", "--format", "csv", "--output", "complaint.csv", "--person", cnpj)
	w.verify(proof.Intact)
	checkNoLeak(w, dataDir)
	if w.postgres == "" {
		checkPlanted(w, "trilha-data/log/records/*.log", "wal")
	}

	server.stop()
	key := filepath.Join(dataDir, "trail.pub")
	if report := w.verify(proof.Intact, "all.zip", "--key", key, "--checkpoint", "earlier"); report.Records < 5002 || report.AttestedSize == 0 {
		t.Errorf("the bundle is %+v", report)
	}
	if report := w.verify(proof.Genuine, "complaint", "--key", key, "--selection"); report.Records != 1 {
		t.Errorf("the selection is %+v", report)
	}
	w.verify(proof.Intact, "--data", dataDir)
	records := w.path("complaint", "records.jsonl")
	st.Check(t, os.WriteFile(records, []byte(strings.Replace(st.ReadFile(t, records), "approved", "rejected", 1)), 0o600))
	w.run(1, "verify", "complaint", "--key", key, "--selection")

	st.Check(t, os.WriteFile(w.path("process.log"), []byte(w.log.String()), 0o600))
	checkNoLeak(w, dataDir, "all.zip", "complaint", "complaint.csv", "process.log")
	checkPlanted(w, "all.zip", "records.jsonl")
	if len(scan(t, w.path("pix.json"), "12abc34501de35")) != 1 {
		t.Error("the scan misses the CNPJ in the file that was recorded")
	}
	if w.postgres != "" {
		dump(t, w.postgres, w.path("database"))
		if checkNoLeak(w, "database"); len(scan(t, w.path("database"), planted)) != 1 {
			t.Error("the scan misses the planted value in the database")
		}
		return
	}
	checkPlanted(w, "trilha-data/log/records/*.sst", "table")
	for _, database := range []string{"log/index", "vault"} {
		if tables, _ := filepath.Glob(w.path(dataDir, database, "*.sst")); len(tables) == 0 {
			t.Errorf("%s has no table, so the scan has shown nothing about those", database)
		}
	}
}

func checkNoLeak(w workplace, paths ...string) {
	w.t.Helper()
	for _, path := range paths {
		if places := scan(w.t, w.path(path), cnpj, url.QueryEscape(cnpj), "Paga 2.300 pro"); len(places) > 0 {
			w.t.Errorf("personal data is in %q", places)
		}
	}
}

// checkPlanted wants the scan to find what the bytes of the files do not show.
func checkPlanted(w workplace, pattern, encoding string) {
	w.t.Helper()
	files, err := filepath.Glob(w.path(pattern))
	st.Check(w.t, err)
	places, isFound := scan(w.t, w.dir, planted), false
	for _, file := range files {
		if strings.Contains(st.ReadFile(w.t, file), planted) {
			w.t.Errorf("%s shows the planted value with no decoding, which proves nothing", file)
		}
		isFound = isFound || slices.Contains(places, file+" ("+encoding+")")
	}
	if !isFound {
		w.t.Errorf("the scan misses the planted value in %s; it found %q", pattern, places)
	}
}

func TestSIGTERMFinishesTheRequestInProgress(t *testing.T) {
	t.Parallel()
	w := newWorkplace(t)
	server := w.serve()
	conn := server.StartAppend(len(st.Pix), "Expect: 100-continue")
	if status := conn.Answer().Status; status != http.StatusContinue {
		t.Fatalf("got %d before the body was sent", status)
	}
	server.signal(syscall.SIGTERM)
	for deadline := time.Now().Add(time.Minute); ; time.Sleep(5 * time.Millisecond) {
		probe, err := net.Dial("tcp", strings.TrimPrefix(server.URL, "http://"))
		if err != nil {
			break
		}
		if st.Check(t, probe.Close()); time.Now().After(deadline) {
			t.Fatal("the server still takes connections")
		}
	}
	conn.Send(st.Pix)
	receipt := conn.Answer().As[trilha.Receipts]().Receipts[0]
	st.Check(t, server.wait())

	server = w.serve()
	if stops := server.Find("action=trilha.stopped"); server.IDs() != "pix-88123" || len(stops) != 1 || stops[0].Index != receipt.Index+1 {
		t.Errorf("the event is record %d, and the stops are %v", receipt.Index, stops)
	}
	server.stop()
}

func TestAFolderInUseIsRefused(t *testing.T) {
	t.Parallel()
	w := newWorkplace(t)
	w.postgres = ""
	server := w.serve()
	for _, args := range [][]string{serveArgs, {"verify", "--data", dataDir}} {
		if stdout, stderr := w.run(2, args...); !strings.Contains(stdout+stderr, "another Trilha process is using it") {
			t.Errorf("%v printed %s%s", args, stdout, stderr)
		}
	}
	w.verify(proof.Intact)
	server.stop()
}
