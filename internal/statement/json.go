package statement

import (
	"bytes"
	"cmp"
	"encoding/json/jsontext"
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/trilha-audit/trilha/internal/jsontree"
)

// startsJSON tells JSON from CSV whose first cell starts with a bracket.
var startsJSON = regexp.MustCompile(`^(\{\s*($|["}])|\[\s*($|[\[\]{"\d]))`)

var hasJSONLine = regexp.MustCompile(`(?m)^(\[\s*)?\{\s*"`)

// A jsonReader finds rows in a list, on lines of their own, or in a list inside
// a reply, of which there may be several in a row.
type jsonReader struct {
	*builder
	source *limiter
	parser jsontree.Parser
	keys   keyFinder
	cells  []cell
	// seen has the columns that some row had.
	seen []bool
	// list is the path of the one that has the rows, once it is known.
	list *string
	// passedOver has the lists with an object that is no row.
	passedOver map[string]bool
	// sample is the keys of such an object, for an error to list.
	sample []string
	// firstKeys are those of the file's first object, for the same use.
	firstKeys []string
	// replies and lists count the objects at the top that are no rows, and the lists met.
	replies, lists int
	pages          pages
}

func (b *builder) readJSON(text io.Reader, start []byte) error {
	b.Format = "json"
	j := &jsonReader{builder: b, source: &limiter{r: text, left: maxRowBytes, refusal: errRowTooLarge}, passedOver: map[string]bool{}}
	areRows, err := j.startsWithRow(start)
	for dec := newDecoder(j.source); err == nil; {
		switch kind := dec.PeekKind(); {
		case kind == '[':
			err = j.readList(dec, "")
		case kind == '{' && areRows:
			err = j.readElement(dec, "")
		case kind == '{':
			err = j.readReply(dec)
		default:
			if _, err = dec.ReadToken(); err == nil {
				err = jsontree.ErrSyntax
			}
		}
	}
	if err != io.EOF { //nolint:errorlint // A wrapped one is the end of a file that is cut off.
		return cmp.Or(j.source.err, j.explain(err))
	}
	return j.finish()
}

func newDecoder(r io.Reader) *jsontext.Decoder {
	// Each row is parsed again, once it is in UTF-8, and a repeated key is refused then.
	return jsontext.NewDecoder(r, jsontext.AllowInvalidUTF8(true), jsontext.AllowDuplicateNames(true))
}

func (j *jsonReader) explain(err error) error {
	_, isSyntax := errors.AsType[*jsontext.SyntacticError](err)
	_, isParse := errors.AsType[*jsontree.ParseError](err)
	switch count := j.Rows + j.LeftOut; {
	case errors.Is(err, io.ErrUnexpectedEOF):
		return invalid("the JSON ends before it is complete, after %d rows, so it is cut off; export or download it again", count)
	case errors.Is(err, jsontree.ErrDuplicateKey):
		return invalid("row %d has the same key twice; give each column a name of its own", count+1)
	case errors.Is(err, jsontree.ErrTooDeep):
		return invalid("the JSON is %v; export only the rows", jsontree.ErrTooDeep)
	case isSyntax || isParse || errors.Is(err, jsontree.ErrSyntax):
		return invalid("the statement is not valid JSON after its first %d rows; export it again", count)
	}
	return err
}

func (j *jsonReader) parse(value jsontext.Value) (cell, error) {
	if !utf8.Valid(value) {
		value = []byte(decode(string(value)))
	}
	return j.parser.Parse(value)
}

// startsWithRow tells JSON Lines from a reply, which has its rows in a list.
func (j *jsonReader) startsWithRow(start []byte) (bool, error) {
	value, err := newDecoder(bytes.NewReader(start)).ReadValue()
	if err != nil || j.layout.Sheet != "" {
		return false, nil // A reply may be any size, and one that is not valid fails later.
	}
	first, err := j.parse(value)
	if first.Kind == jsontree.Object {
		j.firstKeys = keysOf(&first)
	}
	if err != nil || !j.isRow(&first) {
		return false, nil
	}
	for _, member := range first.Items {
		if len(value) == len(start) && member.Kind == jsontree.Array && len(member.Items) > 0 && j.isRow(&member.Items[0]) {
			return false, invalid("the JSON object has that id, and so has each item of its list %[1]s; to read the list, give --sheet %[1]s", printableList([]string{member.Key})).At("sheet")
		}
	}
	return true, nil
}

func (j *jsonReader) has(object *cell) func(name) bool {
	return func(n name) bool {
		found, err := j.keys.find(object, n)
		return found != nil || err != nil
	}
}

func (j *jsonReader) isRow(object *cell) bool {
	has := j.has(object)
	return has(j.planFor(has).columns[idCell])
}

func (j *jsonReader) readList(dec *jsontext.Decoder, path string) error {
	j.lists++
	_, err := dec.ReadToken()
	for err == nil && dec.PeekKind() != ']' {
		err = j.readElement(dec, path)
	}
	if err == nil {
		_, err = dec.ReadToken()
	}
	return err
}

