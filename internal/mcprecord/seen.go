package mcprecord

import (
	"bufio"
	"bytes"
	"encoding/json/jsontext"
	"errors"
	"io"
	"slices"

	"github.com/trilha-audit/trilha/internal/jsontree"
	"github.com/trilha-audit/trilha/internal/mask"
	"github.com/trilha-audit/trilha/internal/rawjson"
)

const (
	// batchBytes is about how much of a message is held as a tree at once.
	batchBytes = 64 << 10
	// contextBytes is how much of an object is kept to explain the rest of it,
	// as a table's columns explain its rows.
	contextBytes = 16 << 10
	// overlapBytes of a long text are read twice, so that no cut hides anything.
	overlapBytes = 512
	// maxHeaderBytes is the longest first line that may be a table's header.
	maxHeaderBytes = 1024
	// maxLayers is how often JSON is opened inside a string inside JSON.
	maxLayers = 2
)

// A finder looks for identifiers in JSON of any size, in bounded memory. It
// builds a tree for the recognisers, and has each container searched and
// emptied when it has grown to batchBytes.
type finder struct {
	rules *mask.Rules
	found func(mask.Identifier)
	open  []container
}

type container struct {
	node  jsontree.Node
	sizes []int // of its items
	size  int
}

func findIdentifiers(content rawjson.Value, rules *mask.Rules, found func(mask.Identifier)) {
	f := finder{rules: rules, found: found, open: []container{{node: jsontree.Node{Kind: jsontree.Array}}}}
	f.read("", bytes.NewBuffer(content), 0)
	f.search(f.open[0].node, 0)
}

// read adds a list of the values in r under key, and reports whether all of r was JSON.
func (f *finder) read(key string, r io.Reader, layer int) bool {
	decoder, outside := rawjson.NewDecoder(r), len(f.open)
	f.enter(key, jsontree.Array)
	var err error
	for err == nil {
		err = f.step(decoder, layer)
	}
	if !errors.Is(err, io.EOF) {
		f.open = f.open[:outside]
		return false
	}
	f.leave()
	return true
}

// step reads one scalar or bracket, with its key if it has one.
func (f *finder) step(decoder *jsontext.Decoder, layer int) error {
	var key string
	if f.open[len(f.open)-1].node.Kind == jsontree.Object && decoder.PeekKind() == '"' {
		name, err := decoder.ReadToken()
		if err != nil {
			return err
		}
		key = name.String()
	}
	if decoder.PeekKind() == '"' {
		text, err := decoder.ReadValue()
		if err == nil {
			f.text(key, rawjson.Value(text), layer)
		}
		return err
	}
	token, err := decoder.ReadToken()
	if err != nil {
		return err
	}
	switch token.Kind() {
	case '{':
		f.enter(key, jsontree.Object)
	case '[':
		f.enter(key, jsontree.Array)
	case '}', ']':
		f.leave()
	case '0':
		f.add(jsontree.Node{Kind: jsontree.Number, Key: key, Text: token.String()}, 0)
	default:
		f.add(jsontree.Node{Key: key}, 0) // It holds nothing, but has its column.
	}
	return nil
}

func (f *finder) text(key string, quoted rawjson.Value, layer int) {
	// Most tools answer with JSON in a text.
	if layer < maxLayers && (quoted[1] == '{' || quoted[1] == '[') && f.read(key, quoted.TextReader(), layer+1) {
		return
	}
	node := jsontree.Node{Kind: jsontree.String, Key: key}
	if len(quoted) <= contextBytes {
		node.Text = quoted.Text()
	} else {
		f.longText(key, quoted.TextReader())
	}
	f.add(node, 0)
}

// longText searches a text in parts, each under the text's first line.
func (f *finder) longText(key string, r io.Reader) {
	window := bufio.NewReaderSize(r, batchBytes)
	part, err := window.Peek(batchBytes)
	header := string(part[:bytes.IndexByte(part[:min(len(part), maxHeaderBytes)], '\n')+1])
	for prefix := ""; ; prefix = header {
		if err == nil {
			part = upToLastBreak(part)
		}
		f.search(jsontree.Node{Kind: jsontree.String, Key: key, Text: prefix + string(part)}, len(f.open))
		if err != nil {
			return
		}
		_, _ = window.Discard(len(upToLastBreak(part[:len(part)-overlapBytes]))) // It was peeked.
		part, err = window.Peek(batchBytes)
	}
}

// upToLastBreak ends a text where it is least likely to be inside a value.
func upToLastBreak(text []byte) []byte {
	for _, separator := range []string{"\n", "},", ",", " "} {
		if i := bytes.LastIndex(text, []byte(separator)); i > len(text)/2 {
			return text[:i+len(separator)]
		}
	}
	return text
}

func (f *finder) enter(key string, kind jsontree.Kind) {
	f.open = append(f.open, container{node: jsontree.Node{Kind: kind, Key: key}})
}

func (f *finder) leave() {
	closed := f.open[len(f.open)-1]
	f.open = f.open[:len(f.open)-1]
	f.add(sorted(closed.node), closed.size)
}

func (f *finder) add(item jsontree.Node, sizeInside int) {
	const sizeOfNode = 8
	size := sizeOfNode + len(item.Key) + len(item.Text) + sizeInside
	c := &f.open[len(f.open)-1]
	c.node.Items, c.sizes, c.size = append(c.node.Items, item), append(c.sizes, size), c.size+size
	if c.size > batchBytes {
		kept := c.context()
		f.search(sorted(c.node), len(f.open)-1)
		*c = kept
	}
}

// context returns a copy of c with only the small members that come first.
func (c *container) context() container {
	kept := container{node: jsontree.Node{Kind: c.node.Kind, Key: c.node.Key}}
	for i := 0; c.node.Kind == jsontree.Object && i < len(c.sizes); i++ {
		if kept.size+c.sizes[i] <= contextBytes {
			kept.node.Items, kept.sizes, kept.size = append(kept.node.Items, c.node.Items[i]), append(kept.sizes, c.sizes[i]), kept.size+c.sizes[i]
		}
	}
	return kept
}

// search looks at node in its place, which is inside the first depth open containers.
func (f *finder) search(node jsontree.Node, depth int) {
	for _, outer := range slices.Backward(f.open[:depth]) {
		parent := outer.context().node
		parent.Items = append(parent.Items, node)
		node = sorted(parent)
	}
	f.rules.Find(&node, f.found)
}

func sorted(node jsontree.Node) jsontree.Node {
	if node.Kind == jsontree.Object {
		node.SortMembers()
	}
	return node
}
