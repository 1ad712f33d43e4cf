package console_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"

	"github.com/trilha-audit/trilha/internal/demo"
	"github.com/trilha-audit/trilha/internal/server/servertest"
)

var check = servertest.Check

var stopChromium = func() {}

func TestMain(m *testing.M) {
	m.Run()
	stopChromium()
}

// chromium is started once, for all the tests.
var chromium = sync.OnceValues(func() (context.Context, error) {
	var path string
	var err error
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		if path, err = exec.LookPath(name); err == nil {
			break
		}
	}
	if err != nil {
		return nil, err
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.StartTimeout(2*time.Minute), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("accept-lang", "en"),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"))
	allocator, stopAllocator := chromedp.NewExecAllocator(context.Background(), options...)
	ctx, stop := chromedp.NewContext(allocator)
	stopChromium = func() {
		stop()
		stopAllocator()
	}
	return ctx, chromedp.Do(ctx)
})

// A tab has cookies of its own. The test fails if a page breaks the content
// security policy, or asks for an address that is not on this machine.
type tab struct {
	t   *testing.T
	ctx context.Context

	mutex sync.Mutex
	urls  []string
}

func newTab(t *testing.T) *tab {
	t.Helper()
	if testing.Short() {
		t.Skip("it needs a browser")
	}
	root, err := chromium()
	if root == nil && os.Getenv("CI") != "true" {
		t.Skip("no Chromium or Chrome is on PATH; on Debian, apt-get install chromium")
	}
	check(t, err)
	ctx, closeTab := chromedp.NewContext(root, chromedp.WithNewBrowserContext())
	ctx, cancel := context.WithTimeout(ctx, 8*time.Minute)
	b := &tab{t: t, ctx: ctx}
	var watching sync.WaitGroup
	t.Cleanup(func() {
		closeTab()
		cancel()
		watching.Wait()
	})
	messages, requests := chromedp.Console(ctx), chromedp.Events(ctx, network.RequestWillBeSent)
	watching.Go(func() {
		for m, err := range messages {
			if err == nil && (m.Source != "network" && m.Type == "error" || m.IsException()) {
				t.Errorf("the browser says: %s", m)
			}
		}
	})
	watching.Go(func() {
		for r, err := range requests {
			if err != nil || strings.HasPrefix(r.Request.URL, "data:") { // The browser's own icon in a date field is one.
				continue
			}
			if !strings.HasPrefix(r.Request.URL, "http://127.0.0.1:") {
				t.Errorf("a page asked for %s", r.Request.URL)
			}
			b.mutex.Lock()
			b.urls = append(b.urls, r.Request.URL)
			b.mutex.Unlock()
		}
	})
	b.do(chromedp.EmulateViewport(wide, 860))
	return b
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	check(b.t, chromedp.Do(b.ctx, steps...))
}

// load returns the status of the page that step leads to.
func (b *tab) load(step chromedp.Action[chromedp.Void]) int {
	b.t.Helper()
	response, err := chromedp.RunResponse(b.ctx, step)
	check(b.t, err)
	if text := b.text("body"); strings.Contains(text, "%!") || strings.Contains(text, "<no value>") {
		b.t.Errorf("a phrase went wrong in:\n%s", text)
	}
	return int(response.Status)
}

func (b *tab) open(url string) int {
	b.t.Helper()
	return b.load(chromedp.Navigate(url))
}

// on fails at once if no such element shows, where chromedp would wait for one.
func (b *tab) on(selector string) chromedp.CSS {
	b.t.Helper()
	if !b.eval[bool](`document.querySelector(%q)?.checkVisibility() ?? false`, selector) {
		b.t.Fatalf("no %s shows in:\n%s", selector, b.text("body"))
	}
	return chromedp.CSS(selector)
}

func (b *tab) follow(selector string) int {
	b.t.Helper()
	return b.load(chromedp.Click(b.on(selector)))
}

func (b *tab) click(selector string) {
	b.t.Helper()
	b.do(chromedp.Click(b.on(selector)))
}

func (b *tab) fill(selector, text string) {
	b.t.Helper()
	b.eval[bool](`(document.querySelector(%q).value = %s, true)`, b.on(selector), servertest.JSON(text))
}

// enter fills a field and presses Enter in it.
func (b *tab) enter(selector, text string) int {
	b.t.Helper()
	b.fill(selector, text)
	return b.load(chromedp.SendKeys(b.on(selector), "\r"))
}

func (b *tab) eval[T any](format string, args ...any) T {
	b.t.Helper()
	value, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](fmt.Sprintf(format, args...)))
	check(b.t, err)
	return value
}

func (b *tab) count(selector string) int {
	b.t.Helper()
	return b.eval[int](`document.querySelectorAll(%q).length`, selector)
}

// text is that of every element that fits, a line for each.
func (b *tab) text(selector string) string {
	b.t.Helper()
	return b.eval[string](`[...document.querySelectorAll(%q)].map(e => e.innerText).join("\n")`, selector)
}

func (b *tab) wants(selector string, parts ...string) {
	b.t.Helper()
	text := b.text(selector)
	for _, part := range parts {
		if !strings.Contains(text, part) {
			b.t.Errorf("%s lacks %q:\n%s", selector, part, text)
		}
	}
}

// download returns the path of the file that a click brings.
func (b *tab) download(selector string) string {
	b.t.Helper()
	dir := b.t.TempDir()
	_, err := chromedp.Call(b.ctx, browser.SetDownloadBehavior, browser.SetDownloadBehaviorParams{
		Behavior: browser.SetDownloadBehaviorBehaviorAllowAndName, DownloadPath: dir, EventsEnabled: new(true),
		BrowserContextID: chromedp.FromContext(b.ctx).BrowserContextID,
	})
	check(b.t, err)
	hasEnded := func(e browser.EventDownloadProgress) bool { return e.State != browser.DownloadProgressStateInProgress }
	ended, err := chromedp.Run(b.ctx, chromedp.WaitEvent(browser.DownloadProgress, hasEnded, chromedp.Click(b.on(selector))))
	check(b.t, err)
	return filepath.Join(dir, ended.GUID)
}

func (b *tab) signIn(s *servertest.Server, token string) {
	b.t.Helper()
	b.open(s.URL + "/console/sign-in")
	b.enter("[name=token]", token)
	b.on("#sign-out")
}

// startDemo returns the server, and the demo's folder.
func startDemo(t *testing.T) (*servertest.Server, string) {
	t.Helper()
	dir := t.TempDir()
	cfg, err := demo.Create(t.Context(), dir, slog.New(slog.DiscardHandler))
	check(t, err)
	cfg.Listen = "127.0.0.1:0"
	return servertest.Start(t, cfg), dir
}
