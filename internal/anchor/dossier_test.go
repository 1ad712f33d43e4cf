package anchor_test

import (
	"archive/zip"
	"strings"
	"testing"
	"time"

	"github.com/trilha-audit/trilha/internal/anchor"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
	"github.com/trilha-audit/trilha/proof"
)

func TestADossierCarriesTheOutsideEvidence(t *testing.T) {
	cfg := st.Config(t)
	w := ourWitness(t, create(t, cfg))
	s := st.Start(t, with(cfg, w.target(onRequest), anchor.NewAuthority(startAuthority(t, time.Now).url, authority.Roots, onRequest)))
	pay(s, "pix", 1)
	publish(s)
	archive := s.Post("/v1/dossier?id=pix0", "{}").OK()
	files := must(zip.NewReader(strings.NewReader(archive), int64(len(archive))))
	report := proof.VerifyBundle(files, proof.Options{Key: s.Trust().Key, Selection: true, Witnesses: w.policy(), TimestampRoots: authority.Roots})
	if report.Verdict != proof.Genuine || report.AttestedSize != report.Size {
		t.Errorf("got %+v", report)
	}
}
