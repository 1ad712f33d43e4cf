package story

import (
	"cmp"
	"context"
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"maps"
	"net/url"
	"slices"
	"strconv"

	"github.com/trilha-audit/trilha/internal/act"
	"github.com/trilha-audit/trilha/internal/index"
	"github.com/trilha-audit/trilha/internal/jsontree"
	"github.com/trilha-audit/trilha/internal/record"
	"github.com/trilha-audit/trilha/internal/refusal"
	"github.com/trilha-audit/trilha/internal/search"
	"github.com/trilha-audit/trilha/internal/trail"
)

// HistoryParameters are those of a subject's history.
var HistoryParameters = append([]search.Filter{
	{Name: "subject", Help: "The id of the subject, or of anything in about. Required."},
	{Name: "subject_type", Help: "Its type, if things of several types share the id."},
}, search.Paging...)

// Every page reads all of a subject's events, so there may not be too many.
const (
	maxHistoryEvents = 50_000
	defaultPage      = 100
	maxPage          = 1000
)

// A history gathers the places of the records that concern one subject.
type history struct {
	from      act.Source
	spellings []string
	kind      string
	cursor    historyCursor

	times map[int64]int64 // by index
	// ids are those of the events, and flows says of each whether it has no other subject.
	ids   []string
	flows map[string]bool
}

// History gives take one page of what happened to a subject, oldest first: its
// events, the steps of its acts that name no subject, their corrections, and those
// of Trilha's records of reads and refusals that from.Sees accepts.
func History(ctx context.Context, from act.Source, spellings []string, params url.Values, take func(*trail.Stored)) (nextCursor string, err error) {
	h := &history{from: from, spellings: spellings, kind: params.Get("subject_type"), times: map[int64]int64{}, flows: map[string]bool{}}
	limit, err := strconv.Atoi(cmp.Or(params.Get("limit"), strconv.Itoa(defaultPage)))
	if err != nil || limit < 1 || limit > maxPage {
		return "", refusal.New(refusal.Malformed, "limit must be a whole number from 1 to %d; follow next_cursor for more", maxPage).At("limit")
	}
	if h.cursor, err = readCursor(from.Trail, params); err != nil {
		return "", err
	}
	for _, gather := range []func(context.Context) error{h.addOwn, h.addFlows, h.addCorrections, h.addReads} {
		if err := gather(ctx); err != nil {
			return "", err
		}
	}
	return h.page(ctx, limit, take)
}

// add reports whether r is new.
func (h *history) add(r *trail.Stored) bool {
	if _, isKnown := h.times[r.Entry.Index]; isKnown || r.Entry.Index >= h.cursor.Size {
		return false
	}
	h.times[r.Entry.Index] = record.Instant(r.Time())
	if !record.IsSystem(r.Action()) {
		h.ids = append(h.ids, r.ID())
	}
	return true
}

func (h *history) isIt(ref *jsontree.Node) bool {
	return slices.Contains(h.spellings, ref.TextAt("id")) && (h.kind == "" || ref.TextAt("type") == h.kind)
}

func (h *history) addOwn(ctx context.Context) error {
	for r, err := range h.from.Scan(ctx, h.spellings, record.Subject) {
		if err != nil {
			return err
		}
		isSubject := h.isIt(r.Tree.Get("subject"))
		if !isSubject && !slices.ContainsFunc(r.Tree.ItemsAt("about"), func(ref jsontree.Node) bool { return h.isIt(&ref) }) {
			continue
		}
		if h.add(r) && isSubject && act.FlowOf(r) != "" {
			h.flows[act.FlowOf(r)] = true
		}
		if len(h.ids) > maxHistoryEvents {
			return refusal.New(refusal.TooLarge, "this subject has more than %d events, too many for one history; search or export by subject, a period at a time", maxHistoryEvents)
		}
	}
	return nil
}

// addFlows passes over a flow with several subjects, where a step that names
// none could be about any of them.
func (h *history) addFlows(ctx context.Context) error {
	unnamed := map[string][]*trail.Stored{}
	for r, err := range h.from.Scan(ctx, slices.Collect(maps.Keys(h.flows)), record.CorrelationID) {
		switch {
		case err != nil:
			return err
		case r.Entry.Index >= h.cursor.Size:
		case r.Tree.TextAt("subject", "id") == "":
			place := *r
			place.Tree = *only(&r.Tree, func(key string) bool { return key == "event_id" || key == "occurred_at" })
			unnamed[act.FlowOf(r)] = append(unnamed[act.FlowOf(r)], &place)
		case !h.isIt(r.Tree.Get("subject")):
			h.flows[act.FlowOf(r)] = false
		}
	}
	maps.DeleteFunc(h.flows, func(_ string, isOwn bool) bool { return !isOwn })
	for flow := range h.flows {
		for _, r := range unnamed[flow] {
			h.add(r)
		}
	}
	return nil
}

