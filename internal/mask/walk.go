package mask

import (
	"slices"
	"strconv"
	"strings"

	"github.com/trilha-audit/trilha/internal/jsontree"
)

// A walker masks one event. It removes credentials at once, but only notes its
// other edits: until commit, the tree is the original that the vault may keep.
type walker struct {
	pseudonyms Pseudonyms
	scanner    scanner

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

// value masks any JSON value.
func (w *walker) value(n *jsontree.Node, c context, pointerBytes int) {
	w.size += len(n.Key) + len(n.Text) + 2
	switch n.Kind {
	case jsontree.String, jsontree.Number:
		w.replace(n, w.scanner.scan(n.Text, c), pointerBytes)
	case jsontree.Array:
		w.array(n, c, nil, pointerBytes)
	case jsontree.Object:
		w.object(n, c, pointerBytes)
	}
}

// array masks a list. If it has columns, it is a table's rows, or one row.
func (w *walker) array(n *jsontree.Node, c context, columns []context, pointerBytes int) {
	from := w.mark()
	for i := range n.Items {
		item, itemBytes := &n.Items[i], pointerBytes+stepBytes(n, i)
		switch {
		case columns != nil && item.Kind == jsontree.Array:
			w.array(item, c, columns, itemBytes)
		case i < len(columns) && item.Kind != jsontree.Object:
			w.value(item, columns[i], itemBytes)
		default:
			w.value(item, c, itemBytes)
		}
	}
	w.bound(n, from, pointerBytes)
}

func (w *walker) object(n *jsontree.Node, c context, pointerBytes int) {
	from := w.mark()
	maskedKeys := w.keys(n, c)
	others := siblings{object: n, context: c}
	for i := range n.Items {
		member, memberBytes := &n.Items[i], pointerBytes+stepBytes(n, i)
		inner, last := c.underPath(member.Key)
		if last.is(generic) {
			inner = others.labelled(inner, member)
		}
		if inner&maybeName != 0 && others.haveCPF(&w.scanner) {
			inner |= isPersonal
		}
		if last.is(rows) && member.Kind == jsontree.Array {
			w.array(member, inner, others.columns(), memberBytes)
		} else {
			w.value(member, inner, memberBytes)
		}
	}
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
		n.Replace(jsontree.NewString(original))
		w.discarded = true
	}
	if masked != original {
		w.edits = append(w.edits, edit{node: n, text: masked})
		w.commitWhole(n, from, pointerBytes)
	}
}

// keys removes credentials from an object's keys. If any key is personal, it
// returns them all, masked.
func (w *walker) keys(n *jsontree.Node, c context) []string {
	c &= clues
	if !slices.ContainsFunc(n.Items, func(member jsontree.Node) bool { return len(w.scanner.scan(member.Key, c)) > 0 }) {
		return nil
	}
	masked, originals := make([]string, len(n.Items)), make([]string, len(n.Items))
	for i, member := range n.Items {
		masked[i], originals[i] = w.render(member.Key, w.scanner.scan(member.Key, c))
		w.discarded = w.discarded || originals[i] != member.Key
	}
	anyPersonal := !slices.Equal(masked, originals)

	originals = distinctKeys(n, originals)
	maskOfKey := make(map[string]string, len(masked))
	for i, key := range originals {
		maskOfKey[key] = masked[i]
	}
	rename(n, originals)
	if !anyPersonal {
		return nil
	}
	for i, member := range n.Items {
		masked[i] = maskOfKey[member.Key]
	}
	return distinctKeys(n, masked)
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
