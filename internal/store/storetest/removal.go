package storetest

import (
	"bytes"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/trilha-audit/trilha/internal/trail"
	"github.com/trilha-audit/trilha/proof"
)

// Now is when every Sealed entry was recorded.
var Now = time.Date(2030, time.January, 1, 0, 0, 0, 0, time.UTC)

// Sealed returns an entry whose seal fits its record, though not its neighbours.
func Sealed(index int64, record string, retainUntil time.Time) trail.Entry {
	seal := proof.Seal{Index: index, RecordHash: proof.RecordHash([]byte(record)), RecordedAt: Now, RetainUntil: retainUntil}
	return trail.Entry{Index: index, Seal: seal.Append(nil), Record: []byte(record)}
}

func read(t *testing.T, log trail.Log, indexes ...int64) (entries []trail.Entry) {
	t.Helper()
	for e, err := range log.Read(t.Context(), slices.Values(indexes)) {
		must(t, err)
		e.Seal, e.Record, e.Trace = slices.Clone(e.Seal), slices.Clone(e.Record), slices.Clone(e.Trace)
		entries = append(entries, e)
	}
	return entries
}

func removalKeepsSeals(t *testing.T, engine Engine) {
	log, expired := engine.Trail("a").Log, Now.Add(-time.Hour)
	all := []trail.Entry{
		Sealed(0, `{"n":0}`, expired), Sealed(1, `{"n":1}`, expired), Sealed(2, `{"n":2}`, expired),
		Sealed(3, `{"action":"trilha.removed","metadata":{"cause":"expired","ranges":[[0,0],[2,2]]}}`, proof.Forever),
	}
	must(t, log.Commit(t.Context(), all, []byte("four")))
	for range 2 { // A crash makes it happen again.
		must(t, log.Remove(t.Context(), 3, []trail.Entry{{Index: 0, Trace: []byte("zero")}, {Index: 2, Trace: []byte("two")}}))
	}
	must(t, engine.Trail("a").Purge(t.Context(), true))
	engine.Restart()
	log = engine.Trail("a").Log
	wantHead(t, log, 4, "four")
	got := ""
	for i, e := range read(t, log, 0, 1, 2) {
		if got += fmt.Sprintf("%s|%s ", e.Record, e.Trace); !bytes.Equal(e.Seal, all[i].Seal) {
			t.Errorf("seal %d has changed", i)
		}
	}
	if want := `|zero {"n":1}| |two `; got != want {
		t.Errorf("the entries are %s, want %s", got, want)
	}

	// A copy commits them as they are.
	copied := engine.Trail("b").Log
	must(t, copied.Commit(t.Context(), read(t, log, 0, 1), []byte("two")))
	if e := read(t, copied, 0)[0]; e.Record != nil || string(e.Trace) != "zero" {
		t.Errorf("the copy of a removed entry is %s|%s", e.Record, e.Trace)
	}
}
