package cli

import (
	"encoding/binary"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"uuid"
)

// A resumePoint lets a later run of record take up an earlier one. It is
// spelled RUN.COUNT.DIGEST.
type resumePoint struct {
	run    uuid.UUID // makes the ids of events that have none
	count  int64     // how many events are known to be recorded
	digest string    // of those events, so that only they are ever skipped
}

func (p resumePoint) String() string { return fmt.Sprintf("%s.%d.%s", p.run, p.count, p.digest) }

func parseResumePoint(text string) (resumePoint, error) {
	if parts := strings.Split(text, "."); len(parts) == 3 {
		run, runErr := uuid.Parse(parts[0])
		count, countErr := strconv.ParseUint(parts[1], 10, 63)
		if runErr == nil && countErr == nil && len(parts[2]) == digestLen {
			return resumePoint{run, int64(count), parts[2]}, nil
		}
	}
	return resumePoint{}, errors.New("--resume takes the whole value that the failed run printed; copy it again")
}

const digestLen = 12

// eventID is the run's UUIDv7 with the event's number added to its last 48
// random bits: the same on a retry or a resumed run, and new in any other.
func (p resumePoint) eventID(number int64) string {
	const counterMask = 1<<48 - 1
	id := p.run
	tail := binary.BigEndian.Uint64(id[8:])
	binary.BigEndian.PutUint64(id[8:], tail&^counterMask|(tail+uint64(number))&counterMask)
	return id.String()
}
