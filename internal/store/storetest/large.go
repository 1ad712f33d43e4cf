package storetest

import (
	"bytes"
	"encoding/binary"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/trilha-audit/trilha/internal/index"
	"github.com/trilha-audit/trilha/internal/trail"
	"github.com/trilha-audit/trilha/internal/vault"
)

// largeValuesComeBack crosses the size at which an engine splits an answer.
func largeValuesComeBack(t *testing.T, engine Engine) {
	storage, all := engine.Trail("a"), entries(0, 12)
	var pairs []vault.Pair
	var indexes []int64
	for i := range all {
		all[i].Record = bytes.Repeat([]byte{byte(i), 0xff, 0}, (i%4)<<18+1)
		pairs, indexes = append(pairs, vault.Pair{Key: []byte{'e', byte(i)}, Value: all[i].Record}), append(indexes, int64(i))
	}
	must(t, storage.Vault.Apply(t.Context(), pairs))
	must(t, storage.Log.Commit(t.Context(), all, []byte("all")))
	if !slices.EqualFunc(read(t, storage.Log, indexes...), all, func(a, b trail.Entry) bool { return a.Index == b.Index && bytes.Equal(a.Record, b.Record) }) {
		t.Error("the log gives other records")
	}
	for got, err := range storage.Vault.Scan(t.Context(), []byte("e"), []byte("f")) {
		if err != nil || !bytes.Equal(got.Key, pairs[0].Key) || !bytes.Equal(got.Value, pairs[0].Value) {
			t.Fatalf("the scan gives %x, %v; want %x", got.Key, err, pairs[0].Key)
		}
		pairs = pairs[1:]
	}
	if len(pairs) > 0 {
		t.Errorf("the scan misses %d pairs", len(pairs))
	}
}

func eachGetHasItsAnswer(t *testing.T, engine Engine) {
	store := engine.Trail("a").Vault
	var pairs []vault.Pair
	keys, want := make([][]byte, 200), make([][]byte, 200)
	for i := range keys {
		if keys[i] = []byte{"aeijp"[i%5], byte(i)}; i%3 != 0 {
			want[i] = []byte{byte(i)}
		}
		pairs = append(pairs, vault.Pair{Key: keys[i], Value: []byte("overwritten")}, vault.Pair{Key: keys[i], Value: want[i]})
	}
	must(t, store.Apply(t.Context(), pairs))
	if got, err := store.GetAll(t.Context(), keys); err != nil || !slices.EqualFunc(got, want, bytes.Equal) {
		t.Errorf("GetAll gives %v, %v", got, err)
	}
	var callers sync.WaitGroup
	for i, key := range keys {
		callers.Go(func() {
			if got, err := store.Get(t.Context(), key); err != nil || !bytes.Equal(got, want[i]) {
				t.Errorf("%x is %v, %v; want %v", key, got, err, want[i])
			}
		})
	}
	callers.Wait()
}

// cursorAgreesWithAList makes random moves over random ingests, some of which replace or delete.
func cursorAgreesWithAList(t *testing.T, engine Engine) {
	random, store := rand.New(rand.NewPCG(1, 2)), engine.Trail("a").Index
	randomKey := func() []byte {
		group := [][]byte{{'c', 0, byte(random.IntN(3))}, {'t', byte(random.IntN(14)), 0, 0, 0, 0, 0, 0, 7}, {'z'}}[random.IntN(3)]
		return binary.BigEndian.AppendUint32(group, uint32(random.IntN(60)))
	}
	model := map[string][]byte{}
	for round := range 4 {
		batch := map[string][]byte{}
		for i := range 200 {
			key := string(randomKey())
			if batch[key] = []byte{byte(round), byte(i)}; i%4 == 0 {
				batch[key] = nil
			}
		}
		must(t, store.Ingest(t.Context(), func(yield func(key, value []byte) bool) {
			for _, key := range slices.Sorted(maps.Keys(batch)) {
				if !yield([]byte(key), batch[key]) {
					return
				}
			}
		}))
		maps.Copy(model, batch)
	}
	maps.DeleteFunc(model, func(_ string, value []byte) bool { return value == nil })
	keys := slices.Sorted(maps.Keys(model))

	c, err := store.Cursor(t.Context())
	must(t, err)
	for move := range 600 {
		key, prefix := randomKey(), []byte(nil)
		at, _ := slices.BinarySearch(keys, string(key))
		var landed bool
		switch random.IntN(20) / 6 {
		case 0:
			landed = c.SeekGE(key)
		case 1:
			landed, at = c.SeekLT(key), at-1
		case 2:
			landed, prefix = c.SeekGroup(key), key[:len(key)-index.SuffixSize]
		default:
			c.Expect(slices.Values([][]byte{randomKey(), key, key}))
			continue
		}
		for steps := random.IntN(1 << random.IntN(7)); ; steps, at = steps-1, at+1 {
			exists := at >= 0 && at < len(keys) && bytes.HasPrefix([]byte(keys[at]), prefix)
			if landed != exists || landed && (string(c.Key()) != keys[at] || !bytes.Equal(c.Value(), model[keys[at]])) {
				t.Fatalf("move %d from %x: landed is %v, want %v at place %d (%v)", move, key, landed, exists, at, c.Close())
			}
			if !landed || steps == 0 {
				break
			}
			landed = c.Next()
		}
	}
	must(t, c.Close())
}
