package proof_test

import (
	"archive/zip"
	"bytes"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"iter"
	"slices"
	"strings"
	"testing/fstest"
	"time"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/trilha-audit/trilha/proof"
)

const (
	origin = "trilha/main/5f0c2a9e7b314d68a1c4e09f3b7d2c85"

	manifest   = "manifest.json"
	checkpoint = "checkpoint"
	seals      = "seals.jsonl"
	records    = "records.jsonl"
	proofs     = "proofs.jsonl"
	originals  = "originals.jsonl"
)

var (
	signer, publicKey = newKey("the trail's key", origin)
	key               = must(proof.ParseKey(publicKey))
	otherSigner, _    = newKey("a forger's key", origin)
	now               = day("2026-06-01")
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newKey(seed, name string) (note.Signer, string) {
	random := sha256.Sum256([]byte(seed))
	private, public, err := note.GenerateKey(bytes.NewReader(random[:]), name)
	return must(note.NewSigner(must(private, err))), public
}

func day(date string) time.Time {
	return must(time.Parse(time.RFC3339, date+"T14:32:11.204518Z"))
}

func salt(seed string) []byte {
	random := sha256.Sum256([]byte(seed))
	return random[:16]
}

// An event is what goes into a test log.
type event struct {
	record                  string
	recordedAt, retainUntil time.Time
}

var pixOriginals = []proof.Original{
	{Index: 4, Pointer: "/input", Salt: salt("input"), Value: []byte(`"Paga 2.300 pro Fornecedor X até amanhã"`)},
	{Index: 4, Pointer: "/personal", Salt: salt("personal"), Value: []byte(`{"income":9100.50}`)},
}

// history has two records that are kept for ever, two that have expired, and
// three that have not.
func history(more ...event) []event {
	vault := fmt.Sprintf(`{"/input":%q,"/personal":%q}`,
		proof.Commitment(pixOriginals[0].Salt, pixOriginals[0].Value), proof.Commitment(pixOriginals[1].Salt, pixOriginals[1].Value))
	return append([]event{
		{`{"action":"trilha.created","actor":{"id":"trilha"},"metadata":{"public_key":"` + publicKey + `"}}`, day("2020-01-01"), proof.Forever},
		{`{"action":"authority.granted","actor":{"id":"admin_1"},"subject":{"id":"cli_8821"}}`, day("2020-01-02"), proof.Forever},
		{`{"action":"sign_in","actor":{"id":"cli_8821"}}`, day("2020-01-03"), day("2025-01-03")},
		{`{"action":"sign_out","actor":{"id":"cli_8821"}}`, day("2020-02-04"), day("2025-02-04")},
		{`{"action":"schedule_pix","actor":{"id":"cli_8821"},"input":"[vault]","personal":"[vault]","proposal":{"amount_brl":2300.10},"vault":` + vault + `}`, day("2026-01-12"), day("2031-01-12")},
		{`{"action":"add_note","actor":{"id":"support_7"},"rationale":"Fatura vence amanhã."}`, day("2026-01-13"), day("2126-01-13")},
		{`{"action":"settle_pix","actor":{"id":"bank"},"execution":{"status":"ok"}}`, day("2026-01-14"), day("2031-01-14")},
	}, more...)
}

// rewritten is history with another amount in record 4.
func rewritten() []event {
	events := history()
	events[4].record = strings.Replace(events[4].record, "2300.10", "23.00", 1)
	return events
}

func expiry(at time.Time, ranges string) event {
	return event{`{"action":"trilha.removed","actor":{"id":"trilha"},"metadata":{"cause":"expired","ranges":` + ranges + `}}`, at, proof.Forever}
}

func order(actor, reviewer, reason, ranges string) event {
	const form = `{"action":"trilha.removed","actor":{"id":%q},"metadata":{"cause":"ordered","ranges":%s,"reason":%q},"reviewer":{"id":%q}}`
	return event{fmt.Sprintf(form, actor, ranges, reason, reviewer), day("2026-03-01"), proof.Forever}
}

func validOrder(ranges string) event { return order("privacy-1", "legal-2", "Court order", ranges) }

// A log is a whole trail in memory.
type log struct {
	entries []proof.Entry
	hashes  []proof.Hash // by tlog.StoredHashIndex
	// editSeal, if set, changes each seal before it is hashed.
	editSeal func(index int, seal string) string
}

func newLog(events []event) *log { return new(log).append(events) }

func (l *log) append(events []event) *log {
	for _, e := range events {
		index := len(l.entries)
		previous := proof.FirstPrevHash(origin)
		if index > 0 {
			previous = proof.EntryHash(l.entries[index-1].Seal)
		}
		record := []byte(e.record)
		seal := proof.Seal{Index: int64(index), PrevHash: previous, RecordHash: proof.RecordHash(record), RecordedAt: e.recordedAt, RetainUntil: e.retainUntil}.Append(nil)
		if l.editSeal != nil {
			seal = []byte(l.editSeal(index, string(seal)))
		}
		l.hashes = append(l.hashes, must(tlog.StoredHashes(int64(index), seal, l))...)
		l.entries = append(l.entries, proof.Entry{Seal: seal, Record: record})
	}
	return l
}

func (l *log) ReadHashes(indexes []int64) (hashes []proof.Hash, err error) {
	for _, index := range indexes {
		hashes = append(hashes, l.hashes[index])
	}
	return hashes, nil
}

func (l *log) size() int64 { return int64(len(l.entries)) }

func (l *log) tree(size int64) proof.Checkpoint {
	return proof.Checkpoint{Origin: origin, Size: size, Root: must(tlog.TreeHash(size, l))}
}

func (l *log) checkpoint(size int64) string { return string(must(l.tree(size).Sign(signer))) }

func (l *log) without(indexes ...int) *log {
	for _, index := range indexes {
		l.entries[index].Record = nil
	}
	return l
}

func each[T any](items []T) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		for _, item := range items {
			if !yield(item, nil) {
				return
			}
		}
	}
}

