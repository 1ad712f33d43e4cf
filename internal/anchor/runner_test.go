package anchor_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/digitorus/timestamp"

	"github.com/trilha-audit/trilha/internal/access"
	"github.com/trilha-audit/trilha/internal/anchor"
	"github.com/trilha-audit/trilha/internal/anchor/anchortest"
	"github.com/trilha-audit/trilha/internal/findings"
	"github.com/trilha-audit/trilha/internal/pgtest"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
	"github.com/trilha-audit/trilha/internal/trail"
	"github.com/trilha-audit/trilha/internal/trail/trailtest"
	"github.com/trilha-audit/trilha/proof"
)

func reachOf(s *st.Server) anchor.Reach { return s.Get("/v1/anchors").As[anchor.Reach]() }

func TestATimestampAloneExposesADroppedHour(t *testing.T) {
	cfg, c := st.EmbeddedConfig(t), new(clock)
	cfg.Now = c.now
	cfg = with(cfg, anchor.NewAuthority(startAuthority(t, c.now).url, authority.Roots, onRequest))
	s := st.Start(t, cfg)
	publish(s)
	s.Stop()
	dropped := copyOf(t, cfg)
	s = st.Start(t, cfg)
	for i := range 7 {
		pay(s, fmt.Sprint(i), 1)
		c.pass(10 * time.Minute)
		publish(s)
	}
	auditor := proof.Options{TimestampRoots: authority.Roots, Now: c.now()}
	wantBundle(s, auditor, proof.Intact, "attested by a timestamp.")
	wantBundle(st.Start(t, dropped), auditor, proof.Incomplete, "went without a timestamp")
}

func TestAppendsGoOnWhileAnchorsHangAndTheyThenCatchUp(t *testing.T) {
	cfg, c := st.Config(t), new(clock)
	cfg.Now = c.now
	w, dater := ourWitness(t, create(t, cfg)), startAuthority(t, c.now)
	s := st.Start(t, with(cfg, w.target(200*time.Millisecond), anchor.NewAuthority(dater.url, authority.Roots, 200*time.Millisecond)))
	for _, p := range []*party{w.party, dater} {
		p.isHanging.Store(true)
		defer p.recover()
	}
	pay(s, "first", 1)
	eventually(t, "both hang", func() bool { return w.hung.Load() == 1 && dater.hung.Load() == 1 })
	before := s.Size()
	pay(s, "during", 20)
	for _, status := range reachOf(s).Anchors {
		if status.Size > before || status.Failure != "" {
			t.Fatalf("the appends did not end while it hung: %+v", status)
		}
	}

	c.pass(20 * time.Minute)
	eventually(t, "both are findings", func() bool { return openFindings(s, findings.AnchorLate) == 2 })
	lag := regexp.MustCompile(`trilha_anchor_lag_seconds{anchor="witness ours.example",trail="main"} 1\d\d\d\n`)
	if metrics := s.Get("/metrics").OK(); !lag.MatchString(metrics) {
		t.Errorf("the metrics are\n%s", metrics)
	}

	w.recover()
	dater.recover()
	eventually(t, "the findings are settled", func() bool { return openFindings(s, findings.AnchorLate) == 0 })
	report := s.Post("/v1/verify", "{}").As[proof.Report]()
	if report.Verdict != proof.Intact || report.AttestedSize < before+20 || len(report.Outside.Attesters) != 2 || !strings.Contains(report.Detail, "later ones rest") {
		t.Errorf("verify says %+v", report)
	}
}

func TestOnlyTimestampsGoOnWhileATrailIsIdle(t *testing.T) {
	cfg := st.Config(t)
	w := ourWitness(t, create(t, cfg))
	s := st.Start(t, with(cfg, w.target(20*time.Millisecond), anchor.NewAuthority(startAuthority(t, time.Now).url, authority.Roots, 40*time.Millisecond)))
	sizes := func() (of map[string]int64) {
		of = map[string]int64{}
		for _, status := range reachOf(s).Anchors {
			of[status.Kind] = status.Size
		}
		return of
	}
	eventually(t, "the witness has the start", func() bool { return sizes()["witness"] > 0 })
	witnessed := sizes()["witness"]
	eventually(t, "more timestamps come", func() bool { return sizes()["timestamp"] > witnessed+5 })
	if now := sizes()["witness"]; now != witnessed {
		t.Errorf("the witness went from %d to %d records", witnessed, now)
	}
}

// Otherwise the first to learn of the gap would be an auditor.
func TestAnAuthorityThatHangsWhileATrailIsIdleIsAFinding(t *testing.T) {
	cfg, c := st.Config(t), new(clock)
	cfg.Now = c.now
	dater := startAuthority(t, c.now)
	s := st.Start(t, with(cfg, anchor.NewAuthority(dater.url, authority.Roots, 100*time.Millisecond)))
	size := s.Size()
	eventually(t, "all is dated", func() bool { return reachOf(s).Anchors[0].Size > size })
	dater.isHanging.Store(true)
	defer dater.recover()
	eventually(t, "it hangs", func() bool { return dater.hung.Load() == 1 })
	c.pass(20 * time.Minute)
	eventually(t, "it is a finding", func() bool { return openFindings(s, findings.AnchorLate) == 1 })
}

