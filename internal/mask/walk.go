package mask

import (
	"slices"
	"strconv"
	"strings"

	"github.com/trilha-audit/trilha/internal/jsontree"
)

// A walker masks one event. It only notes its edits: until commit, the tree is
// as it was sent, but for credentials in keys.
type walker struct {
	pseudonyms Pseudonyms
	scanner    scanner

	rules       *Rules
	ruleScanner *scanner
	// paths are the rules' paths that go on under the value being walked.
	paths []*pathStep

	// discards remove credentials, before the originals are taken.
	discards []edit
	// edits have children before their parents, since new keys move the children.
	edits []edit
	// changes are in document order.
	changes  []pendingChange
	mentions []string
	// discarded is whether something was removed with no original kept.
	discarded bool
	// size is about how many bytes of the event have been walked.
	size int
}

// value masks any JSON value. If it has columns, it is a table's rows, or one row.
func (w *walker) value(n *jsontree.Node, c context, columns []context, pointerBytes int) {
	if c&asVault != 0 && n.Kind != jsontree.Null {
		w.vault(n, c, columns, pointerBytes)
		return
	}
	w.size += len(n.Key) + len(n.Text) + 2
	switch n.Kind {
	case jsontree.String, jsontree.Number:
		w.replace(n, w.scan(n.Text, c), pointerBytes)
	case jsontree.Bool:
		if c&inherited != 0 { // It is no one's id, but may say something of them.
			w.replace(n, w.withRules(n.Text, c&asSecret|asPersonal, nil), pointerBytes)
		}
	case jsontree.Array:
		w.array(n, c, columns, pointerBytes)
	case jsontree.Object:
		w.object(n, c, pointerBytes)
	}
}

func (w *walker) scan(text string, c context) []span {
	return w.withRules(text, c, w.scanner.scan(text, c))
}

func (w *walker) array(n *jsontree.Node, c context, columns []context, pointerBytes int) {
	from, paths := w.mark(), w.paths
	var effect context
	w.paths, effect = intoList(paths)
	c |= effect
	for i := range n.Items {
		item, itemBytes := &n.Items[i], pointerBytes+stepBytes(n, i)
		switch {
		case item.Kind == jsontree.Array:
			w.value(item, c, columns, itemBytes)
		case i < len(columns) && item.Kind != jsontree.Object:
			w.value(item, columns[i]|c&ruled, nil, itemBytes)
		case i > 0:
			w.value(item, c|afterItem(n, i), nil, itemBytes)
		default:
			w.value(item, c, nil, itemBytes)
		}
	}
	w.paths = paths
	w.bound(n, from, pointerBytes)
}

func (w *walker) object(n *jsontree.Node, c context, pointerBytes int) {
	from, paths := w.mark(), w.paths
	sent, maskedKeys := w.keys(n, c)
	others := siblings{object: sent, context: c &^ ruled, rules: w.rules}
	for i := range n.Items {
		member := &sent.Items[i]
		inner, last := others.context.underPath(member.Key)
		if last.is(generic) {
			inner = others.labelled(inner, member)
		}
		if inner&maybeName != 0 && others.haveCPF(&w.scanner) {
			inner |= isPersonal
		}
		if member.Kind == jsontree.Array {
			inner |= ofParameters(sent, member.Key)
		} else if inner&byKey != 0 && isSchema(n, member) {
			inner = 0
		}
		if w.rules != nil {
			var effect context
			w.paths, effect = underKey(paths, member.Key)
			inner |= c&inherited | effect | w.rules.forKey(member.Key)
		}
		var columns []context
		if last.is(rows) && member.Kind == jsontree.Array {
			columns = others.columns()
		}
		w.value(&n.Items[i], inner, columns, pointerBytes+stepBytes(n, i))
	}
	w.paths = paths
	if maskedKeys == nil {
		w.bound(n, from, pointerBytes)
		return
	}
	// A pointer through a masked key would not lead to its place in the original.
	w.edits = append(w.edits, edit{node: n, keys: maskedKeys})
	w.commitWhole(n, from, pointerBytes)
}

// replace hides the spans of a string or number.
func (w *walker) replace(n *jsontree.Node, spans []span, pointerBytes int) {
	if len(spans) == 0 {
		return
	}
	from := w.mark()
	masked, original := w.render(n.Text, spans)
	if original != n.Text {
		w.discards = append(w.discards, edit{node: n, text: original})
		w.discarded = true
	}
	if masked != original {
		w.edits = append(w.edits, edit{node: n, text: masked})
		w.commitWhole(n, from, pointerBytes)
	}
}

