package mask

import (
	"slices"
	"strings"

	"github.com/trilha-audit/trilha/internal/jsontree"
)

// This file has the shapes in which a value is named by its neighbour, and not
// by its key.

// afterItem returns the context that a list's item i takes from the one before:
// a command's flag, the name in a pair, or a question in a chat.
func afterItem(list *jsontree.Node, i int) context {
	before, item := &list.Items[i-1], &list.Items[i]
	switch {
	case item.Kind == jsontree.Object && item.TextAt("role") == "user":
		question := lastText(before.Get("content"))
		return cluesIn(question[max(len(question)-maxGapBytes, 0):])
	case before.Kind != jsontree.String || strings.HasPrefix(item.Text, "--"):
	case strings.HasPrefix(before.Text, "--") && all(before.Text, letter|joiner):
		return context(0).under(readKey(before.Text)) & (clues | byKey)
	case len(list.Items) == 2 && has(item.Text, digit) && all(before.Text, letter|joiner):
		return context(0).under(readKey(before.Text)) & (clues | isSecret)
	}
	return 0
}

// lastText reads a message's content, which is a text or a list of parts.
func lastText(content *jsontree.Node) string {
	if parts := content.ItemsAt(); len(parts) > 0 {
		return parts[len(parts)-1].TextAt("text")
	}
	return content.TextAt()
}

// cluesIn returns the kinds that any word of a text speaks of. It cannot say
// which value is meant, so check digits and area codes still must agree.
func cluesIn(text string) (c context) {
	for i := skipTo(text, 0, wordBytes); i < len(text); i = skipTo(text, i, wordBytes) {
		end := skip(text, i, wordBytes)
		c, i = c|readKey(text[i:end]).clues(), end
	}
	return c & (maybeTaxID | maybePhone)
}

var parameterKeys = setOf("params parameters parametros args values bindings")

// ofParameters returns the context that a list takes from the SQL beside it.
func ofParameters(object *jsontree.Node, key string) context {
	if !parameterKeys[key] {
		return 0
	}
	return cluesIn(object.TextAt("sql")) | cluesIn(object.TextAt("query")) | cluesIn(object.TextAt("statement"))
}

var (
	schemaTypes = setOf("string number integer boolean")
	// These never hold a value, as default and examples can.
	schemaKeywords = setOf("type title description format pattern minLength maxLength minimum maximum")
)

// isSchema reports whether n describes a property, as a tool's definition does.
func isSchema(parent, n *jsontree.Node) bool {
	return parent.Key == "properties" && schemaTypes[n.TextAt("type")] &&
		!slices.ContainsFunc(n.Items, func(member jsontree.Node) bool { return !schemaKeywords[member.Key] })
}
