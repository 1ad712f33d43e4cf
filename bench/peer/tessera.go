package peer

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"runtime"
	"time"

	"github.com/transparency-dev/merkle/rfc6962"
	"github.com/transparency-dev/tessera"
	"github.com/transparency-dev/tessera/api"
	"github.com/transparency-dev/tessera/client"
	"github.com/transparency-dev/tessera/fsck"
	"github.com/transparency-dev/tessera/storage/posix"
	"golang.org/x/mod/sumdb/note"
	"k8s.io/klog/v2"
)

// A Tessera is a transparency log on its POSIX driver, in this process. It takes
// each event as opaque bytes, and cannot search.
type Tessera struct {
	dir      string
	verifier note.Verifier
	appender *tessera.Appender
	shutdown func(context.Context) error
	cancel   func()
}

// OpenTessera starts a log in dir, which writes as soon as it has inFlight events.
func OpenTessera(dir string, inFlight int) (*Tessera, error) {
	klog.SetLogger(klog.Logger{})
	private, public, err := note.GenerateKey(rand.Reader, "bench")
	signer, signerErr := note.NewSigner(private)
	verifier, verifierErr := note.NewVerifier(public)
	if err := errors.Join(err, signerErr, verifierErr); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	t := &Tessera{dir: dir, verifier: verifier, cancel: cancel}
	driver, err := posix.New(ctx, posix.Config{Path: dir})
	if err == nil {
		opts := tessera.NewAppendOptions().WithCheckpointSigner(signer).WithCheckpointInterval(time.Second).WithBatching(uint(inFlight), 5*time.Millisecond)
		t.appender, t.shutdown, _, err = tessera.NewAppender(ctx, driver, opts)
	}
	if err != nil {
		cancel()
		return nil, err
	}
	return t, nil
}

// Append returns once each line is durable. It does not wait for a checkpoint.
func (t *Tessera) Append(ctx context.Context, lines []byte) error {
	var futures []tessera.IndexFuture
	for line := range bytes.Lines(lines) {
		futures = append(futures, t.appender.Add(ctx, tessera.NewEntry(line)))
	}
	for _, future := range futures {
		if _, err := future(); err != nil {
			return err
		}
	}
	return nil
}

// Close waits for the last checkpoint. A second call does nothing.
func (t *Tessera) Close() error {
	shutdown := t.shutdown
	if t.shutdown = nil; shutdown == nil {
		return nil
	}
	defer t.cancel()
	return shutdown(context.Background())
}

// Check reads and hashes the whole of a closed log, which must have size entries.
func (t *Tessera) Check(ctx context.Context, size int64) error {
	files := client.FileFetcher{Root: t.dir}
	checkpoint, _, _, err := client.FetchCheckpoint(ctx, files.ReadCheckpoint, t.verifier, t.verifier.Name())
	if err != nil {
		return err
	}
	if checkpoint.Size != uint64(size) {
		return fmt.Errorf("acknowledged %d events, but holds %d", size, checkpoint.Size)
	}
	return fsck.New(t.verifier.Name(), t.verifier, files, leafHashes, fsck.Opts{N: uint(runtime.NumCPU())}).Check(ctx)
}

func leafHashes(data []byte) (hashes [][]byte, err error) {
	var bundle api.EntryBundle
	err = bundle.UnmarshalText(data)
	for _, entry := range bundle.Entries {
		hashes = append(hashes, rfc6962.DefaultHasher.HashLeaf(entry))
	}
	return hashes, err
}
