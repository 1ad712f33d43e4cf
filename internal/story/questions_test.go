package story_test

import (
	"fmt"
	"iter"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/trilha-audit/trilha"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
)

func clientOf(t *testing.T, c st.Client) *trilha.Client {
	client, err := trilha.NewClient(trilha.Options{URL: c.URL, Token: c.Token})
	st.Check(t, err)
	t.Cleanup(client.Close)
	return client
}

func collect(t *testing.T, entries iter.Seq2[trilha.Entry, error]) string {
	t.Helper()
	var all []trilha.Entry
	for entry, err := range entries {
		st.Check(t, err)
		all = append(all, entry)
	}
	return idsOf(t, all)
}

func TestWhatAUserDid(t *testing.T) {
	s := start(t)
	ago := func(days int, less time.Duration) string {
		return at(time.Now().In(s.Config.TimeZone).AddDate(0, 0, -days).Add(less).Format(time.RFC3339))
	}
	s.Record(
		st.Event("yesterday", "login", "ana", ago(1, 0)), st.Event("too-old", "login", "ana", ago(90, -time.Second)), st.Event("just-in", "login", "ana", ago(90, time.Hour)),
		st.Event("approved", "pix", "cli", ago(30, 0), `"reviewer":{"id":"ana"}`), st.Event("undated", "login", "ana"),
		`{"event_id":"her-agent","action":"query","actor":{"type":"agent","id":"bot"},"on_behalf_of":{"id":"ana"},`+ago(20, 0)+`}`,
		st.Event("done-for-her", "reset", "attendant", `"on_behalf_of":{"id":"ana"}`), st.Event("done-to-her", "block", "risk", subject("user", "ana")),
	)
	want(t, "in 90 days", collect(t, clientOf(t, s.Client).ActsOf(t.Context(), "ana", "90d")), "just-in approved her-agent yesterday undated")
}

func TestWhatSupportDidForCustomers(t *testing.T) {
	s := start(t)
	s.Record(
		st.Event("for-1", "reset", "attendant", `"source":"support","on_behalf_of":{"id":"cli1"}`), st.Event("for-nobody", "login", "attendant", `"source":"support"`),
		st.Event("by-an-agent", "pix", "bot", `"source":"mcp","on_behalf_of":{"id":"cli1"}`), st.Event("for-2", "pix", "attendant", `"source":"support","on_behalf_of":{"id":"cli2@example.com"}`),
	)
	client := clientOf(t, s.Client)
	want(t, "for anybody", collect(t, client.SupportActs(t.Context(), "*")), "for-2 for-1")
	want(t, "for one", collect(t, client.SupportActs(t.Context(), "cli2@example.com")), "for-2")
}

func TestWhatHappenedToAnOrder(t *testing.T) {
	s := start(t)
	order, on := subject("order", "1042"), func(day int) string { return at(fmt.Sprintf("2026-03-%02dT00:00:00Z", day)) }
	s.Record(
		st.Event("placed", "order", "cli", on(1), order, `"correlation_id":"own"`), st.Event("paid", "pay", "core", on(3), `"correlation_id":"own"`),
		st.Event("refused", "refund", "attendant", on(2), order, `"execution":{"status":"denied"}`), st.Event("fixed", "fix", "ops", on(4), `"corrects":"paid"`),
		st.Event("packed", "pack", "depot", on(5), order, `"correlation_id":"batch"`), st.Event("neighbour", "pack", "depot", on(5), subject("order", "1043"), `"correlation_id":"batch"`),
		st.Event("batch-ended", "end", "depot", on(6), `"correlation_id":"batch"`), st.Event("listed", "report", "bi", on(7), `"about":[{"type":"order","id":"1042"}]`),
		st.Event("flagged", "aml.flag", "officer", on(8), order), st.Event("namesake", "open", "cli", on(9), subject("ticket", "1042")),
	)
	auditor, engineer, support := s.As("auditor"), s.As("engineer"), s.As("support")
	engineer.Get("/v1/events/paid").OK()
	engineer.Get("/v1/events/neighbour").OK()
	engineer.Post("/v1/events/placed/reveal", `{"reason":"curious"}`).Refused(http.StatusForbidden)
	engineer.Post("/v1/events/neighbour/reveal", `{"reason":"curious"}`).Refused(http.StatusForbidden)
	support.Get("/v1/export?format=csv&subject=1042").Refused(http.StatusForbidden)
	auditor.Get("/v1/export?format=csv&action=refund").OK()
	s.Post("/v1/bundle", "").OK()

	const events = "placed refused paid fixed packed listed"
	all := events + " flagged shown:engineer denied:engineer denied:support exported:auditor exported:owner"
	want(t, "for an auditor", collect(t, clientOf(t, auditor).History(t.Context(), trilha.Ref{Type: "order", ID: "1042"})), all)

	// Each page is a read of the order too, which no later page may list.
	var pages []string
	for cursor := ""; cursor != "" || pages == nil; {
		page := auditor.Get("/v1/history?subject=1042&subject_type=order&limit=5&cursor=" + cursor).As[trilha.Page]()
		pages, cursor = append(pages, idsOf(t, page.Events)), page.NextCursor
		if cursor != "" {
			auditor.Get("/v1/history?subject=1043&cursor=" + cursor).Refused(http.StatusBadRequest)
		}
	}
	want(t, "in pages", strings.Join(pages, " "), all+" searched:auditor")
	want(t, "for support", collect(t, clientOf(t, support).History(t.Context(), trilha.Ref{ID: "1042"})), events+" namesake")
	want(t, "of nothing", collect(t, clientOf(t, auditor).History(t.Context(), trilha.Ref{ID: "none"})), "")
	auditor.Get("/v1/history").Refused(http.StatusBadRequest)
}

