package agents_test

import (
	"errors"
	"flag"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/trilha-audit/trilha/internal/agents"
	"github.com/trilha-audit/trilha/internal/api"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
)

func TestMain(m *testing.M) {
	// Flags on the command line are parsed later, and win.
	if err := errors.Join(flag.Set("rapid.seed", "1"), flag.Set("rapid.checks", "40")); err != nil {
		panic(err)
	}
	m.Run()
}

const (
	ana    = `{"type":"user","id":"ana@example.com"}`
	bia    = `{"type":"user","id":"bia"}`
	robot  = `{"type":"service","id":"nightly"}`
	noon   = "2026-01-12T12:00:00Z"
	wholly = "since=2026-01"
)

// step is one record of a call, as the gateway writes it. execution is the status, and any further members.
func step(call, actor, tool, at, execution string, members ...string) string {
	status, more, _ := strings.Cut(execution, " ")
	return fmt.Sprintf(`{"event_id":"%s.%s","correlation_id":%[1]q,"action":"mcp.tool_call","source":"mcp","occurred_at":%[3]q,"actor":%s,"agent":{"name":"claude"},`+
		`"subject":{"type":"tool","id":%q},"execution":{"status":%[2]q%[6]s}%s}`, call, status, at, actor, tool, more, strings.Join(members, ""))
}

func whole(call, actor, tool, end string, members ...string) []string {
	return []string{step(call, actor, tool, noon, "started", members...), step(call, actor, tool, noon, end, members...)}
}

func report(c st.Client, filters ...string) agents.Report {
	c.T.Helper()
	return c.Get("/v1/agents" + st.Query(filters...)).As[agents.Report]()
}

func brief(u agents.Usage) string {
	figure := func(f agents.Figure) string { return fmt.Sprintf("%s+%d?", st.JSON(f.Sum), f.Unknown) }
	return fmt.Sprintf("%d calls %d errors %d denied %d interrupted %d open %d nobody, rows %s bytes %s %v",
		u.Calls, u.Errors, u.Denied, u.Interrupted, u.NeverEnded, u.NoPerson, figure(u.Rows), figure(u.BytesBilled), u.Tables)
}

func want(t *testing.T, got, want string) {
	t.Helper()
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func keys(b agents.Breakdown) string {
	var list []string
	for _, g := range b.Groups {
		list = append(list, fmt.Sprint(strings.Join(strings.Fields(g.Name+" "+g.Agent+" "+g.Tool+" "+g.Day+" "+strings.Split(g.Person, ":")[0]), " "), "=", g.Calls))
	}
	return strings.Join(list, ", ")
}

func TestEachCallCountsOnce(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Config(t))
	s.Record(slices.Concat(
		whole("a", ana, "query", `ok ,"rows":10,"bytes_billed":0,"tables":["sales","crm"]`), whole("b", ana, "query", `ok ,"rows":5,"tables":["sales"]`),
		whole("c", ana, "send", "error"), whole("d", robot, "query", "cancelled"),
		[]string{
			step("e", bia, "drop", noon, "denied"), step("f", bia, "send", noon, "started"),
			step("f", ana, "send", noon, "ok"), // Nobody ends another's call.
			strings.Replace(step("d", robot, "query", noon, `ok ,"rows":1,"bytes_billed":70`), "mcp.tool_call", "mcp.result", 1),
			strings.Replace(step("g", ana, "query", noon, "ok"), "mcp.tool_call", "mcp.request", 1),
			strings.NewReplacer("mcp.tool_call", "mcp.resource_read", `"tool"`, `"resource"`).Replace(step("h", bia, "crm://1", noon, "ok")),
			st.Pix,
		})...)
	r := report(s.Client, wholly)
	want(t, brief(r.Total), "8 calls 1 errors 1 denied 1 interrupted 1 open 1 nobody, rows 16+4? bytes 70+5? [crm sales]")
	want(t, keys(r.Breakdowns[0]), "[email=4, bia=3, =1")
	want(t, keys(r.Breakdowns[2]), "query=3, send=3, drop=1, resources/read=1")
	want(t, brief(r.Breakdowns[2].Groups[1].Usage), "3 calls 1 errors 0 denied 0 interrupted 1 open 0 nobody, rows null+3? bytes null+3? []")
	want(t, st.JSON(r.NeverEnded), `[{"event_id":"f.started","at":"`+noon+`","actor":"bia","agent":"claude","tool":"send"}]`)
	want(t, st.JSON(r.NoPerson), `[{"event_id":"d.started","at":"`+noon+`","actor":"nightly","agent":"claude","tool":"query"}]`)
	want(t, keys(report(s.Client, wholly, "actor=Ana@Example.com", "subject=send", "group_by=Tool, person").Breakdowns[0]), "send [email=2")
	want(t, keys(report(s.As("engineer"), wholly, "subject=resources/read").Breakdowns[2]), "resources/read=1")
	s.Get("/v1/agents?group_by=person,model").Refused(http.StatusBadRequest)
}

