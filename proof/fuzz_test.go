package proof_test

import (
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/trilha-audit/trilha/proof"
)

// Whatever one file is changed to, a bundle that passes holds only what was signed.
func FuzzVerifyBundle(f *testing.F) {
	l := removing([]int{2, 5}, expiry(now, "[[2,2]]"), validOrder("[[5,5]]"))
	extras := []extra{revealing(pixOriginals...), anchoredAt(3)}
	full, selection := l.bundle(extras...), l.bundle(append(extras, selecting(2, 4, 7))...)
	unremoved := newLog(history(expiry(now, "[[2,2]]"), validOrder("[[5,5]]"))).bundle()
	names := slices.Sorted(maps.Keys(selection.files))
	for i, name := range names {
		f.Add(false, uint8(i), full.files[name])
		f.Add(true, uint8(i), selection.files[name])
	}
	f.Fuzz(func(t *testing.T, selected bool, file uint8, content string) {
		b := *full
		if selected {
			b = *selection
		}
		b.files = maps.Clone(b.files)
		report := b.set(names[int(file)%len(names)], content).verify()
		if report.Verdict == "" || report.Detail == "" {
			t.Fatalf("the report says nothing: %+v", report)
		}
		if report.Verdict.ExitCode() != 0 {
			return
		}
		for _, name := range []string{seals, records} {
			signed := strings.Split(unremoved.files[name], "\n")
			for line := range strings.Lines(b.files[name]) {
				if line = strings.TrimSuffix(line, "\n"); line != "null" && !slices.Contains(signed, line) {
					t.Fatalf("%s with a line that was never signed: %q", report.Verdict, line)
				}
			}
		}
		if report.Verdict == proof.Intact && report.Records < 7 {
			t.Fatalf("intact with %d records", report.Records)
		}
	})
}

func FuzzVerifyZip(f *testing.F) {
	f.Add(zipped(newLog(history()).contents(anchoredAt(3))))
	f.Add([]byte(good().zip(f)))
	path := saveFile(f, "")
	f.Fuzz(func(t *testing.T, archive []byte) {
		ok(t, os.WriteFile(path, archive, 0o600))
		if report := verifyPath(path); report.Verdict == "" || report.Verdict.ExitCode() == 0 && report.Records != 7 {
			t.Fatalf("got %+v", report)
		}
	})
}
