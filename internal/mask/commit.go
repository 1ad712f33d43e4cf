package mask

import (
	"encoding/json/jsontext"
	"slices"
	"strconv"

	"github.com/trilha-audit/trilha/internal/jsontree"
)

// Each Change costs the record a pointer and a hash. Where those would outgrow
// the values, a list or object is committed whole instead.
const (
	hashBytes       = 70
	maxPointerBytes = 512
	// The changes in a value may cost freeBytes and maxGrowth times its size,
	// up to maxCostBytes.
	freeBytes    = 4 << 10
	maxGrowth    = 8
	maxCostBytes = 1 << 20
)

// An edit gives a node its masked text, or an object its masked keys.
type edit struct {
	node *jsontree.Node
	text string
	keys []string
}

type pendingChange struct {
	node                     *jsontree.Node
	firstMention, endMention int
	// totalCost and totalTooLong count this change and all those before it.
	totalCost, totalTooLong int
}

// A mark is how far the walk had got on entering a value.
type mark struct{ edits, changes, mentions, size int }

func (w *walker) mark() mark { return mark{len(w.edits), len(w.changes), len(w.mentions), w.size} }

// totals returns the running totals of the first n changes.
func (w *walker) totals(n int) (cost, tooLong int) {
	if n == 0 {
		return 0, 0
	}
	return w.changes[n-1].totalCost, w.changes[n-1].totalTooLong
}

// commitWhole makes n one change, in place of any inside it.
func (w *walker) commitWhole(n *jsontree.Node, from mark, pointerBytes int) {
	cost, tooLong := w.totals(from.changes)
	if pointerBytes > maxPointerBytes {
		tooLong++
	}
	w.changes = append(w.changes[:from.changes],
		pendingChange{n, from.mentions, len(w.mentions), cost + pointerBytes + hashBytes, tooLong})
}

// bound commits n whole if the changes inside it cost too much.
func (w *walker) bound(n *jsontree.Node, from mark, pointerBytes int) {
	costBefore, tooLongBefore := w.totals(from.changes)
	cost, tooLong := w.totals(len(w.changes))
	if tooLong > tooLongBefore || cost-costBefore > min(freeBytes+maxGrowth*(w.size-from.size), maxCostBytes) {
		w.commitWhole(n, from, pointerBytes)
	}
}

// stepBytes is about how much an item adds to its parent's pointer.
func stepBytes(parent *jsontree.Node, i int) int {
	if parent.Kind == jsontree.Array {
		return len("/9999")
	}
	return 1 + len(parent.Items[i].Key)
}

// commit takes the originals, and then makes the edits.
func (w *walker) commit(event *jsontree.Node) Result {
	result := Result{Changed: w.discarded || len(w.edits) > 0}
	for _, e := range w.discards {
		e.node.Replace(jsontree.NewString(e.text))
	}
	if len(w.changes) > 0 {
		result.Changes = w.originals(make([]Change, 0, len(w.changes)), event, make([]step, 0, jsontree.MaxDepth))
	}
	for _, e := range w.edits {
		if e.keys != nil {
			rename(e.node, e.keys)
		} else {
			e.node.Replace(jsontree.NewString(e.text))
		}
	}
	result.Mentions = distinct(w.mentions)
	return result
}

type step struct {
	parent *jsontree.Node
	index  int
}

// originals appends the changes that are at or under n.
func (w *walker) originals(done []Change, n *jsontree.Node, path []step) []Change {
	if next := &w.changes[len(done)]; next.node == n {
		original := n.AppendCanonical(make([]byte, 0, len(n.Text)+2))
		return append(done, Change{pointerTo(path), original, distinct(w.mentions[next.firstMention:next.endMention])})
	}
	for i := 0; i < len(n.Items) && len(done) < len(w.changes); i++ {
		done = w.originals(done, &n.Items[i], append(path, step{n, i}))
	}
	return done
}

func pointerTo(path []step) string {
	var pointer jsontext.Pointer
	for _, s := range path {
		if s.parent.Kind == jsontree.Array {
			pointer = pointer.AppendToken(strconv.Itoa(s.index))
		} else {
			pointer = pointer.AppendToken(s.parent.Items[s.index].Key)
		}
	}
	return string(pointer)
}

func distinct(mentions []string) []string {
	if len(mentions) == 0 {
		return nil
	}
	sorted := slices.Clone(mentions)
	slices.Sort(sorted)
	return slices.Compact(sorted)
}
