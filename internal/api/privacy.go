package api

import (
	"encoding/json/jsontext"
	"net/http"
	"time"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/access"
	"github.com/trilha-audit/trilha/internal/mask"
	"github.com/trilha-audit/trilha/internal/refusal"
	"github.com/trilha-audit/trilha/internal/retention"
)

// ReportRequest is the body of POST /v1/person/report.
type ReportRequest struct {
	IDs      []string `json:"ids" doc:"One person's identifiers: account id, CPF, e-mail or phone, in any spelling."`
	Language string   `json:"language,omitzero" doc:"en or pt, to get the document too."`
}

// EraseRequest is the body of POST /v1/person/erase.
type EraseRequest struct {
	IDs         []string `json:"ids" doc:"One person's identifiers."`
	Reason      string   `json:"reason"`
	Confirm     bool     `json:"confirm,omitzero" doc:"Without it nothing is erased, and the answer says what would be."`
	NoLegalDuty bool     `json:"no_legal_duty,omitzero" doc:"Erase from events that moved money too, where no rule covers them."`
}

// ErasureList answers GET /v1/erasures.
type ErasureList struct {
	Erasures []retention.PendingErasure `json:"erasures"`
}

// LiftRequest is the body of POST /v1/holds/{id}/lift.
type LiftRequest struct {
	Reason string `json:"reason"`
}

// HoldList answers GET /v1/holds.
type HoldList struct {
	Holds []retention.Hold `json:"holds"`
}

// RemovalRequest is the body of POST /v1/removals.
type RemovalRequest struct {
	EventIDs []string `json:"event_ids"`
	Reason   string   `json:"reason"`
}

// RemovalList answers GET /v1/removals.
type RemovalList struct {
	Removals []retention.Removal `json:"removals"`
}

// ExpiryRequest is the body of POST /v1/expiry.
type ExpiryRequest struct {
	Confirm bool `json:"confirm,omitzero" doc:"Without it this is a dry run."`
}

// TryRequest is the body of POST /v1/rules/try.
type TryRequest struct {
	Events  []jsontext.Value `json:"events"`
	Masking *[]mask.Rule     `json:"masking,omitzero" doc:"The rules to try. By default, the trail's."`
}

// TryAnswer answers POST /v1/rules/try.
type TryAnswer struct {
	Samples []access.MaskedSample `json:"samples"`
}

// Done answers a request that has nothing else to say.
type Done struct {
	At time.Time `json:"at" doc:"The server's clock when it was done."`
}

