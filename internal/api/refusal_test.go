package api_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/trilha-audit/trilha"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
)

const ndjson = "application/x-ndjson"

func repeated(item string, count int) string {
	return st.Array(slices.Repeat([]string{item}, count)...)
}

func nested(levels int) string { return strings.Repeat("[", levels) + strings.Repeat("]", levels) }

// eventOfSize returns a good event of exactly size bytes.
func eventOfSize(id string, size int) string {
	padding := size - len(st.Event(id, "a", "x", `"model":""`))
	return st.Event(id, "a", "x", `"model":"`+strings.Repeat("m", padding)+`"`)
}

func TestBadEventsRecordNothing(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Config(t))
	s.Record(st.Event("taken", "a", "x"))
	size := s.Size()
	with := func(members string) string { return st.Event("bad", "a", "x", members) }

	for name, c := range map[string]struct {
		event       string
		status      int
		field, says string
	}{
		"not JSON":             {`{"action":oops}`, 400, "/action", "JSON"},
		"not an object":        {`"text"`, 422, "", "object"},
		"not UTF-8":            {with("\"rationale\":\"a\xe7\xe3o\""), 400, "/rationale", "UTF-8"},
		"duplicate key":        {with(`"action":"b"`), 400, "/action", "keep one"},
		"duplicate inner key":  {with(`"proposal":{"a":1,"a":2}`), 400, "/proposal", "keep one"},
		"no action":            {`{"actor":{"id":"x"}}`, 422, "/action", "required"},
		"no actor":             {`{"action":"a"}`, 422, "/actor/id", "required"},
		"unknown field":        {with(`"ts":"2026-01-12T14:32:11Z"`), 422, "/ts", "occurred_at"},
		"server's field":       {with(`"recorded_by":"owner"`), 422, "/recorded_by", "server"},
		"no offset":            {with(`"occurred_at":"2026-01-12T14:32:11"`), 422, "/occurred_at", "offset"},
		"money as a number":    {with(`"execution":{"amount":2300.00}`), 422, "/execution/amount", "decimal string"},
		"reserved action":      {st.Event("bad", "trilha.token_created", "x"), 422, "/action", "reserved"},
		"reserved id":          {st.Event("trilha.token_revoked:owner", "a", "x"), 422, "/event_id", "reserved"},
		"personal id":          {st.Event("ana@example.com", "a", "x"), 422, "/event_id", "personal"},
		"id with other events": {st.Event("taken", "b", "x"), 409, "/event_id", "other content"},
		"long id":              {st.Event("bad", "a", strings.Repeat("x", 513)), 413, "/actor/id", "512"},
		"long about":           {with(`"about":` + repeated(`{"id":"x"}`, 10_001)), 413, "/about", "10000"},
		"long seen":            {with(`"seen":` + repeated(`"x"`, 10_001)), 413, "/seen", "10000"},
		"just too deep":        {with(`"metadata":` + nested(64)), 413, "/metadata", "64"},
		"far too deep":         {with(`"metadata":` + nested(100_000)), 413, "/metadata", "64"},
		"large event":          {eventOfSize("bad", trilha.MaxEventBytes+1), 413, "", "4 MiB"},
	} {
		t.Run(name, func(t *testing.T) {
			good := st.Event("good", "a", "x", `"input":"CPF 529.982.247-25"`)
			for _, request := range []struct {
				body, mediaType string
				position        int
			}{
				{c.event, "application/json", 0},
				{st.Array(good, c.event), "application/json", 1},
				{good + "\n" + c.event + "\n", ndjson, 1},
			} {
				p := s.In(t).Do(http.MethodPost, "/v1/events", request.body, "Content-Type", request.mediaType).Refused(c.status)
				if p.Event == nil || *p.Event != request.position || p.Field != c.field || !strings.Contains(p.Detail, c.says) {
					t.Errorf("got %s, want event %d, field %q and %q", st.JSON(p), request.position, c.field, c.says)
				}
			}
		})
	}

	small := `{"action":"a","actor":{"id":"x"}}`
	for _, c := range []struct {
		body    string
		headers []string
		status  int
		says    string
	}{
		{"", nil, 400, "no event"},
		{"[]", nil, 400, "no event"},
		{"[" + small, nil, 400, "before it is complete"},
		{st.Array(small) + st.Array(small), nil, 400, "one array"},
		{small + "\n" + small, nil, 400, ndjson},
		{small, []string{"Content-Encoding", "gzip"}, 400, "compressed"},
		{repeated(small, 5001), nil, 413, "5000"},
		{strings.Repeat(small+"\n", 5001), []string{"Content-Type", ndjson}, 413, "5000"},
		{small + strings.Repeat(" ", trilha.MaxRequestBytes), nil, 413, "32 MiB"},
	} {
		if p := s.Do(http.MethodPost, "/v1/events", c.body, c.headers...).Refused(c.status); !strings.Contains(p.Detail, c.says) {
			t.Errorf("%.80q: got %q, want it to say %q", c.body, p.Detail, c.says)
		}
	}

	if grown := s.Size() - size; grown != 0 {
		t.Errorf("refused requests added %d records", grown)
	}
	s.Find("person=529.982.247-25")
	if reads := s.Find("action=trilha.searched"); len(reads[0].Mentions) > 0 {
		t.Errorf("a refused request left a pseudonym: %s", reads[0].Text)
	}
	s.MustBeIntact()
}

