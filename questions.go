package trilha

import (
	"context"
	"io"
	"iter"
	"net/http"
	"net/url"
)

// ActsOf yields, oldest first, everything that a user did, approved, rejected or had
// an agent do. since is an age such as 90d, a date, a month or an RFC 3339 time.
func (c *Client) ActsOf(ctx context.Context, user, since string) iter.Seq2[Entry, error] {
	return c.Search(ctx, url.Values{"by": {user}, "since": {since}, "order": {"asc"}, "limit": {"1000"}})
}

// History yields, oldest first, everything that happened to a subject, such as an
// order. An auditor or compliance also gets its reads, exports and refusals. The
// subject's Type may be empty.
func (c *Client) History(ctx context.Context, subject Ref) iter.Seq2[Entry, error] {
	return c.pages(ctx, "/v1/history", with(url.Values{"subject": {subject.ID}, "limit": {"1000"}}, "subject_type", subject.Type))
}

// Authority says who held a permission or role, and when. The filters are permission,
// role, over, currency, holder, since and until, which is not included.
func (c *Client) Authority(ctx context.Context, filters url.Values) (Authority, error) {
	return c.Call[Authority](ctx, Request{Path: "/v1/authority", Query: filters})
}

// SupportActs yields, newest first, every event from the source support that was on
// a customer's behalf. The customer * stands for any.
func (c *Client) SupportActs(ctx context.Context, customer string) iter.Seq2[Entry, error] {
	return c.Search(ctx, url.Values{"source": {"support"}, "on_behalf_of": {customer}, "limit": {"1000"}})
}

// A StoryRequest names a story. Only ID is required.
type StoryRequest struct {
	// ID is that of an event, a flow, an execution, a job, a trace or a subject.
	ID string
	// As says which of those, as Story.FoundAs does.
	As string
	// Language is en or pt.
	Language string
	// RevealReason, if set, includes the personal data. It is recorded.
	RevealReason string
}

func (r StoryRequest) query() url.Values {
	return with(with(url.Values{"id": {r.ID}}, "as", r.As), "language", r.Language)
}

// Story tells the acts that an id names.
func (c *Client) Story(ctx context.Context, r StoryRequest) (Story, error) {
	if r.RevealReason == "" {
		return c.Call[Story](ctx, Request{Path: "/v1/story", Query: r.query()})
	}
	return c.Call[Story](ctx, Request{Method: http.MethodPost, Path: "/v1/story/reveal", Query: r.query(), Body: map[string]any{"reason": r.RevealReason}, Repeatable: true})
}

// Dossier writes to w a zip with the story as a PDF, and the records that prove it.
// After an error, what was written is not the whole zip.
func (c *Client) Dossier(ctx context.Context, w io.Writer, r StoryRequest) error {
	body := map[string]any{"reveal": r.RevealReason != "", "reason": r.RevealReason}
	return c.download(ctx, w, Request{Method: http.MethodPost, Path: "/v1/dossier", Query: r.query(), Body: body})
}

// with sets a parameter, unless its value is empty.
func with(query url.Values, name, value string) url.Values {
	if value != "" {
		query.Set(name, value)
	}
	return query
}