func TestACallBelongsToTheDayOnWhichItStarted(t *testing.T) {
	t.Parallel()
	cfg := st.Config(t)
	cfg.TimeZone = time.FixedZone("BRT", -3*60*60)
	s := st.Start(t, cfg)
	s.Record(step("a", bia, "q", "2026-01-13T02:59:59Z", "started"), step("a", bia, "q", "2026-01-13T03:00:01Z", `ok ,"rows":2`))
	first := report(s.Client, "until=2026-01-13", "group_by=day")
	want(t, keys(first.Breakdowns[0])+": "+brief(first.Total), "2026-01-12=1: 1 calls 0 errors 0 denied 0 interrupted 0 open 0 nobody, rows 2+0? bytes null+1? []")
	if second := report(s.Client, "since=2026-01-13"); second.Total.Calls != 0 {
		t.Errorf("the next day has %s", brief(second.Total))
	}
	if recent := report(s.Client); recent.Total.Calls != 0 || time.Since(recent.Window.Since).Round(24*time.Hour) != 30*24*time.Hour {
		t.Errorf("by default, %d calls since %v", recent.Total.Calls, recent.Window.Since)
	}
}

func TestACallThatSeveralLayersSawCountsOnce(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Config(t))
	span := func(trace, id, parent int, tool, more string) string {
		return fmt.Sprintf(`{"traceId":"%032x","spanId":"%016x","parentSpanId":"%016x","traceState":"ot=th:%d","attributes":[%s{"key":"gen_ai.tool.name","value":{"stringValue":%q}}]}`,
			trace, id, parent, trace-1, more, tool)
	}
	s.Record(whole("a", bia, "gatewayed", "ok", fmt.Sprintf(`,"trace_id":"%032x"`, 1))...)
	s.Do(http.MethodPost, "/v1/traces", `{"resourceSpans":[{"scopeSpans":[{"spans":`+st.Array(
		span(1, 3, 2, "layered", `{"key":"trilha.execution.rows","value":{"intValue":7}},`), span(1, 2, 1, "layered", ""), span(1, 1, 0, "layered", ""),
		span(1, 4, 3, "inner", ""), span(1, 5, 0, "gatewayed", ""), span(1, 6, 0, "gatewayed", ""),
		span(2, 1, 2, "looped", ""), span(2, 2, 1, "looped", ""),
	)+`}]}]}`, "Content-Type", "application/json").OK()
	r := report(s.Client, wholly, "group_by=tool")
	want(t, keys(r.Breakdowns[0]), "gatewayed=2, looped=2, inner=1, layered=1")
	want(t, fmt.Sprint(*r.Total.Rows.Sum, r.Total.Sampled, r.Total.NoPerson), "7 2 5")
}

func TestAResourceReadWithAnIdentifierCountsOnce(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Config(t))
	s.Record(strings.NewReplacer("mcp.tool_call", "mcp.resource_read", `"tool"`, `"resource"`).Replace(
		step("a", bia, "crm://c?cpf=[cpf]", noon, "ok", fmt.Sprintf(`,"trace_id":"%032x"`, 1))))
	s.Do(http.MethodPost, "/v1/traces", fmt.Sprintf(`{"resourceSpans":[{"scopeSpans":[{"spans":[{"traceId":"%032x","spanId":"%016[1]x","attributes":[
		{"key":"mcp.method.name","value":{"stringValue":"resources/read"}},{"key":"mcp.resource.uri","value":{"stringValue":"crm://c?cpf=52998224725"}}]}]}]}]}`, 1),
		"Content-Type", "application/json").OK()
	want(t, keys(report(s.Client, wholly, "group_by=tool").Breakdowns[0]), "resources/read=1")
}

