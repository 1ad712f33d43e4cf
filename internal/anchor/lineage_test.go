package anchor_test

import (
	"fmt"
	"log/slog"
	"net/http"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/mod/sumdb/note"

	"github.com/trilha-audit/trilha/internal/access"
	"github.com/trilha-audit/trilha/internal/anchor"
	"github.com/trilha-audit/trilha/internal/api"
	"github.com/trilha-audit/trilha/internal/server"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
	"github.com/trilha-audit/trilha/internal/witness"
	"github.com/trilha-audit/trilha/proof"
)

// learningWitness is one that can be started again with a further key.
func learningWitness(t *testing.T, firstKey string) (p peer, trust func(key string)) {
	var keys []note.Verifier
	var running atomic.Pointer[witness.Witness]
	dir := t.TempDir()
	trust = func(key string) {
		if keys = append(keys, must(proof.ParseKey(key))); len(keys) > 1 {
			st.Check(t, running.Load().Close())
		}
		running.Store(must(witness.Open(dir, "ours.example", keys, slog.New(slog.DiscardHandler))))
	}
	trust(firstKey)
	t.Cleanup(func() { st.Check(t, running.Load().Close()) })
	service := startParty(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { running.Load().Handler().ServeHTTP(w, r) }))
	return peer{service, running.Load().PublicKey(), dir}, trust
}

func TestAnchorsFollowARotationAndThenASuccessor(t *testing.T) {
	t.Parallel()
	cfg := st.EmbeddedConfig(t)
	w, trust := learningWitness(t, create(t, cfg))
	cfg = with(cfg, w.target(onRequest), anchor.NewAuthority(startAuthority(t, time.Now).url, authority.Roots, onRequest))
	evidence := proof.Options{Witnesses: w.policy(), TimestampRoots: authority.Roots}
	s := st.Start(t, cfg)
	pay(s, "kept", 2)
	publish(s)
	s.Stop()
	older := copyOf(t, cfg)

	s = st.Start(t, cfg)
	next := s.Post("/v1/keys/rotate", "").As[access.KeyRotation]().SigningKey
	pay(s, "lost", 2)
	if refused := s.Post("/v1/anchors", "").OK(); !strings.Contains(refused, next) {
		t.Errorf("nothing says which key the witness lacks: %s", refused)
	}
	trust(next)
	publish(s)
	wantBundle(s, evidence, proof.Intact, "attested by")
	size := s.Size()
	s.Stop()

	if _, err := st.TryStart(t, older); err == nil || !strings.Contains(err.Error(), "trilha successor") {
		t.Fatalf("a copy from before the rotation gives %v", err)
	}
	done := must(server.Succeed(t.Context(), older, server.SuccessorOrder{Trail: "main", Reason: "disk failure", Confirmed: true}))
	if done.Kept+done.Lost < size || done.Gap.KnownBy != "witness ours.example" {
		t.Errorf("after %d records, got %+v", size, done)
	}
	trust(done.PublicKey)
	s = st.Start(t, older)
	publish(s)
	s.MustBeIntact()
	wantBundle(s, evidence, proof.Intact, "A successor took over")
	wantBundle(s, evidence, proof.Genuine, "attested by", "actor=ana")
}

func TestTheCheckpointOfARotationServesAsAWitnessKeptIt(t *testing.T) {
	t.Parallel()
	cfg := st.Config(t)
	w := ourWitness(t, create(t, cfg))
	s := st.Start(t, cfg)
	pay(s, "a", 2)
	rotation := s.Post("/v1/keys/rotate", "").As[access.KeyRotation]()
	st.Check(t, must(http.Post(w.url+"/add-checkpoint", "text/plain", strings.NewReader("old 0\n\n"+rotation.Checkpoint))).Body.Close())
	kept := st.ReadFile(t, must(filepath.Glob(w.dir + "/logs/*.checkpoint"))[0])
	opts := proof.Options{Key: s.Trust().Key, Earlier: []byte(kept), Selection: true}
	if got := proof.VerifyBundle(s.Bundle(api.BundleRequest{Checkpoint: &kept}, "actor=ana"), opts); got.Verdict != proof.Genuine {
		t.Errorf("got %+v", got)
	}
}

func TestASuccessorDoesNotPassOffARewriteAsWitnessed(t *testing.T) {
	t.Parallel()
	cfg := st.EmbeddedConfig(t)
	w, trust := learningWitness(t, create(t, cfg))
	s := st.Start(t, with(cfg, w.target(onRequest)))
	shared := publish(s).Anchors[0].Size
	s.Stop()
	forged := copyOf(t, cfg)
	s = st.Start(t, with(cfg, w.target(onRequest)))
	pay(s, "true", 2)
	s.Stop()
	s = st.Start(t, forged)
	pay(s, "false", 10)
	s.Stop()

	forged = with(forged, w.target(onRequest))
	done := must(server.Succeed(t.Context(), forged, server.SuccessorOrder{Trail: "main", Reason: "disk failure", Confirmed: true}))
	trust(done.PublicKey)
	says := fmt.Sprintf("they do not show that records %d to %d are those of its predecessor", shared, done.Kept-1)
	wantBundle(st.Start(t, forged), proof.Options{Witnesses: w.policy()}, proof.Intact, says)
}
