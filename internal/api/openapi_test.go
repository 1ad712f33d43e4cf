package api_test

import (
	"cmp"
	"fmt"
	"mime"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/santhosh-tekuri/jsonschema/v6"

	st "github.com/trilha-audit/trilha/internal/server/servertest"
)

// A document is the served one, as a library that did not write it reads it.
type document struct {
	*openapi3.T
	operations map[string]*openapi3.Operation
	// schemas has JSON Schema 2020-12 itself, which openapi3 gives up at a $ref.
	schemas *jsonschema.Compiler
}

func loadDocument(c st.Client) document {
	c.T.Helper()
	text := []byte(c.With("").Get("/openapi.json").OK())
	loaded, err := openapi3.NewLoader().LoadFromData(text)
	st.Check(c.T, err)
	doc := document{loaded, map[string]*openapi3.Operation{}, jsonschema.NewCompiler()}
	doc.schemas.AssertFormat()
	st.Check(c.T, doc.schemas.AddResource("urn:openapi", st.Decode[any](c.T, text)))
	for path, item := range loaded.Paths.Map() {
		for method, op := range item.Operations() {
			doc.operations[method+" "+path] = op
		}
	}
	return doc
}

// validate checks text against the schema of a part of a route, such as requestBody.
func (doc document) validate(t *testing.T, route, part, mediaType, text string) error {
	t.Helper()
	method, path, _ := strings.Cut(route, " ")
	escape := func(key string) string { return url.PathEscape(strings.ReplaceAll(key, "/", "~1")) }
	schema, err := doc.schemas.Compile(fmt.Sprintf("urn:openapi#/paths/%s/%s/%s/content/%s/schema", escape(path), strings.ToLower(method), part, escape(mediaType)))
	st.Check(t, err)
	return schema.Validate(st.Decode[any](t, []byte(text)))
}

func (doc document) checkAnswer(t *testing.T, route string, answer st.Answer) {
	t.Helper()
	status := "default"
	if answer.Status == http.StatusOK {
		status = "200"
	}
	mediaType, _, err := mime.ParseMediaType(answer.Header.Get("Content-Type"))
	st.Check(t, err)
	switch content := doc.operations[route].Responses.Value(status).Value.Content[mediaType]; {
	case content == nil:
		t.Errorf("the document has no %s for a %d", mediaType, answer.Status)
	case content.Schema != nil:
		if err := doc.validate(t, route, "responses/"+status, mediaType, answer.Body); err != nil {
			t.Errorf("the answer does not fit the document: %v", err)
		}
	}
}

func TestDocumentIsValid(t *testing.T) {
	t.Parallel()
	doc := loadDocument(st.Start(t, st.Config(t)).Client)
	if err := doc.Validate(t.Context()); err != nil || !strings.HasPrefix(doc.OpenAPI, "3.1.") {
		t.Fatalf("version %s: %v", doc.OpenAPI, err)
	}
	// Two types of one name would show here as one with the wrong fields.
	required := map[string]string{
		"Event": "action actor", "Actor": "id", "Party": "", "Reviewer": "", "Agent": "", "Ref": "", "Execution": "", "Changes": "", "Grant": "",
		"Receipts": "checkpoint receipts", "Receipt": "duplicate event_id hash index recorded_at",
		"Page": "events next_cursor window", "Entry": "hash index record seal", "Window": "time_zone",
		"RevealRequest": "reason", "Revealed": "erased event originals", "Original": "pointer salt value",
		"BundleRequest": "", "VerifyRequest": "", "Report": "attested_size detail origin originals records removed size verdict", "Removals": "expired ordered",
		"Identity": "name roles trail", "TokenRequest": "name roles", "TokenInfo": "created_at created_by name roles",
		"NewToken": "created_at created_by name roles token", "TokenList": "tokens",
		"TrailRequest": "name", "TrailInfo": "name origin public_key", "NewTrail": "name origin owner_token public_key", "TrailList": "trails",
		"ReportRequest": "ids", "PersonalData": "automated_decisions events kept made_at readers", "EraseRequest": "ids reason", "HoldOrder": "reason",
		"Rules": "", "RetentionRule": "action keep", "MaskingRule": "", "RemovalRequest": "event_ids reason", "Removal": "event_ids id proposed_at proposed_by ranges reason",
		"Problem": "detail status title",
	}
	for name, schema := range doc.Components.Schemas {
		want, isKnown := required[name]
		if got := strings.Join(slices.Sorted(slices.Values(schema.Value.Required)), " "); isKnown && got != want {
			t.Errorf("%s requires %q, want %q", name, got, want)
		}
		delete(required, name)
	}
	if len(required) > 0 {
		t.Errorf("there is no schema for %v", required)
	}

	for route, op := range doc.operations {
		if op.RequestBody == nil {
			continue
		}
		body := op.RequestBody.Value
		if body.Required != (rows[route].body != "") {
			t.Errorf("%s: the document says that a body is required: %v", route, body.Required)
		} else if body.Content["application/octet-stream"] != nil {
			continue // A file has no schema.
		} else if err := doc.validate(t, route, "requestBody", "application/json", cmp.Or(rows[route].body, "{}")); err != nil {
			t.Errorf("%s: %v", route, err)
		}
	}
}

func TestDocumentAndServerAgreeOnEvents(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Config(t))
	doc := loadDocument(s.Client)
	validate := func(body string) error {
		return doc.validate(t, "POST /v1/events", "requestBody", "application/json", body)
	}
	with := func(members string) string { return `{"action":"a","actor":{"id":"x"},` + members + `}` }

	good := []string{
		st.Pix, st.Array(st.Pix), with(`"execution":{"amount":"-0.5","rows":0,"duration_ms":1.5}`), with(`"versions":{"rules":"3"}`),
		with(`"reviewer":{"id":"y","at":"2026-01-12T14:32:11-03:00"}`), with(`"source":null,"subject":null,"decision":null,"about":null,"execution":{"rows":null}`),
	}
	for _, value := range []string{`"text"`, `1.50`, `[1,"a"]`, `{"a":{"b":[true]}}`, `false`, `null`} {
		for field := range strings.FieldsSeq("input personal proposal citations shown_to_human context metadata") {
			good = append(good, with(`"`+field+`":`+value))
		}
		good = append(good, with(`"changes":{"before":`+value+`,"after":`+value+`}`))
	}
	for _, body := range good {
		if s.Post("/v1/events", body).OK(); validate(body) != nil {
			t.Errorf("the document refuses %s: %v", body, validate(body))
		}
	}

	for _, body := range []string{
		`[]`, `{"action":"a"}`, `{"actor":{"id":"x"}}`, `{"action":"a","actor":{}}`, `{"action":null,"actor":{"id":"x"}}`, `{"action":"a","actor":{"id":"x","type":"robot"}}`,
		with(`"ts":1`), with(`"nonce":"00"`), with(`"decision":"maybe"`), with(`"subject":{"name":"x"}`), with(`"versions":{"rules":3}`),
		with(`"execution":{"amount":2300}`), with(`"execution":{"amount":"2.300,00"}`), with(`"grant":{"limit":"lots"}`), with(`"execution":{"rows":-1}`),
		with(`"event_id":"` + strings.Repeat("x", 513) + `"`), with(`"seen":["` + strings.Repeat("x", 513) + `"]`),
	} {
		if answer := s.Post("/v1/events", body); answer.Status == http.StatusOK || validate(body) == nil {
			t.Errorf("%.100s: the server answers %d, and the document %v", body, answer.Status, validate(body))
		}
	}
}
