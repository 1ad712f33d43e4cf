package trilha_test

import (
	"errors"
	"strings"
	"testing"

	"golang.org/x/mod/sumdb/note"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/keychain"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
	"github.com/trilha-audit/trilha/proof"
)

func TestTheClientFollowsOnlyARealRotation(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Config(t))
	first := strings.TrimSpace(st.ReadFile(t, s.Started.KeyFile))
	retired, err := note.NewSigner(strings.TrimSpace(st.ReadFile(t, s.Config.Data, "keys/main/signing.key")))
	st.Check(t, err)
	private, public, _ := note.GenerateKey(strings.NewReader(strings.Repeat("forger", 6)), retired.Name())
	forger, _ := note.NewSigner(private)
	forged, _ := keychain.Handover{Size: 1, Previous: first, Next: public}.Sign(forger)

	// With a signer, this stands between the client and the server, and signs in its place.
	var signer note.Signer
	asked := 0
	client := clientOf(t, s.As("writer"), trilha.Options{PublicKey: first, Transport: rewriting(s.Client, func(body string) string {
		if strings.Contains(body, `"handovers"`) {
			if asked++; signer == forger {
				return st.JSON(trilha.TrailKeys{Handovers: []string{string(forged)}})
			}
		} else if signer != nil {
			answer := st.Decode[trilha.Receipts](t, []byte(body))
			c, _ := proof.ParseCheckpoint([]byte(answer.Checkpoint))
			signed, _ := c.Sign(signer)
			answer.Checkpoint = string(signed)
			return st.JSON(answer)
		}
		return body
	})})
	want := func(by note.Signer, want error) {
		t.Helper()
		signer = by
		if _, err := client.Record(t.Context(), login("")); !errors.Is(err, want) {
			t.Errorf("got %v, want %v", err, want)
		}
	}
	want(forger, trilha.ErrBadCheckpoint)
	for range 2 {
		s.Post("/v1/keys/rotate", "").OK()
		want(nil, nil)
		want(nil, nil)
	}
	if asked != 3 {
		t.Errorf("the keys were asked for %d times", asked)
	}
	want(retired, trilha.ErrBadCheckpoint)
}
