package witness_test

import (
	"context"
	"crypto/rand"
	"fmt"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/transparency-dev/tessera"
	"github.com/transparency-dev/tessera/storage/posix"
	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/trilha-audit/trilha/internal/witness"
	"github.com/trilha-audit/trilha/proof"
)

const origin = "example.com/log"

var (
	signer, key = newKey(origin)
	quiet       = slog.New(slog.DiscardHandler)
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newKey(name string) (note.Signer, note.Verifier) {
	private, public, _ := note.GenerateKey(rand.Reader, name)
	return must(note.NewSigner(private)), must(note.NewVerifier(public))
}

// A history has a letter for each entry.
type history string

func (h history) ReadHashes(indexes []int64) (hashes []tlog.Hash, err error) {
	for _, index := range indexes {
		level, n := tlog.SplitStoredHashIndex(index)
		hashes = append(hashes, h[n<<level:(n+1)<<level].root())
	}
	return hashes, nil
}

func (h history) root() tlog.Hash {
	var tree proof.Tree
	for _, entry := range []byte(h) {
		tree.Append(tlog.RecordHash([]byte{entry}))
	}
	return tree.Root()
}

func (h history) signedBy(s note.Signer) string {
	return string(must(proof.Checkpoint{Origin: s.Name(), Size: int64(len(h)), Root: h.root()}.Sign(s)))
}

// from is the request that offers h to a witness which has old entries.
func (h history) from(old int64) string {
	body := fmt.Sprintln("old", old)
	if old > 0 {
		for _, hash := range must(tlog.ProveTree(int64(len(h)), old, h)) {
			body += hash.String() + "\n"
		}
	}
	return body + "\n" + h.signedBy(signer)
}

func open(dir string) *witness.Witness {
	return must(witness.Open(dir, "w.example", []note.Verifier{key, key}, quiet))
}

func call(w *witness.Witness, method, path, body string) *httptest.ResponseRecorder {
	answer := httptest.NewRecorder()
	w.Handler().ServeHTTP(answer, httptest.NewRequest(method, path, strings.NewReader(body)))
	return answer
}

func add(w *witness.Witness, body string) *httptest.ResponseRecorder {
	return call(w, http.MethodPost, "/add-checkpoint", body)
}

func TestItCosignsOnlyWhatExtendsAndKeepsWhatConflicts(t *testing.T) {
	dir := t.TempDir()
	forger, _ := newKey(origin)
	stranger, _ := newKey("another.example")
	for i, step := range []struct {
		body   string
		status int
	}{
		{"old 0\n" + history("a").root().String() + "\n\n" + history("abc").signedBy(signer), 422},
		{history("abc").from(0), 200},
		{history("abc").from(3), 200},
		{history("abcde").from(3), 200},
		{history("abcdef").from(3), 409},
		{history("abc").from(0), 409},
		{"old 5\n\n" + history("abc").signedBy(signer), 400},
		{history("abXde").from(5), 422},
		{history("abYde").from(0), 409},
		{history("abXdefg").from(5), 422},
		{history("abXdefg").from(5), 422},
		{"old 5\n\n" + history("abcde").signedBy(forger), 403},
		{"old 0\n\n" + history("abcde").signedBy(stranger), 404},
		{"old 05\n\n" + history("abcde").signedBy(signer), 400},
		{"old -1\n\n" + history("abcde").signedBy(signer), 400},
		{"old 5\n" + strings.Repeat(history("a").root().String()+"\n", 64) + "\n" + history("abcdef").signedBy(signer), 400},
		{history("abcdef").from(5) + strings.Repeat(" ", 1<<20), 400},
		{"", 400},
		{history("abcdefg").from(5), 200},
	} {
		w := open(dir) // Anew each time, so that only the folder remembers.
		answer := add(w, step.body)
		if answer.Code != step.status || step.status == 409 && (answer.Body.String() != "5\n" || answer.Header().Get("Content-Type") != "text/x.tlog.size") {
			t.Errorf("step %d: got %d %q, want %d", i, answer.Code, answer.Body, step.status)
		}
		if latest := call(w, http.MethodGet, witness.CheckpointPath(origin), "").Body.String(); step.status == 200 && !strings.HasSuffix(step.body+answer.Body.String(), latest) {
			t.Errorf("step %d: it serves %q as its latest", i, latest)
		}
		if err := w.Close(); err != nil {
			t.Fatal(err)
		}
	}

	kept := map[string]bool{}
	for _, path := range must(filepath.Glob(filepath.Join(dir, "conflicts", "*", "*"))) {
		kind, _, _ := strings.Cut(filepath.Base(path), "-")
		kept[kind+string(must(os.ReadFile(filepath.Join(path, "offered.checkpoint"))))] = true
		if cosigned := must(os.ReadFile(filepath.Join(path, "cosigned.checkpoint"))); !strings.HasPrefix(string(cosigned), history("abcde").signedBy(signer)) {
			t.Errorf("%s has %q as what was cosigned", path, cosigned)
		}
	}
	if len(kept) != 3 || !kept["fork"+history("abXde").signedBy(signer)] || !kept["fork"+history("abYde").signedBy(signer)] || !kept["unproved"+history("abXdefg").signedBy(signer)] {
		t.Errorf("it kept %v", kept)
	}
}

func TestOfRivalHistoriesOneIsCosigned(t *testing.T) {
	w := open(t.TempDir())
	defer func() { _ = w.Close() }()
	add(w, history("abc").from(0))
	var cosigned atomic.Int64
	var racing sync.WaitGroup
	for i := range 16 {
		racing.Go(func() {
			if add(w, history(fmt.Sprint("abc", i*i)).from(3)).Code == http.StatusOK {
				cosigned.Add(1)
			}
		})
	}
	if racing.Wait(); cosigned.Load() != 1 {
		t.Errorf("%d were cosigned", cosigned.Load())
	}
}

func TestItDoesNotStartWithItsMemoryDamaged(t *testing.T) {
	for want, damage := range map[string]func(dir string) error{
		"would cosign any history": func(dir string) error { return os.RemoveAll(filepath.Join(dir, "logs")) },
		"put back the latest":      func(dir string) error { return os.Truncate(must(filepath.Glob(dir + "/logs/*"))[0], 0) },
		"witness.key is damaged":   func(dir string) error { return os.Truncate(filepath.Join(dir, "witness.key"), 30) },
	} {
		dir := t.TempDir()
		w := open(dir)
		add(w, history("abc").from(0))
		if _, err := witness.Open(dir, "", nil, quiet); !strings.Contains(fmt.Sprint(err), "another witness") {
			t.Errorf("a second witness on the folder: %v", err)
		}
		must(0, w.Close())
		must(0, damage(dir))
		if _, err := witness.Open(dir, "", []note.Verifier{key}, quiet); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// Tessera publishes a checkpoint only once it has checked our cosignature on it.
func TestAnIndependentLogIsServed(t *testing.T) {
	w := open(t.TempDir())
	defer func() { _ = w.Close() }()
	service := httptest.NewServer(w.Handler())
	defer service.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()

	ours := must(tessera.NewWitness(w.PublicKey(), must(url.Parse(service.URL))))
	options := tessera.NewAppendOptions().WithCheckpointSigner(signer).WithBatching(1, time.Millisecond).
		WithCheckpointInterval(100*time.Millisecond).WithWitnesses(tessera.NewWitnessGroup(1, ours), &tessera.WitnessOptions{Timeout: time.Minute})
	appender, shutdown, reader, err := tessera.NewAppender(ctx, must(posix.New(ctx, posix.Config{Path: t.TempDir()})), options)
	must(0, err)
	awaiter := tessera.NewPublicationAwaiter(ctx, reader.ReadCheckpoint, 10*time.Millisecond)
	for _, entry := range []byte("abc") {
		_, published, err := awaiter.Await(ctx, appender.Add(ctx, tessera.NewEntry([]byte{entry})))
		if err != nil || !ours.Satisfied(published) {
			t.Fatalf("it published %q: %v", published, err)
		}
	}
	must(0, shutdown(ctx))
	if latest := call(w, http.MethodGet, witness.CheckpointPath(origin), "").Body.String(); !strings.HasPrefix(latest, history("abc").signedBy(signer)) {
		t.Errorf("the witness has %q", latest)
	}
}

func FuzzAdd(f *testing.F) {
	w := open(f.TempDir())
	defer func() { _ = w.Close() }()
	add(w, history("abc").from(0))
	f.Add(history("aXcde").from(3))
	f.Fuzz(func(t *testing.T, body string) {
		if status := add(w, body).Code; status < 400 || status >= 500 {
			t.Errorf("it answered %d", status)
		}
	})
}
