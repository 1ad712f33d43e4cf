package console_test

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/trilha-audit/trilha/internal/demo"
)

const wide, narrow = 1360, 360

// TestTour opens every page of the demo in both languages, and checks that each
// fits a narrow screen. TRILHA_SCREENSHOTS names a folder for pictures of them.
func TestTour(t *testing.T) {
	b := newTab(t)
	s, dir := startDemo(t)
	b.do(chromedp.EmulateViewport(narrow, 860))
	for _, language := range []string{"en", "pt"} {
		look := func(name string) {
			t.Helper()
			b.inspect(language + "-" + name)
		}
		visit := func(page string) {
			t.Helper()
			if status := b.open(s.URL + "/console/" + page); status != 200 {
				t.Fatalf("%s: got %d:\n%s", page, status, b.text("main"))
			}
		}
		visit("sign-in?lang=" + language)
		look("sign-in")
		b.enter("[name=token]", s.Token)
		look("overview")
		b.enter("[role=search] [name=q]", demo.Customer)
		look("search")
		b.enter("[name=q]", "pix-88121")
		look("event")
		b.follow(".head a.primary")
		look("story")
		b.click("#dossier summary")
		look("dossier")
		b.click("#reveal summary")
		b.enter("#reveal [name=reason]", "case 4471")
		look("revealed")

		visit("")
		b.enter("#ask-subject [name=subject]", demo.DisputedPayment)
		look("history")
		visit("")
		b.follow("#ask-authority button")
		look("authority")
		visit("")
		b.follow("#verify")
		look("verified")
		visit("search")
		b.enter("[name=q]", "nobody")
		b.click("#filters summary")
		look("search-empty")

		visit("reconcile")
		b.click("form[enctype] summary")
		for field, value := range map[string]string{"action": "pix.*", "id_column": "Identificador", "amount_column": "Valor", "date_column": "Data", "date_order": "dmy"} {
			b.fill("[name="+field+"]", value)
		}
		b.do(chromedp.SetUploadFiles(b.on("[type=file]"), []string{filepath.Join(dir, demo.StatementFile)}))
		b.follow("form[enctype] .primary")
		b.wants("#results tbody", map[string]string{"en": "18,750.00", "pt": "18.750,00"}[language])
		look("reconcile")

		visit("person")
		b.fill("[name=ids]", demo.Customer+"\n"+demo.CustomerCPF)
		b.follow("#ask button")
		look("person")
		b.enter("#erase [name=reason]", "request 14")
		look("erasure")

		visit("story")
		look("story-form")
		for _, page := range []string{"agents", "findings", "holds", "removals", "tokens"} {
			visit(page)
			look(page)
		}
		b.open(s.URL + "/console/nowhere")
		look("problem")
		b.follow("#sign-out")
	}
}

func (b *tab) inspect(name string) {
	b.t.Helper()
	if width := b.eval[int](`document.documentElement.scrollWidth`); width > narrow {
		b.t.Errorf("%s is %d pixels wide on a screen of %d", name, width, narrow)
	}
	if dir := os.Getenv("TRILHA_SCREENSHOTS"); dir != "" {
		for _, width := range []int64{wide, narrow} {
			b.do(chromedp.EmulateViewport(width, 860))
			picture, err := chromedp.Run(b.ctx, chromedp.FullScreenshot(100))
			check(b.t, err)
			check(b.t, os.WriteFile(filepath.Join(dir, fmt.Sprint(name, "-", width, ".png")), picture, 0o600))
		}
	}
	const unnamed = `[...document.querySelectorAll("input:not([type=hidden]), select, textarea")].filter(e => !e.labels.length && !e.ariaLabel).map(e => e.name).join()`
	if fields := b.eval[string]("%s", unnamed); fields != "" || b.count("h1") != 1 {
		b.t.Errorf("%s has %d main headings, and no label for: %s", name, b.count("h1"), fields)
	}
}
