// Package trailtest gives tests a real trail, on a file system in memory.
package trailtest

import (
	"context"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/jsontree"
	"github.com/trilha-audit/trilha/internal/store/embedded"
	"github.com/trilha-audit/trilha/internal/trail"
	"github.com/trilha-audit/trilha/proof"
)

// SegmentSize is small, so that a few records reach the stored index.
const SegmentSize = 16

// Sender is a trail.Sender that may append anything.
type Sender string

// Name returns s.
func (s Sender) Name() string { return string(s) }

// MayAppend always allows.
func (Sender) MayAppend(*jsontree.Node) error { return nil }

// Check always allows.
func (Sender) Check(context.Context) error { return nil }

// Options are those of a trail that is yet to be created, in a store of its own.
func Options(t testing.TB) trail.Options {
	store, err := embedded.Open("data", embedded.Options{FS: vfs.NewMem()})
	Must(t, err)
	t.Cleanup(func() { Must(t, store.Close()) })
	keys, err := trail.NewKeys("main")
	Must(t, err)
	return trail.Options{Name: "main", Storage: store.Trail("main"), Keys: keys, SegmentSize: SegmentSize}
}

// Create starts a trail that is closed when the test ends.
func Create(t testing.TB, opts trail.Options) *trail.Trail {
	t.Helper()
	created, err := trail.Create(t.Context(), opts)
	Must(t, err)
	t.Cleanup(func() { Must(t, created.Close(context.Background())) })
	return created
}

// Open continues a trail until the test ends.
func Open(t testing.TB, opts trail.Options) *trail.Trail {
	t.Helper()
	opened, err := trail.Open(t.Context(), opts)
	Must(t, err)
	t.Cleanup(func() { Must(t, opened.Close(context.Background())) })
	return opened
}

// Send makes one request of events.
func Send(to *trail.Trail, events ...string) ([]trilha.Receipt, error) {
	request := make([][]byte, len(events))
	for i, event := range events {
		request[i] = []byte(event)
	}
	answer, err := to.Append(context.Background(), Sender("app"), request)
	return answer.Receipts, err
}

// Append is a Send that must succeed.
func Append(t testing.TB, to *trail.Trail, events ...string) []trilha.Receipt {
	t.Helper()
	receipts, err := Send(to, events...)
	Must(t, err)
	return receipts
}

// WantIntact verifies the log, the index and the vault.
func WantIntact(t testing.TB, of *trail.Trail) {
	t.Helper()
	if report, err := of.Verify(t.Context(), proof.Options{}); err != nil || report.Verdict != proof.Intact || report.Records != of.Head().Size {
		t.Fatalf("the trail is not intact: %+v, %v", report, err)
	}
}

// Must ends the test on an error.
func Must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
