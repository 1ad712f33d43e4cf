package mcprecord

import (
	"crypto/sha256"
	"fmt"
	"regexp"
	"strings"
	"unicode"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/mask"
)

// This file makes what a client or a server wrote fit in a record, so that
// neither can stop one from being written.

const (
	maxLabelBytes = 4 << 10
	maxQueryBytes = 512 << 10
)

func identifier(text string) string { return shorten(text, trilha.MaxIDBytes) }
func label(text string) string      { return shorten(text, maxLabelBytes) }

// shorten ends a long text with a mark that keeps it apart from others. It drops
// the word that it cuts, since half of a CPF would not be masked.
func shorten(text string, limit int) string {
	text = strings.ToValidUTF8(text, "\uFFFD")
	if len(text) <= limit {
		return text
	}
	sum := sha256.Sum256([]byte(text))
	mark := fmt.Sprintf("[cut:%x]", sum[:8])
	kept := strings.TrimRightFunc(text[:limit-len(mark)], func(r rune) bool {
		return r > unicode.MaxASCII || !unicode.IsSpace(r) && !strings.ContainsRune(`/,;=&?'"(`, r)
	})
	return kept + mark
}

// scrubbed is for a field that the server searches less closely than content.
func scrubbed(text string) string {
	return identifier(mask.Text(label(text), func(mask.Identifier) string { return "" }))
}

var traceparent = regexp.MustCompile(`^[0-9a-f]{2}-([0-9a-f]{32})-[0-9a-f]{16}-[0-9a-f]{2}`)

// traceID reads a W3C traceparent.
func traceID(header string) string {
	if match := traceparent.FindStringSubmatch(header); match != nil && strings.Trim(match[1], "0") != "" {
		return match[1]
	}
	return ""
}
