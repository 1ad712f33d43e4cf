package trilha

import (
	"context"
	"io"
	"iter"
	"net/http"
	"net/url"
)

// WhoAmI describes the client's token.
func (c *Client) WhoAmI(ctx context.Context) (Identity, error) {
	return c.Call[Identity](ctx, Request{Path: "/v1/whoami"})
}

// Search yields every entry that matches the filters, such as actor, action and
// since, and fetches pages as they are needed. The filter limit is the size of
// a page. An error is the last thing that it yields.
func (c *Client) Search(ctx context.Context, filters url.Values) iter.Seq2[Entry, error] {
	return c.pages(ctx, "/v1/events", filters)
}

// pages follows the cursors of a route that answers with a Page.
func (c *Client) pages(ctx context.Context, path string, filters url.Values) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		query := queryOf(filters)
		for {
			page, err := c.Call[Page](ctx, Request{Path: path, Query: query})
			if err == nil && page.Events == nil {
				err = c.errNotTrilha()
			}
			if err != nil {
				yield(Entry{}, err)
				return
			}
			for _, entry := range page.Events {
				if !yield(entry, nil) {
					return
				}
			}
			if page.NextCursor == "" {
				return
			}
			query.Set("cursor", page.NextCursor)
		}
	}
}

// queryOf sends a filter that has no values as empty, which the server refuses.
// Left out, it would match everything.
func queryOf(filters url.Values) url.Values {
	query := url.Values{}
	for name, values := range filters {
		if query[name] = values; len(values) == 0 {
			query.Set(name, "")
		}
	}
	return query
}

// Export writes everything that matches the filters to w, in the format csv or
// jsonl. After an error, what was written is not the whole export.
func (c *Client) Export(ctx context.Context, w io.Writer, format string, filters url.Values) error {
	query := queryOf(filters)
	query.Set("format", format)
	return c.download(ctx, w, Request{Path: "/v1/export", Query: query})
}

// download retries r, which must be safe to repeat, only until its answer starts.
func (c *Client) download(ctx context.Context, w io.Writer, r Request) error {
	var resp *http.Response
	err := c.retry(ctx, func() (err error) {
		resp, err = c.Send(ctx, r)
		return err
	})
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	_, err = io.Copy(w, resp.Body)
	return err
}
