package proof_test

import (
	"encoding/hex"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/trilha-audit/trilha/internal/jsontree"
	"github.com/trilha-audit/trilha/proof"
)

var update = flag.Bool("update", false, "write docs/vectors again")

const vectorsFolder = "../docs/vectors"

type canonicalVector struct {
	Name      string  `json:"name"`
	Input     string  `json:"input"`
	Canonical *string `json:"canonical"`
}

var canonicalVectors = []canonicalVector{
	{"white space goes, and members are sorted at every level", "{ \"b\": [2, 1, {\"z\": null, \"y\": true}],\r\n\t\"a\": {} }", new(`{"a":{},"b":[2,1,{"y":true,"z":null}]}`)},
	{"numbers keep their literals", `[2300.10, 9007199254740993, 1E3, 1e-7, -0, 0.0]`, new(`[2300.10,9007199254740993,1E3,1e-7,-0,0.0]`)},
	{"needless escapes go", `"\u0041\/\u00e3\ud83d\ude00<&>\u2028\u007f"`, new("\"A/ã😀<&>\u2028\x7f\"")},
	{"control characters take the short escape, or lower-case hex", `"\u0008\u0009\u000A\u000C\u000D\u001F\u0000\u0022\u005C"`, new(`"\b\t\n\f\r\u001f\u0000\"\\"`)},
	{"keys are sorted by UTF-16 code unit", `{"\uff21":1,"\ud83d\ude00":2,"a":3,"Z":4,"10":5,"9":6,"":7}`, new(`{"":7,"10":5,"9":6,"Z":4,"a":3,"😀":2,"Ａ":1}`)},
	{"Unicode is not normalised", `{"\u00e3":1,"a\u0303":2}`, new("{\"a\u0303\":2,\"\u00e3\":1}")},
	{"a duplicate key", `{"a":1,"\u0061":1}`, nil},
	{"an unpaired surrogate", `"\ud83d"`, nil},
	{"a leading zero", `01`, nil},
	{"a second value", `{} {}`, nil},
}

func TestCanonicalVectors(t *testing.T) {
	for _, v := range canonicalVectors {
		tree, err := jsontree.Parse([]byte(v.Input))
		if got := string(tree.AppendCanonical(nil)); (err != nil) != (v.Canonical == nil) || err == nil && got != *v.Canonical {
			t.Errorf("%s: got %s, %v", v.Name, got, err)
		}
	}
}

func hexOf(h proof.Hash) string { return hex.EncodeToString(h[:]) }

func indented(value any) string {
	return string(must(json.Marshal(value, jsontext.WithIndent("  "), json.Deterministic(true)))) + "\n"
}

// vectorFiles lays out cases as docs/vectors does, and counts the vectors.
func vectorFiles(cases []bundleCase) (all files, count int) {
	l := newLog(history())
	var entries, commitments []map[string]string
	for i, e := range l.entries {
		entries = append(entries, map[string]string{"record": string(e.Record), "seal": string(e.Seal), "hash": hexOf(proof.EntryHash(e.Seal)), "root": hexOf(l.tree(int64(i + 1)).Root)})
	}
	for _, o := range pixOriginals {
		commitments = append(commitments, map[string]string{"salt": hex.EncodeToString(o.Salt), "original": string(o.Value), "commitment": proof.Commitment(o.Salt, o.Value)})
	}
	all = files{
		"trail.pub":      publicKey + "\n",
		"canonical.json": indented(canonicalVectors),
		"seals.json":     indented(map[string]any{"entries": entries, "commitments": commitments, "forms": sealForms}),
	}

	type bundleVector struct {
		Name          string          `json:"name"`
		About         string          `json:"about"`
		Key           string          `json:"key,omitzero"`
		Earlier       string          `json:"earlier,omitzero"`
		Selection     bool            `json:"selection"`
		Now           time.Time       `json:"now"`
		Verdict       proof.Verdict   `json:"verdict"`
		FirstBadIndex *int64          `json:"first_bad_index,omitzero"`
		Removed       *proof.Removals `json:"removed,omitzero"`
		AttestedSize  *int64          `json:"attested_size,omitzero"`
	}
	var bundles []bundleVector
	for _, c := range cases {
		v := bundleVector{Name: c.name, About: c.about, Key: c.bundle.key, Selection: c.bundle.selection, Now: now, Verdict: c.want.verdict}
		if c.want.index != none {
			v.FirstBadIndex = &c.want.index
		}
		if v.Verdict.ExitCode() == 0 {
			v.Removed, v.AttestedSize = &c.want.removed, &c.want.attested
		}
		if c.bundle.earlier != nil {
			v.Earlier = "earlier/" + c.name + ".checkpoint"
			all[v.Earlier] = *c.bundle.earlier
		}
		for name, content := range c.bundle.files {
			all[path.Join("bundles", c.name, name)] = content
		}
		bundles = append(bundles, v)
	}
	all["bundles.json"] = indented(bundles)
	return all, len(canonicalVectors) + len(entries) + len(commitments) + len(sealForms) + len(bundles)
}

