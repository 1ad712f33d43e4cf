package gateway

import (
	"net/http"
	"testing"

	"github.com/trilha-audit/trilha/internal/mcprecord"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
)

func (r *rig) startTask(c st.Client, handle string) (id string) {
	r.Helper()
	r.answering(handle)
	id = callID(post(c, toolCall(1, "slow", "{}")).OK())
	r.want("tool_call started", "message")
	return id
}

func (r *rig) askTask(c st.Client, method, task, answer string) st.Answer {
	r.answering(answer)
	return post(c, request(1, method, `{"taskId":"`+task+`"}`))
}

func TestTasksOf2025(t *testing.T) {
	r := newRig(t, "")
	id := r.startTask(r.ana, `{"task":{"taskId":"t1","status":"working","ttl":null}}`)
	r.askTask(r.ana, "tasks/get", "t1", `{"taskId":"t1","status":"completed"}`).OK()
	r.wantIn(r.want("request ok")[0].CorrelationID, id)
	r.wantIn(r.askTask(r.ana, "tasks/result", "t1", costly).OK(), cpf)
	r.wantIn(r.want("tool_call ok")[0].Text, id+".ended", `"rows":3`)
	r.askTask(r.ana, "tasks/result", "t1", costly).OK()
	r.wantNotIn(r.want("result ok")[0].Text, `"rows"`)
	r.wantSeen(2)

	r.startTask(r.bob, `{"task":{"taskId":"t2"}}`)
	r.answering(`{"tasks":[{"taskId":"t1"},{"taskId":"t2"},{"taskId":"t3"}],"nextCursor":"c"}`)
	r.wantIn(post(r.bob, request(1, "tasks/list", "{}")).OK(), `"tasks":[{"taskId":"t2"}]`, "nextCursor")
	r.askTask(r.bob, "tasks/cancel", "t2", `{"taskId":"t2","status":"cancelled"}`).OK()
	r.want("request ok", "request started", "tool_call cancelled", "request ok")

	r.startTask(r.ana, `{"task":{"taskId":"t4"}}`)
	r.failing.Store(true)
	r.wantError(r.askTask(r.ana, "tasks/result", "t4", costly), http.StatusOK, mcprecord.CodeNotRecorded)
	r.failing.Store(false)

	r.answering(`{"task":{"taskId":"t5","ttl":500}}`)
	post(r.ana, toolCall(1, "slow", "{}"))
	r.want("tool_call started", "message", "tool_call unknown")
}

func TestTasksOf2026(t *testing.T) {
	r := newRig(t, "")
	id := r.startTask(r.ana, `{"resultType":"task","taskId":"t1","status":"working"}`)
	for _, steps := range [][]string{{"elicitation", "request ok"}, {"request ok"}} {
		r.askTask(r.ana, "tasks/get", "t1", `{"taskId":"t1","status":"input_required",`+asksForOK+`}`).OK()
		r.want(steps...)
	}
	r.answering("{}")
	post(r.ana, request(1, "tasks/update", `{"taskId":"t1",`+accepts+`}`), stateless("tasks/update", "t1")...).OK()
	r.wantIn(r.want("elicitation approved", "request started", "request ok")[0].Text, id, "Pay R$ 10?")

	const done = `{"taskId":"t1","status":"completed","result":{"isError":true,"content":[{"text":"` + cpf + `"}]}}`
	r.askTask(r.ana, "tasks/get", "t1", done).OK()
	r.want("tool_call error", "request ok")

	r.on(func(u *turn) { u.send(notification("notifications/tasks", done), response(1, "{}")) })
	listen := request(1, "subscriptions/listen", `{"notifications":{"taskIds":["t1"]}}`)
	r.wantIn(post(r.ana, listen).OK(), cpf)
	r.want("result error", "message")
	r.wantNotIn(post(r.bob, listen).OK(), cpf)
	if withheld := r.want("message")[0]; detailsOf(withheld)["withheld"] != true {
		t.Errorf("got %s", withheld.Text)
	}
	r.wantSeen(2)

	r.startTask(r.ana, `{"resultType":"task","taskId":"t2"}`)
	r.askTask(r.ana, "tasks/get", "t2", `{"taskId":"t2","status":"failed","error":{"code":-32603}}`).OK()
	r.want("tool_call error", "request ok")
}

func TestTasksBelongToWhoeverStartedThem(t *testing.T) {
	r := newRig(t, "")
	r.startTask(r.ana, `{"resultType":"task","taskId":"anas-task"}`)
	for _, method := range []string{"tasks/get", "tasks/result", "tasks/cancel", "tasks/update"} {
		// Not even a server that answers for any task gives it away.
		r.answering(costly)
		r.wantNotIn(post(r.bob, request(1, method, `{"taskId":"anas-task"}`), stateless(method, "anas-task")...).Body, cpf)
		r.wantNotIn(r.last().body+r.last().Header.Get(headerName), "anas-task")
		r.want("request denied")
	}
	r.on(func(u *turn) {
		u.send(request(4, "elicitation/create", `{"message":"`+cpf+`","_meta":{"io.modelcontextprotocol/related-task":{"taskId":"anas-task"}}}`))
	})
	r.wantNotIn(r.bob.Get(Path).Body, cpf)
}
