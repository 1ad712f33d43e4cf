package servertest

import (
	"encoding/json/v2"
	"errors"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/trilha-audit/trilha"
)

// A Client calls a server with one token, or with none.
type Client struct {
	T          testing.TB
	URL, Token string
	HTTP       *http.Client
}

// With returns a client for another token.
func (c Client) With(token string) Client {
	c.Token = token
	return c
}

// In returns a client whose failures are a subtest's.
func (c Client) In(t testing.TB) Client {
	c.T = t
	return c
}

// Try sends a request, with headers given as names and values in turn. It may
// be called from any goroutine.
func (c Client) Try(method, path, body string, headers ...string) (Answer, error) {
	req, err := http.NewRequest(method, c.URL+path, strings.NewReader(body))
	if err != nil {
		return Answer{}, err
	}
	if c.Token != "" {
		req.Header.Set("Authorization", "Bearer "+c.Token)
	}
	for i := 0; i < len(headers); i += 2 {
		req.Header.Set(headers[i], headers[i+1])
	}
	resp, err := c.HTTP.Do(req)
	if err != nil {
		return Answer{}, err
	}
	return readAnswer(c.T, method+" "+path, resp)
}

// Do is Try for a request that must be answered.
func (c Client) Do(method, path, body string, headers ...string) Answer {
	c.T.Helper()
	answer, err := c.Try(method, path, body, headers...)
	Check(c.T, err)
	return answer
}

// Get is Do for GET.
func (c Client) Get(path string) Answer {
	c.T.Helper()
	return c.Do(http.MethodGet, path, "")
}

// Post is Do for POST.
func (c Client) Post(path, body string) Answer {
	c.T.Helper()
	return c.Do(http.MethodPost, path, body)
}

// An Answer is a response, read to its end.
type Answer struct {
	Status int
	Header http.Header
	Body   string

	t       testing.TB
	request string
}

func readAnswer(t testing.TB, request string, resp *http.Response) (Answer, error) {
	body, err := io.ReadAll(resp.Body)
	return Answer{resp.StatusCode, resp.Header, string(body), t, request}, errors.Join(err, resp.Body.Close())
}

// OK returns the body of a success, and ends the test on anything else.
func (a Answer) OK() string {
	a.t.Helper()
	if a.Status != http.StatusOK {
		a.t.Fatalf("%.200s: got %d, want 200: %.500s", a.request, a.Status, a.Body)
	}
	return a.Body
}

// As decodes the body of a success.
func (a Answer) As[T any]() T {
	a.t.Helper()
	return Decode[T](a.t, []byte(a.OK()))
}

// Refused fails the test unless a is an RFC 9457 error with that status.
func (a Answer) Refused(status int) trilha.Problem {
	a.t.Helper()
	if a.Status != status || a.Header.Get("Content-Type") != "application/problem+json" {
		a.t.Errorf("%.200s: got %d (%s), want the problem %d: %.500s", a.request, a.Status, a.Header.Get("Content-Type"), status, a.Body)
		return trilha.Problem{}
	}
	problem := Decode[trilha.Problem](a.t, []byte(a.Body))
	if problem.Status != status || problem.Title != http.StatusText(status) || problem.Detail == "" {
		a.t.Errorf("%.200s: the problem is incomplete: %s", a.request, a.Body)
	}
	return problem
}

// Decode ends the test if data is not the JSON of a T.
func Decode[T any](t testing.TB, data []byte) (value T) {
	t.Helper()
	Check(t, json.Unmarshal(data, &value))
	return value
}

// JSON encodes a value that is known to have an encoding.
func JSON(value any) string {
	data, err := json.Marshal(value, json.Deterministic(true))
	if err != nil {
		panic(err)
	}
	return string(data)
}
