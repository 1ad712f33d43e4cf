package gateway

import (
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/mcprecord"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
)

func TestACallsTwoRecords(t *testing.T) {
	r := newRig(t, "name: warehouse\nid_columns: [customer_id]")
	session := r.open(r.ana, "s1")
	const content = `"content":[{"text":"[{\"cpf\":\"52998224725\",\"customer_id\":\"c-77\",\"note\":\"very private\"}]","type":"text"}]`
	r.on(func(u *turn) {
		if got := r.trail.IDs("source=mcp"); got != callID(u.body)+".started" {
			t.Errorf("as the tool ran, the trail had %q", got)
		}
		u.result(`{"resultType":"complete",` + content + `,"_meta":{"io.github.trilha-audit/execution":
			{"query":"SELECT 1","job_id":"job_9","metric_version":"revenue@3","tables":["sales.orders"],"rows":0,"bytes_billed":"10485760"}}}`)
	})
	answer := post(r.ana, request(1, "tools/call", `{"name":"run_sql","arguments":{"limit": 2300.10},"_meta":{"io.github.trilha-audit/call-id":"forged",
		"traceparent":"00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01"}}`), session...)

	found, id := r.want("tool_call started", "tool_call ok"), callID(answer.OK())
	r.wantIn(answer.Body, content)
	r.wantIn(r.last().body, `"arguments":{"limit": 2300.10}`, id)
	r.wantNotIn(r.last().body, "forged")
	for _, f := range found {
		r.wantIn(f.Text, `"correlation_id":"`+id+`"`, `"actor":{"auth":"trilha-token","id":"ana","type":"user"}`, `"agent":{"name":"chat","version":"7"}`,
			`"subject":{"id":"run_sql","type":"tool"}`, `"session_id":"s1"`, `"trace_id":"4bf92f3577b34da6a3ce929d0e0e4736"`, `"server":"warehouse"`)
	}
	r.wantIn(found[0].Text, `"proposal":{"limit":2300.10}`)
	r.wantIn(found[1].Text, `"bytes_billed":10485760,"duration_ms":`, `"job_id":"job_9","metric_version":"revenue@3","query":"SELECT 1"`, `"rows":0`, `"tables":["sales.orders"]`)

	revealed := r.trail.Post("/v1/events/"+id+".ended/reveal", `{"reason":"a test"}`).As[trilha.Revealed]()
	r.wantIn(revealed.Event, fmt.Sprintf(`"result_hash":"sha256:%x"`, sha256.Sum256([]byte("{"+content+"}"))))
	r.wantNotIn(revealed.Event, "very private")
	r.wantSeen(1)
	if got := r.trail.IDs("person=c-77"); got != id+".ended" {
		t.Errorf("the id column found %q", got)
	}
}

func TestResourcesAndPrompts(t *testing.T) {
	r := newRig(t, "")
	for _, uri := range []string{"crm://customers?cpf=52998224725", "crm://customers/52998224725/orders"} {
		post(r.ana, request(1, "resources/read", `{"uri":"`+uri+`"}`)).OK()
		read := r.want("resource_read started", "resource_read ok")
		r.wantIn(read[1].Text, `"subject":{"id":"`+strings.Replace(uri, "52998224725", "[cpf]", 1)+`","type":"resource"}`)
		r.wantNotIn(read[0].Text, "52998224725")
		r.wantIn(r.trail.Post("/v1/events/"+read[0].EventID+"/reveal", `{"reason":"a test"}`).OK(), uri)
	}
	r.wantSeen(2)

	post(r.ana, request(1, "resources/read", `{"uri":"crm://orders/11987654321"}`)).OK()
	r.wantIn(r.want("resource_read started", "resource_read ok")[0].Text, `"proposal":{"uri":"crm://orders/11987654321"}`, `"id":"crm://orders/11987654321"`)

	post(r.ana, request(1, "prompts/get", `{"name":"review","arguments":{"tone":"dry"}}`)).OK()
	r.wantIn(r.want("prompt_get started", "prompt_get ok")[0].Text, `"proposal":{"tone":"dry"}`, `"subject":{"id":"review","type":"prompt"}`)
}

func TestWhatAToolDoesNotReportIsUnknown(t *testing.T) {
	r := newRig(t, "query_arguments: {run_sql: sql}")
	r.answering(`{"content":[],"_meta":{"io.github.trilha-audit/execution":{"rows":-1,"bytes_billed":"a lot","tables":"x","jobId":"j"}}}`)
	post(r.ana, toolCall(1, "run_sql", `{"sql":"SELECT 2"}`)).OK()
	found := r.want("tool_call started", "tool_call ok")
	if e := found[1].Execution; e.Query != "SELECT 2" || e.Rows != nil || e.BytesBilled != nil || e.Tables != nil || found[0].Execution.Query != e.Query {
		t.Errorf("got %s", found[1].Text)
	}
	r.wantIn(found[1].Metadata, `"unread":["rows","bytes_billed","tables","jobId"]`)
}