func (h *history) addCorrections(ctx context.Context) error {
	for done := 0; done < len(h.ids); {
		corrected := h.ids[done:]
		done = len(h.ids)
		for r, err := range h.from.Scan(ctx, corrected, record.Corrects) {
			if err != nil {
				return err
			}
			h.add(r)
		}
	}
	return nil
}

const denied = "trilha.denied"

// addReads finds a refusal by what it was asked for: the subject, an event or a flow.
func (h *history) addReads(ctx context.Context) error {
	if !slices.ContainsFunc(append([]string{denied}, record.ReadActions...), h.from.Sees) {
		return nil
	}
	asked, askedTerms := map[string]bool{}, []index.Term(nil)
	for _, id := range slices.AppendSeq(slices.Concat(h.spellings, h.ids), maps.Keys(h.flows)) {
		asked[id], askedTerms = true, append(askedTerms, record.Subject.Term(id))
	}
	t := h.from.Trail
	reads, err := t.Having(ctx, readTerms(slices.Collect(maps.Keys(h.times))))
	if err != nil {
		return err
	}
	refusals, err := t.Search(ctx, index.Query{
		All: [][]index.Term{{record.Action.Term(denied)}, askedTerms}, Time: index.Always, RecordedAt: index.Always, Size: h.cursor.Size,
	}, int(h.cursor.Size))
	if err != nil {
		return err
	}
	for _, hit := range refusals {
		reads = append(reads, hit.Index)
	}
	for r, err := range t.Records(ctx, slices.Values(reads)) {
		if err != nil {
			return err
		}
		if h.from.Sees(r.Action()) && (slices.Contains(record.ReadActions, r.Action()) || r.Action() == denied && asked[r.Tree.TextAt("subject", "id")]) {
			h.add(r)
		}
	}
	return nil
}

func compareHits(a, b index.Hit) int {
	return cmp.Or(cmp.Compare(a.Time, b.Time), cmp.Compare(a.Index, b.Index))
}

func (h *history) page(ctx context.Context, limit int, take func(*trail.Stored)) (nextCursor string, _ error) {
	var left []index.Hit
	for at, time := range h.times {
		if hit := (index.Hit{Time: time, Index: at}); h.cursor.After.Index < 0 || compareHits(hit, h.cursor.After) > 0 {
			left = append(left, hit)
		}
	}
	slices.SortFunc(left, compareHits)
	var indexes []int64
	for _, hit := range left[:min(limit, len(left))] {
		indexes = append(indexes, hit.Index)
	}
	last, bytes := len(indexes)-1, 0
	for r, err := range h.from.Trail.Records(ctx, slices.Values(indexes)) {
		if err != nil {
			return "", err
		}
		take(r)
		if bytes += len(r.Entry.Record); bytes >= MaxBytes {
			last = slices.Index(indexes, r.Entry.Index)
			break
		}
	}
	if last == len(left)-1 {
		return "", nil
	}
	h.cursor.After = left[last]
	return h.cursor.String(), nil
}

// A historyCursor pins the log's size, or each page would add its own read to the next.
type historyCursor struct {
	Size  int64
	After index.Hit // Index is -1 at the start
	// Asked is too short to give a personal id away.
	Asked uint16
}

func (c historyCursor) String() string {
	data, _ := binary.Append(nil, binary.BigEndian, c) // Every field has a fixed size.
	return base64.RawURLEncoding.EncodeToString(data)
}

func readCursor(t *trail.Trail, params url.Values) (c historyCursor, err error) {
	asked := uint16(crc32.ChecksumIEEE([]byte(t.PublicKey() + params.Get("subject") + "\n" + params.Get("subject_type"))))
	if params.Get("cursor") == "" {
		return historyCursor{t.Head().Size, index.Hit{Index: -1}, asked}, nil
	}
	data, err := base64.RawURLEncoding.DecodeString(params.Get("cursor"))
	if err == nil {
		_, err = binary.Decode(data, binary.BigEndian, &c)
	}
	if err != nil || c.Asked != asked || c.Size < 1 || c.Size > t.Head().Size {
		return c, refusal.New(refusal.Malformed, "cursor is not one that this history gave; pass next_cursor as it came, or ask again without it").At("cursor")
	}
	return c, nil
}
