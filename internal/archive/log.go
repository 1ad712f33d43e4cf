package archive

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/mod/sumdb/note"

	"github.com/trilha-audit/trilha/internal/trail"
)

// A Log is what a bucket has of one origin.
type Log struct {
	bucket *Bucket
	key    note.Verifier
	prefix string
	// foreign counts the versions of seals that were passed over.
	foreign atomic.Int64
}

// Log takes the public key that is trusted for a trail.
func (b *Bucket) Log(key note.Verifier) *Log {
	return &Log{bucket: b, key: key, prefix: b.prefix + key.Name() + "/"}
}

// ErrTwoHistories is proof that whoever holds the key has rewritten the log.
var ErrTwoHistories = fmt.Errorf("%w: the archive holds two different histories, both signed with the trail's key", trail.ErrOtherHistory)

// A listed is all the versions that are named as parts of one segment, by part.
type listed struct {
	span
	parts map[string][]version
}

// list yields those that have seals and end after an index, in order of end.
func (l *Log) list(ctx context.Context, after int64) iter.Seq2[listed, error] {
	return func(yield func(listed, error) bool) {
		var next listed
		flush := func() bool { return next.parts[sealsPart] == nil || yield(next, nil) }
		for v, err := range l.bucket.versions(ctx, l.prefix, fmt.Sprintf("%s%016d", l.prefix, after+1)) {
			if err != nil {
				yield(listed{}, err)
				return
			}
			s, part, ok := parseName(strings.TrimPrefix(v.key, l.prefix))
			if !ok || s.end <= after || v.size > maxObjectBytes {
				continue
			}
			if s != next.span {
				if !flush() {
					return
				}
				next = listed{s, map[string][]version{}}
			}
			next.parts[part] = append(next.parts[part], v)
		}
		flush()
	}
}

// open returns the versions of a segment that the key has signed and that are locked for good.
func (l *Log) open(ctx context.Context, s listed) (found []*segment, err error) {
	for _, v := range s.parts[sealsPart] {
		data, err := l.bucket.get(ctx, v)
		if err != nil {
			return nil, err
		}
		if seg := parseSegment(s.span, decompress(data), l.key); seg != nil {
			until, err := l.bucket.lockOf(ctx, v)
			if err != nil {
				return nil, err
			}
			// A year's margin, for clocks that differ.
			if until.After(v.written.AddDate(maxLockYears-1, 0, 0)) {
				found = append(found, seg)
				continue
			}
		}
		l.foreign.Add(1)
	}
	return found, nil
}

// searchBatch is how many segments a search keeps of a listing's end.
const searchBatch = 64

// last returns the last segment that is wanted, or nil. A bucket lists only
// forwards, so it lists from ever further before near.
func (l *Log) last(ctx context.Context, near int64, isWanted func(*segment) bool) (*segment, error) {
	// Those that end after limit have been tried.
	limit := int64(math.MaxInt64)
	for distance := int64(16); limit > 0; {
		after := max(min(near, limit)-distance, 0)
		floor, batch := after, []listed(nil)
		for s, err := range l.list(ctx, after) {
			if err != nil {
				return nil, err
			}
			if s.end > limit {
				break
			}
			for batch = append(batch, s); len(batch) > searchBatch && batch[0].end < s.end; batch = batch[1:] {
				floor = batch[0].end
			}
		}
		for _, s := range slices.Backward(batch) {
			found, err := l.open(ctx, s)
			if err != nil {
				return nil, err
			}
			if i := slices.IndexFunc(found, isWanted); i >= 0 {
				return found[i], nil
			}
		}
		limit, distance = floor, min(distance*8, 1<<53)
	}
	return nil, nil
}

// An Extent says how far an archive goes.
type Extent struct {
	// Whole is the last checkpoint up to which it has the entries. It is zero until there is one.
	Whole Head
	// Latest is later only if a server has not finished catching up.
	Latest Head
}

// ErrEmpty is a bucket with no segment of the trail.
var ErrEmpty = errors.New("the archive has nothing of the trail with that key; check its address and prefix, and the key")

// ErrLaterFormat is an archive whose end this release cannot read.
var ErrLaterFormat = fmt.Errorf("a later release wrote the archive's end, in a format after %d; upgrade Trilha", FormatVersion)

// Extent is quickest if the archive ends near that index.
func (l *Log) Extent(ctx context.Context, near int64) (extent Extent, err error) {
	if err := l.bucket.CheckLock(ctx); err != nil {
		return Extent{}, err
	}
	var unread int64
	whole, err := l.last(ctx, near, func(s *segment) bool {
		if s.isLater {
			unread = max(unread, s.end)
			return false
		}
		if s.head.Size > extent.Latest.Size {
			extent.Latest = s.head
		}
		return s.end == s.head.Size
	})
	if whole != nil {
		extent.Whole = whole.head
	}
	if err == nil && unread > extent.Whole.Size {
		err = ErrLaterFormat
	} else if err == nil && extent.Latest.Signed == nil {
		err = ErrEmpty
	}
	return extent, err
}