func TestEventsAtTheLimitsAreRecorded(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Config(t))
	s.Record(
		eventOfSize("large", trilha.MaxEventBytes),
		st.Event("deep", "a", strings.Repeat("x", 512), `"metadata":`+nested(63)),
		st.Event("lists", "a", "x", `"about":`+repeated(`{"id":"x"}`, 10_000), `"seen":`+repeated(`"x"`, 10_000)),
	)
	if ids := s.IDs(); ids != "large deep lists" {
		t.Errorf("found %q", ids)
	}
	lines := "\uFEFF"
	for i := range trilha.MaxRequestEvents {
		lines += fmt.Sprintf("%s\r\n\r\n", st.Event(fmt.Sprint("e", i), "a", "x"))
	}
	answer := s.Do(http.MethodPost, "/v1/events", lines, "Content-Type", ndjson+"; charset=utf-8")
	if receipts := answer.As[trilha.Receipts]().Receipts; len(receipts) != trilha.MaxRequestEvents {
		t.Errorf("got %d receipts", len(receipts))
	}
}

func TestBadParametersAndBodiesRecordNothing(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Config(t))
	size := s.Size()
	for _, c := range []struct {
		request, body string
		status        int
		field, says   string
	}{
		{"GET /v1/events?acter=x", "", 400, "acter", "actor"},
		{"GET /v1/events?actor=", "", 400, "actor", "empty"},
		{"GET /v1/events?actor=x&actor=y", "", 400, "actor", "more than once"},
		{"GET /v1/events?actor=x;y", "", 400, "", "%3B"},
		{"GET /v1/events?limit=1001", "", 422, "limit", "1000"},
		{"GET /v1/events?since=12/01/2026", "", 400, "since", "year first"},
		{"GET /v1/events?cursor=abc", "", 400, "cursor", "next_cursor"},
		{"GET /v1/events?where=amount>5", "", 400, "where", "whole path"},
		{"GET /v1/events/" + strings.Repeat("x", 513), "", 413, "", "512"},
		{"GET /v1/whoami?token=x", "", 400, "token", "none"},
		{"POST /v1/events?dry_run=true", st.Pix, 400, "dry_run", "none"},
		{"GET /v1/export", "", 400, "format", "csv or jsonl"},
		{"GET /v1/export?format=csv&limit=5", "", 400, "limit", "not a known"},
		{"GET /v1/export?format=jsonl&separator=tab", "", 400, "separator", "csv"},
		{"POST /v1/events/x/reveal", "", 422, "/reason", "required"},
		{"POST /v1/events/x/reveal", `{"reason":" "}`, 422, "/reason", "required"},
		{"POST /v1/events/x/reveal", `{"reason":5}`, 422, "/reason", "wrong type"},
		{"POST /v1/events/x/reveal", `{"why":"x"}`, 422, "/why", "not a known"},
		{"POST /v1/events/x/reveal", `{"reason":"a","reason":"b"}`, 400, "", "each key once"},
		{"POST /v1/events/x/reveal", `{"reason":"` + strings.Repeat("x", 2001) + `"}`, 413, "/reason", "2000"},
		{"POST /v1/events/x/reveal", strings.Repeat(" ", 1<<20), 413, "", "64 KiB"},
		{"POST /v1/bundle", `{"reveal":true}`, 422, "/reason", "required"},
		{"POST /v1/bundle", `{"checkpoint":""}`, 422, "/checkpoint", "not one of this trail's"},
		{"POST /v1/verify", `{"key":""}`, 422, "/key", "key"},
		{"POST /v1/tokens", `{"name":"a b","roles":["writer"]}`, 422, "/name", "handle"},
		{"POST /v1/tokens", `{"name":"Trilha","roles":["writer"]}`, 422, "/name", "server's own"},
		{"POST /v1/tokens", `{"name":"a"}`, 422, "/roles", "at least one"},
		{"POST /v1/tokens", `{"name":"a","roles":["root"]}`, 422, "/roles", "auditor"},
		{"POST /v1/tokens", `{"name":"a","roles":["writer"],"actions":[]}`, 422, "/actions", "leave it out"},
		{"POST /v1/tokens", `{"name":"a","roles":["writer"],"actions":["*.pix"]}`, 422, "/actions", "end in *"},
		{"POST /v1/tokens", `{"name":"a","roles":["writer"],"expires_at":"2020-01-01T00:00:00Z"}`, 422, "/expires_at", "future"},
		{"POST /v1/tokens", `{"name":"a","roles":["writer"],"expires_at":"soon"}`, 422, "/expires_at", "form"},
		{"DELETE /v1/tokens/nobody", "", 404, "", "no token"},
		{"POST /v1/trails", `{"name":"../keys"}`, 422, "/name", "lower-case"},
		{"POST /v1/trails", `{"name":"main"}`, 409, "/name", "already"},
	} {
		method, path, _ := strings.Cut(c.request, " ")
		if p := s.Do(method, path, c.body).Refused(c.status); p.Field != c.field || !strings.Contains(p.Detail, c.says) {
			t.Errorf("%.60s %.60s: got %s, want field %q and %q", c.request, c.body, st.JSON(p), c.field, c.says)
		}
	}
	if grown := s.Size() - size; grown != 0 {
		t.Errorf("refused requests added %d records", grown)
	}
}
