package trail_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/mask"
	"github.com/trilha-audit/trilha/internal/refusal"
	"github.com/trilha-audit/trilha/internal/trail"
	"github.com/trilha-audit/trilha/internal/trail/trailtest"
	"github.com/trilha-audit/trilha/proof"
)

func event(id, members string) string {
	return fmt.Sprintf(`{"event_id":%q,"action":"pay","actor":{"id":"cli_1"}%s}`, id, members)
}

func mentioning(id, email string) string { return event(id, `,"rationale":"write to `+email+`"`) }

func pseudonymOf(t *testing.T, tr *trail.Trail, email string) string {
	pseudonyms := tr.Pseudonyms(t.Context())
	found := pseudonyms.Find(mask.Identifier{Kind: mask.Email, Value: email})
	trailtest.Must(t, pseudonyms.Err)
	return found
}

func find(t *testing.T, tr *trail.Trail, id string) *trail.Stored {
	t.Helper()
	r, err := tr.Find(t.Context(), id)
	trailtest.Must(t, err)
	return r
}

func TestManyWritersMakeOneChain(t *testing.T) {
	const writers, each = 64, 12
	tr := trailtest.Create(t, trailtest.Options(t))
	key, err := proof.ParseKey(tr.PublicKey())
	trailtest.Must(t, err)
	answers := make([][]trilha.Receipts, writers)
	var running sync.WaitGroup
	for w := range writers {
		running.Go(func() {
			for i := range each {
				// All of them meet the same new identifier, and send one same event.
				email := fmt.Sprintf("p%d@example.com", i)
				request := [][]byte{[]byte(mentioning(fmt.Sprint(w, "-", i), email)), []byte(mentioning(fmt.Sprint("shared-", i), email))}
				answer, err := tr.Append(t.Context(), trailtest.Sender("app"), request)
				if err != nil {
					t.Error(err)
					return
				}
				answers[w] = append(answers[w], answer)
			}
		})
	}
	running.Wait()

	var indexes []int64
	for _, ofWriter := range answers {
		for i, answer := range ofWriter {
			checkpoint, err := proof.OpenCheckpoint([]byte(answer.Checkpoint), key)
			trailtest.Must(t, err)
			_, err = tr.ProveExtends(t.Context(), tr.Head().Checkpoint, checkpoint)
			trailtest.Must(t, err)
			for _, receipt := range answer.Receipts {
				if !receipt.Duplicate {
					indexes = append(indexes, receipt.Index)
				}
				r := find(t, tr, receipt.EventID)
				hash := proof.EntryHash(r.Entry.Seal)
				if receipt.Index >= checkpoint.Size || receipt.Hash != fmt.Sprintf("%x", hash[:]) {
					t.Fatalf("%+v is not in its checkpoint", receipt)
				}
				if want := pseudonymOf(t, tr, fmt.Sprintf("p%d@example.com", i)); r.Tree.TextAt("rationale") != "write to [email:"+want+"]" {
					t.Fatalf("%s does not have the pseudonym %s", r.Entry.Record, want)
				}
			}
		}
	}
	slices.Sort(indexes)
	if want := slices.Collect(tr.Head().All())[1:]; len(want) != (writers+1)*each || !slices.Equal(indexes, want) {
		t.Errorf("%d receipts for %d records, or a gap", len(indexes), len(want))
	}
	trailtest.WantIntact(t, tr)
}

