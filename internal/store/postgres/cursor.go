package postgres

import (
	"bytes"
	"context"
	"iter"
	"slices"

	"github.com/trilha-audit/trilha/internal/index"
)

// A window has every pair with low <= key < high.
type window struct {
	low, high []byte
	pairs     []pair
}

const (
	// A window grows each time that the cursor walks off its end.
	firstWindow = 4
	maxWindow   = 1024
	maxWindows  = 1024
	// groupsPerTrip bounds the arguments of one statement.
	groupsPerTrip = 8192
)

// The ends of the key space. A key starts with a letter.
var firstKey, endOfKeys = []byte{}, []byte{0xff}

// A cursor is an index.Cursor. It keeps a window for each group, since a search walks several side by side.
type cursor struct {
	ctx     context.Context
	of      *storedTrail
	windows map[string]*window
	// expected are whole groups.
	expected map[string]*window
	err      error

	in    *window
	place int
	// end is the key at which Next stops.
	end []byte
}

func groupOf(key []byte) []byte { return key[:max(0, len(key)-index.SuffixSize)] }

// endOfGroup returns a key just above those of key's group.
func endOfGroup(key []byte) []byte {
	return slices.Concat(groupOf(key), bytes.Repeat([]byte{0xff}, index.SuffixSize), []byte{0})
}

func less(a, b []byte) bool { return bytes.Compare(a, b) < 0 }

// find returns the place of the first pair at or after key.
func (w *window) find(key []byte) int {
	place, _ := slices.BinarySearchFunc(w.pairs, key, func(p pair, key []byte) int { return bytes.Compare(p.key, key) })
	return place
}

// nextSize is that of the window which continues w.
func (w *window) nextSize() int { return min(max(4*len(w.pairs), firstWindow), maxWindow) }

func (c *cursor) windowOf(key []byte) *window {
	if w := c.expected[string(groupOf(key))]; w != nil {
		return w
	}
	return c.windows[string(groupOf(key))]
}

func (c *cursor) keep(key []byte, w *window) *window {
	if len(c.windows) >= maxWindows {
		clear(c.windows)
	}
	c.windows[string(groupOf(key))] = w
	return w
}

func (c *cursor) fetch(s statement) (pairs []pair) {
	var p pair
	if c.err == nil {
		c.err = c.of.logRunner(c.ctx).run(c.ctx, s.each(func() { pairs = append(pairs, p) }, &p.key, &p.value))
	}
	return pairs
}

func (c *cursor) searchFrom(lows, highs [][]byte, maxRows *int) []pair {
	return c.fetch(query("SELECT * FROM trilha.search_from($1, $2, $3, $4)", c.of.name, lows, highs, maxRows))
}

func (c *cursor) fetchFrom(key []byte, size int) *window {
	w := &window{low: append([]byte{}, key...), high: c.end}
	if w.pairs = c.searchFrom([][]byte{w.low}, [][]byte{w.high}, &size); len(w.pairs) == size {
		w.high = slices.Concat(w.pairs[size-1].key, []byte{0})
	}
	return w
}

func (c *cursor) fetchBefore(key []byte, size int) *window {
	w := &window{low: firstKey, high: append([]byte{}, key...)}
	w.pairs = c.fetch(query("SELECT * FROM trilha.search_before($1, $2, $3)", c.of.name, w.high, size))
	if slices.Reverse(w.pairs); len(w.pairs) == size {
		w.low = w.pairs[0].key
	}
	return w
}

func (c *cursor) land(w *window, place int) bool {
	c.in, c.place = w, place
	return c.err == nil && place >= 0 && place < len(w.pairs) && less(w.pairs[place].key, c.end)
}

func (c *cursor) SeekGE(key []byte) bool    { return c.seek(key, endOfKeys) }
func (c *cursor) SeekGroup(key []byte) bool { return c.seek(key, endOfGroup(key)) }

func (c *cursor) seek(key, end []byte) bool {
	c.end = end
	w, size := c.windowOf(key), firstWindow
	if w != nil && !less(key, w.low) {
		if place := w.find(key); place < len(w.pairs) || !less(w.high, end) {
			return c.land(w, place)
		}
		size = w.nextSize()
	}
	return c.land(c.keep(key, c.fetchFrom(key, size)), 0)
}

func (c *cursor) SeekLT(key []byte) bool {
	c.end = endOfKeys
	w, size := c.windowOf(key), firstWindow
	if w != nil && !less(w.high, key) {
		if place := w.find(key); place > 0 || len(w.low) == 0 {
			return c.land(w, place-1)
		}
		size = w.nextSize()
	}
	w = c.keep(key, c.fetchBefore(key, size))
	return c.land(w, len(w.pairs)-1)
}

func (c *cursor) Next() bool {
	if w := c.in; c.place+1 >= len(w.pairs) && less(w.high, c.end) {
		return c.land(c.fetchFrom(w.high, w.nextSize()), 0)
	}
	return c.land(c.in, c.place+1)
}

func (c *cursor) Expect(keys iter.Seq[[]byte]) {
	c.expected = map[string]*window{}
	var lows, highs [][]byte
	for key := range keys {
		if group := groupOf(key); c.expected[string(group)] == nil {
			w := &window{low: slices.Concat(group, make([]byte, index.SuffixSize)), high: endOfGroup(key)}
			c.expected[string(group)], lows, highs = w, append(lows, w.low), append(highs, w.high)
		}
	}
	for first := 0; first < len(lows); first += groupsPerTrip {
		end := min(first+groupsPerTrip, len(lows))
		for _, p := range c.searchFrom(lows[first:end], highs[first:end], nil) {
			if w := c.expected[string(groupOf(p.key))]; w != nil {
				w.pairs = append(w.pairs, p)
			}
		}
	}
}

func (c *cursor) Key() []byte   { return c.in.pairs[c.place].key }
func (c *cursor) Value() []byte { return c.in.pairs[c.place].value }
func (c *cursor) Close() error  { return c.err }
