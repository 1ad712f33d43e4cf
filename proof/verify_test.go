package proof_test

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/trilha-audit/trilha/proof"
)

func check(t *testing.T, report proof.Report, want outcome) {
	t.Helper()
	if got := outcomeOf(report); got != want || report.Detail == "" {
		t.Errorf("got %+v, want %+v: %s", got, want, report.Detail)
	}
}

func TestVerdicts(t *testing.T) {
	for _, c := range allCases() {
		t.Run(c.name, func(t *testing.T) {
			report := c.bundle.verify()
			check(t, report, c.want)
			if strings.Contains(report.Detail, "cli_8821") || strings.Contains(report.Detail, "Fornecedor") {
				t.Errorf("the report quotes a record: %s", report.Detail)
			}
		})
	}
}

func TestExitCodes(t *testing.T) {
	for verdict, want := range map[proof.Verdict]int{proof.Intact: 0, proof.Genuine: 0, proof.Incomplete: 1, proof.Altered: 1, proof.Unreadable: 2, "": 2} {
		if got := verdict.ExitCode(); got != want {
			t.Errorf("%q exits with %d, want %d", verdict, got, want)
		}
	}
}

func TestReportCounts(t *testing.T) {
	got := removing([]int{2, 5}, expiry(now, "[[2,2]]"), validOrder("[[5,5]]")).bundle(revealing(pixOriginals...)).against(earlier(6)).verify()
	want := proof.Report{Verdict: proof.Intact, Detail: got.Detail, Origin: origin, Size: 9, Records: 7, Removed: proof.Removals{Expired: 1, Ordered: 1}, Originals: 2, AttestedSize: 6}
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestFlagKeepsTheGravestVerdictAndTheLowestIndex(t *testing.T) {
	report := good().verify()
	report.Flag(proof.Altered, 5, "five")
	report.Flag(proof.Altered, 3, "three")
	report.Flag(proof.Altered, none, "none")
	report.Flag(proof.Incomplete, 2, "two")
	if check(t, report, altered(2)); report.Detail != "three" {
		t.Errorf("the detail is %q", report.Detail)
	}
}

func TestEveryChangedByteIsCaught(t *testing.T) {
	extras := []extra{revealing(pixOriginals...), anchoredAt(3)}
	for kind, c := range map[string]struct {
		bundle  *bundle
		indexes []int64 // of each line
	}{
		"full":      {removing([]int{2}, expiry(now, "[[2,2]]")).bundle(extras...), []int64{0, 1, 2, 3, 4, 5, 6, 7}},
		"selection": {good(append(extras, selecting(1, 4))...), []int64{1, 4}},
	} {
		for name, content := range c.bundle.files {
			for at := range len(content) {
				changed := []byte(content)
				changed[at] ^= 1
				got := outcomeOf(c.bundle.set(name, string(changed)).verify())
				var caught bool
				switch name {
				case seals, records:
					caught = got == altered(c.indexes[strings.Count(content[:at], "\n")])
				case manifest:
					caught = got == unreadable
				case originals: // A changed index points at a record that is not there.
					caught = got.verdict.ExitCode() == 1
				default:
					caught = got.verdict == proof.Altered
				}
				if !caught {
					t.Errorf("%s: byte %d of %s changed to %q: got %+v", kind, at, name, changed[at], got)
				}
			}
			c.bundle.set(name, content)
		}
	}
}

func TestResavedBundleNamesTheCause(t *testing.T) {
	for how, change := range map[string]func(string) string{"CRLF": crlf, "byte order mark": prefixed("\ufeff"), "blank": suffixed("\n")} {
		for _, name := range []string{checkpoint, seals, records} {
			for _, b := range []*bundle{good(), good(selecting(4, 6))} {
				if report := b.edit(name, change).verify(); report.Verdict != proof.Altered || !strings.Contains(report.Detail, how) {
					t.Errorf("%s in %s: %s: %s", how, name, report.Verdict, report.Detail)
				}
			}
		}
	}
	if detail := good().replace(records, 4, "2300", "23").verify().Detail; strings.Contains(detail, "editor") {
		t.Errorf("tampering is blamed on an editor: %s", detail)
	}
}

func TestNothingPassesWithoutAKey(t *testing.T) {
	check(t, proof.VerifyBundle(good().fs(), proof.Options{}), unreadable)
}

func TestExpiryIsJudgedByTheRealClockByDefault(t *testing.T) {
	opts := proof.Options{Key: key}
	check(t, proof.VerifyBundle(removing([]int{2, 5}, expiry(day("2200-01-01"), "[[2,5]]")).bundle().fs(), opts), incomplete(5))
}

// longLog spans many batches, with some records longer than a batch.
func longLog() *log {
	events := history()
	for i := len(events); i < 5000; i++ {
		padding := i % 3000
		if i%1000 == 500 {
			padding = 600 << 10
		}
		events = append(events, event{fmt.Sprintf(`{"n":%d,"padding":"%s"}`, i, strings.Repeat("x", padding)), now, now})
	}
	return newLog(events)
}

func TestLongLog(t *testing.T) {
	l := longLog()
	signed, opts := []byte(l.checkpoint(l.size())), proof.Options{Key: key, Earlier: []byte(l.checkpoint(4097))}
	check(t, proof.VerifyBundle(unzipped(zipped(l.contents())), opts), intact.attesting(4097))

	for _, index := range []int{0, 499, 500, 501, 4096, 4999} {
		entries := slices.Clone(l.entries)
		entries[index].Record = []byte("{}")
		entries[4999].Record = []byte("{}")
		check(t, must(proof.VerifyLog(signed, each(entries), opts)), altered(int64(index)))
	}
}

func TestVerifyLogCopiesWhatItIsLentAndReportsProgress(t *testing.T) {
	l := longLog()
	var lent proof.Entry
	entries := func(yield func(proof.Entry, error) bool) {
		for _, e := range l.entries {
			lent = proof.Entry{Seal: append(lent.Seal[:0], e.Seal...), Record: append(lent.Record[:0], e.Record...)}
			if !yield(lent, nil) {
				return
			}
		}
	}
	var done []int64
	opts := proof.Options{Key: key, Progress: func(n, _ int64) { done = append(done, n) }}
	check(t, must(proof.VerifyLog([]byte(l.checkpoint(l.size())), entries, opts)), intact)
	if len(done) < 2 || !slices.IsSorted(done) || done[len(done)-1] != l.size() {
		t.Errorf("progress was %v", done)
	}
}

func TestVerifyLogNeverPassesAfterAReadError(t *testing.T) {
	l, failure := newLog(history()), errors.New("the disk failed")
	failing := func(yield func(proof.Entry, error) bool) {
		for _, e := range l.entries {
			if !yield(e, nil) {
				return
			}
		}
		yield(proof.Entry{}, failure)
	}
	report, err := proof.VerifyLog([]byte(l.checkpoint(7)), failing, proof.Options{Key: key})
	if check(t, report, unreadable); !errors.Is(err, failure) {
		t.Errorf("the error is %v", err)
	}

	l.entries[3].Record = []byte("{}")
	check(t, must(proof.VerifyLog([]byte(l.checkpoint(7)), failing, proof.Options{Key: key})), altered(3))
}

func TestVerifyLogStopsReadingSurplusEntries(t *testing.T) {
	l := newLog(history())
	endless := func(yield func(proof.Entry, error) bool) {
		for i := 0; ; i++ {
			var e proof.Entry
			if i < len(l.entries) {
				e = l.entries[i]
			}
			if !yield(e, nil) {
				return
			}
		}
	}
	check(t, must(proof.VerifyLog([]byte(l.checkpoint(7)), endless, proof.Options{Key: key})), altered(7))
}
