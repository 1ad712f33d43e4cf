package retention

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/trail"
)

const (
	markInterval = 24 * time.Hour
	// maxJump is how far the clock may get ahead of the time that has passed.
	maxJump = time.Hour
	// maxGap is how long after its last mark a start is believed. A stopped server
	// cannot tell a long weekend from a clock that was set.
	maxGap = 4 * markInterval
)

// A mark is a record made at a time that was believed.
type mark struct {
	index int64
	at    time.Time
}

// A clock knows what time it should be, from a believed time and the uptime since.
type clock struct {
	uptime   func() time.Duration
	believed time.Time
	at       time.Duration
	// isReported is set once the present jump has been recorded.
	isReported bool
}

func startClock(now time.Time, marks []mark, uptime func() time.Duration) clock {
	c := clock{uptime: uptime, at: uptime()}
	if len(marks) > 0 {
		c.believed = marks[len(marks)-1].at
	}
	if gap := now.Sub(c.believed); gap > 0 && gap <= maxGap {
		c.believed = now.Round(0)
	}
	return c
}

// read returns the time by which things may be destroyed, and whether the wall
// clock is behind or ahead of what it should be.
func (c *clock) read(wall time.Time) (now time.Time, drift time.Duration) {
	expected := c.believed.Add(c.uptime() - c.at)
	if drift = wall.Round(0).Sub(expected); drift > maxJump {
		return expected, drift
	}
	return wall, drift
}

// hear believes a mark that another server made, as when somebody has vouched
// for the clock there, if this one's clock is in doubt.
func (c *clock) hear(wall, marked time.Time) {
	if c.uptime == nil || !marked.After(c.believed) {
		return
	}
	if _, drift := c.read(wall); drift > maxJump {
		c.believed, c.at = marked, c.uptime()
	}
}

// now is for callers that hold mu.
func (k *Keeper) now() (now time.Time, hasJumped bool) {
	now, drift := k.clock.read(k.trail.Now())
	return now, drift > maxJump
}

// noteClock records a mark each day, and a jump once.
func (k *Keeper) noteClock(ctx context.Context) error {
	var isDue bool
	err := k.withState(ctx, func(s *state) error {
		now, drift := k.clock.read(k.trail.Now())
		if drift <= maxJump {
			k.clock.isReported, isDue = false, k.isMarkDue()
			return nil
		}
		if k.clock.isReported || len(s.rules.Retention)+len(s.erasures) == 0 {
			return nil
		}
		k.opts.Logger.Warn("expiry is suspended: the clock has jumped ahead, or the server was stopped for days; if the clock is right, run trilha expiry resume",
			"trail", k.trail.Name(), "ahead_by", drift.Round(time.Minute))
		_, err := k.trail.Record(ctx, trail.Act{Action: "trilha.expiry_suspended", Metadata: map[string]time.Time{"expected": now.UTC()}})
		k.clock.isReported = err == nil
		return err
	})
	if err != nil || !isDue {
		return err
	}
	return k.decide(ctx, func(ctx context.Context, _ *state) error {
		if !k.isMarkDue() {
			return nil // Another server was first.
		}
		return k.markClock(ctx, trilha.Actor{})
	})
}

func (k *Keeper) isMarkDue() bool {
	now, drift := k.clock.read(k.trail.Now())
	return drift.Abs() <= maxJump && now.Sub(k.state.marks[len(k.state.marks)-1].at) >= markInterval
}

func (k *Keeper) markClock(ctx context.Context, by trilha.Actor) error {
	now, uptime := k.trail.Now().Round(0), k.clock.uptime()
	_, err := k.trail.Record(ctx, trail.Act{Action: clockNoted, Actor: by, IsState: true})
	if err == nil {
		k.clock.believed, k.clock.at = now, uptime
	}
	return err
}

// ResumeExpiry records that somebody vouches for the clock.
func (k *Keeper) ResumeExpiry(ctx context.Context, by trilha.Actor) error {
	return k.change(ctx, func(ctx context.Context, s *state) error {
		s.version++
		return k.markClock(ctx, by)
	})
}

// startOf returns when a record's life began. One that was sealed while the clock
// was behind is no older than the mark before it.
func (s *state) startOf(index int64, recordedAt time.Time) time.Time {
	if before := s.marksBefore(index); before > 0 {
		return latest(recordedAt, s.marks[before-1].at)
	}
	return recordedAt
}

// earliestStart is no later than startOf any record from first up to end. Marks
// go back in time where a clock that was ahead has been put right.
func (s *state) earliestStart(first, end int64) time.Time {
	start := s.startOf(first, time.Time{})
	for _, m := range s.marks[s.marksBefore(first):s.marksBefore(end)] {
		start = earliest(start, m.at)
	}
	return start
}

func (s *state) marksBefore(index int64) int {
	count, _ := slices.BinarySearchFunc(s.marks, index, func(m mark, index int64) int { return cmp.Compare(m.index, index) })
	return count
}

func latest(a, b time.Time) time.Time { return slices.MaxFunc([]time.Time{a, b}, time.Time.Compare) }

func earliest(a, b time.Time) time.Time { return slices.MinFunc([]time.Time{a, b}, time.Time.Compare) }