func (f files) save(t testing.TB) (folder string) {
	t.Helper()
	folder = t.TempDir()
	f.saveIn(t, folder)
	return folder
}

func (f files) saveIn(t testing.TB, folder string) {
	t.Helper()
	for name, content := range f {
		name = filepath.Join(folder, name)
		ok(t, os.MkdirAll(filepath.Dir(name), 0o755))
		ok(t, os.WriteFile(name, []byte(content), 0o644))
	}
}

func ok(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestVectors(t *testing.T) {
	want, _ := vectorFiles(publishedCases())
	if *update {
		ok(t, os.RemoveAll(filepath.Join(vectorsFolder, "bundles")))
		ok(t, os.RemoveAll(filepath.Join(vectorsFolder, "earlier")))
		want.saveIn(t, vectorsFolder)
	}
	got := readAll(os.DirFS(vectorsFolder))
	maps.DeleteFunc(got, func(name, _ string) bool { return path.Ext(name) == ".mjs" || path.Base(name)[0] == '.' })
	if !maps.Equal(got, want) {
		t.Error("docs/vectors differs from what this code writes; if the format was meant to change, run this test with -update")
	}
}

// need skips a test for want of a program, except in CI, where that is a fault.
func need(t *testing.T, programs ...string) {
	t.Helper()
	for _, program := range programs {
		if _, err := exec.LookPath(program); err != nil && os.Getenv("CI") != "" {
			t.Fatal(err)
		} else if err != nil {
			t.Skipf("%v; install Node.js 26, jq, xxd and openssl to check the format with stock tools", err)
		}
	}
}

func nodeAgrees(t *testing.T, folder string, count int) {
	t.Helper()
	need(t, "node")
	output, err := exec.Command("node", filepath.Join(vectorsFolder, "check.mjs"), folder).CombinedOutput()
	if err != nil || string(output) != fmt.Sprintf("%d vectors agree\n", count) {
		t.Errorf("Node.js 26 must agree on %d vectors: %v\n%s", count, err, output)
	}
}

func TestNodeAgreesOnPublishedVectors(t *testing.T) {
	_, count := vectorFiles(publishedCases())
	nodeAgrees(t, vectorsFolder, count)
}

func TestNodeAgreesOnEveryCase(t *testing.T) {
	all, count := vectorFiles(allCases())
	nodeAgrees(t, all.save(t), count)
}

// Damage on top of damage is where two readings of the page would part.
func TestNodeAgreesOnRandomDamage(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	starts := slices.Concat(publishedCases(), keyCases(), removalCases(), selectionCases(), originalCases())
	var cases []bundleCase
	for i := range 1000 {
		start := starts[random.IntN(len(starts))]
		b := *start.bundle
		b.files = maps.Clone(b.files)
		about := start.name
		for range 1 + random.IntN(2) {
			about += ", " + damage(random, &b)
		}
		cases = append(cases, bundleCase{fmt.Sprint(i), about, &b, outcomeOf(b.verify())})
	}
	all, count := vectorFiles(cases)
	nodeAgrees(t, all.save(t), count)
}

func damage(random *rand.Rand, b *bundle) (what string) {
	names := append(slices.Sorted(maps.Keys(b.files)), seals, seals, records)
	name := names[random.IntN(len(names))]
	content := b.files[name]
	length := strings.Count(content, "\n")
	if length == 0 {
		return "nothing"
	}
	together := []string{name}
	if name == seals && length == strings.Count(b.files[records], "\n") && random.IntN(2) == 0 {
		together = append(together, records)
	}
	i, j, at := random.IntN(length), random.IntN(length), random.IntN(len(content))
	switch random.IntN(8) {
	case 0:
		b.drop(i, i+1, together...)
	case 1:
		b.drop(i, length, together...)
	case 2:
		b.swap(i, j, together...)
	case 3:
		b.repeat(i, together...)
	case 4:
		b.lines(func(lines []string) []string { return slices.Replace(lines, i, i+1, "null\n") }, name)
	default:
		pieces := []string{"", "0", "2", "9", "a", "A", " ", "\n", "\r", `"`, `\`, "\xff", `"x":1,`}
		b.set(name, content[:at]+pieces[random.IntN(len(pieces))]+content[at+random.IntN(2):])
	}
	return fmt.Sprint("damage to ", together)
}

func TestNodeCommand(t *testing.T) {
	need(t, "node")
	for want, arguments := range map[string][]string{
		`0 {"verdict":"genuine","removed":{"expired":0,"ordered":0},"attested_size":5}`: {"bundles/selection", "--selection", "--checkpoint", "earlier/selection.checkpoint"},
		`1 {"verdict":"altered","first_bad_index":4,`:                                   {"bundles/record-changed"},
		`2 {"verdict":"unreadable",`:                                                    {"bundles/later-format"},
	} {
		command := exec.Command("node", append([]string{"verify.mjs", "--key", "trail.pub"}, arguments...)...)
		command.Dir = vectorsFolder
		output, _ := command.CombinedOutput() // The exit code is compared below.
		if got := fmt.Sprintf("%d %s", command.ProcessState.ExitCode(), output); !strings.HasPrefix(got, want) {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
