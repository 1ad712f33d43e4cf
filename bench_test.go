package trilha_test

import (
	"bytes"
	"encoding/json/v2"
	"fmt"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"uuid"

	"github.com/trilha-audit/trilha"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
)

// BenchmarkRecord sends one event a call to a server in this process, through
// the client and through plain HTTP clients that each keep a connection.
func BenchmarkRecord(b *testing.B) {
	event := st.Decode[trilha.Event](b, []byte(st.Pix))
	event.EventID = ""
	for _, callers := range []int{1, 64} {
		for _, way := range []string{"plain", "client", "client-with-key"} {
			b.Run(fmt.Sprintf("callers=%d/%s", callers, way), func(b *testing.B) {
				s := st.Start(b, st.Config(b))
				var opts trilha.Options
				if way == "client-with-key" {
					opts.PublicKey = st.ReadFile(b, s.Started.KeyFile)
				}
				client := clientOf(b, s.Client, opts)
				var sent atomic.Int64
				var workers sync.WaitGroup
				b.ResetTimer()
				for range callers {
					workers.Go(func() {
						plain := &http.Client{Transport: new(http.Transport)}
						defer plain.CloseIdleConnections()
						for sent.Add(1) <= int64(b.N) {
							var err error
							if way == "plain" {
								err = postPlainly(plain, s.Client, event)
							} else {
								_, err = client.Record(b.Context(), event)
							}
							if err != nil {
								b.Error(err)
							}
						}
					})
				}
				workers.Wait()
				b.StopTimer()
				b.ReportMetric(float64(b.N)/b.Elapsed().Seconds(), "events/s")
				if size := s.Size(); size < int64(b.N) {
					b.Errorf("the trail has %d records", size)
				}
			})
		}
	}
}

// postPlainly does the least that is safe: an id, a request and its status.
func postPlainly(plain *http.Client, to st.Client, event trilha.Event) error {
	event.EventID = uuid.NewV7().String()
	body, err := json.Marshal(&event)
	if err != nil {
		return err
	}
	req, err := http.NewRequest(http.MethodPost, to.URL+"/v1/events", bytes.NewReader(body))
	if err != nil {
		return err
	}
	req.Header.Set("Authorization", "Bearer "+to.Token)
	resp, err := plain.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if _, err = io.Copy(io.Discard, resp.Body); resp.StatusCode != http.StatusOK {
		return fmt.Errorf("status %d", resp.StatusCode)
	}
	return err
}