// keys removes credentials from an object's keys, and returns its members in
// their new order under the keys that were sent. If any key is personal, it
// also returns them all, masked.
func (w *walker) keys(n *jsontree.Node, c context) (sent *jsontree.Node, masked []string) {
	c &= clues
	if !slices.ContainsFunc(n.Items, func(member jsontree.Node) bool {
		return (w.rules != nil || mayHoldSomething(member.Key)) && len(w.scan(member.Key, c)) > 0
	}) {
		return n, nil
	}
	masked, originals := make([]string, len(n.Items)), make([]string, len(n.Items))
	for i, member := range n.Items {
		masked[i], originals[i] = w.render(member.Key, w.scan(member.Key, c))
		w.discarded = w.discarded || originals[i] != member.Key
	}
	anyPersonal := !slices.Equal(masked, originals)

	originals = distinctKeys(n, originals)
	type forms struct{ sent, masked string }
	formsOf := make(map[string]forms, len(masked))
	for i, key := range originals {
		formsOf[key] = forms{n.Items[i].Key, masked[i]}
	}
	rename(n, originals)
	sent = &jsontree.Node{Kind: jsontree.Object, Items: slices.Clone(n.Items)}
	for i, member := range n.Items {
		sent.Items[i].Key, masked[i] = formsOf[member.Key].sent, formsOf[member.Key].masked
	}
	if !anyPersonal {
		return sent, nil
	}
	return sent, distinctKeys(n, masked)
}

// distinctKeys adds #2, #3 and so on to those of n's new keys that collide. A
// key that stays as it was never gets a suffix.
func distinctKeys(n *jsontree.Node, keys []string) []string {
	uses := make(map[string]int, len(keys))
	for i, key := range keys {
		if key == n.Items[i].Key {
			uses[key] = 1
		}
	}
	for i, key := range keys {
		if key == n.Items[i].Key {
			continue
		}
		for uses[keys[i]] > 0 {
			uses[key]++
			keys[i] = key + "#" + strconv.Itoa(uses[key])
		}
		uses[keys[i]] = 1
	}
	return keys
}

func rename(n *jsontree.Node, keys []string) {
	for i, key := range keys {
		n.Items[i].Key = key
	}
	n.SortMembers()
}

// render returns text with all its spans hidden, and with only its credentials
// hidden. It notes the mentions.
func (w *walker) render(text string, spans []span) (masked, original string) {
	if len(spans) == 0 {
		return text, text
	}
	all, secrets := splicer{text: text}, splicer{text: text}
	for len(spans) > 0 {
		// Spans that overlap get one mask: that of the first, if it holds the rest.
		first, end, count := spans[0], spans[0].end, 0
		mask, onlySecrets := maskOf(first.Kind, ""), true
		for ; count < len(spans) && spans[count].start < end; count++ {
			next := spans[count]
			end = max(end, next.end)
			switch {
			case next.Kind == secret:
				secrets.put(next.start, next.end, secretMask)
			case next.end > secrets.done:
				onlySecrets = false
				if !next.identifies() {
					break
				}
				if pseudonym := w.mention(next.Identifier); count == 0 {
					mask = maskOf(next.Kind, pseudonym)
				}
			}
		}
		if end > first.end && !onlySecrets {
			mask = personalMask
		}
		all.put(first.start, end, mask)
		spans = spans[count:]
	}
	return all.finish(), secrets.finish()
}

func (w *walker) mention(id Identifier) (pseudonym string) {
	if pseudonym = w.pseudonyms(id); pseudonym != "" {
		w.mentions = append(w.mentions, pseudonym)
	}
	return pseudonym
}

// A splicer replaces parts of a text, from left to right.
type splicer struct {
	text string
	out  strings.Builder
	done int
}

// put joins a part that overlaps the last one to it.
func (s *splicer) put(start, end int, mask string) {
	if s.done == 0 {
		s.out.Grow(len(s.text) - (end - start) + len(mask))
	}
	if start >= s.done {
		s.out.WriteString(s.text[s.done:start])
		s.out.WriteString(mask)
	}
	s.done = max(s.done, end)
}

func (s *splicer) finish() string {
	if s.done == 0 {
		return s.text
	}
	s.out.WriteString(s.text[s.done:])
	return s.out.String()
}
