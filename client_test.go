package trilha_test

import (
	"bytes"
	"context"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os/exec"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/api"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
)

type roundTripper func(*http.Request) (*http.Response, error)

func (f roundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func clientOf(t testing.TB, s st.Client, opts trilha.Options) *trilha.Client {
	opts.URL, opts.Token = s.URL, s.Token
	client, err := trilha.NewClient(opts)
	st.Check(t, err)
	t.Cleanup(client.Close)
	return client
}

// rewriting returns a transport to s that changes each answer's body.
func rewriting(s st.Client, change func(body string) string) roundTripper {
	return func(r *http.Request) (*http.Response, error) {
		resp, err := s.HTTP.Do(r)
		if err != nil {
			return nil, err
		}
		defer resp.Body.Close()
		body, err := io.ReadAll(resp.Body)
		resp.Body = io.NopCloser(strings.NewReader(change(string(body))))
		return resp, err
	}
}

func login(id string) trilha.Event {
	return trilha.Event{EventID: id, Action: "login", Actor: trilha.Actor{ID: "u1"}}
}

func TestImportsAreLight(t *testing.T) {
	listed, err := exec.Command("go", "list", "-deps", "-f", "{{if not .Standard}}{{.ImportPath}}{{end}}", ".").Output()
	st.Check(t, err)
	for path := range strings.FieldsSeq(string(listed)) {
		if !strings.HasPrefix(path, "github.com/trilha-audit/trilha") && !strings.HasPrefix(path, "golang.org/x/mod/sumdb/") {
			t.Errorf("applications would link %s", path)
		}
	}
}

func TestATokenStaysOffPlainHTTPBeyondThisMachine(t *testing.T) {
	for url, isAllowed := range map[string]bool{
		"http://127.0.0.1:1": true, "http://[::1]:1": true, "http://localhost:1/": true, "https://trilha.example.com": true,
		"http://trilha.example.com": false, "http://192.0.2.1": false, "http://localhost.example.com": false,
		"https://me:secret@trilha.example.com": false, "127.0.0.1:7420": false, "": false,
	} {
		if _, err := trilha.NewClient(trilha.Options{URL: url, Token: "t"}); (err == nil) != isAllowed || strings.Contains(fmt.Sprint(err), "secret") {
			t.Errorf("%s: %v", url, err)
		}
	}
}

func TestRawEventsKeepTheirBytes(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Config(t))
	answer, err := clientOf(t, s.Client, trilha.Options{}).RecordJSON(t.Context(),
		[]byte("\uFEFF{\r\n \"action\": \"a\", \"actor\": {\"id\": \"x\"},\r\n \"metadata\": [2300.10, 9007199254740993, \"a\\nb\"]\r\n}\r\n"), []byte(st.Event("two", "a", "x")))
	st.Check(t, err)
	found := s.Find()
	if len(found) != 2 || found[0].EventID != answer.Receipts[0].EventID || string(found[0].Metadata) != `[2300.10,9007199254740993,"a\nb"]` {
		t.Errorf("got %+v for %+v", found, answer)
	}
}

func TestOnlyAnEventsOwnFaultIsItsRefusal(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Config(t))
	s.Record(st.Event("taken", "login", "other"))
	client := clientOf(t, s.Mint(api.TokenRequest{Name: "app", Roles: []string{"writer"}, Actions: []string{"login"}}), trilha.Options{})
	good := []byte(st.Event("good", "login", "u1"))
	for status, events := range map[int][]string{
		400: {`{"action":"login","action":"login"}`, `{"rationale": ana@example.com}`, string(good) + "\n" + string(good), "[" + string(good) + "]", "{\"a\":\"\n\"}", ""},
		403: {st.Event("e", "pay", "u1")},
		409: {st.Event("taken", "login", "u1")},
		413: {st.Event("e", "login", "u1", `"input":"`+strings.Repeat("x", trilha.MaxRequestBytes)+`"`)},
		422: {st.Event("e", "login", "u1", `"ts":1`)},
	} {
		for _, event := range events {
			_, err := client.RecordJSON(t.Context(), good, []byte(event))
			position, _ := trilha.RefusedEvent(err)
			problem, _ := errors.AsType[*trilha.Problem](err)
			failed, _ := errors.AsType[*trilha.RecordError](err)
			if position != 1 || problem.Status != status || failed.MaybeRecorded || errors.Is(err, trilha.ErrUnavailable) || strings.Contains(err.Error(), "ana@") {
				t.Errorf("%.60q: got %v, want a %d for event 1", event, err, status)
			}
		}
	}
	bad := login("")
	bad.Metadata = jsontext.Value(`{"ana@example.com": }`)
	_, err := client.Record(t.Context(), bad)
	if _, ok := trilha.RefusedEvent(err); !ok || strings.Contains(err.Error(), "ana@") {
		t.Errorf("a broken raw value: %v", err)
	}
	for _, stranger := range []st.Client{s.With("wrong"), s.As("auditor")} {
		_, err := clientOf(t, stranger, trilha.Options{}).Record(t.Context(), login(""))
		if _, ok := trilha.RefusedEvent(err); ok || err == nil {
			t.Errorf("a token that may not record: %v", err)
		}
	}
	if ids := s.IDs(); ids != "taken" {
		t.Errorf("the trail has %s", ids)
	}
}

