package access

import (
	"context"
	"encoding/json/jsontext"

	"github.com/trilha-audit/trilha/internal/event"
	"github.com/trilha-audit/trilha/internal/mask"
	"github.com/trilha-audit/trilha/internal/refusal"
	"github.com/trilha-audit/trilha/internal/retention"
)

// Rules returns the trail's. They name confidential actions too.
func (s *Session) Rules(ctx context.Context) (retention.Rules, error) {
	return recorded(ctx, s, ReadHolds, "trilha.rules_listed", s.gate.Keeper.Rules)
}

// SetRules replaces the trail's. A list that is nil would drop rules by oversight,
// so it is refused if the trail has any of its kind.
func (s *Session) SetRules(ctx context.Context, rules retention.Rules) (retention.Rules, error) {
	if err := s.Require(ctx, ManageRules); err != nil {
		return retention.Rules{}, err
	}
	switch present, err := s.gate.Keeper.Rules(ctx); {
	case err != nil:
		return retention.Rules{}, err
	case rules.Retention == nil && len(present.Retention) > 0:
		return retention.Rules{}, leftOut("retention")
	case rules.Masking == nil && len(present.Masking) > 0:
		return retention.Rules{}, leftOut("masking")
	}
	return rules, s.gate.Keeper.SetRules(ctx, s.actor(), rules)
}

func leftOut(kind string) error {
	return refusal.New(refusal.Invalid, "%s is left out, which would drop the trail's %[1]s rules; send them too, or an empty list to drop them", kind).At("/" + kind)
}

// Expire runs a pass now, or with dryRun says what one would take away.
func (s *Session) Expire(ctx context.Context, dryRun bool) (retention.Expiry, error) {
	action := "trilha.expiry_requested"
	if dryRun {
		action = "trilha.expiry_previewed"
	}
	return recorded(ctx, s, ManageRules, action, func(ctx context.Context) (retention.Expiry, error) { return s.gate.Keeper.Expire(ctx, dryRun) })
}

// ResumeExpiry records that the caller vouches for the server's clock.
func (s *Session) ResumeExpiry(ctx context.Context) error {
	if err := s.Require(ctx, ManageRules); err != nil {
		return err
	}
	return s.gate.Keeper.ResumeExpiry(ctx, s.actor())
}

// A MaskedSample is an event as it would be recorded, but for its pseudonyms.
type MaskedSample struct {
	Event   jsontext.Value `json:"event"`
	Vaulted []string       `json:"vaulted" doc:"The JSON Pointers whose originals would go to the vault."`
}

// TryMasking masks events by rules, or by the trail's if that is nil. It records
// nothing, and looks up no pseudonym, which would tell who is in the trail.
func (s *Session) TryMasking(ctx context.Context, events []jsontext.Value, rules *[]mask.Rule) (samples []MaskedSample, err error) {
	if err := s.Require(ctx, TryRules); err != nil {
		return nil, err
	}
	masking := s.gate.Trail.Masking()
	if rules != nil {
		if masking, err = retention.CompileMasking(*rules); err != nil {
			return nil, err
		}
	}
	for i, data := range events {
		tree, err := event.Parse(data)
		if err != nil {
			return nil, refusal.InEvent(err, i)
		}
		var sample MaskedSample
		for _, change := range masking.Event(&tree, func(mask.Identifier) string { return "" }).Changes {
			sample.Vaulted = append(sample.Vaulted, change.Pointer)
		}
		sample.Event = tree.AppendCanonical(nil)
		samples = append(samples, sample)
	}
	return samples, nil
}
