package story

import (
	"slices"
	"strconv"
	"strings"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/act"
	"github.com/trilha-audit/trilha/internal/jsontree"
)

// Past these, content is given as JSON, which leaves nothing out and is no
// larger than its record.
const (
	maxValues    = 500
	maxNameBytes = 256
)

// fieldsOf flattens content into readable fields.
func fieldsOf(content *jsontree.Node) []trilha.Value { return difference(nil, content) }

// difference returns the fields that differ. Either side may be nil.
func difference(before, after *jsontree.Node) []trilha.Value {
	if values := appendDifference(nil, "", before, after); len(values) <= maxValues {
		return values
	}
	return []trilha.Value{{Before: textOf(before), Text: textOf(after)}}
}

func appendDifference(values []trilha.Value, name string, before, after *jsontree.Node) []trilha.Value {
	keys := sharedKeys(before, after)
	if len(keys) == 0 || len(name) > maxNameBytes {
		if isSame(before, after) {
			return values
		}
		return append(values, trilha.Value{Name: name, Before: textOf(before), Text: textOf(after)})
	}
	for _, key := range keys {
		if len(values) <= maxValues {
			values = appendDifference(values, strings.TrimPrefix(name+"."+key, "."), child(before, key), child(after, key))
		}
	}
	return values
}

// isSame is false of two values that are withheld, since they may differ.
func isSame(a, b *jsontree.Node) bool {
	if a == nil || b == nil {
		return a == b
	}
	return !act.IsWithheld(a.Text) && slices.Equal(a.AppendCanonical(nil), b.AppendCanonical(nil))
}

// sharedKeys returns the keys or positions of both sides, unless they cannot be
// compared member by member.
func sharedKeys(sides ...*jsontree.Node) (keys []string) {
	sides = slices.DeleteFunc(sides, func(n *jsontree.Node) bool { return n == nil })
	seen := map[string]bool{}
	for _, n := range sides {
		if n.Kind != sides[0].Kind {
			return nil
		}
		for i, item := range n.Items {
			if n.Kind == jsontree.Array {
				item.Key = strconv.Itoa(i)
			}
			if !seen[item.Key] {
				seen[item.Key], keys = true, append(keys, item.Key)
			}
		}
	}
	return keys
}

func child(n *jsontree.Node, key string) *jsontree.Node {
	if n != nil && n.Kind == jsontree.Array {
		return n.At("/" + key)
	}
	return n.Get(key)
}

func textOf(n *jsontree.Node) *string {
	switch {
	case n == nil:
		return nil
	case n.Kind == jsontree.String:
		return new(n.Text)
	}
	return new(string(n.AppendCanonical(nil)))
}

// only returns an object with those of n's members whose keys keep accepts.
func only(n *jsontree.Node, keep func(key string) bool) *jsontree.Node {
	if n == nil {
		return nil
	}
	kept := slices.DeleteFunc(slices.Clone(n.Items), func(member jsontree.Node) bool { return !keep(member.Key) })
	if len(kept) == 0 {
		return nil
	}
	return &jsontree.Node{Kind: jsontree.Object, Items: kept}
}
