//go:build soak && linux

package e2e

import (
	"io/fs"
	"maps"
	"regexp"
	"strings"
	"sync"
	"time"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/api"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
)

// shortLife is how long a record of the action soak.brief is kept.
const shortLife = 5 * time.Second

// A moment is when a client learned or did something. The zero one has yet to come.
type moment time.Time

func now() moment { return moment(time.Now()) }

func (m moment) isBefore(t time.Time) bool { return !time.Time(m).IsZero() && time.Time(m).Before(t) }

// A fact is what the clients know of one event.
type fact struct {
	// acknowledged is when its receipt came or, for an MCP call, when the call went on.
	acknowledged moment
	receipt      trilha.Receipt
	// person is whose diary is in its input, if it is kept.
	person string
	// due is when a brief record may expire.
	due moment
}

type erasure struct{ asked, acknowledged moment }

// An expiry took everything that was due at its time.
type expiry struct {
	at           time.Time
	acknowledged moment
}

// A model is all that the clients were told, and when.
type model struct {
	mutex    sync.Mutex
	facts    map[string]fact
	erasures map[string]erasure
	expiries []expiry
}

func (m *model) change(change func()) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	change()
}

var diaryOfAnEvent = regexp.MustCompile(`diary of ([\w.]+)`)

// check compares the model with a trail that was copied at some time between from and until.
func (m *model) check(trail st.Client, from, until time.Time) {
	t := trail.T
	trail.MustBeIntact()
	entries := map[string]trilha.Receipt{}
	for line := range strings.Lines(trail.Get("/v1/export?format=jsonl").OK()) {
		entry := st.Decode[trilha.Entry](t, []byte(line))
		id := st.Decode[trilha.Event](t, entry.Record).EventID
		if _, isRepeated := entries[id]; isRepeated {
			t.Fatalf("%s is in the trail twice", id)
		}
		entries[id] = trilha.Receipt{Index: entry.Index, Hash: entry.Hash}
	}
	originals, err := fs.ReadFile(trail.Bundle(api.BundleRequest{Reveal: true, Reason: "soak"}), "originals.jsonl")
	st.Check(t, err)
	hasDiary := map[string]bool{}
	for _, match := range diaryOfAnEvent.FindAllSubmatch(originals, -1) {
		hasDiary[string(match[1])] = true
	}
	read := time.Now()

	var facts map[string]fact
	var erasures map[string]erasure
	var expiredUpTo time.Time
	m.change(func() {
		facts, erasures = maps.Clone(m.facts), maps.Clone(m.erasures)
		for _, e := range m.expiries {
			if e.acknowledged.isBefore(from) && e.at.After(expiredUpTo) {
				expiredUpTo = e.at
			}
		}
	})
	for id := range entries {
		if _, wasSent := facts[id]; !wasSent && strings.HasPrefix(id, "soak.") {
			t.Fatalf("%s is in the trail, and nobody sent it", id)
		}
	}
	var kept, erased, expired int
	for id, f := range facts {
		entry, isThere := entries[id]
		switch erasure := erasures[f.person]; {
		case !f.acknowledged.isBefore(from):
		case f.due.isBefore(expiredUpTo):
			if expired++; isThere || hasDiary[id] {
				t.Fatalf("%s was expired, and is back", id)
			}
		case f.due.isBefore(read): // The server may have expired it by itself.
		case !isThere:
			t.Fatalf("%s was acknowledged, and is lost", id)
		case f.receipt.Hash != "" && (entry.Hash != f.receipt.Hash || entry.Index != f.receipt.Index):
			t.Fatalf("%s is %+v, but its receipt was %+v", id, entry, f.receipt)
		case erasure.acknowledged.isBefore(from):
			if erased++; hasDiary[id] {
				t.Fatalf("the personal data of %s was erased, and is back", id)
			}
		case f.person != "" && !erasure.asked.isBefore(until) && !hasDiary[id]:
			t.Fatalf("the personal data of %s is lost", id)
		default:
			kept++
		}
	}
	t.Logf("the trail verifies, and agrees with the model on %d events kept, %d erased and %d expired", kept, erased, expired)
}
