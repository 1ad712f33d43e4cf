package embedded

import (
	"bytes"
	"cmp"
	"context"
	"iter"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"

	"github.com/trilha-audit/trilha/internal/trail"
)

const (
	readWindow = 128
	// minScattered is how many blocks make a second goroutine worth its start.
	minScattered = 16
	// entriesPerBlock is about how many usual entries are compressed together.
	entriesPerBlock = 16
)

func (l *recordLog) Read(ctx context.Context, indexes iter.Seq[int64]) iter.Seq2[trail.Entry, error] {
	return func(yield func(trail.Entry, error) bool) {
		r := reader{log: l}
		defer r.close()
		var window []int64
		for index := range indexes {
			if window = append(window, index); len(window) == readWindow {
				if !r.readAll(ctx, window, yield) {
					return
				}
				window = window[:0]
			}
		}
		r.readAll(ctx, window, yield)
	}
}

// readAll yields from the start of indexes. Scattered ones each cost a block's
// decompression, so another goroutine brings theirs into the cache from the end.
func (r *reader) readAll(ctx context.Context, indexes []int64, yield func(trail.Entry, error) bool) bool {
	var reached atomic.Int64
	if len(indexes) >= minScattered && slices.Max(indexes)-slices.Min(indexes) >= minScattered*entriesPerBlock {
		var helper sync.WaitGroup
		defer helper.Wait()
		defer reached.Store(int64(len(indexes)))
		helper.Go(func() {
			ahead := reader{log: r.log}
			defer ahead.close()
			for i := len(indexes) - 1; int64(i) > reached.Load(); i-- {
				_, _ = ahead.read(indexes[i]) // The read that yields it meets the same error.
			}
		})
	}
	for i, index := range indexes {
		reached.Store(int64(i))
		e, err := r.read(index)
		if err = cmp.Or(err, ctx.Err()); !yield(e, err) || err != nil {
			return false
		}
	}
	return true
}

// readsPerIterator keeps a long read from pinning old tables and memtables.
const readsPerIterator = 10_000

type reader struct {
	log   *recordLog
	it    *pebble.Iterator
	key   []byte
	reads int
	last  int64
}

func (r *reader) read(index int64) (_ trail.Entry, err error) {
	if r.reads++; r.it == nil || r.reads%readsPerIterator == 0 {
		r.close()
		if r.it, err = r.log.iterator(); err != nil {
			return trail.Entry{}, err
		}
	}
	isNext := index == r.last+1 && r.it.Valid() && bytes.Equal(r.it.Key(), r.key)
	r.key, r.last = r.log.appendKey(r.key[:0], index), index
	if isNext {
		r.it.Next()
	} else {
		r.it.SeekGE(r.key)
	}
	if !r.it.Valid() || !bytes.Equal(r.it.Key(), r.key) {
		return trail.Entry{Index: index}, classify(r.it.Error())
	}
	value, err := r.it.ValueAndErr()
	if err != nil {
		return trail.Entry{}, classify(err)
	}
	return decodeEntry(index, value)
}

func (r *reader) close() {
	if r.it != nil {
		_ = r.it.Close() // It repeats the error that read has returned.
		r.it = nil
	}
}
