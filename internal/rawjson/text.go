package rawjson

import (
	"bytes"
	"io"
	"unicode/utf8"
)

// partBytes is how much of a long value is copied at once.
const partBytes = 32 << 10

// TextReader reads a string's content without copying all of it.
func (v Value) TextReader() io.Reader { return &textReader{rest: v[1 : len(v)-1]} }

type textReader struct {
	rest []byte // still escaped
	part string
}

func (r *textReader) Read(p []byte) (int, error) {
	if r.part == "" {
		if len(r.rest) == 0 {
			return 0, io.EOF
		}
		r.part, r.rest = cutText(r.rest)
	}
	n := copy(p, r.part)
	r.part = r.part[n:]
	return n, nil
}

// cutText decodes the start of a string's content, up to the end of a character.
func cutText(escaped []byte) (text string, rest []byte) {
	end := 0
	for end < len(escaped) && (end < partBytes || continuesCharacter(escaped[end:])) {
		switch {
		case escaped[end] != '\\':
			end++
		case escaped[end+1] == 'u':
			end += len(`\u0000`)
		default:
			end += len(`\n`)
		}
	}
	quote := []byte(`"`)
	return Value(Pieces{quote, escaped[:end], quote}.Join()).Text(), escaped[end:]
}

// continuesCharacter is true inside a UTF-8 sequence, and of the second half of
// a surrogate pair, \uDC00 to \uDFFF.
func continuesCharacter(escaped []byte) bool {
	if bytes.HasPrefix(escaped, []byte(`\u`)) {
		digits := string(bytes.ToLower(escaped[2:4]))
		return digits >= "dc" && digits <= "df"
	}
	return !utf8.RuneStart(escaped[0])
}
