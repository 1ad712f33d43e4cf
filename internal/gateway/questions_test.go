package gateway

import (
	"net/http"
	"testing"

	"github.com/trilha-audit/trilha/internal/mcprecord"
)

const (
	form      = `{"message":"Pay R$ 10?","requestedSchema":{"type":"object"}}`
	link      = `{"mode":"url","message":"Pay here","url":"https://pay.example.com/1"}`
	asksForOK = `"inputRequests":{"ok":{"method":"elicitation/create","params":` + form + `}}`
	accepts   = `"inputResponses":{"ok":{"action":"accept","content":{"note":"in my own words"}}}`
)

func TestElicitationInASession(t *testing.T) {
	r := newRig(t, "")
	session, other := r.open(r.ana, "s1"), r.open(r.ana, "s2")
	for i, c := range []struct{ question, action, want string }{
		{form, "accept", "elicitation approved"}, {form, "decline", "elicitation rejected"}, {form, "cancel", "elicitation"}, {link, "accept", "elicitation"},
	} {
		answered := make(chan struct{})
		r.on(func(u *turn) {
			if u.id == "70" {
				u.result("")
				close(answered)
				return
			}
			u.send(request(70, "elicitation/create", c.question))
			<-answered
			u.send(response(i, "{}"))
		})
		stream := r.begin(r.ana, http.MethodPost, toolCall(i, "pay", "{}"), session...)
		stream.until("elicitation/create")
		r.wantIn(r.want("tool_call started", "elicitation")[1].ShownToHuman, "Pay")

		answer := response(70, `{"action":"`+c.action+`","content":{"note":"in my own words"}}`)
		r.wantError(post(r.ana, answer, other...), http.StatusBadRequest, mcprecord.CodeInvalidRequest)
		r.failing.Store(true)
		r.wantError(post(r.ana, answer, session...), http.StatusServiceUnavailable, mcprecord.CodeNotRecorded)
		r.failing.Store(false)
		post(r.ana, answer, session...)
		id := callID(stream.until("result"))
		r.wantError(post(r.ana, answer, session...), http.StatusBadRequest, mcprecord.CodeInvalidRequest)
		decision := r.want("request denied", c.want, "tool_call ok", "request denied")[1]
		r.wantIn(decision.Text, id, `"auth":"client-reported","id":"ana"`, `"message":"Pay`, `"personal":"[vault]"`, `"answer":"`+c.action)
	}
}

func TestElicitationInRounds(t *testing.T) {
	r := newRig(t, "")
	headers := stateless("tools/call", "pay")
	r.answering(`{"resultType":"input_required","requestState":"x",` + asksForOK + `}`)
	asked := callID(post(r.ana, toolCall(1, "pay", `{"to":"a","brl":10}`), headers...).OK())
	r.wantIn(r.want("tool_call started", "elicitation", "tool_call ok")[2].Metadata, `"result_type":"input_required"`)

	r.answering("{}")
	retry := func(arguments, state string) string {
		return request(2, "tools/call", `{"name":"pay","arguments":`+arguments+`,"requestState":"`+state+`",`+accepts+`}`)
	}
	wantUnasked := func() {
		t.Helper()
		r.wantIn(r.want("elicitation", "tool_call started", "tool_call ok")[0].Metadata, `"unasked":true`)
	}
	post(r.ana, retry(`{"to":"a","brl":9999}`, "x"), headers...).OK()
	wantUnasked()
	post(r.ana, retry(`{"to":"a","brl":10}`, "y"), headers...).OK()
	wantUnasked()
	post(r.bob, retry(`{"to":"a","brl":10}`, "x"), headers...).OK()
	wantUnasked()

	r.failing.Store(true)
	r.wantError(post(r.ana, retry(`{"to":"a","brl":10}`, "x"), headers...), http.StatusOK, mcprecord.CodeNotRecorded)
	r.failing.Store(false)
	id := callID(post(r.ana, retry(`{"brl":10, "to":"a"}`, "x"), headers...).OK())
	r.wantIn(r.want("elicitation approved", "tool_call started", "tool_call ok")[0].Text, `"correlation_id":"`+id, `"asked_in":"`+asked, "Pay R$ 10?")
	post(r.ana, retry(`{"to":"a","brl":10}`, "x"), headers...).OK()
	wantUnasked()
}

func TestALinkInAnError(t *testing.T) {
	r := newRig(t, "")
	r.on(func(u *turn) {
		u.json(200, `{"jsonrpc":"2.0","id":1,"error":{"code":-32042,"message":"","data":{"elicitations":[`+link+`]}}}`)
	})
	post(r.ana, toolCall(1, "pay", "{}")).OK()
	r.wantIn(r.want("tool_call started", "elicitation", "tool_call error")[1].ShownToHuman, "Pay here")
}