func TestReceiptsAreNotTakenOnTrust(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Config(t))
	key, older := st.ReadFile(t, s.Started.KeyFile), s.Get("/v1/checkpoint").OK()
	otherKey := s.Post("/v1/trails", `{"name":"other"}`).As[api.NewTrail]().PublicKey
	for name, c := range map[string]struct {
		key    string
		change func(*trilha.Receipts)
		want   error
	}{
		"as sent":             {key, func(*trilha.Receipts) {}, nil},
		"another trail's key": {otherKey, func(*trilha.Receipts) {}, trilha.ErrBadCheckpoint},
		"an older checkpoint": {key, func(r *trilha.Receipts) { r.Checkpoint = older }, trilha.ErrBadCheckpoint},
		"a changed size":      {key, func(r *trilha.Receipts) { r.Checkpoint = strings.Replace(r.Checkpoint, "\n", "\n9", 1) }, trilha.ErrBadCheckpoint},
		"no checkpoint":       {key, func(r *trilha.Receipts) { r.Checkpoint = "" }, trilha.ErrBadCheckpoint},
		"no receipt":          {"", func(r *trilha.Receipts) { r.Receipts = nil }, trilha.ErrNotTrilha},
		"another's receipt":   {"", func(r *trilha.Receipts) { r.Receipts[0].EventID = "other" }, trilha.ErrNotTrilha},
	} {
		client := clientOf(t, s.Client, trilha.Options{PublicKey: c.key, Transport: rewriting(s.Client, func(body string) string {
			answer := st.Decode[trilha.Receipts](t, []byte(body))
			c.change(&answer)
			return st.JSON(answer)
		})})
		_, err := client.Record(t.Context(), login(""))
		if failed, ok := errors.AsType[*trilha.RecordError](err); !errors.Is(err, c.want) || ok && !failed.MaybeRecorded {
			t.Errorf("%s: got %v, want %v", name, err, c.want)
		}
	}
}

func TestSearchFetchesPagesAsTheyAreNeeded(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Config(t))
	var requests atomic.Int64
	client := clientOf(t, s.Client, trilha.Options{Transport: rewriting(s.Client, func(body string) string {
		requests.Add(1)
		return body
	})})
	s.Record(st.Event("a", "x", "u"), st.Event("b", "x", "u"), st.Event("c", "x", "u"), st.Event("d", "x", "u"), st.Event("e", "x", "u"))
	search := client.Search(t.Context(), url.Values{"limit": {"2"}, "order": {"asc"}})
	for _, want := range []string{"abc", "abcde"} {
		var got string
		requests.Store(0)
		for entry, err := range search {
			st.Check(t, err)
			if got += st.Decode[trilha.Event](t, entry.Record).EventID; got == "abc" && want == got {
				break
			}
		}
		if got != want || requests.Load() != int64(len(want)+1)/2 {
			t.Errorf("got %s in %d requests, want %s", got, requests.Load(), want)
		}
	}
	for name, values := range (url.Values{"actr": {"u"}, "person": nil}) {
		var last error
		for _, last = range client.Search(t.Context(), url.Values{name: values}) {
		}
		if problem, ok := errors.AsType[*trilha.Problem](last); !ok || problem.Field != name {
			t.Errorf("%s=%q: %v", name, values, last)
		}
	}
}

func TestAnExportIsWholeOrAnError(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Config(t))
	s.Record(st.Event("a", "x", "u"), st.Event("b", "y", "u"))
	var whole bytes.Buffer
	st.Check(t, clientOf(t, s.Client, trilha.Options{}).Export(t.Context(), &whole, "jsonl", url.Values{"action": {"x"}}))
	if want := s.Get("/v1/export?format=jsonl&action=x").OK(); whole.String() != want {
		t.Errorf("got %s, want %s", &whole, want)
	}

	cut := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = w.Write(whole.Bytes())
		_ = http.NewResponseController(w).Flush()
		panic(http.ErrAbortHandler)
	}))
	defer cut.Close()
	var part bytes.Buffer
	err := clientOf(t, st.Client{URL: cut.URL, Token: "t"}, trilha.Options{}).Export(context.Background(), &part, "jsonl", url.Values{"person": {"ana@example.com"}})
	if !errors.Is(err, io.ErrUnexpectedEOF) || strings.Contains(err.Error(), "ana") || part.Len() != whole.Len() {
		t.Errorf("a broken export wrote %d bytes, and gave %v", part.Len(), err)
	}
}
