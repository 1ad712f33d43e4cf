// Package export writes records as files: CSV for a spreadsheet, JSON Lines for
// a program, and a bundle for a verifier.
package export

import (
	"fmt"
	"strings"

	"github.com/trilha-audit/trilha/internal/refusal"
	"github.com/trilha-audit/trilha/internal/trail"
	"github.com/trilha-audit/trilha/proof"
)

// A Format is a kind of file with one line or row for each record.
type Format struct {
	Name, MediaType string
	AppendHeader    func(dst []byte) []byte
	AppendRecord    func(dst []byte, r *trail.Stored) []byte
}

var separators = map[string]rune{"": ',', "comma": ',', "semicolon": ';', "tab": '\t'}

// FindFormat returns csv or jsonl. Only csv takes a separator.
func FindFormat(name, separator string) (Format, error) {
	comma, isKnown := separators[strings.ToLower(separator)]
	switch name = strings.ToLower(name); {
	case name != "csv" && name != "jsonl":
		return Format{}, refusal.New(refusal.Malformed, "format must be csv or jsonl").At("format")
	case !isKnown || name == "jsonl" && separator != "":
		return Format{}, refusal.New(refusal.Malformed, "separator must be comma, semicolon or tab, and goes only with the format csv").At("separator")
	case name == "csv":
		return newCSV(comma), nil
	}
	return Format{name, "application/x-ndjson", func(dst []byte) []byte { return dst }, appendLine}, nil
}

// appendLine writes a trilha.Entry.
func appendLine(dst []byte, r *trail.Stored) []byte {
	hash := proof.EntryHash(r.Entry.Seal)
	return fmt.Appendf(dst, `{"index":%d,"hash":"%x","seal":%s,"record":%s}`+"\n", r.Entry.Index, hash[:], r.Entry.Seal, r.Entry.Record)
}