func TestNoRecordNoCall(t *testing.T) {
	r := newRig(t, "")
	r.failing.Store(true)
	for _, message := range []string{
		toolCall(1, "drop", "{}"), request(1, "resources/read", `{"uri":"a://b"}`), request(1, "prompts/get", `{"name":"p"}`), request(1, "acme/run", "{}"),
	} {
		r.wantError(post(r.ana, message), http.StatusOK, mcprecord.CodeNotRecorded)
	}
	r.wantError(post(r.ana, notification("notifications/acme/run", "{}")), http.StatusServiceUnavailable, mcprecord.CodeNotRecorded)
	r.failing.Store(false)
	r.trail.Stop()
	r.wantError(post(r.ana, toolCall(1, "drop", "{}")), http.StatusServiceUnavailable, mcprecord.CodeNotRecorded)
	if len(r.got()) > 0 {
		t.Errorf("the server got %s", r.last().body)
	}
}

func TestNoSecondRecordNoResult(t *testing.T) {
	r := newRig(t, "")
	const secret = "the rows"
	for _, answer := range []func(*turn){
		func(u *turn) { u.result(textResult(secret)) },
		func(u *turn) { u.send(response(1, textResult(secret))) },
		func(u *turn) { u.json(400, `{"jsonrpc":"2.0","id":1,"error":{"code":1,"message":"the rows"}}`) },
		func(u *turn) { http.Error(u.w, secret, http.StatusInternalServerError) },
		func(u *turn) { u.result(`{"task":{"taskId":"t","statusMessage":"the rows"}}`) },
		func(u *turn) { u.send(notification("notifications/message", `{"data":"the rows"}`)) },
		func(u *turn) { u.send(request(5, "sampling/createMessage", `{"systemPrompt":"the rows"}`)) },
		func(u *turn) { u.send(request(5, "elicitation/create", `{"message":"the rows"}`)) },
	} {
		r.failing.Store(false)
		r.on(func(u *turn) {
			r.failing.Store(true)
			answer(u)
		})
		got := post(r.ana, toolCall(1, "read", "{}"))
		r.wantError(got, http.StatusOK, mcprecord.CodeNotRecorded)
		r.wantIn(got.Body, `"id":1`)
		r.wantNotIn(got.Body, secret)
		r.want("tool_call started")
	}
	r.answering(`{"tools":[{"name":"the rows"}]}`)
	r.wantError(post(r.ana, request(1, "tools/list", "{}")), http.StatusOK, mcprecord.CodeNotRecorded)
}

func TestFailedCalls(t *testing.T) {
	r := newRig(t, "max_result_mb: 2")
	large := textResult(strings.Repeat("x", 2<<20))
	for _, c := range []struct {
		status, clientGets string
		answer             func(*turn)
	}{
		{"error", cpf, func(u *turn) { u.result(`{"isError":true,"content":[{"text":"no ` + cpf + `"}]}`) }},
		{"error", cpf, func(u *turn) { u.json(200, `{"jsonrpc":"2.0","id":1,"error":{"code":7,"message":"`+cpf+`"}}`) }},
		{"error", cpf, func(u *turn) { u.json(400, `{"jsonrpc":"2.0","id":null,"error":{"code":7,"message":"`+cpf+`"}}`) }},
		{"error", cpf, func(u *turn) { http.Error(u.w, cpf, http.StatusBadRequest) }},
		{"unknown", cpf, func(u *turn) { http.Error(u.w, cpf, http.StatusGatewayTimeout) }},
		{"error", "upstream's address and token", func(u *turn) { http.Error(u.w, cpf, http.StatusUnauthorized) }},
		{"error", "upstream's address and token", func(u *turn) { http.Redirect(u.w, u.Request, "/mcp/", http.StatusTemporaryRedirect) }},
		{"error", "larger than 2 MiB", func(u *turn) { u.result(large) }},
		{"error", "larger than 2 MiB", func(u *turn) { u.send(response(1, large)) }},
		{"error", "has a key twice", func(u *turn) { u.result(`{"content":[],"content":["` + cpf + `"]}`) }},
		{"error", "batches", func(u *turn) { u.json(200, "["+response(1, textResult(cpf))+"]") }},
		{"error", "levels deep", func(u *turn) {
			u.result(strings.Repeat(`{"a":`, 99) + textResult(large[:1<<16]) + strings.Repeat("}", 99))
		}},
		{"unknown", "held no answer", func(u *turn) { u.w.WriteHeader(http.StatusAccepted) }},
		{"unknown", "ended before its answer", func(u *turn) { u.stream("data: " + response(1, textResult(cpf))) }},
		{"unknown", "ended before its answer", func(*turn) { panic(http.ErrAbortHandler) }},
	} {
		r.on(c.answer)
		body := post(r.ana, toolCall(1, "read", "{}")).Body
		if r.wantIn(body, c.clientGets); c.clientGets != cpf {
			r.wantNotIn(body, cpf)
		}
		r.want("tool_call started", "tool_call "+c.status)
	}
	r.wantSeen(5)

	r.on(func(u *turn) { u.json(200, response(2, textResult("another's"))) })
	r.wantNotIn(post(r.ana, toolCall(1, "read", "{}")).Body, "another's")
	r.want("tool_call started", "message", "tool_call unknown")
}

