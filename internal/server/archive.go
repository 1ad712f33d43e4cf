package server

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/trilha-audit/trilha/internal/access"
	"github.com/trilha-audit/trilha/internal/anchor"
	"github.com/trilha-audit/trilha/internal/archive"
	"github.com/trilha-audit/trilha/internal/config"
	"github.com/trilha-audit/trilha/internal/findings"
	"github.com/trilha-audit/trilha/internal/retention"
)

const lockCheckTimeout = 5 * time.Second

// checkArchive refuses a bucket that has no lock. One that does not answer is only late.
func checkArchive(ctx context.Context, cfg config.Config) error {
	bucket, err := cfg.Archive.Open()
	if bucket == nil {
		return err
	}
	ctx, cancel := context.WithTimeout(ctx, lockCheckTimeout)
	defer cancel()
	if err := bucket.CheckLock(ctx); errors.Is(err, archive.ErrNoLock) {
		return err
	}
	return nil
}

func (ts *trails) archiverOf(name string) archive.Archiver {
	return archive.Archiver{Bucket: ts.bucket, Keeps: func(ctx context.Context) (retention.Keeps, error) { return ts.gate(name).Keeper.Keeps(ctx) }}
}

func (ts *trails) archiveInterval() time.Duration { return cmp.Or(ts.cfg.Archive.Every, time.Minute) }

func (ts *trails) archiveTargets(name string) []anchor.Target {
	if ts.bucket == nil {
		return nil
	}
	return []anchor.Target{{Anchor: ts.archiverOf(name), ID: "archive", Name: "the archive", Every: ts.archiveInterval()}}
}

// keepLocked is apart from archiving, which a pass over a long log would hold up.
func (ts *trails) keepLocked(ctx context.Context, gate *access.Gate) {
	if ts.bucket == nil {
		return
	}
	t, key := gate.Trail, findings.Key{Kind: findings.AnchorLate, Name: "archive_locks"}
	for ticks := time.Tick(ts.archiveInterval()); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		change, failure := findings.Change{Settle: []findings.Key{key}}, ts.archiverOf(t.Name()).ExtendLocks(ctx, t)
		if failure != nil {
			change = findings.Change{Raise: func(yield func(findings.Problem) bool) {
				yield(findings.Problem{Key: key, Ref: "the archive", Detail: "The archive's locks do not yet follow a rule or a hold; the server's log says why."})
			}}
		}
		if isNews, _ := gate.Findings.IsNews(ctx, change); isNews && ctx.Err() == nil { // The next tick tries again.
			if _, err := gate.Findings.Apply(ctx, change); err != nil || failure != nil {
				ts.log.Error("the archive's locks were not extended, which will be tried again", "trail", t.Name(), "error", errors.Join(failure, err))
			}
		}
	}
}
