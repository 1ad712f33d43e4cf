// Package rulesfile reads and writes a trail's rules as YAML, which includes
// JSON. What a rule's values mean is the server's concern.
package rulesfile

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/trilha-audit/trilha/internal/mask"
	"github.com/trilha-audit/trilha/internal/retention"
)

// maxBytes is far more than the most rules that a trail may have.
const maxBytes = 1 << 20

// A Rule is one of either list.
type Rule interface{ retention.Rule | mask.Rule }

// A field is a key, and a pointer to where its value goes.
type field struct {
	key    string
	target any
}

// fieldsOf takes a pointer to the rules, or to one of them.
func fieldsOf(value any) []field {
	switch v := value.(type) {
	case *retention.Rules:
		return []field{{"retention", &v.Retention}, {"masking", &v.Masking}}
	case *retention.Rule:
		return []field{{"action", &v.Action}, {"keep", &v.Keep}, {"keep_personal", &v.KeepPersonal}, {"legal_duty", &v.LegalDuty}}
	case *mask.Rule:
		return []field{{"path", &v.Path}, {"key", &v.Key}, {"pattern", &v.Pattern}, {"as", &v.As}}
	}
	return nil
}

// A File is rules, and where each of them was written.
type File struct {
	retention.Rules
	lines map[string]int
}

// LineOf returns the line of what a JSON Pointer names in a rule, or else that of the rule, or 0.
func (f *File) LineOf(pointer string) int {
	for ; strings.Count(pointer, "/") > 1; pointer = pointer[:strings.LastIndex(pointer, "/")] {
		if line, ok := f.lines[pointer]; ok {
			return line
		}
	}
	return 0
}

var errEmpty = errors.New(`there are no rules in it; to have none, write "retention: []" and "masking: []"`)

const quoteAdvice = "put a pattern, or a value that starts with a symbol such as *, in single quotes"

// Read refuses whatever it would otherwise have to ignore, since a rule that is left out is dropped.
func Read(r io.Reader) (*File, error) {
	text, err := io.ReadAll(io.LimitReader(r, maxBytes+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxBytes {
		return nil, fmt.Errorf("it is larger than %d MiB; check that it is the file of rules", maxBytes>>20)
	}
	var documents []yaml.Node
	if err := yaml.Load(text, &documents, yaml.WithAllDocuments()); err != nil {
		return nil, explain(err)
	}
	documents = slices.DeleteFunc(documents, func(document yaml.Node) bool { return isNull(document.Content[0]) })
	if len(documents) == 0 {
		return nil, errEmpty
	}
	if len(documents) > 1 {
		return nil, fmt.Errorf("line %d: a second YAML document starts here; remove the --- line", documents[1].Line)
	}
	f := &File{lines: map[string]int{}}
	if err := f.readMapping("", documents[0].Content[0], fieldsOf(&f.Rules)); err != nil {
		return nil, err
	}
	if f.Retention == nil && f.Masking == nil {
		return nil, errEmpty
	}
	return f, nil
}

func explain(err error) error {
	syntax, ok := errors.AsType[*yaml.LoadError](err)
	switch {
	case !ok:
		return fmt.Errorf("not valid YAML or JSON: %w", err)
	case syntax.Stage == yaml.ReaderStage:
		return fmt.Errorf("not text (%s); save it as plain text in UTF-8", syntax.Message)
	}
	return fmt.Errorf("line %d: not valid YAML or JSON (%s); indent with plain spaces, and %s", syntax.Mark.Line, syntax.Message, quoteAdvice)
}

func (f *File) readMapping(pointer string, mapping *yaml.Node, fields []field) error {
	var keys []string
	for _, field := range fields {
		keys = append(keys, field.key)
	}
	if mapping.Kind != yaml.MappingNode {
		return fmt.Errorf(`line %d: expected "key: value", with a space after the colon; the keys here are %s`, mapping.Line, strings.Join(keys, ", "))
	}
	for member := range slices.Chunk(mapping.Content, 2) {
		name, at := member[0], pointer+"/"+member[0].Value
		i := slices.Index(keys, name.Value)
		if i < 0 {
			return fmt.Errorf("line %d: unknown key %.40q; the keys here are %s", name.Line, name.Value, strings.Join(keys, ", "))
		}
		if first, isRepeated := f.lines[at]; isRepeated {
			return fmt.Errorf(`line %d: %s is already set on line %d; keep only one, or start a new rule with "- "`, name.Line, name.Value, first)
		}
		f.lines[at] = name.Line
		if err := f.readValue(at, resolve(member[1]), fields[i]); err != nil {
			return err
		}
	}
	return nil
}

func (f *File) readValue(pointer string, value *yaml.Node, into field) error {
	switch target := into.target.(type) {
	case *[]retention.Rule:
		return readList(f, pointer, value, target)
	case *[]mask.Rule:
		return readList(f, pointer, value, target)
	}
	// A key with nothing after it may be a value that YAML took for a comment.
	if isNull(value) && value.Value != "" {
		return nil
	}
	switch target := into.target.(type) {
	case *bool:
		if isNull(value) || value.Load(target) != nil {
			return fmt.Errorf("line %d: %s must be true or false, without quotes", f.lines[pointer], into.key)
		}
	case *string:
		if value.Kind != yaml.ScalarNode || value.Value == "" {
			return fmt.Errorf("line %d: %s needs one value; %s", f.lines[pointer], into.key, quoteAdvice)
		}
		// A block (| or >) ends in a line break, with which a pattern would never match.
		if *target = value.Value; value.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
			*target = strings.TrimRight(value.Value, "\n")
		}
	}
	return nil
}

func readList[R Rule](f *File, pointer string, list *yaml.Node, rules *[]R) error {
	if isNull(list) {
		return nil
	}
	if list.Kind != yaml.SequenceNode {
		return fmt.Errorf(`line %d: %s must be a list; start each rule with "- "`, f.lines[pointer], pointer[1:])
	}
	*rules = make([]R, len(list.Content))
	for i, item := range list.Content {
		at := fmt.Sprintf("%s/%d", pointer, i)
		f.lines[at] = item.Line
		if err := f.readMapping(at, resolve(item), fieldsOf(&(*rules)[i])); err != nil {
			return err
		}
	}
	return nil
}

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func isNull(n *yaml.Node) bool { return n.ShortTag() == "!!null" }
