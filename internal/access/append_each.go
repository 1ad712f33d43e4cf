package access

import (
	"context"
	"errors"
	"slices"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/event"
	"github.com/trilha-audit/trilha/internal/refusal"
)

// AppendEach records those of events that can be, and gives each of the others
// to refuse. It returns how many were new. After an error, some may be recorded.
func (s *Session) AppendEach(ctx context.Context, events [][]byte, refuse func(position int, why *refusal.Error)) (added int, err error) {
	if err := s.Require(ctx, Append); err != nil {
		return 0, err
	}
	// Checked ahead, so that a thousand forbidden events leave one record of it.
	var positions []int
	var denial error
	for i, data := range events {
		tree, err := event.Parse(data)
		if err == nil {
			err = sender{s.gate, s.token}.MayAppend(&tree)
		}
		if refused, ok := errors.AsType[*refusal.Error](err); ok {
			if refuse(i, refused); refused.Kind == refusal.Forbidden {
				denial = refused
			}
		} else {
			positions = append(positions, i)
		}
	}
	if denial != nil {
		if err := s.deny(ctx, denial); !errors.Is(err, denial) {
			return 0, err
		}
	}

	// A refused part is halved until the event at fault is alone.
	parts := slices.Collect(slices.Chunk(positions, trilha.MaxRequestEvents))
	for len(parts) > 0 {
		part := parts[0]
		parts = parts[1:]
		batch := make([][]byte, len(part))
		for i, position := range part {
			batch[i] = events[position]
		}
		answer, err := s.Append(ctx, batch)
		refused, ok := errors.AsType[*refusal.Error](err)
		switch {
		case err == nil:
			added += len(slices.DeleteFunc(answer.Receipts, func(r trilha.Receipt) bool { return r.Duplicate }))
		case !ok || refused.Kind != refusal.Conflict && refused.Kind != refusal.TooLarge:
			return added, err
		case len(part) == 1:
			refuse(part[0], refused)
		default:
			parts = slices.Insert(parts, 0, part[:len(part)/2], part[len(part)/2:])
		}
	}
	return added, nil
}
