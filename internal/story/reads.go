package story

import (
	"context"
	"slices"
	"time"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/index"
	"github.com/trilha-audit/trilha/internal/record"
	"github.com/trilha-audit/trilha/internal/trail"
)

// maxReads bounds the work of a story that is read all the time.
const maxReads = 1000

// Reads are those of some events, by who read and how.
type Reads struct {
	readers []*reader
	// earlier counts those that came before the last maxReads.
	earlier int
}

type manner struct{ who, action, format, reason string }

type reader struct {
	manner
	count           int
	firstAt, lastAt time.Time
	first, last     trilha.Citation
}

func readTerms(indexes []int64) (terms []index.Term) {
	for _, at := range indexes {
		terms = append(terms, record.ReadsOf(at)...)
	}
	return terms
}

// ReadsOf finds the reads that returned any of the records at indexes.
func ReadsOf(ctx context.Context, t *trail.Trail, indexes []int64) (*Reads, error) {
	found, err := t.Having(ctx, readTerms(indexes))
	if err != nil {
		return nil, err
	}
	reads, byManner := &Reads{earlier: max(len(found)-maxReads, 0)}, map[manner]*reader{}
	for r, err := range t.Records(ctx, slices.Values(found[reads.earlier:])) {
		if err != nil {
			return nil, err
		}
		m := manner{r.Tree.TextAt("actor", "id"), r.Action(), r.Tree.TextAt("metadata", "format"), r.Tree.TextAt("metadata", "reason")}
		if byManner[m] == nil {
			byManner[m] = &reader{manner: m, firstAt: r.Time(), first: cite(r)}
			reads.readers = append(reads.readers, byManner[m])
		}
		byManner[m].count, byManner[m].lastAt, byManner[m].last = byManner[m].count+1, r.Time(), cite(r)
	}
	return reads, nil
}

func (t *teller) readers() (said []trilha.Statement) {
	if t.Reads == nil {
		return nil
	}
	if t.Reads.earlier > 0 {
		said = append(said, t.statement("reading", t.Say("read.earlier", "Count", t.Reads.earlier)))
	}
	for _, r := range t.Reads.readers {
		how := "how." + r.action
		if t.Knows(how + "." + r.format) {
			how += "." + r.format
		}
		text := t.Say("read.by", "Count", r.count, "Who", r.who, "How", t.sayOr(how, "how.unknown", "Action", r.action),
			"First", t.Moment(r.firstAt), "Last", t.Moment(r.lastAt), "Reason", r.reason)
		said = append(said, t.statement("reading", text, slices.Compact([]trilha.Citation{r.first, r.last})...))
	}
	if len(said) == 0 {
		said = append(said, t.statement("reading", t.Say("read.nobody")))
	}
	return said
}
