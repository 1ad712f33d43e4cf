// Package storetest is the contract of a storage engine, as tests.
package storetest

import (
	"bytes"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/trilha-audit/trilha/internal/trail"
	"github.com/trilha-audit/trilha/internal/vault"
	"github.com/trilha-audit/trilha/proof"
)

// An Engine is a store that starts empty.
type Engine interface {
	Trail(name string) trail.Storage
	// Restart closes the store and opens it again.
	Restart()
}

// Run tests an engine. start is called once for each test.
func Run(t *testing.T, start func(*testing.T) Engine) {
	for name, test := range map[string]func(*testing.T, Engine){
		"LogKeepsEntries": logKeepsEntries, "OneCommitWins": oneCommitWins, "Vault": vaultKeepsPairs,
		"Index": indexKeepsPairs, "TrailsShareNothing": trailsShareNothing, "Removal": removalKeepsSeals,
		"LargeValues": largeValuesComeBack, "Gets": eachGetHasItsAnswer, "Cursor": cursorAgreesWithAList,
	} {
		t.Run(name, func(t *testing.T) { test(t, start(t)) })
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func entries(first, end int64) (made []trail.Entry) {
	for i := first; i < end; i++ {
		e := trail.Entry{Index: i, Seal: fmt.Appendf(nil, "seal %d", i), Record: bytes.Repeat([]byte{byte(i), 0}, int(i)+1)}
		for level := range i % 3 {
			e.Subtrees = append(e.Subtrees, proof.Hash{byte(i), byte(level)})
		}
		made = append(made, e)
	}
	return made
}

func wantHead(t *testing.T, log trail.Log, size int64, checkpoint string) {
	t.Helper()
	if gotSize, got, err := log.Head(t.Context()); err != nil || gotSize != size || string(got) != checkpoint {
		t.Fatalf("the head is %d, %q, %v; want %d, %q", gotSize, got, err, size, checkpoint)
	}
}

func logKeepsEntries(t *testing.T, engine Engine) {
	log, all := engine.Trail("a").Log, entries(0, 300)
	wantHead(t, log, 0, "")
	must(t, log.Commit(t.Context(), all[:1], []byte("one")))
	must(t, log.Commit(t.Context(), all[1:], []byte("all")))
	for _, first := range []int64{299, 301} {
		if err := log.Commit(t.Context(), entries(first, first+2), []byte("wrong")); !errors.Is(err, trail.ErrConflict) {
			t.Errorf("a commit at %d gives %v, want a conflict", first, err)
		}
	}
	engine.Restart()
	log = engine.Trail("a").Log
	wantHead(t, log, 300, "all")

	indexes, read := []int64{0, 1, 2, 299, 300, 301, 7, 7, 6, 255, 256}, 0
	for got, err := range log.Read(t.Context(), slices.Values(indexes)) {
		want := trail.Entry{Index: indexes[read]}
		if want.Index < 300 {
			want = all[want.Index]
		}
		if read++; err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %v, %v; want %v", got, err, want)
		}
	}
	if read != len(indexes) {
		t.Errorf("read %d entries of %d", read, len(indexes))
	}
}

func oneCommitWins(t *testing.T, engine Engine) {
	var won atomic.Int64
	var rivals sync.WaitGroup
	for range 16 {
		rivals.Go(func() {
			if err := engine.Trail("a").Log.Commit(t.Context(), entries(0, 3), []byte("three")); err == nil {
				won.Add(1)
			} else if !errors.Is(err, trail.ErrConflict) {
				t.Error(err)
			}
		})
	}
	rivals.Wait()
	if won.Load() != 1 {
		t.Errorf("%d commits of the same indexes succeeded", won.Load())
	}
	wantHead(t, engine.Trail("a").Log, 3, "three")
}

func pair(key, value string) vault.Pair { return vault.Pair{Key: []byte(key), Value: []byte(value)} }

func scan(t *testing.T, store vault.Store, from, to string) (text string) {
	for p, err := range store.Scan(t.Context(), []byte(from), []byte(to)) {
		must(t, err)
		text += fmt.Sprintf("%s=%s ", p.Key, p.Value)
	}
	return text
}

func vaultKeepsPairs(t *testing.T, engine Engine) {
	store := engine.Trail("a").Vault
	must(t, store.Apply(t.Context(), []vault.Pair{pair("d", "4"), pair("b", "2"), pair("a", "1"), pair("c", "3"), pair("e", "5")}))
	must(t, store.Apply(t.Context(), []vault.Pair{{Key: []byte("c")}, {Key: []byte("never")}, pair("b", "two")}))
	engine.Restart()
	store = engine.Trail("a").Vault
	if got := scan(t, store, "b", "e"); got != "b=two d=4 " {
		t.Errorf("the scan gives %q", got)
	}
	for key, want := range map[string][]byte{"a": []byte("1"), "c": nil} {
		if got, err := store.Get(t.Context(), []byte(key)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s is %q, %v; want %q", key, got, err, want)
		}
	}
}

func ingest(t *testing.T, storage trail.Storage, keys ...string) {
	must(t, storage.Index.Ingest(t.Context(), func(yield func(key, value []byte) bool) {
		for _, key := range keys {
			if !yield([]byte(key), []byte("of "+key)) {
				return
			}
		}
	}))
}

func indexKeepsPairs(t *testing.T, engine Engine) {
	ingest(t, engine.Trail("a"), "b0000", "d0000", "f0000")
	ingest(t, engine.Trail("a"), "b0001", "f0001")
	engine.Restart()
	c, err := engine.Trail("a").Index.Cursor(t.Context())
	must(t, err)
	want := func(landed bool, key string) {
		t.Helper()
		if landed != (key != "") || landed && (string(c.Key()) != key || string(c.Value()) != "of "+key) {
			t.Fatalf("the cursor is not at %q", key)
		}
	}
	want(c.SeekGE([]byte("c0000")), "d0000")
	want(c.Next(), "f0000")
	want(c.SeekLT([]byte("d0000")), "b0001")
	want(c.SeekLT([]byte("b0000")), "")
	want(c.SeekGroup([]byte("c0000")), "")
	want(c.SeekGroup([]byte("d0001")), "")
	want(c.SeekGroup([]byte("b0000")), "b0000")
	want(c.Next(), "b0001")
	want(c.Next(), "")
	want(c.SeekGE([]byte("f0002")), "")
	must(t, c.Close())
}

func trailsShareNothing(t *testing.T, engine Engine) {
	for _, name := range []string{"a", "a-b-c"} {
		storage := engine.Trail(name)
		must(t, storage.Log.Commit(t.Context(), entries(0, 2), []byte(name)))
		must(t, storage.Vault.Apply(t.Context(), []vault.Pair{pair("k", name)}))
		ingest(t, storage, "k0000")
	}
	between := engine.Trail("a-b")
	wantHead(t, between.Log, 0, "")
	for e, err := range between.Log.Read(t.Context(), slices.Values([]int64{0})) {
		if err != nil || e.Seal != nil {
			t.Errorf("an empty log gives %v, %v", e, err)
		}
	}
	if got := scan(t, between.Vault, "\x00", "\xff"); got != "" {
		t.Errorf("an empty vault gives %q", got)
	}
	c, err := between.Index.Cursor(t.Context())
	must(t, err)
	if c.SeekGE([]byte("a0000")) || c.SeekLT([]byte("z0000")) || c.SeekGroup([]byte("k0000")) {
		t.Errorf("an empty index gives %q", c.Key())
	}
	must(t, c.Close())
}