func TestMatchedJobsLendTheirCostAndTables(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Config(t))
	s.Record(slices.Concat(whole("labelled", bia, "q", "ok"), whole("named", bia, "q", `ok ,"job_id":"j3","bytes_billed":1`), whole("neither", bia, "q", "ok"))...)
	job := func(id, label string, billed int) string {
		return fmt.Sprintf(`{"job_id":%q,"user_email":"bot@p.iam.gserviceaccount.com","total_bytes_billed":"%d","labels":[%s],`+
			`"referenced_tables":[{"project_id":"p","dataset_id":"d","table_id":%[1]q}]}`, id, billed, label)
	}
	const label = `{"key":"trilha_call","value":"labelled"}`
	for range 2 {
		s.Post("/v1/reconcile?action=mcp.tool_call", st.Array(job("j1", label, 10), job("j2", label, 200), job("j3", "", 3000), job("j4", "", 40000))).OK()
		want(t, brief(report(s.Client, wholly).Total), "3 calls 0 errors 0 denied 0 interrupted 0 open 0 nobody, rows null+3? bytes 3210+1? [p.d.j1 p.d.j2 p.d.j3]")
	}
}

func TestSumsAgreeWithTheCalls(t *testing.T) {
	s := st.Start(t, st.Config(t))
	run := 0
	rapid.Check(t, func(rt *rapid.T) {
		run++
		tool := fmt.Sprint("tool", run)
		var starts, ends []string
		var total agents.Usage
		var rows int64
		for i, end := range rapid.SliceOfN(rapid.SampledFrom([]string{"", "ok", "error", "denied"}), 1, 12).Draw(rt, "ends") {
			// Events that are recorded by hand may share one correlation id among many calls.
			call, actor := fmt.Sprint(tool, "-", i), rapid.SampledFrom([]string{ana, bia, robot}).Draw(rt, "actor")
			flow := strings.NewReplacer(`"correlation_id":"`+call, `"correlation_id":"`+rapid.SampledFrom([]string{call, tool}).Draw(rt, "flow"))
			total.Calls++
			switch end {
			case "denied":
				starts, total.Denied = append(starts, flow.Replace(step(call, actor, tool, noon, end))), total.Denied+1
			case "":
				starts, total.NeverEnded = append(starts, flow.Replace(step(call, actor, tool, noon, "started"))), total.NeverEnded+1
			default:
				starts = append(starts, flow.Replace(step(call, actor, tool, noon, "started")))
				ends, rows = append(ends, flow.Replace(step(call, actor, tool, noon, fmt.Sprintf(`%s ,"rows":%d`, end, i+1)))), rows+int64(i+1)
			}
		}
		s.Record(append(starts, rapid.Permutation(ends).Draw(rt, "order")...)...)
		r := report(s.Client, wholly, "subject="+tool)
		if got := r.Total; got.Calls != total.Calls || got.Denied != total.Denied || got.NeverEnded != total.NeverEnded ||
			got.Rows.Unknown != total.NeverEnded || (got.Rows.Sum == nil) != (rows == 0) || rows > 0 && *got.Rows.Sum != rows {
			rt.Fatalf("got %s, want %s and %d rows", brief(got), brief(total), rows)
		}
	})
}

func TestListsSayThatTheyAreCutAndSumsDoNotWrap(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Config(t))
	var events []string
	for i := range 2600 {
		events = append(events, whole(fmt.Sprint(i), robot, "q", fmt.Sprintf(`ok ,"rows":%d,"tables":["t%04d"]`, int64(math.MaxInt64), 2600-i))...)
	}
	for part := range slices.Chunk(events, 4001) {
		s.Record(part...)
	}
	r := report(s.Client, wholly)
	want(t, fmt.Sprintln(r.Total.Calls, r.Total.NoPerson, len(r.NoPerson), r.NoPerson[0].EventID, r.Total.Tables[99], r.Total.MoreTables, *r.Total.Rows.Sum),
		fmt.Sprintln(2600, 2600, 100, "2599.started", "t0100", true, int64(math.MaxInt64)))
}

