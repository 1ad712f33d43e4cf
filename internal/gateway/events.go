package gateway

import (
	"bytes"
	"slices"
	"strings"

	"github.com/trilha-audit/trilha/internal/rawjson"
)

// maxFieldBytes bounds a line of an event stream that is not data.
const maxFieldBytes = 4 << 10

// An event is one server-sent event, apart from its data.
type event struct {
	// fields are by name: event, id and retry.
	fields  map[string]string
	hasData bool
}

var eventFields = []string{"event", "id", "retry"}

// readEvent reads up to a blank line, and leaves the event's data in data. An
// event that the stream ends inside is lost, as the format says.
func readEvent(lines *lineReader, data *buffer) (event, error) {
	e := event{fields: map[string]string{}}
	for {
		var head []byte
		isData := false
		err := lines.readLine(func(part []byte) error {
			if isData {
				return data.add(part)
			}
			head = append(head, part...)
			rest, ok := bytes.CutPrefix(bytes.TrimPrefix(head, []byte("\uFEFF")), []byte("data:"))
			if !ok {
				head = head[:min(len(head), maxFieldBytes)]
				return nil
			}
			// In JSON a space does for the line break, and keeps the message on one line.
			if isData = true; e.hasData {
				rest = append([]byte(" "), rest...)
			}
			e.hasData = true
			return data.add(rest)
		})
		if err != nil || len(head) == 0 {
			return e, err
		}
		if name, value, _ := strings.Cut(strings.TrimPrefix(string(head), "\uFEFF"), ":"); !isData && slices.Contains(eventFields, name) {
			e.fields[name] = strings.TrimPrefix(value, " ")
		}
	}
}

// frame spells e with a message as its data. A comment, which only keeps the
// connection alive, loses its text.
func (e event) frame(message rawjson.Pieces) rawjson.Pieces {
	var head []byte
	for _, name := range eventFields {
		if value, ok := e.fields[name]; ok {
			head = append(head, name+": "+value+"\n"...)
		}
	}
	if e.hasData {
		return slices.Concat(rawjson.Pieces{append(head, "data: "...)}, message, rawjson.Pieces{[]byte("\n\n")})
	}
	if head == nil {
		head = []byte(":\n")
	}
	return rawjson.Pieces{append(head, '\n')}
}
