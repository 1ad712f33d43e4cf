package embedded

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/cockroachdb/pebble/v2"
)

// stale lists where a database's files may hold values that were destroyed.
type stale struct {
	mu    sync.Mutex
	spans []pebble.KeyRange
}

// maxStaleSpans is where compacting each costs more than compacting all between them.
const maxStaleSpans = 256

func (s *stale) addKey(key []byte) {
	s.addSpan(pebble.KeyRange{Start: slices.Clone(key), End: slices.Concat(key, []byte{0})})
}

func (s *stale) addSpan(added pebble.KeyRange) {
	s.mu.Lock()
	defer s.mu.Unlock()
	covers := func(span pebble.KeyRange) bool {
		return bytes.Compare(span.Start, added.Start) <= 0 && bytes.Compare(added.End, span.End) <= 0
	}
	if !slices.ContainsFunc(s.spans, covers) {
		s.spans = append(s.spans, added)
	}
	if len(s.spans) > maxStaleSpans {
		all := s.spans[0]
		for _, span := range s.spans {
			all.Start, all.End = slices.MinFunc([][]byte{all.Start, span.Start}, bytes.Compare), slices.MaxFunc([][]byte{all.End, span.End}, bytes.Compare)
		}
		s.spans = []pebble.KeyRange{all}
	}
}

func (s *stale) list() []pebble.KeyRange {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.spans)
}

func (s *stale) set(spans []pebble.KeyRange) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.spans = spans
}

// cutAtEnds ends a new table after each stale key. One table across them all
// would drag every table between them into the compaction.
func (s *stale) cutAtEnds(start []byte) (_ pebble.SpanPolicy, end []byte, _ error) {
	for _, span := range s.list() {
		if bytes.Compare(span.End, start) > 0 && (end == nil || bytes.Compare(span.End, end) < 0) {
			end = span.End
		}
	}
	return pebble.SpanPolicy{}, end, nil
}

func (s *Store) purge(ctx context.Context, name string, wholeVault bool) error {
	// Writes that destroy wait, so that none is taken for purged too early.
	s.purging.Lock()
	defer s.purging.Unlock()
	if prefix := prefixOf(name); wholeVault {
		s.vault.stale.addSpan(pebble.KeyRange{Start: prefix, End: slices.Concat(prefix, []byte{0xff})})
	}
	return s.write(func() error { return errors.Join(s.vault.purge(ctx), s.records.purge(ctx), s.index.purge(ctx)) })
}

func (db *database) purge(ctx context.Context) error {
	spans, err := db.joinNear(db.stale.list())
	if err != nil || len(spans) == 0 {
		return err
	}
	db.stale.set(spans)
	if err := db.wal.empty(db.Flush); err != nil {
		return err
	}
	// Twice, in case a compaction of Pebble's own moved an old value below the first.
	for _, span := range slices.Concat(spans, spans) {
		if err := db.Compact(ctx, span.Start, span.End, false); err != nil {
			return err
		}
	}
	if err := db.awaitDeletions(ctx); err != nil {
		return err
	}
	db.stale.set(nil)
	return nil
}

// nearBytes is a table's size. Keys nearer than that would have one table rewritten twice.
const nearBytes = 1 << 20

func (db *database) joinNear(spans []pebble.KeyRange) (joined []pebble.KeyRange, err error) {
	slices.SortFunc(spans, func(a, b pebble.KeyRange) int { return bytes.Compare(a.Start, b.Start) })
	for _, span := range spans {
		var gap uint64
		last := len(joined) - 1
		if last >= 0 && bytes.Compare(joined[last].End, span.Start) < 0 {
			if gap, err = db.EstimateDiskUsage(joined[last].End, span.Start); err != nil {
				return nil, err
			}
		}
		if last < 0 || gap > nearBytes {
			joined = append(joined, span)
		} else if bytes.Compare(span.End, joined[last].End) > 0 {
			joined[last].End = span.End
		}
	}
	return joined, nil
}

// deletionTimeout is how long a slow reader may keep an old table in use.
const deletionTimeout = time.Minute

// awaitDeletions returns when the tables that compactions have replaced are
// gone, which Pebble sees to in the background.
func (db *database) awaitDeletions(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, deletionTimeout)
	defer cancel()
	old, err := db.deadTables()
	for pause := time.Millisecond; err == nil && len(old) > 0; pause = min(2*pause, 100*time.Millisecond) {
		select {
		case <-ctx.Done():
			return fmt.Errorf("a read still uses an old table: %w", ctx.Err())
		case <-time.After(pause):
		}
		var dead map[string]bool
		dead, err = db.deadTables()
		maps.DeleteFunc(old, func(name string, _ bool) bool { return !dead[name] })
	}
	return cmp.Or(err, syncDir(db.opts.FS, db.dir))
}

func (db *database) deadTables() (map[string]bool, error) {
	names, listErr := db.opts.FS.List(db.dir)
	levels, err := db.SSTables()
	dead := map[string]bool{}
	for _, name := range names {
		if strings.HasSuffix(name, ".sst") {
			dead[name] = true
		}
	}
	for _, table := range slices.Concat(levels...) {
		delete(dead, table.BackingSSTNum.String()+".sst")
	}
	return dead, cmp.Or(listErr, err)
}
