package proof_test

import (
	"archive/zip"
	"bytes"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/trilha-audit/trilha/proof"
)

// zip packs f as another program would, without compression.
func (f files) zip(t testing.TB) string {
	var buffer bytes.Buffer
	archive := zip.NewWriter(&buffer)
	for _, name := range slices.Sorted(maps.Keys(f)) {
		_, err := io.WriteString(must(archive.CreateHeader(&zip.FileHeader{Name: name})), f[name])
		ok(t, err)
	}
	ok(t, archive.Close())
	return buffer.String()
}

func (f files) under(folder string) files {
	moved := files{}
	for name, content := range f {
		moved[folder+name] = content
	}
	return moved
}

func saveFile(t testing.TB, content string) string {
	return filepath.Join(files{"bundle.zip": content}.save(t), "bundle.zip")
}

func verifyPath(path string) proof.Report { return proof.VerifyPath(path, proof.Options{Key: key}) }

func checkRefused(t *testing.T, path, cause string) {
	t.Helper()
	report := verifyPath(path)
	if check(t, report, unreadable); !strings.Contains(report.Detail, cause) {
		t.Errorf("want %q in: %s", cause, report.Detail)
	}
}

func TestFoldersAndZips(t *testing.T) {
	b := good(anchoredAt(3))
	fromAMac := b.under("audit/")
	fromAMac["__MACOSX/audit/._checkpoint"], fromAMac[".DS_Store"] = "", ""
	for name, path := range map[string]string{
		"folder":             b.save(t),
		"folder in a folder": b.under("audit/").save(t),
		"zip":                saveFile(t, string(zipped(newLog(history()).contents(anchoredAt(3))))),
		"zipped from .":      saveFile(t, b.under("./").zip(t)),
		"zipped on a Mac":    saveFile(t, fromAMac.zip(t)),
		"zipped on Windows":  saveFile(t, b.under(`audit\`).zip(t)),
	} {
		t.Run(name, func(t *testing.T) {
			check(t, verifyPath(path), intact)
			opened, closer, err := proof.OpenBundle(path)
			ok(t, err)
			check(t, proof.VerifyBundle(opened, proof.Options{Key: key}), intact)
			ok(t, closer.Close())
		})
	}
}

func TestWhatIsNotABundleNamesTheCause(t *testing.T) {
	whole := good().zip(t)
	with := func(name string) string { return saveFile(t, good().set(name, "{}\n").zip(t)) }
	for name, c := range map[string]struct{ path, cause string }{
		"absent":           {filepath.Join(t.TempDir(), "absent"), "absent"},
		"empty folder":     {t.TempDir(), "manifest.json"},
		"not a zip":        {saveFile(t, "<html>"), "whole zip"},
		"cut short":        {saveFile(t, whole[:len(whole)/2]), "whole zip"},
		"damaged":          {saveFile(t, strings.Replace(whole, `"full"`, `"fuLl"`, 1)), "checksum"},
		"parent path":      {with("../outside"), "leads out"},
		"Windows parent":   {with(`anchors\..\..\outside`), "leads out"},
		"absolute path":    {with("/outside"), "leads out"},
		"twin by case":     {with("Records.jsonl"), "two files"},
		"twin by spelling": {with("./records.jsonl"), "two files"},
		"deep path":        {with(strings.Repeat("a/", 30000) + "a"), "longer than"},
	} {
		t.Run(name, func(t *testing.T) { checkRefused(t, c.path, c.cause) })
	}
}

func TestLinkOutOfTheFolderIsNotFollowed(t *testing.T) {
	outer := good().under("bundle/").save(t)
	inside, outside := filepath.Join(outer, "bundle", records), filepath.Join(outer, records)
	ok(t, os.Rename(inside, outside))
	if err := os.Symlink(outside, inside); err != nil {
		t.Skip(err)
	}
	checkRefused(t, filepath.Dir(inside), records)
}

// An endless reader repeats one byte, like a zip bomb without the zip.
type endless struct {
	fill byte
	read int
}

func (e *endless) Read(p []byte) (int, error) {
	copy(p, bytes.Repeat([]byte{e.fill}, len(p)))
	e.read += len(p)
	return len(p), nil
}

// A bomb is a bundle in which one file goes on for ever after its content.
type bomb struct {
	fs.FS
	name string
	tail *endless
}

type bombFile struct {
	fs.File
	reader io.Reader
}

func (f bombFile) Read(p []byte) (int, error) { return f.reader.Read(p) }

func (b bomb) Open(name string) (fs.File, error) {
	file, err := b.FS.Open(name)
	if err != nil || name != b.name {
		return file, err
	}
	return bombFile{file, io.MultiReader(file, b.tail)}, nil
}

func TestEndlessFilesAreRefusedEarly(t *testing.T) {
	const small, long = 2 << 20, proof.MaxRecordBytes + 1<<20
	for _, c := range []struct {
		name  string
		fill  byte
		want  proof.Verdict
		limit int
	}{
		{manifest, ' ', proof.Unreadable, small},
		{checkpoint, '\n', proof.Unreadable, small},
		{"anchors/3.checkpoint", '\n', proof.Unreadable, small},
		{"anchors/3.consistency", '\n', proof.Unreadable, small},
		{seals, '[', proof.Unreadable, small},
		{proofs, '[', proof.Unreadable, small},
		{records, '[', proof.Unreadable, long},
		{originals, '[', proof.Unreadable, long},
		{seals, '\n', proof.Altered, small},
		{proofs, '\n', proof.Altered, small},
		{records, '\n', proof.Altered, small},
		{originals, '\n', proof.Altered, small},
	} {
		b, tail := good(selecting(4), anchoredAt(3), revealing(pixOriginals...)), &endless{fill: c.fill}
		report := proof.VerifyBundle(bomb{b.fs(), c.name, tail}, b.options())
		if report.Verdict != c.want || tail.read > c.limit {
			t.Errorf("endless %q in %s: %s after %d bytes: %s", c.fill, c.name, report.Verdict, tail.read, report.Detail)
		}
	}
}
