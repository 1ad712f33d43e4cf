package console_test

import (
	"crypto/x509"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/digitorus/timestamp"

	"github.com/trilha-audit/trilha/internal/anchor"
	"github.com/trilha-audit/trilha/internal/anchor/anchortest"
	"github.com/trilha-audit/trilha/internal/server/servertest"
)

func TestTheOverviewSaysHowFarAnchorsReach(t *testing.T) {
	s := servertest.Start(t, servertest.Config(t))
	signedIn(t, s, s.Token).get("/console/").says("The records rest on the operator's key alone").hides("attested")
	s.Stop()

	authority := anchortest.NewAuthority(x509.ExtKeyUsageTimeStamping)
	service := httptest.NewServer(anchortest.Serve(func(r *timestamp.Request) []byte { return authority.Answer(r, time.Now()) }))
	defer service.Close()
	// What answers it is no witness.
	witness, err := anchor.NewWitness(service.URL, "w.example+23c6174a+BNv81CBKguJZAzDuiBl528qf0g7l8JXRowDZdRursvD5", 0)
	servertest.Check(t, err)
	s.Config.Anchors = &anchor.Settings{Targets: []anchor.Target{witness, anchor.NewAuthority(service.URL, authority.Roots, 0)}}
	s = servertest.Start(t, s.Config)
	s.Post("/v1/anchors", "").OK()
	signedIn(t, s, s.Token).get("/console/").says("are attested by the timestamp authority. Nothing is yet attested by the witness w.example. Later records rest on the operator's key alone.")
}
