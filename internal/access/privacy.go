package access

import (
	"context"
	"net/url"
	"slices"
	"strings"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/person"
	"github.com/trilha-audit/trilha/internal/refusal"
	"github.com/trilha-audit/trilha/internal/report"
	"github.com/trilha-audit/trilha/internal/retention"
)

const maxIdentifiers = 50

func checkIdentifiers(field string, ids []string) error {
	isUnusable := func(id string) bool { return strings.TrimSpace(id) == "" || len(id) > trilha.MaxIDBytes }
	if len(ids) == 0 || len(ids) > maxIdentifiers || slices.ContainsFunc(ids, isUnusable) {
		return refusal.New(refusal.Invalid, "%s must have from 1 to %d ids, none empty or longer than %d bytes", field, maxIdentifiers, trilha.MaxIDBytes).At("/" + field)
	}
	return nil
}

// A PersonReport is for the officer, who sends on only its Report or Document.
type PersonReport struct {
	Matches  []person.Match `json:"matches" doc:"For the officer alone."`
	Report   report.Report  `json:"report"`
	Document string         `json:"document,omitzero" doc:"The report as an HTML page, if a language was given."`
}

// ReportPerson leaves out confidential actions whoever asks, since its answer is meant to be passed on.
func (s *Session) ReportPerson(ctx context.Context, ids []string, language string) (PersonReport, error) {
	if err := s.Require(ctx, ReportPerson); err != nil {
		return PersonReport{}, err
	}
	if err := checkIdentifiers("ids", ids); err != nil {
		return PersonReport{}, err
	}
	language, _, _ = strings.Cut(strings.ReplaceAll(strings.ToLower(language), "_", "-"), "-")
	if language != "" && !slices.Contains(report.Languages, language) {
		return PersonReport{}, refusal.New(refusal.Invalid, "language must be %s", strings.Join(report.Languages, " or ")).At("/language")
	}
	lifeOf, err := s.gate.Keeper.Lives(ctx)
	if err != nil {
		return PersonReport{}, err
	}
	isVisible := func(action string) bool { return !s.gate.isConfidential(action) }
	answer, err := report.Make(ctx, report.Source{Trail: s.gate.Trail, LifeOf: lifeOf, IsVisible: isVisible}, ids)
	if err == nil {
		err = s.startReading(ctx, "trilha.person_reported", url.Values{"person": ids}).recordUnordered(ctx, answer.Indexes)
	}
	made := PersonReport{Matches: answer.Matches, Report: answer.Report}
	if err == nil && language != "" {
		made.Document, err = answer.Document(language, s.gate.settings.Zone)
	}
	if err != nil {
		return PersonReport{}, err
	}
	return made, nil
}

// ErasePerson takes an order whose Reason is yet to be masked.
func (s *Session) ErasePerson(ctx context.Context, order retention.ErasureOrder) (_ retention.Erasure, err error) {
	if order.Reason, err = s.reasonFor(ctx, ErasePerson, order.Reason.Text); err != nil {
		return retention.Erasure{}, err
	}
	if err := checkIdentifiers("ids", order.Identifiers); err != nil {
		return retention.Erasure{}, err
	}
	return s.gate.Keeper.Erase(ctx, s.actor(), order)
}

// PendingErasures returns those that are not complete.
func (s *Session) PendingErasures(ctx context.Context) ([]retention.PendingErasure, error) {
	return recorded(ctx, s, ReadErasures, "trilha.erasures_listed", s.gate.Keeper.PendingErasures)
}

// RotateVaultKey returns once nothing on the disk opens with the old key.
func (s *Session) RotateVaultKey(ctx context.Context) error {
	if err := s.Require(ctx, RotateKeys); err != nil {
		return err
	}
	return s.gate.Trail.RotateVaultKey(ctx, s.actor())
}