func TestReadersCountOnlyWhatTheyMaySee(t *testing.T) {
	t.Parallel()
	cfg := st.Config(t)
	cfg.Confidential = []string{"mcp.prompt_get", "mcp.result"}
	s := st.Start(t, cfg)
	s.Record(append(whole("a", ana, "q", "cancelled"),
		strings.Replace(step("a", ana, "q", noon, `ok ,"rows":3,"tables":["secret"]`), "mcp.tool_call", "mcp.result", 1),
		strings.Replace(step("b", bia, "report", noon, "ok"), "mcp.tool_call", "mcp.prompt_get", 1))...)
	engineer, limited := s.As("engineer"), s.Mint(api.TokenRequest{Name: "limited", Roles: []string{"auditor"}, Actions: []string{"mcp.prompt_get"}})
	want(t, brief(report(s.As("auditor"), wholly).Total), "2 calls 0 errors 0 denied 1 interrupted 0 open 0 nobody, rows 3+1? bytes null+2? [secret]")
	want(t, brief(report(engineer, wholly).Total), "1 calls 0 errors 0 denied 1 interrupted 0 open 0 nobody, rows null+1? bytes null+1? []")
	want(t, keys(report(limited, wholly).Breakdowns[0]), "bia=1")
	// Or an engineer could learn whose pseudonym it is.
	want(t, keys(report(engineer, wholly, "actor=ana@example.com").Breakdowns[0]), "")
}

func TestNamesNeedAReasonAndEveryReadIsRecorded(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Config(t))
	first := s.Record(slices.Concat(whole("a", ana, "q", "ok"), whole("b", bia, "q", "ok"))...)[0].Index
	const reveal = "/v1/agents/reveal?since=2026-01&group_by=person"
	if body := s.Get("/v1/agents?since=2026-01&actor=ana@example.com").OK(); strings.Contains(body, "ana@") {
		t.Errorf("a name without a reason: %s", body)
	}
	s.Post(reveal, `{"reason":" "}`).Refused(http.StatusUnprocessableEntity)
	want(t, keys(s.Post(reveal, `{"reason":"ticket 7"}`).As[agents.Report]().Breakdowns[0]), "ana@example.com [email=1, bia=1")

	searched, revealed := s.Find("action=trilha.searched", "where=metadata.format=agents"), s.Find("action=trilha.revealed")
	if len(searched) != 2 || len(revealed) != 1 || strings.Contains(string(searched[0].Text), "ana@") {
		t.Fatalf("recorded %+v and %+v", searched, revealed)
	}
	want(t, string(searched[1].Metadata), fmt.Sprintf(`{"format":"agents","query":{"since":"2026-01"},"ranges":[[%d,%[1]d],[%d,%[2]d]]}`, first, first+2))
	want(t, string(revealed[0].Metadata), fmt.Sprintf(`{"format":"agents","query":{"since":"2026-01"},"ranges":[[%d,%[1]d]],"reason":"ticket 7"}`, first))

	s.Post("/v1/person/erase", `{"ids":["ana@example.com"],"reason":"request 1","no_legal_duty":true,"confirm":true}`).OK()
	want(t, keys(s.Post(reveal, `{"reason":"ticket 8"}`).As[agents.Report]().Breakdowns[0]), "[email=1, bia=1")
}

// BenchmarkReport adds up b.N calls of two records each, by 200 people.
func BenchmarkReport(b *testing.B) {
	s := st.Start(b, st.Config(b))
	var events []string
	for i := range b.N {
		actor := fmt.Sprintf(`{"type":"user","id":"u%d@example.com"}`, i%200)
		if events = append(events, whole(fmt.Sprint(i), actor, fmt.Sprint("tool", i%20), `ok ,"rows":10,"tables":["sales"]`)...); len(events) == 5000 || i == b.N-1 {
			s.Record(events...)
			events = nil
		}
	}
	b.ResetTimer()
	if r := report(s.Client, wholly); r.Total.Calls != int64(b.N) {
		b.Errorf("counted %s", brief(r.Total))
	}
	b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "calls/s")
}