func TestResends(t *testing.T) {
	for name, c := range map[string]struct{ first, other string }{
		"nothing masked": {`,"proposal":{"a":1,"b":2.50}`, `,"proposal":{"a":1,"b":2.5}`},
		"vaulted":        {`,"input":"one"`, `,"input":"two"`},
		"a spelling":     {`,"rationale":"ana@example.com"`, `,"rationale":"ANA@example.com"`},
		"a secret":       {`,"metadata":{"password":"one"}`, `,"metadata":{"password":"two"}`},
		"seen":           {`,"seen":["a"]`, `,"seen":["b"]`},
		"nobody seen":    {`,"seen":[]`, `,"seen":["b"]`},
	} {
		t.Run(name, func(t *testing.T) {
			opts := trailtest.Options(t)
			tr := trailtest.Create(t, opts)
			receipts := trailtest.Append(t, tr, event("e", c.first), event("e", c.first))
			want := receipts[0]
			if want.Duplicate = true; receipts[0].Duplicate || receipts[1] != want {
				t.Fatalf("the same event twice gives %+v", receipts)
			}
			for range 2 {
				respelled := " " + strings.Replace(event("e", c.first), `"action":"pay"`, `"model":null, "action":"p\u0061y"`, 1)
				if got := trailtest.Append(t, tr, respelled)[0]; got != want {
					t.Errorf("a resend gives %+v, want %+v", got, want)
				}
				for _, request := range [][]string{{event("new", ""), event("e", c.other)}, {event("new", c.first), event("new", c.other)}} {
					_, err := trailtest.Send(tr, request...)
					if refused, ok := errors.AsType[*refusal.Error](err); !ok || refused.Kind != refusal.Conflict || *refused.Event != 1 || find(t, tr, "new") != nil {
						t.Errorf("other content gives %v", err)
					}
				}
				// Again, from the stored index and after a restart.
				trailtest.Append(t, tr, slices.Repeat([]string{event("", "")}, 2*trailtest.SegmentSize)...)
				trailtest.Must(t, tr.Close(t.Context()))
				tr = trailtest.Open(t, opts)
			}
		})
	}
}

func TestARefusedRequestLeavesNothing(t *testing.T) {
	tr := trailtest.Create(t, trailtest.Options(t))
	trailtest.Append(t, tr, event("taken", ""))
	for _, last := range []string{`{"action":"pay"}`, event("taken", `,"source":"web"`)} {
		request := append(slices.Repeat([]string{mentioning("", "ana@example.com")}, 200), last, last)
		_, err := trailtest.Send(tr, request...)
		if refused, ok := errors.AsType[*refusal.Error](err); !ok || *refused.Event != 200 {
			t.Errorf("got %v, want a refusal of event 200", err)
		}
	}
	if tr.Head().Size != 2 || pseudonymOf(t, tr, "ana@example.com") != "" {
		t.Error("a refused request left a record or a pseudonym")
	}
}

func TestRetention(t *testing.T) {
	opts := trailtest.Options(t)
	opts.Now = func() time.Time { return time.Date(2026, 1, 12, 14, 32, 11, 204518999, time.UTC) }
	tr := trailtest.Create(t, opts)
	trailtest.Append(t, tr, event("plain", ""), `{"event_id":"grant","action":"authority.granted","actor":{"id":"a"}}`)
	_, err := tr.Record(t.Context(), trail.Act{ID: "state", Action: "trilha.a", IsState: true}, trail.Act{ID: "read", Action: "trilha.b"})
	trailtest.Must(t, err)
	inFiveYears := time.Date(2031, 1, 12, 14, 32, 11, 204518000, time.UTC)
	for id, want := range map[string]time.Time{"plain": inFiveYears, "read": inFiveYears, "grant": proof.Forever, "state": proof.Forever} {
		if got := find(t, tr, id).Seal.RetainUntil; !got.Equal(want) {
			t.Errorf("%s is kept until %v, want %v", id, got, want)
		}
	}
}

// heldLog makes commits wait.
type heldLog struct {
	trail.Log
	hold sync.Mutex
}

func (l *heldLog) Commit(ctx context.Context, entries []trail.Entry, checkpoint []byte) error {
	l.hold.Lock()
	defer l.hold.Unlock()
	return l.Log.Commit(ctx, entries, checkpoint)
}

func TestTheQueueIsBounded(t *testing.T) {
	opts := trailtest.Options(t)
	log := &heldLog{Log: opts.Storage.Log}
	opts.Storage.Log = log
	tr := trailtest.Create(t, opts)

	const requests = 3000
	log.hold.Lock()
	outcomes := make(chan error, requests)
	for range requests {
		go func() {
			_, err := trailtest.Send(tr, event("", ""))
			outcomes <- err
		}()
	}
	if err := <-outcomes; refusal.KindOf(err) != refusal.Busy {
		t.Errorf("while no commit ends, a request ended with %v", err)
	}
	log.hold.Unlock()
	accepted := int64(0)
	for range requests - 1 {
		if err := <-outcomes; err == nil {
			accepted++
		} else if refusal.KindOf(err) != refusal.Busy {
			t.Error(err)
		}
	}
	if size := tr.Head().Size; size != 1+accepted {
		t.Errorf("%d accepted requests made a log of %d records", accepted, size)
	}
}