func TestWhoCouldApproveInMarch(t *testing.T) {
	s := start(t)
	const approve, january = `"permissions":["pix:approve"]`, "2026-01-01T00:00:00Z"
	grant := func(holder, moment, more string) string {
		return authorityEvent("g-"+holder, "granted", holder, moment, approve+more)
	}
	revoke := func(holder, moment string) string {
		return authorityEvent("r-"+holder, "revoked", holder, moment, approve)
	}
	s.Record(
		grant("unlimited", january, `,"role":"director"`), grant("just-over", january, `,"limit":"10000.01","currency":"BRL"`), grant("exactly", january, `,"limit":"10000.00"`),
		grant("nine", january, `,"limit":"9999"`), grant("dollars", january, `,"limit":"20000","currency":"USD"`),
		// March in São Paulo is from 03:00 UTC on 1 March to 03:00 UTC on 1 April.
		grant("left-in-february", january, ""), revoke("left-in-february", "2026-03-01T03:00:00Z"),
		grant("left-in-march", january, ""), revoke("left-in-march", "2026-03-01T03:00:00.001Z"),
		grant("expired", january, `,"valid_until":"2026-03-01T00:00:00-03:00"`),
		grant("last-second", "2026-04-01T02:59:59Z", ""), grant("april", january, `,"valid_from":"2026-04-01T00:00:00-03:00"`),
		authorityEvent("g-viewer", "granted", "viewer", january, `"permissions":["pix:read"]`),
		st.Event("g-now", "authority.granted", "hr", subject("user", "now@example.com"), `"grant":{`+approve+`}`),
	)
	client := clientOf(t, s.As("auditor"))
	ask := func(query string) trilha.Authority {
		t.Helper()
		filters, _ := url.ParseQuery(query)
		answer, err := client.Authority(t.Context(), filters)
		st.Check(t, err)
		return answer
	}
	holders := func(query string) (ids string) {
		for _, holder := range ask(query).Holders {
			ids += holder.ID + " "
		}
		return strings.TrimSpace(ids)
	}
	const march = "permission=pix:approve&over=10000&since=2026-03&until=2026-04"
	want(t, "in March", holders(march), "dollars just-over last-second left-in-march unlimited")
	want(t, "in reais", holders(march+"&currency=brl"), "just-over last-second left-in-march unlimited")
	want(t, "as a Brazilian writes it", holders(strings.Replace(march, "10000", "R$+10.000,00", 1)), "just-over last-second left-in-march unlimited")
	want(t, "by role", holders("role=director"), "unlimited")
	want(t, "the window", st.JSON(ask(march).Window), `{"time_zone":"America/Sao_Paulo","since":"2026-03-01T03:00:00Z","until":"2026-04-01T03:00:00Z"}`)
	p := ask("holder=left-in-march").Holders[0].Periods[0]
	want(t, "a period", fmt.Sprintln(p.From.Format(time.RFC3339), p.Until.Format(time.RFC3339Nano), p.Grant.EventID, p.Revocation.EventID, p.GrantedBy, p.AfterTheFact),
		january+" 2026-03-01T03:00:00.001Z g-left-in-march r-left-in-march hr true\n")
	want(t, "a grant recorded as it was made", ask("holder=NOW@example.com").Holders[0].Periods[0].AfterTheFact, false)

	s.Record(revoke("unlimited", "2026-02-01T00:00:00Z"))
	want(t, "after a late revocation", holders(march), "dollars just-over last-second left-in-march")
	if readers := lines(tell(s.Client, "r-left-in-march").Readers); !strings.Contains(readers, "auditor found it in a search") {
		t.Errorf("the questions left these reads: %s", readers)
	}
	if strings.Contains(strings.ToLower(s.Get("/v1/export?format=jsonl&system=true").OK()), "now@") {
		t.Error("a holder that was asked for is in the log")
	}
	for _, query := range []string{"over=10.000", "over=10,000", "over=NaN", "over=-1", "since=2026-03&until=2026-03", "since=01/03/2026", "limit=5"} {
		s.Get("/v1/authority?" + query).Refused(http.StatusBadRequest)
	}
}
