package proof

import (
	"encoding/hex"
	"encoding/json/jsontext"
	"encoding/json/v2"
)

// An Original is a value that masking took out of a record, with the salt that
// opens the record's commitment to it.
type Original struct {
	Index   int64
	Pointer string
	Salt    []byte
	Value   []byte // canonical JSON
}

// saltBytes must be enforced: otherwise the first digit of an amount could be
// passed off as the last byte of its salt.
const saltBytes = 16

// An originalsFile is read in step with the records.
type originalsFile struct {
	lines   *lineFile
	waiting *Original // read, but its record has not come yet
	latest  int64
	done    bool
}

// checkOriginals checks those of the record at index, and flags any of lower
// index, whose records are not in the bundle.
func (v *verifier) checkOriginals(index int64, record []byte) {
	var commitments map[string]string
	for o := v.peekOriginal(); o != nil && o.Index <= index; o = v.peekOriginal() {
		v.originals.waiting = nil
		if o.Index < index {
			v.flag(Incomplete, o.Index, "There is an original for record %d, but not the record to check it against.", o.Index)
			continue
		}
		if commitments == nil {
			commitments = parseCommitments(record)
		}
		if commitments[o.Pointer] != Commitment(o.Salt, o.Value) {
			v.flag(Altered, index, "An original of record %d is repeated, or is not what the record commits to.", index)
			v.originals.done = true
			return
		}
		delete(commitments, o.Pointer)
		v.report.Originals++
	}
}

// peekOriginal returns the next original to check, or nil if there is none.
func (v *verifier) peekOriginal() *Original {
	f := v.originals
	if f == nil || f.done {
		return nil
	}
	if f.waiting != nil {
		return f.waiting
	}
	line := f.lines.next()
	o, ok := parseOriginal(line)
	switch {
	case line == nil:
	case !ok:
		v.flag(Altered, noIndex, "Line %d of %s is blank or malformed.", f.lines.number, originalsName)
	case o.Index < f.latest:
		v.flag(Altered, o.Index, "An original of record %d is out of order.", o.Index)
	default:
		f.waiting, f.latest = &o, o.Index
	}
	f.done = f.waiting == nil
	return f.waiting
}

func parseOriginal(line []byte) (Original, bool) {
	var parsed struct {
		Index   *count         `json:"index"`
		Pointer *string        `json:"pointer"`
		Salt    string         `json:"salt"`
		Value   jsontext.Value `json:"value"`
	}
	if json.Unmarshal(line, &parsed) != nil || parsed.Index == nil || parsed.Pointer == nil || parsed.Value == nil {
		return Original{}, false
	}
	salt, err := hex.DecodeString(parsed.Salt)
	wellFormed := err == nil && len(salt) == saltBytes && hex.EncodeToString(salt) == parsed.Salt
	return Original{int64(*parsed.Index), *parsed.Pointer, salt, parsed.Value}, wellFormed
}

func parseCommitments(record []byte) map[string]string {
	var parsed struct {
		Vault map[string]string `json:"vault"`
	}
	if json.Unmarshal(record, &parsed) != nil {
		return nil
	}
	return parsed.Vault
}
