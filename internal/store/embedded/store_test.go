package embedded

import (
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/trilha-audit/trilha/internal/refusal"
	"github.com/trilha-audit/trilha/internal/store/storetest"
)

type engine struct {
	*Store
	t *testing.T
}

func start(t *testing.T, dir string, opts Options) *engine {
	store, err := Open(dir, opts)
	if err != nil {
		t.Fatal(err)
	}
	e := &engine{store, t}
	t.Cleanup(e.stop)
	return e
}

func (e *engine) stop() {
	if err := e.Close(); err != nil {
		e.t.Fatal(err)
	}
}

func (e *engine) Restart() {
	e.stop()
	var err error
	if e.Store, err = Open(e.dir, e.opts); err != nil {
		e.t.Fatal(err)
	}
}

func TestContract(t *testing.T) {
	storetest.Run(t, func(t *testing.T) storetest.Engine { return start(t, t.TempDir(), Options{}) })
}

func TestANearlyFullDiskRefusesEvents(t *testing.T) {
	for available, want := range map[uint64]refusal.Kind{100 << 20: refusal.Unavailable, 1 << 30: 0} {
		fs := vfs.NewMem()
		fs.TestingSetDiskUsage(vfs.DiskUsage{AvailBytes: available, TotalBytes: 100 << 30})
		if err := start(t, "data", Options{FS: fs}).Trail("main").CheckRoom(); refusal.KindOf(err) != want {
			t.Errorf("with %d bytes free, got %v", available, err)
		}
	}
}

func TestALaterFormatIsRefused(t *testing.T) {
	opts := Options{FS: vfs.NewMem()}
	store, err := Open("data", opts)
	if err != nil {
		t.Fatal(err)
	}
	if err := store.records.Set([]byte{formatSpace}, []byte("2"), pebble.Sync); err != nil {
		t.Fatal(err)
	}
	if err := store.Close(); err != nil {
		t.Fatal(err)
	}
	if _, err := Open("data", opts); err == nil || !strings.Contains(err.Error(), "later release") {
		t.Errorf("got %v", err)
	}
}