func TestServersOnOneDatabaseAskOnceATurn(t *testing.T) {
	cfg, c := st.EmbeddedConfig(t), new(clock)
	cfg.Postgres, cfg.Now = pgtest.New(t).URL, c.now
	w := ourWitness(t, create(t, cfg))
	var asked atomic.Int64
	dater := startAuthority(t, func() time.Time { asked.Add(1); return c.now() })
	cfg = with(cfg, w.target(onRequest), anchor.NewAuthority(dater.url, authority.Roots, onRequest))
	first := st.Start(t, cfg)
	second := st.Start(t, cfg)
	eventually(t, "both know of both", func() bool { return reachOf(first).Anchors[1].Size > 0 && reachOf(second).Anchors[1].Size > 0 })
	if asked.Load() != 1 {
		t.Errorf("the authority was asked %d times", asked.Load())
	}
	for _, s := range []*st.Server{first, second, first} {
		pay(s, fmt.Sprint("at", s.Size(), "-"), 2)
		publish(s)
	}
	wantBundle(second, proof.Options{Witnesses: w.policy(), TimestampRoots: authority.Roots}, proof.Intact, "attested by witness ours.example and a timestamp.")
}

func TestWrongAnswersAreNotKept(t *testing.T) {
	cfg := st.Config(t)
	key := create(t, cfg)
	w, other := ourWitness(t, key), ourWitness(t, key)
	dater := func(change func(*timestamp.Request)) anchor.Target {
		p := startParty(t, anchortest.Serve(func(r *timestamp.Request) []byte { change(r); return authority.Answer(r, time.Now()) }))
		return anchor.NewAuthority(p.url, authority.Roots, onRequest)
	}
	elsewhere := startParty(t, http.RedirectHandler(w.url+"/add-checkpoint", http.StatusTemporaryRedirect))
	endless := startParty(t, http.HandlerFunc(func(out http.ResponseWriter, _ *http.Request) { _, _ = out.Write(make([]byte, 1<<20)) }))
	for says, target := range map[string]anchor.Target{
		"not a cosignature by the configured key": peer{party: other.party, publicKey: w.publicKey}.target(onRequest),
		"have it trust this trail's key":          ourWitness(t, create(t, st.EmbeddedConfig(t))).target(onRequest),
		"it answered 307":                         peer{party: elsewhere, publicKey: w.publicKey}.target(onRequest),
		"too large":                               anchor.NewAuthority(strings.Replace(endless.url, "//", "//me:secret@", 1), authority.Roots, onRequest),
		"not one that the given roots certify":    anchor.NewAuthority(startAuthority(t, time.Now).url, anchortest.NewAuthority().Roots, onRequest),
		"for another checkpoint":                  dater(func(r *timestamp.Request) { r.HashedMessage[0]++ }),
		"answers another request":                 dater(func(r *timestamp.Request) { r.Nonce = nil }),
	} {
		s := st.Start(t, with(cfg, target))
		if got := s.Post("/v1/anchors", "").As[anchor.Reach]().Anchors[0]; got.Size != 0 || !strings.Contains(got.Failure, says) || strings.Contains(s.Log.String(), "secret") {
			t.Errorf("got %+v, want %q", got, says)
		}
		s.Stop()
	}
}

// silent is a party that never answers.
type silent struct {
	anchor.Anchor
	asked atomic.Int64
}

func (s *silent) Latest(ctx context.Context, _ *trail.Trail) (anchor.Known, error) {
	s.asked.Add(1)
	<-ctx.Done()
	return anchor.Known{}, ctx.Err()
}

func TestAStartWaitsOnceForAPartyThatHangs(t *testing.T) {
	var checker anchor.Checker
	party := new(silent)
	for range 3 {
		ctx, cancel := context.WithTimeout(t.Context(), time.Millisecond)
		ahead, unasked := checker.Check(ctx, trailtest.Create(t, trailtest.Options(t)), []anchor.Target{{Anchor: party, ID: "silent"}})
		if cancel(); ahead != nil || unasked == nil || party.asked.Load() != 1 {
			t.Fatalf("got %v and %v, after asking %d times", ahead, unasked, party.asked.Load())
		}
	}
}

func TestAWitnessFollowsARotationOnceItHasTheNewKey(t *testing.T) {
	cfg := st.EmbeddedConfig(t)
	first := create(t, cfg)
	older := copyOf(t, cfg)
	s := st.Start(t, cfg)
	w := ourWitness(t, first, s.Post("/v1/keys/rotate", "").As[access.KeyRotation]().SigningKey)
	s.Stop()
	wantBundle(st.Start(t, with(cfg, w.target(onRequest))), proof.Options{Witnesses: w.policy()}, proof.Intact, "attested by witness ours.example.")
	if _, err := st.TryStart(t, with(older, w.target(onRequest))); !errors.Is(err, trail.ErrOtherHistory) {
		t.Errorf("a copy from before the rotation gave %v", err)
	}
}
