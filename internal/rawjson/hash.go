package rawjson

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json/jsontext"
	"hash"
	"iter"
	"slices"

	"github.com/trilha-audit/trilha/internal/jsontree"
)

// Hash returns the hex SHA-256 of o's canonical JSON: RFC 8785, except that a
// number keeps its literal. It takes o apart only as far as it must to copy
// little, and returns [jsontree.ErrTooDeep] where that is too far.
func (o Object) Hash() (string, error) {
	h := hasher{Hash: sha256.New()}
	err := h.object(func(yield func(string, Value) bool) {
		for _, member := range slices.SortedFunc(slices.Values(o), func(a, b Member) int { return jsontree.CompareKeys(a.Name, b.Name) }) {
			if !yield(member.Name, member.Value) {
				return
			}
		}
	}, 1)
	return hex.EncodeToString(h.Sum(nil)), err
}

type hasher struct {
	hash.Hash
	scratch []byte
}

func (h *hasher) put(punctuation byte) { h.Write(append(h.scratch[:0], punctuation)) }

func (h *hasher) value(v Value, depth int) (err error) {
	switch kind := v.Kind(); {
	case len(v) <= partBytes || kind == '0':
		h.scratch, err = jsontext.AppendFormat(h.scratch[:0], v,
			jsontext.ReorderRawObjects(true), jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
		h.Write(h.scratch)
		return err
	case kind == '"':
		h.text(v)
		return nil
	case depth >= jsontree.MaxDepth: // Each level reads all that is under it again.
		return jsontree.ErrTooDeep
	case kind == '{':
		return h.object(v.sortedMembers(), depth+1)
	default:
		return h.array(v, depth+1)
	}
}

func (h *hasher) object(sorted iter.Seq2[string, Value], depth int) error {
	h.put('{')
	first := true
	for name, value := range sorted {
		if !first {
			h.put(',')
		}
		first = false
		h.Write(Quote(name))
		h.put(':')
		if err := h.value(value, depth); err != nil {
			return err
		}
	}
	h.put('}')
	return nil
}

func (h *hasher) array(v Value, depth int) error {
	h.put('[')
	first := true
	for item := range v.Items() {
		if !first {
			h.put(',')
		}
		first = false
		if err := h.value(item, depth); err != nil {
			return err
		}
	}
	h.put(']')
	return nil
}

func (h *hasher) text(v Value) {
	h.put('"')
	for rest := []byte(v[1 : len(v)-1]); len(rest) > 0; {
		var part string
		part, rest = cutText(rest)
		h.scratch, _ = jsontext.AppendQuote(h.scratch[:0], part) // It is valid UTF-8.
		h.Write(h.scratch[1 : len(h.scratch)-1])
	}
	h.put('"')
}
