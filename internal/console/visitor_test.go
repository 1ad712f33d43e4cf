package console_test

import (
	"errors"
	"html"
	"io"
	"net/http"
	"net/http/cookiejar"
	"net/url"
	"regexp"
	"strings"
	"testing"

	"github.com/trilha-audit/trilha/internal/server/servertest"
)

// A visitor keeps cookies and follows redirects, for the tests that need no rendering.
type visitor struct {
	t      *testing.T
	server string
	client *http.Client
}

func newVisitor(t *testing.T, s *servertest.Server) visitor {
	jar, _ := cookiejar.New(nil)
	// With no idle connection, a server stops at once.
	return visitor{t, s.URL, &http.Client{Jar: jar, Transport: &http.Transport{DisableKeepAlives: true}}}
}

func signedIn(t *testing.T, s *servertest.Server, token string) visitor {
	t.Helper()
	v := newVisitor(t, s)
	v.post("sign-in/token", "token="+token).is(200, "/console/")
	return v
}

// at returns the same visitor, at another server on this machine.
func (v visitor) at(s *servertest.Server) visitor {
	v.server = s.URL
	return v
}

type page struct {
	t *testing.T
	*http.Response
	body string
}

// send takes a whole address, a path, or the name of a page.
func (v visitor) send(method, address, body string, headers ...string) page {
	v.t.Helper()
	base, _ := url.Parse(v.server + "/console/")
	to, err := base.Parse(address)
	check(v.t, err)
	request, err := http.NewRequest(method, to.String(), strings.NewReader(body))
	check(v.t, err)
	request.Header.Set("Content-Type", "application/x-www-form-urlencoded")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := v.client.Do(request)
	check(v.t, err)
	data, err := io.ReadAll(response.Body)
	check(v.t, errors.Join(err, response.Body.Close()))
	return page{v.t, response, html.UnescapeString(string(data))}
}

func (v visitor) get(address string, headers ...string) page {
	v.t.Helper()
	return v.send(http.MethodGet, address, "", headers...)
}

// post takes fields as name=value.
func (v visitor) post(address string, fields ...string) page {
	v.t.Helper()
	return v.send(http.MethodPost, address, servertest.Query(fields...)[1:])
}

func (v visitor) search(fields ...string) page {
	v.t.Helper()
	return v.post("ask", append(fields, "page=search")...)
}

func (p page) is(status int, path string) page {
	p.t.Helper()
	if p.StatusCode != status || p.Request.URL.Path != path {
		p.t.Fatalf("got %d at %s, want %d at %s:\n%s", p.StatusCode, p.Request.URL.Path, status, path, p.text())
	}
	return p
}

var tags = regexp.MustCompile(`<[^>]*>`)

func (p page) text() string {
	return strings.Join(strings.Fields(tags.ReplaceAllString(p.body, " ")), " ")
}

func (p page) says(parts ...string) page {
	p.t.Helper()
	for _, part := range parts {
		if !strings.Contains(p.text(), part) {
			p.t.Errorf("%s lacks %q:\n%s", p.Request.URL.Path, part, p.text())
		}
	}
	return p
}

// hides looks at attributes too.
func (p page) hides(parts ...string) page {
	p.t.Helper()
	for _, part := range parts {
		if strings.Contains(p.body, part) {
			p.t.Errorf("%s has %q:\n%s", p.Request.URL.Path, part, p.text())
		}
	}
	return p
}

// find returns the first group of a pattern's first match.
func (p page) find(pattern string) string {
	p.t.Helper()
	found := regexp.MustCompile(pattern).FindStringSubmatch(p.body)
	if found == nil {
		p.t.Fatalf("%s has no %s:\n%s", p.Request.URL.Path, pattern, p.text())
	}
	return found[1]
}

func (p page) link() string { return p.Request.URL.RequestURI() }
