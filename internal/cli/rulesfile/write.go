package rulesfile

import (
	"fmt"
	"iter"
	"reflect"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/trilha-audit/trilha/internal/retention"
)

// Format returns YAML from which [Read] gets the same rules.
func Format(rules retention.Rules) ([]byte, error) {
	return yaml.Dump(&yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{
		scalar("retention"), list(rules.Retention), scalar("masking"), list(rules.Masking),
	}}, yaml.WithLineWidth(-1), yaml.WithCompactSeqIndent(false))
}

func list[R Rule](rules []R) *yaml.Node {
	sequence := &yaml.Node{Kind: yaml.SequenceNode}
	for _, rule := range rules {
		mapping := &yaml.Node{Kind: yaml.MappingNode}
		for key, value := range members(rule) {
			mapping.Content = append(mapping.Content, scalar(key), scalar(value))
		}
		sequence.Content = append(sequence.Content, mapping)
	}
	return sequence
}

func scalar(value any) *yaml.Node {
	node := &yaml.Node{Kind: yaml.ScalarNode, Value: fmt.Sprint(value)}
	if text, ok := value.(string); ok {
		if node.Tag = "!!str"; strings.Contains(text, "\n") {
			node.Style = yaml.DoubleQuotedStyle
		}
	}
	return node
}

// Describe returns a rule as one phrase, for people.
func Describe[R Rule](rule R) string {
	var parts []string
	for key, value := range members(rule) {
		parts = append(parts, fmt.Sprintf("%s: %v", key, value))
	}
	return strings.Join(parts, ", ")
}

// members yields the keys that a rule sets, with their values.
func members[R Rule](rule R) iter.Seq2[string, any] {
	return func(yield func(string, any) bool) {
		for _, field := range fieldsOf(&rule) {
			if value := reflect.ValueOf(field.target).Elem(); !value.IsZero() && !yield(field.key, value.Interface()) {
				return
			}
		}
	}
}