func (j *jsonReader) readElement(dec *jsontext.Decoder, path string) error {
	value, err := dec.ReadValue()
	if j.source.left = maxRowBytes; err != nil {
		return err
	}
	object, err := j.parse(value)
	switch {
	case err != nil:
		return err
	case j.list != nil && *j.list == path:
		return j.addRow(&object)
	case object.Kind != jsontree.Object:
		j.passedOver[path] = true
		return nil
	case !j.isChosen(path) || !j.isRow(&object):
		if j.passedOver[path] = true; len(object.Items) > len(j.sample) || path != "" && j.sample == nil {
			j.sample = keysOf(&object)
		}
		if path == "" { // It may be one of a list of replies.
			return j.readReply(newDecoder(bytes.NewReader(value)))
		}
		return nil
	case j.list != nil:
		return invalid("several lists in the JSON have that id (%s); choose one with --sheet", printableList([]string{*j.list, path})).At("sheet")
	}
	j.list, j.plan = &path, j.planFor(j.has(&object))
	if j.passedOver[path] {
		return j.errNoID(1)
	}
	j.cells, j.seen = make([]cell, len(j.columns)), make([]bool, len(j.columns))
	return j.addRow(&object)
}

func (j *jsonReader) isChosen(path string) bool {
	return len(j.chosen([]string{path, path[strings.LastIndex(path, ".")+1:]})) > 0
}

func (j *jsonReader) addRow(object *cell) error {
	for i, n := range j.columns {
		found, err := j.keys.find(object, n)
		if err != nil {
			return err
		}
		if j.cells[i] = (cell{}); found != nil {
			j.cells[i], j.seen[i] = *found, true
			j.cells[i].Text = trim(found.Text)
		}
	}
	if j.Rows+j.LeftOut == 0 {
		j.sample = keysOf(object)
	}
	return j.add(j.Rows+j.LeftOut+1, j.cells)
}

func (j *jsonReader) readReply(dec *jsontext.Decoder) error {
	j.replies++
	facts := map[string]string{}
	if err := j.readMembers(dec, "", facts); err != nil {
		return err
	}
	j.pix.ask(facts[pixStart], facts[pixEnd])
	j.pages.add(facts)
	return nil
}

// readMembers reads the lists of an object, and keeps what it says of paging.
func (j *jsonReader) readMembers(dec *jsontext.Decoder, prefix string, facts map[string]string) error {
	if dec.StackDepth() > jsontree.MaxDepth {
		return jsontree.ErrTooDeep
	}
	_, err := dec.ReadToken()
	for err == nil && dec.PeekKind() != '}' {
		var token jsontext.Token
		if token, err = dec.ReadToken(); err != nil {
			break
		}
		switch path := prefix + token.String(); dec.PeekKind() {
		case '[':
			err = j.readList(dec, path)
		case '{':
			err = j.readMembers(dec, path+".", facts)
		default:
			if token, err = dec.ReadToken(); err == nil {
				noteFact(facts, path, token.String())
			}
		}
	}
	if err == nil {
		_, err = dec.ReadToken()
		j.source.left = maxRowBytes
	}
	return err
}

func (j *jsonReader) finish() error {
	if err := j.pages.check(j.Rows + j.LeftOut); err != nil {
		return err
	}
	// Objects with no list, or many with only empty ones, are rows that lack the id.
	areReplies := j.lists > 0 && (j.replies < 2 || j.pages.byPeriod != nil)
	if j.list == nil && len(j.passedOver) == 0 && (areReplies || len(j.firstKeys) == 0) {
		return ErrEmpty
	}
	if j.sample == nil {
		j.sample = j.firstKeys
	}
	if j.list == nil && j.layout.Sheet != "" {
		return invalid("the JSON has no list that --sheet names and whose items have the id").At("sheet")
	}
	if j.list == nil {
		return errNoColumn(newName("id_column", j.layout.IDColumn), j.sample)
	}
	if n, isMissing := j.missing(func(n name) bool { return j.seen[slices.Index(j.columns, n)] }); isMissing {
		return errNoColumn(n, j.sample)
	}
	return nil
}

func keysOf(object *cell) []string {
	keys := make([]string, len(object.Items))
	for i := range keys {
		keys[i] = object.Items[i].Key
	}
	return keys
}

// A keyFinder finds members by name. Rows mostly have the same keys, so it
// remembers where each name was.
type keyFinder struct{ last map[name]place }

type place struct {
	keys []string
	at   int
}

// find follows dots in n into nested objects.
func (k *keyFinder) find(object *cell, n name) (*cell, error) {
	if n.text == "" || object.Kind != jsontree.Object {
		return nil, nil
	}
	p, ok := k.last[n]
	if !ok || !slices.EqualFunc(p.keys, object.Items, func(key string, member cell) bool { return key == member.Key }) {
		var err error
		p.keys = keysOf(object)
		if p.at, err = newHeader(p.keys).find(n); err != nil {
			return nil, err
		}
		if k.last == nil {
			k.last = map[name]place{}
		}
		k.last[n] = p
	}
	if p.at >= 0 {
		return &object.Items[p.at], nil
	}
	outer, inner, isNested := strings.Cut(n.text, ".")
	if !isNested {
		return nil, nil
	}
	parent, err := k.find(object, newName(n.parameter, outer))
	if parent == nil {
		return nil, err
	}
	return k.find(parent, newName(n.parameter, inner))
}
