package archive

import (
	"context"
	"time"

	"github.com/trilha-audit/trilha/internal/retention"
	"github.com/trilha-audit/trilha/internal/trail"
)

const (
	// maxLockYears is within the 100 years that stores commonly allow.
	maxLockYears = 99
	// minLock keeps a date from having passed when the server sees it.
	minLock = 24 * time.Hour
	// A hold has no end and a lock cannot be shortened, so it is kept holdLock
	// ahead. S3's own legal hold would not do: the operator can lift it.
	holdLock    = 180 * 24 * time.Hour
	holdRenewal = 30 * 24 * time.Hour
)

// lockable returns the nearest date that a bucket takes, in whole seconds.
func lockable(until time.Time) time.Time {
	now := time.Now().UTC()
	if soonest := now.Add(minLock); until.Before(soonest) {
		until = soonest
	}
	if last := now.AddDate(maxLockYears, 0, 0); until.After(last) {
		until = last
	}
	return until.Add(time.Second).Truncate(time.Second)
}

// locks has how long each part of a segment must be kept.
type locks map[string]time.Time

func (l locks) raise(part string, until time.Time) {
	if until.After(l[part]) {
		l[part] = until
	}
}

func (l locks) cover(r *trail.Stored, keeps retention.Keeps) error {
	part := recordsPart(r.Seal.RetainUntil)
	until, isHeld, err := keeps.Of(r)
	if l.raise(part, until); isHeld {
		l.raise(part, time.Now().Add(holdLock))
	}
	return err
}

// ActionExtended records a pass over the locks.
const ActionExtended = "trilha.archive_locks_extended"

// An extension is the metadata of its record.
type extension struct {
	// For is the index of the last rules or hold that it followed.
	For     int64 `json:"for"`
	Objects int   `json:"objects"`
}

// ExtendLocks makes the locks follow a new rule or hold, and renews those of the
// holds in force. It does nothing unless that is due, and no other server is at it.
func (a Archiver) ExtendLocks(ctx context.Context, t *trail.Trail) error {
	if _, isDue, err := a.isExtensionDue(ctx, t); !isDue {
		return err
	}
	return t.UnlessBusy(ctx, "archive/locks", func(ctx context.Context) error {
		keeps, isDue, err := a.isExtensionDue(ctx, t)
		if !isDue {
			return err
		}
		l, err := a.logOf(t)
		if err != nil {
			return err
		}
		// Until the change itself is archived, a segment may be on its way that was drafted before it.
		archived, err := l.archived(ctx, t)
		if err != nil || archived <= keeps.ChangedAt {
			return err
		}
		done := extension{For: keeps.ChangedAt}
		for s, err := range l.list(ctx, 0) {
			if err == nil && s.end <= archived {
				err = l.extend(ctx, t, s, keeps, &done)
			}
			if err != nil {
				return err
			}
		}
		_, err = t.Record(ctx, trail.Act{Action: ActionExtended, Metadata: done, IsState: true})
		return err
	})
}

func (a Archiver) isExtensionDue(ctx context.Context, t *trail.Trail) (keeps retention.Keeps, isDue bool, err error) {
	if keeps, err = a.Keeps(ctx); err != nil || keeps.ChangedAt == 0 {
		return keeps, false, err
	}
	last, err := t.Latest(ctx, ActionExtended)
	if err != nil || last == nil {
		return keeps, err == nil, err
	}
	done, err := last.Metadata[extension]()
	return keeps, err == nil && (done.For < keeps.ChangedAt || keeps.HasHolds && t.Now().Sub(last.Seal.RecordedAt).Abs() >= holdRenewal), err
}

// extend asks the bucket only about the parts that need more than their seals say.
func (l *Log) extend(ctx context.Context, t *trail.Trail, s listed, keeps retention.Keeps, done *extension) error {
	sealed, needed := locks{}, locks{}
	for r, err := range t.Sequence(ctx, s.first, s.end) {
		if err == nil && r.Entry.Record != nil {
			sealed.raise(recordsPart(r.Seal.RetainUntil), r.Seal.RetainUntil)
			err = needed.cover(r, keeps)
		}
		if err != nil {
			return err
		}
	}
	for part, until := range needed {
		if !until.After(sealed[part]) || until.Before(time.Now()) {
			continue
		}
		for _, v := range s.parts[part] {
			locked, err := l.bucket.lockOf(ctx, v)
			// One with no lock is not a server's.
			if err == nil && !locked.IsZero() && locked.Before(until) && locked.Before(lockable(until)) {
				done.Objects++
				err = l.bucket.lock(ctx, v, lockable(until))
			}
			if err != nil {
				return err
			}
		}
	}
	return nil
}
