package trilha_test

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/trilha-audit/trilha"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
)

// A fake is a server on a fake clock. It takes a second over a request, refuses
// one with an id that starts with "bad", and first gives the statuses of script.
type fake struct {
	script []int

	mutex    sync.Mutex
	requests [][]string // the event ids of each
}

// Statuses in a script that are no answer.
const (
	dropped = -1
	hung    = -2
)

func (f *fake) client(t *testing.T, opts trilha.Options) *trilha.Client {
	opts.Transport = f
	return clientOf(t, st.Client{URL: "https://trilha.test", Token: "t"}, opts)
}

func (f *fake) RoundTrip(r *http.Request) (*http.Response, error) {
	body, _ := io.ReadAll(cmp.Or[io.ReadCloser](r.Body, http.NoBody))
	var ids []string
	var answer trilha.Receipts
	for line := range strings.Lines(string(body)) {
		var event trilha.Event
		if err := json.Unmarshal([]byte(line), &event); err != nil {
			return nil, err
		}
		ids, answer.Receipts = append(ids, event.EventID), append(answer.Receipts, trilha.Receipt{EventID: event.EventID})
	}
	status, delay := http.StatusOK, time.Second
	f.mutex.Lock()
	if f.requests = append(f.requests, ids); len(f.script) > 0 {
		status, f.script = f.script[0], f.script[1:]
	}
	f.mutex.Unlock()
	if status == hung {
		delay = time.Hour
	}
	select {
	case <-time.After(delay):
	case <-r.Context().Done():
		return nil, r.Context().Err()
	}

	w, reply := httptest.NewRecorder(), any(answer)
	switch bad := slices.IndexFunc(ids, func(id string) bool { return strings.HasPrefix(id, "bad") }); {
	case status == dropped:
		return nil, io.ErrUnexpectedEOF
	case status != http.StatusOK:
		reply = trilha.Problem{Detail: "scripted"}
	case bad >= 0:
		status, reply = http.StatusUnprocessableEntity, trilha.Problem{Detail: ids[bad], Event: &bad}
	}
	if status == http.StatusTooManyRequests {
		w.Header().Set("Retry-After", "7")
	}
	w.WriteHeader(status)
	_, _ = w.WriteString(st.JSON(reply))
	return w.Result(), nil
}

// occupy takes every sender for a second, so that the calls after it wait together.
func occupy(t *testing.T, client *trilha.Client, calls *sync.WaitGroup) {
	for i := range 4 {
		calls.Go(func() {
			if _, err := client.Record(t.Context(), login(fmt.Sprint("first", i))); err != nil {
				t.Error(err)
			}
		})
		synctest.Wait()
	}
}

func TestALoneCallDoesNotWait(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		_, err := new(fake).client(t, trilha.Options{}).Record(t.Context(), login(""))
		if err != nil || time.Since(start) != time.Second {
			t.Errorf("took %v: %v", time.Since(start), err)
		}
	})
}

func TestConcurrentCallsShareRequestsButNotRefusals(t *testing.T) {
	for _, every := range []int{1000, 10, 1} {
		synctest.Test(t, func(t *testing.T) {
			server := new(fake)
			client := server.client(t, trilha.Options{TryTimeout: time.Hour})
			var calls sync.WaitGroup
			occupy(t, client, &calls)
			for n := 1; n <= 100; n++ {
				calls.Go(func() {
					first, second := fmt.Sprint("a", n), fmt.Sprint("b", n)
					if n%every == 0 {
						second = fmt.Sprint("bad", n)
					}
					answer, err := client.RecordAll(t.Context(), login(first), login(second))
					if position, isRefused := trilha.RefusedEvent(err); n%every == 0 && (!isRefused || position != 1 || err.Error() != second) {
						t.Errorf("%s: refused at %d with %v", second, position, err)
					} else if n%every != 0 && (err != nil || !slices.Equal(answer.Receipts, []trilha.Receipt{{EventID: first}, {EventID: second}})) {
						t.Errorf("call %d got %v, %v", n, answer, err)
					}
				})
			}
			calls.Wait()
			if merged := server.requests[4]; len(merged) != 200 || every > 100 && len(server.requests) != 5 {
				t.Errorf("%d requests, the merged one of %d events", len(server.requests), len(merged))
			}
		})
	}
}

