package retention_test

import (
	"archive/zip"
	"bytes"
	"encoding/json/v2"
	"fmt"
	"io/fs"
	"net/url"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/trilha-audit/trilha/internal/access"
	"github.com/trilha-audit/trilha/internal/export"
	"github.com/trilha-audit/trilha/internal/refusal"
	"github.com/trilha-audit/trilha/internal/retention"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
	"github.com/trilha-audit/trilha/internal/trail"
	"github.com/trilha-audit/trilha/internal/trail/trailtest"
	"github.com/trilha-audit/trilha/proof"
)

const (
	anaCPF     = "529.982.247-25"
	anaEmail   = "ana.souza@example.com"
	brunoCPF   = "111.444.777-35"
	brunoEmail = "bruno.lima@example.com"
	agentEmail = "carla.reis@example.com"

	day  = 24 * time.Hour
	week = 7 * day
	year = 365 * day
)

var (
	ana      = []string{"cli_ana", "52998224725", anaEmail}
	saoPaulo = time.FixedZone("-03", -3*60*60)
	// It is 2027 already in UTC.
	newYearsEve = time.Date(2026, time.December, 31, 22, 0, 0, 0, saoPaulo)
)

// A world is a trail whose clocks the test moves. Its Session is the owner's.
type world struct {
	*access.Session
	t            *testing.T
	gate         *access.Gate
	opts         trail.Options
	ownerToken   string
	wall, uptime atomic.Int64
}

func newWorld(t *testing.T, rules ...retention.Rule) *world {
	t.Helper()
	w := &world{t: t, opts: trailtest.Options(t)}
	w.setClock(newYearsEve)
	w.opts.Now, w.opts.SegmentSize = w.now, 256
	token, owner := access.MintOwner("main")
	created := trailtest.Create(t, w.opts)
	w.must(created.Record(t.Context(), owner))
	w.ownerToken = token
	if w.serve(created); len(rules) > 0 {
		w.setRules(rules...)
	}
	return w
}

func (w *world) serve(of *trail.Trail) {
	ctx := w.t.Context()
	var err error
	w.gate, err = access.NewGate(ctx, of, access.Settings{Confidential: []string{"aml.*"}, Zone: saoPaulo})
	trailtest.Must(w.t, err)
	w.gate.Keeper, err = retention.New(ctx, of, retention.Options{
		Zone: saoPaulo, Uptime: func() time.Duration { return time.Duration(w.uptime.Load()) },
		IsConfidential: func(action string) bool { return strings.HasPrefix(action, "aml.") },
	})
	trailtest.Must(w.t, err)
	w.Session, err = w.gate.Authenticate(ctx, w.ownerToken, "test")
	trailtest.Must(w.t, err)
}

// restart does not tick.
func (w *world) restart() {
	trailtest.Must(w.t, w.gate.Trail.Close(w.t.Context()))
	w.uptime.Store(0)
	w.serve(trailtest.Open(w.t, w.opts))
}

func (w *world) now() time.Time { return time.Unix(0, w.wall.Load()) }

// setClock moves the wall clock, though no time passes.
func (w *world) setClock(to time.Time) { w.wall.Store(to.UnixNano()) }

// skipTo lets time pass with no tick.
func (w *world) skipTo(at time.Time) {
	w.uptime.Add(int64(at.Sub(w.now())))
	w.setClock(at)
}

func (w *world) waitUntil(at time.Time) {
	w.t.Helper()
	w.skipTo(at)
	w.tick()
}

func (w *world) wait(d time.Duration) {
	w.t.Helper()
	w.waitUntil(w.now().Add(d))
}

func (w *world) tick() {
	w.t.Helper()
	trailtest.Must(w.t, w.gate.Keeper.Tick(w.t.Context()))
}

// must ends the test on a call's error.
func (w *world) must[T any](value T, err error) T {
	w.t.Helper()
	trailtest.Must(w.t, err)
	return value
}

