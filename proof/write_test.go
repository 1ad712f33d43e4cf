package proof_test

import (
	"archive/zip"
	"bytes"
	"errors"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/trilha-audit/trilha/proof"
)

func TestSelectionDisclosesNoOtherRecord(t *testing.T) {
	l := newLog(history())
	all := good(selecting(4), anchoredAt(5)).zip(t)
	for index, e := range l.entries {
		for _, part := range [][]byte{e.Record, []byte(hexOf(proof.RecordHash(e.Record)))} {
			if found := strings.Contains(all, string(part)); found != (index == 4) {
				t.Errorf("record %d is in the bundle: %t", index, found)
			}
		}
	}
}

func TestFailedWriteLeavesNoReadableZip(t *testing.T) {
	failure := errors.New("the disk failed")
	for name, spoil := range map[string]func(*proof.Contents){
		"entries fail": func(c *proof.Contents) {
			c.Entries = func(yield func(proof.Entry, error) bool) { yield(proof.Entry{}, failure) }
		},
		"proofs fail":         func(c *proof.Contents) { c.Prove = func(int64) (tlog.RecordProof, error) { return nil, failure } },
		"no proofs":           func(c *proof.Contents) { c.Prove = nil },
		"newline in a record": func(c *proof.Contents) { c.Entries = each(newLog([]event{{"{\n}", now, now}}).entries) },
		"malformed anchor":    func(c *proof.Contents) { c.Anchors = []proof.Anchor{{Checkpoint: []byte("?")}} },
		"anchors disagree":    func(c *proof.Contents) { anchoredAt(5)(newLog(rewritten()), c) },
	} {
		c := newLog(history()).contents(selecting(4), anchoredAt(5), anchoredAt(5))
		spoil(&c)
		var written bytes.Buffer
		if err := proof.WriteBundle(&written, c); err == nil {
			t.Errorf("%s: no error", name)
		}
		if _, err := zip.NewReader(bytes.NewReader(written.Bytes()), int64(written.Len())); err == nil {
			t.Errorf("%s: the zip opens", name)
		}
	}
}

func TestReadmeCommands(t *testing.T) {
	need(t, "bash", "openssl", "jq", "xxd", "sha256sum")
	readme := readAll(unzipped(zipped(newLog(history()).contents())))["README.md"]
	var script string
	for _, block := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(readme, -1) {
		script += block[1]
	}
	keyFile := saveFile(t, "\ufeff"+publicKey+"\r\n\r\n")

	const passed = "Every hash and the signature hold.\n"
	cases := allCases()
	for name, want := range map[string]string{
		"full-with-everything":     passed,
		"rotated":                  passed,
		"rotation-forged":          "FAILED: the signature",
		"successor-with-old-key":   "FAILED: the key is for another trail",
		"unknown-parts":            passed,
		"selection-of-all":         "SELECTION: other records may have been left out\n" + passed,
		"originals-in-a-selection": passed,
		"record-nulled":            "MISSING: record 3",
		"record-changed":           "FAILED: record 4",
		"seal-changed":             "FAILED: the link to seal 5",
		"last-seal-changed":        "FAILED: the root",
		"tail-dropped":             "FAILED: 5 seals instead of 7",
		"surplus-record":           "FAILED: the number of records",
		"other-key":                "FAILED: the signature",
		"checkpoint-changed":       "FAILED: the signature",
		"checkpoint-bare":          "FAILED: the signature",
		"handover-bare":            "FAILED: the signature of handover 7",
		"original-changed":         "FAILED: an original of record 4",
		"selection-bad-proof":      "FAILED: the proof of seal 6",
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := cases[slices.IndexFunc(cases, func(c bundleCase) bool { return c.name == name })]
			command := exec.Command("bash", "-c", script)
			command.Dir = c.bundle.save(t)
			command.Env = append(command.Environ(), "KEY="+keyFile)
			output, err := command.CombinedOutput()
			if !strings.Contains(string(output), want) || (err != nil) != strings.HasPrefix(want, "FAILED") {
				t.Errorf("want %q, got %v:\n%s", want, err, output)
			}
		})
	}
}