func TestAMergedRequestStaysWithinTheServersLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := new(fake)
		client := server.client(t, trilha.Options{})
		var calls sync.WaitGroup
		occupy(t, client, &calls)
		for range 2 {
			calls.Go(func() {
				if _, err := client.RecordAll(t.Context(), slices.Repeat([]trilha.Event{login("e")}, trilha.MaxRequestEvents/2+1)...); err != nil {
					t.Error(err)
				}
			})
		}
		if calls.Wait(); len(server.requests) != 6 {
			t.Errorf("%d requests", len(server.requests))
		}
	})
}

func TestACallerThatLeavesDoesNotFailItsNeighbours(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := new(fake)
		client := server.client(t, trilha.Options{})
		var calls sync.WaitGroup
		occupy(t, client, &calls)
		for id, patience := range map[string]time.Duration{"unsent": 500 * time.Millisecond, "sent": 1500 * time.Millisecond, "patient": time.Hour} {
			calls.Go(func() {
				ctx, cancel := context.WithTimeout(t.Context(), patience)
				defer cancel()
				_, err := client.Record(ctx, login(id))
				failed, ok := errors.AsType[*trilha.RecordError](err)
				if ok == (id == "patient") || ok && (failed.MaybeRecorded != (id == "sent") || !errors.Is(err, context.DeadlineExceeded)) {
					t.Errorf("%s: %+v", id, failed)
				}
			})
		}
		calls.Wait()
		if last := slices.Sorted(slices.Values(server.requests[4])); len(server.requests) != 5 || !slices.Equal(last, []string{"patient", "sent"}) {
			t.Errorf("sent %v", server.requests)
		}
	})
}

func TestRetries(t *testing.T) {
	for name, c := range map[string]struct {
		script                  []int
		retryFor                time.Duration
		tries                   int
		atLeast                 time.Duration
		fails, isOutage, unsure bool
	}{
		"every kind of outage":     {script: []int{dropped, 408, 502, 503, 504}, tries: 6},
		"a silent server":          {script: []int{hung}, tries: 2, atLeast: 21 * time.Second},
		"Retry-After":              {script: []int{429}, tries: 2, atLeast: 9 * time.Second},
		"a wait that is too long":  {script: []int{429}, retryFor: 5 * time.Second, tries: 1, fails: true, isOutage: true},
		"no retries":               {script: []int{503}, retryFor: -1, tries: 1, fails: true, isOutage: true, unsure: true},
		"an outage that lasts":     {script: slices.Repeat([]int{429}, 9), tries: 4, fails: true, isOutage: true},
		"a failure of the server":  {script: []int{500}, tries: 1, fails: true, unsure: true},
		"a refusal":                {script: []int{401}, tries: 1, fails: true},
		"a redirect":               {script: []int{307}, tries: 1, fails: true},
		"a refusal after no reply": {script: []int{dropped, 401}, tries: 2, fails: true, unsure: true},
	} {
		synctest.Test(t, func(t *testing.T) {
			server, start := &fake{script: c.script}, time.Now()
			_, err := server.client(t, trilha.Options{RetryFor: c.retryFor}).Record(t.Context(), login(""))
			id := server.requests[0]
			if len(server.requests) != c.tries || id[0] == "" || len(slices.CompactFunc(server.requests, slices.Equal)) != 1 || time.Since(start) < c.atLeast {
				t.Errorf("%s: sent %q in %v", name, server.requests, time.Since(start))
			}
			failed, ok := errors.AsType[*trilha.RecordError](err)
			if ok != c.fails || errors.Is(err, trilha.ErrUnavailable) != c.isOutage || ok && (failed.MaybeRecorded != c.unsure || !slices.Equal(failed.EventIDs, id)) {
				t.Errorf("%s: got %#v", name, err)
			}
		})
	}
}

func TestOnlyWhatIsSafeToRepeatIsRetried(t *testing.T) {
	for want, r := range map[int][]trilha.Request{1: {{Method: http.MethodPost}, {Body: strings.NewReader("{}"), Repeatable: true}}, 2: {{}, {Method: http.MethodPost, Repeatable: true}}} {
		for _, r := range r {
			synctest.Test(t, func(t *testing.T) {
				server := &fake{script: []int{503}}
				if _, err := server.client(t, trilha.Options{}).Call[struct{}](t.Context(), r); len(server.requests) != want || (err == nil) != (want == 2) {
					t.Errorf("%+v was sent %d times: %v", r, len(server.requests), err)
				}
			})
		}
	}
}
