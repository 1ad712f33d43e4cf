package reconcile

import (
	"cmp"
	"slices"
	"sync"

	"github.com/trilha-audit/trilha/internal/act"
	"github.com/trilha-audit/trilha/internal/jsontree"
	"github.com/trilha-audit/trilha/internal/money"
	"github.com/trilha-audit/trilha/internal/record"
	"github.com/trilha-audit/trilha/internal/refusal"
	"github.com/trilha-audit/trilha/internal/search"
	"github.com/trilha-audit/trilha/internal/statement"
)

// A claim is what the trail says of one id. The zero value says nothing.
type claim struct {
	// record is the index of an event that has the id, and time is the outcome's.
	record, time int64
	// These are numbers in the ledger's texts.
	action, status, amount, currency uint32
	// runs counts the acts that took effect, up to two.
	runs                        uint8
	exists, hasEnded, hasPerson bool
}

// A ledger reduces a trail's acts to one claim for each id, and keeps no event.
type ledger struct {
	source  act.Source
	actions []string
	// byJob makes execution.job_id an id too.
	byJob bool
	// asked are the statement's ids, and calls the values of its jobs' labels.
	asked, calls *statement.Set
	// masked maps an id as a record has it to its number, where masking changes it.
	masked map[string]int
	period period

	mu                 sync.Mutex
	seen               bitset
	texts              statement.Set
	claims, callClaims []claim
	// others are the ids that only the trail has.
	others      statement.Set
	otherClaims []claim
	// elsewhere has the asked ids that an act of another action has.
	elsewhere bitset
	// withoutID counts the acts in the period that ended ok with no id.
	withoutID int
}

func newLedger(source act.Source, actions []string, asked, calls *statement.Set, byJob bool) *ledger {
	if source.Keep, source.MaxEvents = keeper(judgedFields), maxHeldEvents; byJob {
		source.Keep = keeper(jobFields)
	}
	l := &ledger{source: source, actions: actions, byJob: byJob, asked: asked, calls: calls, masked: map[string]int{}}
	l.claims, l.callClaims = make([]claim, asked.Len()), make([]claim, calls.Len())
	l.texts.Add("")
	return l
}

func (l *ledger) find(id string) (n int, ok bool) {
	if n, ok = l.masked[id]; ok {
		return n, true
	}
	return l.asked.Find(id)
}

func (l *ledger) idOf(event *jsontree.Node) string {
	id := event.TextAt("execution", "external_id")
	if job := bareJobID(event.TextAt("execution", "job_id")); l.byJob && job != "" {
		if _, isAsked := l.find(id); !isAsked {
			id = job
		}
	}
	if act.IsWithheld(id) {
		return ""
	}
	return id
}

var errTooManyActs = refusal.New(refusal.TooLarge, "more than %d executions are in the trail and not in the statement; give --since and --until", statement.MaxRows)

// add takes each act once, however many batches it comes in.
func (l *ledger) add(acts []*act.Act) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, a := range acts {
		isKnown := false
		for _, r := range a.Events {
			isKnown = l.seen.add(r.Entry.Index) || isKnown
		}
		if !isKnown {
			l.addAct(a)
		}
	}
	if l.others.Len() > statement.MaxRows {
		return errTooManyActs
	}
	return nil
}

func (l *ledger) addAct(a *act.Act) {
	executions, hasPerson := split(a, l.idOf), l.byJob && namesPerson(a)
	for _, e := range executions {
		c := l.claimOf(e, hasPerson)
		switch n, isAsked := l.find(e.id); {
		case isAsked && c.exists:
			l.claims[n].merge(c)
		case isAsked:
			l.elsewhere.add(int64(n))
		case c.exists:
			n, isNew := l.others.Add(e.id)
			if isNew {
				l.otherClaims = append(l.otherClaims, claim{})
			}
			l.otherClaims[n].merge(c)
		}
	}
	whole := &execution{Act: *a}
	if n, ok := l.calls.Find(a.ID); ok {
		l.callClaims[n] = l.claimOf(whole, hasPerson)
	} else if len(executions) == 0 && l.isDue(l.claimOf(whole, false)) {
		l.withoutID++
	}
}

func (l *ledger) claimOf(e *execution, hasPerson bool) claim {
	at := slices.IndexFunc(e.Steps, func(s act.Step) bool { return search.MatchAny(l.actions, s.Action()) })
	if at < 0 {
		return claim{}
	}
	number := func(text string) uint32 {
		n, _ := l.texts.Add(text)
		return uint32(n)
	}
	o := e.Outcome()
	c := claim{
		record: e.record(l.idOf), time: record.Instant(cmp.Or(o.Step, &e.Steps[at]).Time()),
		action: number(e.Steps[at].Action()), status: number(o.Status), amount: number(o.Amount), currency: number(money.Currency(o.Currency)),
		exists: true, hasEnded: isEnd(o.Status), hasPerson: hasPerson,
	}
	if o.Ran() {
		c.runs = 1
	}
	return c
}

// merge keeps the last outcome of acts that share an id and nothing else. An
// end beats a start whatever their order.
func (c *claim) merge(other claim) {
	earlier := *c
	isLater := cmp.Or(cmp.Compare(other.time, c.time), cmp.Compare(other.record, c.record)) > 0
	if !c.exists || other.hasEnded && !c.hasEnded || other.hasEnded == c.hasEnded && isLater {
		*c = other
	} else {
		earlier = other
	}
	c.runs, c.amount, c.hasPerson = min(c.runs+earlier.runs, 2), cmp.Or(c.amount, earlier.amount), c.hasPerson || earlier.hasPerson
	c.currency = cmp.Or(c.currency, earlier.currency)
}

func (l *ledger) text(n uint32) string { return l.texts.At(int(n)) }

// isDue reports whether a statement of the period must have c's id.
func (l *ledger) isDue(c claim) bool { return l.text(c.status) == "ok" && l.period.holds(c.time) }

type bitset []uint64

func (b bitset) has(n int64) bool { return n/64 < int64(len(b)) && b[n/64]&(1<<(n%64)) != 0 }

// add reports whether n was there already.
func (b *bitset) add(n int64) (had bool) {
	had = b.has(n)
	if lacking := int(n/64) + 1 - len(*b); lacking > 0 {
		*b = append(*b, make([]uint64, lacking)...)
	}
	(*b)[n/64] |= 1 << (n % 64)
	return had
}