// An extra adds something to a bundle's contents.
type extra func(*log, *proof.Contents)

func selecting(indexes ...int) extra {
	return func(l *log, c *proof.Contents) {
		var selected []proof.Entry
		for _, index := range indexes {
			selected = append(selected, l.entries[index])
		}
		c.Selection, c.Entries = true, each(selected)
		c.Prove = func(index int64) (tlog.RecordProof, error) { return tlog.ProveRecord(l.size(), index, l) }
	}
}

func anchoredAt(size int64) extra {
	return func(l *log, c *proof.Contents) {
		c.Anchors = append(c.Anchors, proof.Anchor{Checkpoint: []byte(l.checkpoint(size)), Proof: must(tlog.ProveTree(l.size(), size, l))})
	}
}

func revealing(revealed ...proof.Original) extra {
	return func(_ *log, c *proof.Contents) { c.Originals = each(revealed) }
}

func (l *log) contents(extras ...extra) proof.Contents {
	c := proof.Contents{Checkpoint: []byte(l.checkpoint(l.size())), Entries: each(l.entries)}
	for _, add := range extras {
		add(l, &c)
	}
	return c
}

func zipped(c proof.Contents) []byte {
	var archive bytes.Buffer
	if err := proof.WriteBundle(&archive, c); err != nil {
		panic(err)
	}
	return archive.Bytes()
}

func unzipped(archive []byte) fs.FS {
	return must(zip.NewReader(bytes.NewReader(archive), int64(len(archive))))
}

func readAll(folder fs.FS) files {
	all := files{}
	err := fs.WalkDir(folder, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			all[name] = string(must(fs.ReadFile(folder, name)))
		}
		return err
	})
	return must(all, err)
}

// files maps paths to contents.
type files map[string]string

func (f files) fs() fs.FS {
	folder := fstest.MapFS{}
	for name, content := range f {
		folder[name] = &fstest.MapFile{Data: []byte(content), Mode: 0o644}
	}
	return folder
}

// A bundle is one that WriteBundle wrote, open to tampering, with what the
// verifier brings to it.
type bundle struct {
	files
	earlier   *string
	selection bool
	key       string // if not publicKey
}

func (l *log) bundle(extras ...extra) *bundle {
	c := l.contents(extras...)
	b := &bundle{files: readAll(unzipped(zipped(c))), selection: c.Selection}
	return b.remove("README.md")
}

func good(extras ...extra) *bundle { return newLog(history()).bundle(extras...) }

func (b *bundle) options() proof.Options {
	opts := proof.Options{Key: key, Selection: b.selection, Now: now}
	if b.key != "" {
		opts.Key = must(proof.ParseKey(b.key))
	}
	if b.earlier != nil {
		opts.Earlier = []byte(*b.earlier)
	}
	return opts
}

func (b *bundle) verify() proof.Report { return proof.VerifyBundle(b.fs(), b.options()) }

func (b *bundle) against(earlier string) *bundle {
	b.earlier = &earlier
	return b
}

func (b *bundle) expectingSelection(expected bool) *bundle {
	b.selection = expected
	return b
}

func (b *bundle) set(name, content string) *bundle {
	b.files[name] = content
	return b
}

func (b *bundle) remove(name string) *bundle {
	delete(b.files, name)
	return b
}

func (b *bundle) edit(name string, change func(string) string) *bundle {
	return b.set(name, change(b.files[name]))
}

// lines changes the lines, each with its newline, of the named files.
func (b *bundle) lines(change func([]string) []string, names ...string) *bundle {
	for _, name := range names {
		b.set(name, strings.Join(change(slices.Collect(strings.Lines(b.files[name]))), ""))
	}
	return b
}

func (b *bundle) replace(name string, line int, old, with string) *bundle {
	return b.lines(func(lines []string) []string {
		if !strings.Contains(lines[line], old) {
			panic(fmt.Sprintf("line %d of %s has no %s", line, name, old))
		}
		lines[line] = strings.Replace(lines[line], old, with, 1)
		return lines
	}, name)
}

func (b *bundle) drop(from, to int, names ...string) *bundle {
	return b.lines(func(lines []string) []string { return slices.Delete(lines, from, to) }, names...)
}

func (b *bundle) swap(i, j int, names ...string) *bundle {
	return b.lines(func(lines []string) []string {
		lines[i], lines[j] = lines[j], lines[i]
		return lines
	}, names...)
}

func (b *bundle) repeat(i int, names ...string) *bundle {
	return b.lines(func(lines []string) []string { return slices.Insert(lines, i, lines[i]) }, names...)
}

// insert puts in an entry that links to the one before it.
func (b *bundle) insert(at int) *bundle {
	forged := newLog(append(history()[:at], event{`{"action":"approve_pix","actor":{"id":"cli_8821"}}`, now, now})).entries[at]
	for name, line := range map[string][]byte{seals: forged.Seal, records: forged.Record} {
		b.lines(func(lines []string) []string { return slices.Insert(lines, at, string(line)+"\n") }, name)
	}
	return b
}

func crlf(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") }

func prefixed(start string) func(string) string { return func(s string) string { return start + s } }
func suffixed(end string) func(string) string   { return func(s string) string { return s + end } }
