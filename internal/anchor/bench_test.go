package anchor_test

import (
	"fmt"
	"net/http"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/trilha-audit/trilha/internal/anchor"
	"github.com/trilha-audit/trilha/internal/archive"
	"github.com/trilha-audit/trilha/internal/config"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
)

// BenchmarkAppends has 16 or more callers, who send one event at a time, while a
// witness, a timestamp authority and an archive all fail at once or all hang.
func BenchmarkAppends(b *testing.B) {
	for _, state := range []string{"none", "down", "hanging"} {
		b.Run("anchors="+state, func(b *testing.B) {
			cfg := st.Config(b)
			var parties []*party
			for range 3 {
				parties = append(parties, startParty(b, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) })))
			}
			if state != "none" {
				w := peer{party: parties[0], publicKey: ourWitness(b).publicKey}
				cfg = with(cfg, w.target(time.Second), anchor.NewAuthority(parties[1].url, authority.Roots, time.Second))
				bucket := archive.Settings{URL: parties[2].url + "/audit", Region: "us-east-1", AccessKey: "test", SecretKey: "test"}
				cfg.Archive = config.Archive{Settings: bucket, Every: time.Second}
			}
			s := st.Start(b, cfg)
			s.HTTP.Transport = &http.Transport{MaxIdleConnsPerHost: 1000}
			if state == "hanging" {
				for _, p := range parties {
					p.isHanging.Store(true)
					defer p.recover()
				}
				eventually(b, "all hang", func() bool { return !slices.ContainsFunc(parties, func(p *party) bool { return p.hung.Load() == 0 }) })
			}
			var next atomic.Int64
			b.SetParallelism(16)
			b.ResetTimer()
			b.RunParallel(func(pb *testing.PB) {
				for pb.Next() {
					pay(s, fmt.Sprint("e", next.Add(1), "-"), 1)
				}
			})
			b.StopTimer()
			b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "events/s")
		})
	}
}