func (w *world) wantRefusal(kind refusal.Kind, err error) {
	w.t.Helper()
	if err == nil || refusal.KindOf(err) != kind {
		w.t.Errorf("got the error %v, want a refusal of kind %v", err, kind)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func (w *world) want(what string, got, want any) {
	w.t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		w.t.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

func (w *world) as(name string, roles ...string) *access.Session {
	w.t.Helper()
	_, secret, err := w.CreateToken(w.t.Context(), access.Token{Name: name, Roles: roles})
	trailtest.Must(w.t, err)
	return w.must(w.gate.Authenticate(w.t.Context(), secret, "test"))
}

func (w *world) record(events ...string) {
	w.t.Helper()
	trailtest.Append(w.t, w.gate.Trail, events...)
}

// pad records events that no rule of these tests but * covers.
func (w *world) pad(count int) {
	w.record(slices.Repeat([]string{`{"action":"ping","actor":{"id":"monitor"}}`}, count)...)
}

func (w *world) setRules(rules ...retention.Rule) {
	w.t.Helper()
	w.must(w.SetRules(w.t.Context(), retention.Rules{Retention: append([]retention.Rule{}, rules...)}))
}

func (w *world) hold(order access.HoldOrder) string {
	w.t.Helper()
	order.Reason = "case 12"
	return w.must(w.PlaceHold(w.t.Context(), order)).ID
}

func (w *world) lift(id string) {
	w.t.Helper()
	w.must(w.LiftHold(w.t.Context(), id, "case closed"))
}

func orderToErase(ids ...string) retention.ErasureOrder {
	return retention.ErasureOrder{Identifiers: ids, Reason: retention.Reason{Text: "ticket 7"}, Confirmed: true}
}

func (w *world) erase(ids ...string) retention.Erasure {
	w.t.Helper()
	return w.must(w.ErasePerson(w.t.Context(), orderToErase(ids...)))
}

func causes(notes []retention.Note) string {
	var all []string
	for _, note := range notes {
		all = append(all, note.Cause)
	}
	return strings.Join(all, " ")
}

func (w *world) expire(dryRun bool) retention.Expiry {
	w.t.Helper()
	return w.must(w.Expire(w.t.Context(), dryRun))
}

// ids returns the ids of the events that a search finds.
func (w *world) ids(filters ...string) string {
	w.t.Helper()
	params := w.must(url.ParseQuery(st.Query(append(filters, "order=asc", "limit=1000")...)[1:]))
	var ids []string
	for _, entry := range w.must(w.Search(w.t.Context(), params)).Events {
		ids = append(ids, st.Decode[st.Found](w.t, entry.Record).EventID)
	}
	return strings.Join(ids, " ")
}

func (w *world) count(action string) int {
	w.t.Helper()
	return len(strings.Fields(w.ids("action=" + action)))
}

func (w *world) stored(id string) *trail.Stored {
	w.t.Helper()
	return w.must(w.gate.Trail.Find(w.t.Context(), id))
}

// kept returns the pointers at which a reveal of an event still has originals.
func (w *world) kept(id string) string {
	w.t.Helper()
	var pointers []string
	for _, original := range w.must(w.Reveal(w.t.Context(), id, "a check")).Originals {
		pointers = append(pointers, original.Pointer)
	}
	return strings.Join(pointers, " ")
}

// bundle exports the whole log with its originals.
func (w *world) bundle() fs.FS {
	w.t.Helper()
	var out bytes.Buffer
	order := access.BundleOrder{Reveal: true, Reason: "an audit"}
	trailtest.Must(w.t, w.Bundle(w.t.Context(), order, func(b *export.Bundle) error { return b.Write(w.t.Context(), &out) }))
	return w.must(zip.NewReader(bytes.NewReader(out.Bytes()), int64(out.Len())))
}

// everything is all that the most trusted reader can get.
func (w *world) everything() string {
	w.t.Helper()
	var all []byte
	bundle := w.bundle()
	for _, name := range w.must(fs.Glob(bundle, "*.jsonl")) {
		all = append(all, w.must(fs.ReadFile(bundle, name))...)
	}
	return string(all)
}

func (w *world) trust() proof.Options {
	return proof.Options{Key: w.must(proof.ParseKey(w.gate.Trail.PublicKey())), Now: w.now()}
}

// wantIntact checks the live trail and a bundle of it.
func (w *world) wantIntact(removed proof.Removals) {
	w.t.Helper()
	for _, report := range []proof.Report{w.must(w.Verify(w.t.Context(), w.trust())), proof.VerifyBundle(w.bundle(), w.trust())} {
		if report.Verdict != proof.Intact || report.Removed != removed {
			w.t.Errorf("got %+v, want it intact with %+v removed", report, removed)
		}
	}
}

func (w *world) text(value any) string {
	return string(w.must(json.Marshal(value, json.Deterministic(true))))
}

// said is an event in which cli_ana gives her CPF.
func said(id, action string, members ...string) string {
	return st.Event(id, action, "cli_ana", append(members, `"input":"meu CPF é `+anaCPF+`"`)...)
}

const movesMoney = `"execution":{"status":"ok","amount":"10.00","currency":"BRL"}`
