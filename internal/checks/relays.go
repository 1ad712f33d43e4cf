package checks

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"
	"uuid"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/findings"
	"github.com/trilha-audit/trilha/internal/mask"
	"github.com/trilha-audit/trilha/internal/refusal"
	"github.com/trilha-audit/trilha/internal/trail"
)

const (
	relaysHeard      = "trilha.relays_heard"
	maxOutboxes      = 100
	maxDatabaseBytes = 63
	// relayGrace is how long relays have to find a server that has just started.
	relayGrace = 5 * time.Minute
)

// relays is the metadata of a relaysHeard record.
type relays struct {
	Outboxes map[string]relayed `json:"outboxes"`
}

type relayed struct {
	Database string    `json:"database"`
	At       time.Time `json:"at"`
}

func (r *Runner) relayedOutboxes(ctx context.Context) (map[string]relayed, error) {
	last, err := r.Trail.Latest(ctx, relaysHeard)
	if last == nil || err != nil {
		return map[string]relayed{}, err
	}
	heard, err := last.Metadata[relays]()
	return heard.Outboxes, err
}

func relayKey(outbox string) findings.Key {
	return findings.Key{Kind: findings.StoppedRelay, Name: outbox}
}

// HearRelay takes a relay's word that it runs. It records that three times in
// the time that the rule allows, however often it is told.
func (r *Runner) HearRelay(ctx context.Context, outbox trilha.Outbox) error {
	id, err := uuid.Parse(outbox.ID)
	if err != nil || len(outbox.Database) > maxDatabaseBytes {
		return refusal.New(refusal.Invalid, "relaying needs the outbox's id, which is a UUID, and a database of at most %d bytes", maxDatabaseBytes).At("/relaying")
	}
	rule := r.Settings.StoppedRelay
	if !rule.covers(outbox.Database) {
		return nil
	}
	return r.Trail.Exclusively(ctx, "check/relays", func(ctx context.Context) error {
		now := r.Trail.Now()
		heard, err := r.relayedOutboxes(ctx)
		if err != nil || now.Sub(heard[id.String()].At).Abs() < rule.After/3 {
			return err
		}
		// Any finding of one that is forgotten stays open.
		maps.DeleteFunc(heard, func(_ string, o relayed) bool { return now.Sub(o.At) > rule.After+memory || !rule.covers(o.Database) })
		heard[id.String()] = relayed{r.Trail.Masking().Text(outbox.Database, func(mask.Identifier) string { return "" }), now.UTC()}
		if len(heard) > maxOutboxes {
			return refusal.New(refusal.TooLarge, "the server already follows the relays of %d outboxes; leave some out with checks.stopped_relay.except", maxOutboxes)
		}
		return r.applying(findings.Change{
			Settle: []findings.Key{relayKey(id.String())}, With: []trail.Act{{Action: relaysHeard, IsState: true, Metadata: relays{heard}}},
		})(ctx)
	})
}

// relaysJob finds the outboxes whose events wait, and whose watch nobody reports.
func (r *Runner) relaysJob() *job {
	rule := r.Settings.StoppedRelay
	return &job{name: "relays", every: r.Settings.Every, plan: func(ctx context.Context, _ bool) (work, error) {
		now := r.Trail.Now()
		heard, err := r.relayedOutboxes(ctx)
		if err != nil || now.Sub(r.startedAt) < min(relayGrace, rule.After) {
			return nil, err
		}
		var stopped []findings.Problem
		for _, id := range slices.Sorted(maps.Keys(heard)) {
			if o := heard[id]; now.Sub(o.At) > rule.After && rule.covers(o.Database) {
				stopped = append(stopped, findings.Problem{Key: relayKey(id), Ref: o.Database, Detail: fmt.Sprintf(
					"No relay of this database's outbox is known to have run since %s. Its events wait, and its watch reports nothing.", r.moment(o.At))})
			}
		}
		return r.ifNews(ctx, raising(stopped...))
	}}
}