func TestAServerThatIsDown(t *testing.T) {
	r := newTrail(t, "")
	down := httptest.NewServer(nil)
	r.opts.Upstream = down.URL
	r.start()
	down.Close()
	r.wantIn(post(r.ana, toolCall(1, "read", "{}")).Body, "cannot be reached")
	r.want("tool_call started", "tool_call error")
}

func TestEveryOtherCarrierOfDataLeavesARecord(t *testing.T) {
	r := newRig(t, "")
	data, seen := `{"text":"`+cpf+`"}`, 0
	r.answering(data)
	for method, steps := range map[string][]string{
		"completion/complete": {"request started", "request ok"}, "acme/run": {"request started", "request ok"},
		"tools/list": {"request ok"}, "prompts/list": {"request ok"}, "resources/list": {"request ok"}, "resources/templates/list": {"request ok"},
		"ping": {"request ok"}, "server/discover": {"request ok"},
	} {
		r.wantIn(post(r.ana, request(1, method, "{}")).OK(), cpf)
		r.wantIn(r.want(steps...)[0].Text, `"subject":{"id":"`+method+`","type":"method"}`)
		seen++
	}
	for _, message := range []string{
		notification("notifications/progress", `{"progressToken":1,"progress":1,"message":"`+cpf+`"}`),
		notification("notifications/message", data), notification("notifications/acme", data),
		notification("notifications/tools/list_changed", data), request(9, "sampling/createMessage", data),
	} {
		r.on(func(u *turn) { u.send(message, response(1, "{}")) })
		body := post(r.ana, toolCall(1, "read", "{}")).OK()
		r.wantIn(body, message)
		r.wantIn(r.want("tool_call started", "message", "tool_call ok")[1].CorrelationID, callID(body))

		r.on(func(u *turn) { u.send(message) })
		r.wantIn(r.ana.Get(Path).OK(), message)
		r.want("message")
		seen += 2
	}
	r.wantSeen(seen)

	r.on(func(u *turn) {
		u.stream(": " + cpf + "\nother: " + cpf + "\n\n")
		u.send(notification("notifications/progress", `{"progressToken":1,"progress":1}`), response(1, "{}"))
	})
	body := post(r.ana, request(1, "ping", "{}")).OK()
	r.wantIn(body, ":\n\n", "notifications/progress")
	r.wantNotIn(body, cpf)
	r.want()
}

func TestManyIdentifiersGoInSeveralRecords(t *testing.T) {
	r := newRig(t, "")
	var rows strings.Builder
	for i := range 10_500 {
		fmt.Fprintf(&rows, "p%d@example.com,%s\n", i, strings.Repeat("-", 100))
	}
	result := textResult(rows.String())
	r.on(func(u *turn) { u.send(response(1, result)) })
	r.wantIn(post(r.ana, toolCall(1, "read", "{}")).OK(), result[:len(result)-1])
	found, people := r.want("tool_call started", "seen", "tool_call ok"), map[string]bool{}
	for _, f := range found {
		for _, pseudonym := range f.Mentions {
			people[pseudonym] = true
		}
	}
	if len(people) != 10_500 || found[1].CorrelationID != found[0].CorrelationID || len(r.trail.Find("person=P10499@example.com")) != 1 {
		t.Errorf("%d people were seen", len(people))
	}
}

func TestOddCallsAreRecorded(t *testing.T) {
	r := newRig(t, "query_arguments: {q: sql}")
	long := st.JSON(strings.Repeat("é/"+cpf, 1000))
	for _, message := range []string{
		toolCall(`"`+cpf+`"`, "", "null"), toolCall("8.0", "trilha.created", `"text"`), toolCall("-0", cpf, "[1e999]"),
		toolCall(1, "q", `{"sql":"`+strings.Repeat("SELECT 1; ", 300_000)+`"}`),
		request(1, "tools/call", `{"name":`+long+`,"_meta":{"traceparent":7,"io.modelcontextprotocol/clientInfo":{"name":`+long+`,"version":"`+cpf+`"}}}`),
		request(1, "tools/call", `{"name":"\u0000\n","_meta":null}`),
	} {
		r.on(func(u *turn) {
			u.json(200, response(strings.NewReplacer("8.0", "8", "-0", "0").Replace(u.id), "{\"text\":\"cut \\ud83d \xff\"}"))
		})
		r.wantIn(post(r.ana, message).OK(), `cut \ud83d`)
		for _, f := range r.want("tool_call started", "tool_call ok") {
			r.wantNotIn(f.Text, cpf[:7])
		}
	}
}
