package search

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/trilha-audit/trilha/internal/index"
	"github.com/trilha-audit/trilha/internal/refusal"
	"github.com/trilha-audit/trilha/internal/trail"
	"github.com/trilha-audit/trilha/internal/trail/trailtest"
)

var everything = Scope{Sees: func(string) bool { return true }, Zone: time.UTC}

func run(t *testing.T, tr *trail.Trail, query string) (ids []string, cursor string, err error) {
	params, err := url.ParseQuery(query)
	trailtest.Must(t, err)
	if err := CheckParameters(params, slices.Concat(Filters, Paging)); err != nil {
		return nil, "", err
	}
	q, err := New(t.Context(), tr, everything, params)
	if err != nil {
		return nil, "", err
	}
	err = q.Page(t.Context(), q.Limit, func(r *trail.Stored) { ids = append(ids, r.ID()) })
	return ids, q.Cursor(), err
}

func payment(id, members string) string {
	return fmt.Sprintf(`{"event_id":%q,"action":"pay","actor":{"id":"a"}%s}`, id, members)
}

func TestWhere(t *testing.T) {
	tr := trailtest.Create(t, trailtest.Options(t))
	trailtest.Append(t, tr,
		payment("one", `,"proposal":{"cpf":"529.982.247-25","items":[{"n":1},{"n":5}],"ok":true},"metadata":{"http.status":200,"id":"12e3","code":"0123","n":1e3}`),
		payment("two", `,"proposal":{"cpf":"111.444.777-35","items":[{"n":5}],"ok":"NaN","dest":"Fornecedor X"},"occurred_at":"3000-01-01T00:00:00Z"`))
	for query, want := range map[string]string{
		"where=proposal.cpf=52998224725":                         "one",
		"where=proposal.cpf!=529.982.247-25":                     "two",
		"where=proposal.cpf=390.533.447-05":                      "",
		"where=proposal.items.n=5":                               "two one",
		"where=proposal.items.0.n=5":                             "two",
		"where=proposal.items.n>4&where=proposal.items.n<2":      "one",
		"where=metadata.id=12000":                                "",
		"where=metadata.code=123":                                "",
		"where=metadata.code=0123&where=metadata.n=1000&cursor=": "one",
		"where=proposal.ok=true":                                 "one",
		"where=proposal.ok>0":                                    "",
		"where=proposal.dest = 'Fornecedor X'":                   "two",
		"where=metadata.http.status>=200.0":                      "one",
		"since=2999-01&until=3001-01":                            "two",
		"since=3000-01-02":                                       "",
		"action=trilha.*&where=subject.type=trail&actor=nobody":  "",
		"person=[cpf:aaaaaaaaaaaaaaaa]&person=111.444.777-35":    "two",
	} {
		if ids, _, err := run(t, tr, query); err != nil || strings.Join(ids, " ") != want {
			t.Errorf("%s gives %v, %v; want %q", query, ids, err, want)
		}
	}
	for query, want := range map[string]int{"": 2, "system=true": 3, "action=trilha.created": 1, "action=t*": 0} {
		if ids, _, err := run(t, tr, query); err != nil || len(ids) != want {
			t.Errorf("%s gives %v, %v; want %d records", query, ids, err, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	tr := trailtest.Create(t, trailtest.Options(t))
	trailtest.Append(t, tr, payment("1", ""), payment("2", ""))
	_, cursor, err := run(t, tr, "actor=a&limit=1")
	trailtest.Must(t, err)
	for query, says := range map[string]string{
		"actr=a":                            "did you mean actor",
		"ana@example.com=1":                 "[email] is not a known parameter",
		"actor=":                            "is empty",
		"actor=a&actor=b":                   "more than once",
		"actor=%ff":                         "UTF-8",
		"status=fine":                       "must be one of",
		"limit=0":                           "from 1 to 1000",
		"limit=1001":                        "at most 1000",
		"order=up":                          "asc or desc",
		"system=maybe":                      "true or false",
		"action=*.sent":                     "only at its end",
		"since=12/01/2026":                  "year first",
		"since=2026-02-30":                  "is not a time",
		"since=2026-01-12T14:00:00":         "no UTC offset",
		"since=2026-01-12T14:00:00+03:00":   "%2B",
		"where=amount":                      "must be a field",
		"where=amount>1":                    "whole path",
		"where=proposal.amount>2.300,00":    "only with a number",
		"where=proposal.amount>Infinity":    "only with a number",
		"where=input=hello":                 "not kept in the log",
		"where=proposal.full_name=Ana+Reis": "not kept in the log",
		"actor=b&cursor=" + cursor:          "other filters",
		"actor=a&cursor=" + cursor[1:]:      "not one that this trail gave",
	} {
		_, _, err := run(t, tr, query)
		if refused, ok := errors.AsType[*refusal.Error](err); !ok || refused.Field == "" || !strings.Contains(refused.Detail, says) {
			t.Errorf("%s gives %v; want a refusal that says %q", query, err, says)
		}
	}
}

func TestAScanIsBoundedAndGoesOn(t *testing.T) {
	opts := trailtest.Options(t)
	opts.SegmentSize = 0
	tr := trailtest.Create(t, opts)
	trailtest.Append(t, tr, payment("rare", `,"metadata":1`))
	trailtest.Append(t, tr, slices.Repeat([]string{payment("", "")}, maxScanned+10)...)
	ids, cursor, err := run(t, tr, "where=metadata=1")
	if err != nil || len(ids) != 0 || cursor == "" {
		t.Fatalf("the first page is %v, %q, %v", ids, cursor, err)
	}
	if ids, cursor, err = run(t, tr, "where=metadata=1&cursor="+cursor); err != nil || !slices.Equal(ids, []string{"rare"}) || cursor != "" {
		t.Errorf("the second page is %v, %q, %v", ids, cursor, err)
	}
}

func TestMoreActionsThanTheIndexLists(t *testing.T) {
	opts := trailtest.Options(t)
	opts.SegmentSize = 0
	tr := trailtest.Create(t, opts)
	var events []string
	for i := range 10_050 {
		events = append(events, fmt.Sprintf(`{"event_id":"%d","action":"a%d","actor":{"id":"a"}}`, i, i))
	}
	trailtest.Append(t, tr, events...)
	if ids, _, err := run(t, tr, "action=a1004*"); err != nil || len(ids) != 11 {
		t.Errorf("got %v, %v", ids, err)
	}
}

func TestParseTime(t *testing.T) {
	zone, err := time.LoadLocation("America/Sao_Paulo")
	trailtest.Must(t, err)
	now := time.Date(2026, 4, 1, 12, 0, 0, 0, zone)
	for text, want := range map[string]string{
		"2026-01-12":                "2026-01-12T03:00:00Z",
		" 2026/1/2 ":                "2026-01-02T03:00:00Z",
		"2026-02":                   "2026-02-01T03:00:00Z",
		"90D":                       "2026-01-01T15:00:00Z",
		"12h":                       "2026-04-01T03:00:00Z",
		"2026-01-12t14:32:11+01:00": "2026-01-12T13:32:11Z",
		"2018-11-04":                "2018-11-04T03:00:00Z", // That day had no midnight.
	} {
		if got, err := ParseTime(text, now); err != nil || got.UTC().Format(time.RFC3339) != want {
			t.Errorf("%q gives %v, %v; want %s", text, got.UTC(), err, want)
		}
	}
}

func FuzzCursor(f *testing.F) {
	start := cursor{Size: 100, Filters: 7}
	f.Add(cursor{Size: 90, Now: 5, After: index.Hit{Time: -3, Index: 89}, Filters: 7}.String())
	f.Add(cursor{Size: 101, Filters: 7}.String())
	f.Fuzz(func(t *testing.T, text string) {
		c, err := parseCursor(text, start)
		if err != nil && refusal.KindOf(err) == 0 || err == nil && (c.String() != text || c.Size > start.Size || c.After.Index >= c.Size) {
			t.Fatalf("%q gives %+v, %v", text, c, err)
		}
	})
}

func FuzzQuery(f *testing.F) {
	f.Add("where=proposal.a.0>=1e3&since=90d&person=529.982.247-25&action=p*")
	f.Add("where=about.0.id=ana@example.com&where=seen.1!=x&until=2026-01&order=asc&limit=1")
	tr := trailtest.Create(f, trailtest.Options(f))
	trailtest.Append(f, tr, payment("1", `,"proposal":{"a":[1000]},"about":[{"id":"ana@example.com"}]`))
	f.Fuzz(func(t *testing.T, query string) {
		if _, err := url.ParseQuery(query); err != nil {
			return
		}
		if _, _, err := run(t, tr, query); err != nil && refusal.KindOf(err) == 0 {
			t.Fatalf("%v is no refusal", err)
		}
	})
}
