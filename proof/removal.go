package proof

import (
	"bytes"
	"cmp"
	"encoding/json/v2"
	"errors"
	"math"
	"slices"
)

const removalAction = "trilha.removed"

// A removal is the part of a trilha.removed record that a verifier reads.
type removal struct {
	Action string `json:"action"`
	Actor  struct {
		ID string `json:"id"`
	} `json:"actor"`
	Reviewer struct {
		ID string `json:"id"`
	} `json:"reviewer"`
	Metadata struct {
		Cause  string    `json:"cause"`
		Reason string    `json:"reason"`
		Ranges [][]count `json:"ranges"`
	} `json:"metadata"`
}

// A count is a size or an index in JSON. Unlike an int64, it refuses null.
type count int64

func (c *count) UnmarshalJSON(text []byte) error {
	n, ok := parseCount(text)
	if !ok {
		return errors.New("not a whole number from 0 to 2^53-1")
	}
	*c = count(n)
	return nil
}

// applyRemoval excuses the missing records that record validly removes, if any.
func (v *verifier) applyRemoval(seal Seal, record []byte) {
	r, ok := parseRemoval(record)
	if !ok {
		return
	}
	switch r.Metadata.Cause {
	case "expired":
		// The operator sets the seal's clock, so the verifier's must agree.
		cutoff := min(seal.RecordedAt.UnixMicro(), v.opts.Now.UnixMicro())
		v.report.Removed.Expired += v.excuse(r.Metadata.Ranges, cutoff)
	case "ordered":
		if r.Actor.ID != "" && r.Reviewer.ID != "" && r.Actor.ID != r.Reviewer.ID && r.Metadata.Reason != "" {
			v.report.Removed.Ordered += v.excuse(r.Metadata.Ranges, math.MaxInt64)
		}
	}
}

func parseRemoval(record []byte) (*removal, bool) {
	// Canonical JSON never escapes these letters, so most records need no parsing.
	if !bytes.Contains(record, []byte(removalAction)) {
		return nil, false
	}
	r := new(removal)
	if json.Unmarshal(record, r) != nil || r.Action != removalAction {
		return nil, false
	}
	malformed := func(pair []count) bool { return len(pair) != 2 || pair[0] > pair[1] }
	return r, !slices.ContainsFunc(r.Metadata.Ranges, malformed)
}

func (v *verifier) excuse(ranges [][]count, cutoff int64) (excused int64) {
	// Sorted and clipped, so that overlapping ranges are not walked twice.
	slices.SortFunc(ranges, func(a, b []count) int { return cmp.Compare(a[0], b[0]) })
	var next count
	for _, pair := range ranges {
		if first, last := max(pair[0], next), pair[1]; first <= last {
			excused += v.missing.excuse(int64(first), int64(last), cutoff)
			next = last + 1
		}
	}
	return excused
}
