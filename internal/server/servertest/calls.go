package servertest

import (
	"archive/zip"
	"encoding/json/jsontext"
	"fmt"
	"net/url"
	"strings"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/api"
	"github.com/trilha-audit/trilha/proof"
)

// Pix is an event with all the parts of an approved act.
const Pix = `{"event_id": "pix-88123", "action": "schedule_pix", "occurred_at": "2026-01-12T14:32:11Z",
 "actor": {"type": "user", "id": "cli_8821", "role": "account_holder", "permissions": ["pix:create"]},
 "subject": {"type": "payment", "id": "pay_771"}, "correlation_id": "flow-5512", "source": "app",
 "input": "Paga 2.300 pro Fornecedor X, CNPJ 12.ABC.345/01DE-35",
 "model": "claude-sonnet-5-5", "prompt_version": "finance-assistant@7", "policy_version": "pix-approval@3",
 "proposal": {"amount_brl": "2300.00", "dest_key": "12.ABC.345/01DE-35"}, "rationale": "Fatura vence amanhã.",
 "shown_to_human": {"title": "Agendar Pix", "amount": "R$ 2.300,00", "dest": "Fornecedor X"},
 "decision": "approved", "reviewer": {"type": "user", "id": "cli_8821", "auth": "biometrics"},
 "execution": {"status": "ok", "external_id": "E00000000202601121432a1b2c3d4e5f", "amount": "2300.00", "currency": "BRL"}}`

// Event returns a small event, with further members such as `"source":"web"`.
func Event(id, action, actor string, members ...string) string {
	start := fmt.Sprintf(`{"event_id":%q,"action":%q,"actor":{"id":%q}`, id, action, actor)
	return strings.Join(append([]string{start}, members...), ",") + "}"
}

// Array joins events into one request.
func Array(events ...string) string { return "[" + strings.Join(events, ",") + "]" }

// Record appends events.
func (c Client) Record(events ...string) []trilha.Receipt {
	c.T.Helper()
	return c.Post("/v1/events", Array(events...)).As[trilha.Receipts]().Receipts
}

// Mint creates a token, and returns its client.
func (c Client) Mint(req api.TokenRequest) Client {
	c.T.Helper()
	return c.With(c.Post("/v1/tokens", JSON(req)).As[api.NewToken]().Token)
}

// As creates a token that is named after its roles.
func (c Client) As(roles ...string) Client {
	c.T.Helper()
	return c.Mint(api.TokenRequest{Name: strings.Join(roles, "."), Roles: roles})
}

// NewTrail creates a trail, and returns its owner's client.
func (c Client) NewTrail(name string) Client {
	c.T.Helper()
	return c.With(c.Post("/v1/trails", JSON(api.TrailRequest{Name: name})).As[api.NewTrail]().OwnerToken)
}

// Query encodes filters that are each written as name=value.
func Query(filters ...string) string {
	params := url.Values{}
	for _, filter := range filters {
		name, value, _ := strings.Cut(filter, "=")
		params.Add(name, value)
	}
	return "?" + params.Encode()
}

// Search asks for one page.
func (c Client) Search(filters ...string) Answer {
	c.T.Helper()
	return c.Get("/v1/events" + Query(filters...))
}

// A Found is a record that a search returned.
type Found struct {
	trilha.Event
	RecordedBy string   `json:"recorded_by"`
	Mentions   []string `json:"mentions"`

	Index int64          `json:"-"`
	Text  jsontext.Value `json:"-"`
}

// Find follows a search to its last page, oldest record first.
func (c Client) Find(filters ...string) (all []Found) {
	c.T.Helper()
	for paging := []string{"order=asc"}; ; {
		page := c.Search(append(paging, filters...)...).As[trilha.Page]()
		for _, entry := range page.Events {
			found := Decode[Found](c.T, entry.Record)
			found.Index, found.Text = entry.Index, entry.Record
			all = append(all, found)
		}
		if page.NextCursor == "" {
			return all
		}
		paging = []string{"order=asc", "cursor=" + page.NextCursor}
	}
}

// IDs returns the event ids of what Find does, with spaces between them.
func (c Client) IDs(filters ...string) string {
	c.T.Helper()
	var ids []string
	for _, found := range c.Find(filters...) {
		ids = append(ids, found.EventID)
	}
	return strings.Join(ids, " ")
}

// Size returns how many records the trail has, and adds none.
func (c Client) Size() int64 {
	c.T.Helper()
	head, err := proof.ParseCheckpoint([]byte(c.Get("/v1/checkpoint").OK()))
	Check(c.T, err)
	return head.Size
}

// Bundle exports one.
func (c Client) Bundle(req api.BundleRequest, filters ...string) *zip.Reader {
	c.T.Helper()
	data := c.Post("/v1/bundle"+Query(filters...), JSON(req)).OK()
	bundle, err := zip.NewReader(strings.NewReader(data), int64(len(data)))
	Check(c.T, err)
	return bundle
}

// MustBeIntact verifies the live trail.
func (c Client) MustBeIntact() {
	c.T.Helper()
	if report := c.Post("/v1/verify", "").As[proof.Report](); report.Verdict != proof.Intact {
		c.T.Fatalf("the trail is %s: %s", report.Verdict, report.Detail)
	}
}
