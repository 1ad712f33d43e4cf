package anchor_test

import (
	"log/slog"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/mod/sumdb/note"

	"github.com/trilha-audit/trilha/internal/access"
	"github.com/trilha-audit/trilha/internal/anchor"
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
