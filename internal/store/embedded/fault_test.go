package embedded_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/store/embedded"
	"github.com/trilha-audit/trilha/internal/trail"
	"github.com/trilha-audit/trilha/internal/trail/trailtest"
)

// requests fill several index segments, and one of them makes Pebble start a new log file.
func requests() (all [][]string) {
	for r := range 8 {
		var request []string
		for e := range 5 {
			padding := ""
			if r == 3 {
				padding = strings.Repeat("x ", 30_000)
			}
			request = append(request, fmt.Sprintf(
				`{"event_id":"%d-%d","action":"pay","actor":{"id":"p%d@example.com"},"input":"text %s","rationale":"%[4]s"}`, r, e, 2*r+e, padding))
		}
		all = append(all, request)
	}
	return all
}

// A scenario is work that may be cut short. It returns what checks the disk afterwards.
type scenario func(fs vfs.FS) (check func(*testing.T, *vfs.MemFS), err error)

// live is one process's use of the folder, up to its first failure.
func live(fs vfs.FS, opts trail.Options) (acknowledged [][]trilha.Receipt, err error) {
	store, err := embedded.Open("data", embedded.Options{FS: fs})
	if err != nil {
		return nil, err
	}
	opts.Storage = store.Trail("main")
	tr, err := trail.Open(context.Background(), opts)
	if err != nil {
		return nil, err
	}
	for _, request := range requests() {
		receipts, err := trailtest.Send(tr, request...)
		if err != nil {
			return acknowledged, err
		}
		acknowledged = append(acknowledged, receipts)
	}
	return acknowledged, errors.Join(tr.Close(context.Background()), store.Close())
}

type fault struct {
	err      error
	lasts    bool
	unsynced int // the percentage of it that survives the power cut
}

// A cloneSafeFS keeps the calls in which a MemFS takes its lock twice apart
// from CrashClone, with which they would deadlock. A failed store may still be making them.
type cloneSafeFS struct {
	*vfs.MemFS
	mu sync.Mutex
}

func (fs *cloneSafeFS) Lock(name string) (io.Closer, error) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	return fs.MemFS.Lock(name)
}

func (fs *cloneSafeFS) Link(oldName, newName string) error {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	return fs.MemFS.Link(oldName, newName)
}

func (fs *cloneSafeFS) ReuseForWrite(oldName, newName string, category vfs.DiskWriteCategory) (vfs.File, error) {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	return fs.MemFS.ReuseForWrite(oldName, newName, category)
}

func (fs *cloneSafeFS) CrashClone(cfg vfs.CrashCloneCfg) *vfs.MemFS {
	fs.mu.Lock()
	defer fs.mu.Unlock()
	return fs.MemFS.CrashClone(cfg)
}

// strike fails the write of that number. It reports false if there are not so many.
func (f fault) strike(t *testing.T, memory *vfs.MemFS, run scenario, step int64) bool {
	disk := &cloneSafeFS{MemFS: memory}
	var writes atomic.Int64
	faulty := errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind.ReadOrWrite() != errorfs.OpIsWrite {
			return nil
		}
		if n := writes.Add(1); n < step || n > step && !f.lasts {
			return nil
		}
		return f.err
	}))
	check, err := run(faulty)
	after := disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: f.unsynced, RNG: rand.New(rand.NewPCG(1, uint64(step)))})
	t.Run(fmt.Sprint(step), func(t *testing.T) { check(t, after) })
	if writes.Load() >= step {
		return true
	}
	trailtest.Must(t, err)
	return false
}

// TestAFaultAtEveryWrite fails each write and sync of a start, some appends and a
// stop, then cuts the power and starts again.
func TestAFaultAtEveryWrite(t *testing.T) {
	created, opts := newFolder(t)
	strikeEveryWrite(t, created, func(fs vfs.FS) (func(*testing.T, *vfs.MemFS), error) {
		acknowledged, err := live(fs, opts)
		return func(t *testing.T, after *vfs.MemFS) { checkRecovery(t, after, opts, acknowledged) }, err
	})
}

func strikeEveryWrite(t *testing.T, folder *vfs.MemFS, run scenario) {
	for name, f := range map[string]fault{
		"a full disk, and unsynced data lost":   {err: syscall.ENOSPC, lasts: true},
		"one error, and half of unsynced data":  {err: syscall.EIO, unsynced: 50},
		"a dead disk, and all of unsynced data": {err: syscall.EIO, lasts: true, unsynced: 100},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			step, stride := int64(1), int64(1)
			if testing.Short() {
				stride = 17
			}
			for f.strike(t, folder.CrashClone(vfs.CrashCloneCfg{}), run, step) {
				step += stride
			}
			t.Logf("there were fewer than %d writes", step)
		})
	}
}

func newFolder(t *testing.T) (*vfs.MemFS, trail.Options) {
	fs := vfs.NewCrashableMem()
	store, err := embedded.Open("data", embedded.Options{FS: fs})
	trailtest.Must(t, err)
	keys, err := trail.NewKeys("main")
	trailtest.Must(t, err)
	opts := trail.Options{Name: "main", Keys: keys, Storage: store.Trail("main"), SegmentSize: trailtest.SegmentSize}
	trailtest.Must(t, trailtest.Create(t, opts).Close(t.Context()))
	trailtest.Must(t, store.Close())
	return fs, opts
}

func checkRecovery(t *testing.T, fs vfs.FS, opts trail.Options, acknowledged [][]trilha.Receipt) {
	store, err := embedded.Open("data", embedded.Options{FS: fs})
	trailtest.Must(t, err)
	t.Cleanup(func() { trailtest.Must(t, store.Close()) })
	opts.Storage = store.Trail("main")
	tr := trailtest.Open(t, opts)
	trailtest.WantIntact(t, tr)

	events := int64(0)
	for r, request := range requests() {
		receipts := trailtest.Append(t, tr, request...)
		for e, got := range receipts {
			if events++; got.Duplicate != receipts[0].Duplicate {
				t.Fatalf("half of request %d was kept", r)
			}
			if r < len(acknowledged) && (!got.Duplicate || got.Hash != acknowledged[r][e].Hash) {
				t.Fatalf("%+v was acknowledged, and its resend gives %+v", acknowledged[r][e], got)
			}
		}
	}
	if size := tr.Head().Size; size != 1+events {
		t.Fatalf("%d events made a log of %d records", events, size)
	}
	trailtest.WantIntact(t, tr)
}