func privacyRoutes() []route {
	return []route{
		{
			method: http.MethodPost, path: "/v1/person/report", id: "reportPerson", summary: "Say what is kept about a person",
			needs: &access.ReportPerson, takes: ReportRequest{}, gives: access.PersonReport{},
			handle: withJSON(func(c *call, req ReportRequest) error {
				return c.answer(c.session.ReportPerson(c.r.Context(), req.IDs, req.Language))
			}),
		},
		{
			method: http.MethodPost, path: "/v1/person/erase", id: "erasePerson", summary: "Erase a person, or see what that would do",
			needs: &access.ErasePerson, takes: EraseRequest{}, gives: retention.Erasure{},
			handle: withJSON(func(c *call, req EraseRequest) error {
				order := retention.ErasureOrder{Identifiers: req.IDs, Reason: retention.Reason{Text: req.Reason}, NoLegalDuty: req.NoLegalDuty, Confirmed: req.Confirm}
				return c.answer(c.session.ErasePerson(c.r.Context(), order))
			}),
		},
		{
			method: http.MethodGet, path: "/v1/erasures", id: "listErasures", summary: "List the erasures that are not complete, and what each waits for",
			needs: &access.ReadErasures, gives: ErasureList{},
			handle: func(c *call) error {
				erasures, err := c.session.PendingErasures(c.r.Context())
				return c.answer(ErasureList{erasures}, err)
			},
		},
		{
			method: http.MethodPost, path: "/v1/holds", id: "placeHold", summary: "Place a hold",
			needs: &access.ManageHolds, takes: access.HoldOrder{}, gives: retention.Hold{},
			handle: withJSON(func(c *call, order access.HoldOrder) error {
				return c.answer(c.session.PlaceHold(c.r.Context(), order))
			}),
		},
		{
			method: http.MethodGet, path: "/v1/holds", id: "listHolds", summary: "List the holds",
			needs: &access.ReadHolds, gives: HoldList{},
			handle: func(c *call) error {
				holds, err := c.session.Holds(c.r.Context())
				return c.answer(HoldList{holds}, err)
			},
		},
		{
			method: http.MethodPost, path: "/v1/holds/{id}/lift", id: "liftHold", summary: "Lift a hold",
			needs: &access.ManageHolds, takes: LiftRequest{}, gives: retention.Hold{},
			handle: withJSON(func(c *call, req LiftRequest) error {
				return c.answer(c.session.LiftHold(c.r.Context(), c.r.PathValue("id"), req.Reason))
			}),
		},
		{
			method: http.MethodPost, path: "/v1/removals", id: "proposeRemoval", summary: "Propose to remove records",
			needs: &access.OrderRemoval, takes: RemovalRequest{}, gives: retention.Removal{},
			handle: withJSON(func(c *call, req RemovalRequest) error {
				return c.answer(c.session.ProposeRemoval(c.r.Context(), req.EventIDs, req.Reason))
			}),
		},
		{
			method: http.MethodGet, path: "/v1/removals", id: "listRemovals", summary: "List the removals that were proposed",
			needs: &access.ReadHolds, gives: RemovalList{},
			handle: func(c *call) error {
				removals, err := c.session.Removals(c.r.Context())
				return c.answer(RemovalList{removals}, err)
			},
		},
		{
			method: http.MethodPost, path: "/v1/removals/{id}/approve", id: "approveRemoval", summary: "Approve another's proposal, and so remove the records",
			needs: &access.OrderRemoval, gives: retention.Removal{},
			handle: func(c *call) error { return c.answer(c.session.ApproveRemoval(c.r.Context(), c.r.PathValue("id"))) },
		},
		{
			method: http.MethodGet, path: "/v1/rules", id: "getRules", summary: "Read the retention and masking rules",
			needs: &access.ReadHolds, gives: retention.Rules{},
			handle: func(c *call) error { return c.answer(c.session.Rules(c.r.Context())) },
		},
		{
			method: http.MethodPut, path: "/v1/rules", id: "setRules", summary: "Replace the retention and masking rules",
			needs: &access.ManageRules, takes: retention.Rules{}, gives: retention.Rules{}, handle: withJSON((*call).setRules),
		},
		{
			method: http.MethodPost, path: "/v1/rules/try", id: "tryRules", summary: "See what would be masked, and record nothing",
			needs: &access.TryRules, takes: TryRequest{}, gives: TryAnswer{}, handle: (*call).tryRules,
		},
		{
			method: http.MethodPost, path: "/v1/expiry", id: "expire", summary: "Expire what is due now, or see what that would do",
			needs: &access.ManageRules, takes: ExpiryRequest{}, gives: retention.Expiry{},
			handle: withJSON(func(c *call, req ExpiryRequest) error { return c.answer(c.session.Expire(c.r.Context(), !req.Confirm)) }),
		},
		{
			method: http.MethodPost, path: "/v1/expiry/resume", id: "resumeExpiry", summary: "Vouch for the server's clock after a jump",
			needs: &access.ManageRules, gives: Done{},
			handle: func(c *call) error { return c.done(c.session.ResumeExpiry(c.r.Context())) },
		},
		{
			method: http.MethodPost, path: "/v1/vault/rotate", id: "rotateVaultKey", summary: "Seal the vault under a new key",
			needs: &access.RotateKeys, gives: Done{},
			handle: func(c *call) error { return c.done(c.session.RotateVaultKey(c.r.Context())) },
		},
	}
}

func (c *call) done(err error) error {
	return c.answer(Done{time.Now().UTC().Truncate(time.Second)}, err)
}

func (c *call) setRules(rules retention.Rules) error {
	if rules.Retention == nil && rules.Masking == nil {
		return refusal.New(refusal.Invalid, `the body has no rules; to have none, send {"retention": [], "masking": []}`)
	}
	return c.answer(c.session.SetRules(c.r.Context(), rules))
}

func (c *call) tryRules() error {
	req, err := readJSONUpTo[TryRequest](c, 2*trilha.MaxEventBytes)
	if err != nil {
		return err
	}
	samples, err := c.session.TryMasking(c.r.Context(), req.Events, req.Masking)
	return c.answer(TryAnswer{samples}, err)
}
