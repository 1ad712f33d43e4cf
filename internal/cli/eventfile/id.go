package eventfile

import (
	"bytes"

	"github.com/trilha-audit/trilha/internal/eventid"
)

// EnsureID gives the event id as its event_id if it has none, and reports
// whether it did. Every other byte stays, so the server still sees a key twice.
func (e *Event) EnsureID(id string) (added bool, err error) {
	withID, _, err := eventid.Ensure(e.JSON, id)
	if err != nil {
		return false, err
	}
	added, e.JSON = !bytes.Equal(withID, e.JSON), withID
	return added, nil
}
