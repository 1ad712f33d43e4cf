package trail_test

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"slices"
	"testing"

	"github.com/trilha-audit/trilha/internal/index"
	"github.com/trilha-audit/trilha/internal/record"
	"github.com/trilha-audit/trilha/internal/trail"
	"github.com/trilha-audit/trilha/internal/trail/trailtest"
	"github.com/trilha-audit/trilha/internal/vault"
	"github.com/trilha-audit/trilha/proof"
)

// A scene is a stopped trail in the hands of whoever runs its database. Records
// up to 47 are in the stored index, and 48 is not.
type scene struct {
	t       *testing.T
	opts    trail.Options
	entries []trail.Entry
	heads   [][]byte // by size
}

const sceneSize = 49

func newScene(t *testing.T) *scene {
	s := &scene{t: t, opts: trailtest.Options(t), heads: [][]byte{nil}}
	tr := trailtest.Create(t, s.opts)
	for i := 1; i < sceneSize; i++ {
		s.heads = append(s.heads, tr.Head().Signed)
		trailtest.Append(t, tr, mentioning(fmt.Sprint("e", i), fmt.Sprintf("p%d@example.com", i)))
	}
	s.heads = append(s.heads, tr.Head().Signed)
	trailtest.Must(t, tr.Close(t.Context()))
	for e, err := range s.opts.Storage.Log.Read(t.Context(), tr.Head().All()) {
		trailtest.Must(t, err)
		e.Seal, e.Record = slices.Clone(e.Seal), slices.Clone(e.Record)
		s.entries = append(s.entries, e)
	}
	s.opts.Floor, s.opts.Storage.Log = tr.Head().Signed, s
	return s
}

func (s *scene) Head(context.Context) (int64, []byte, error) {
	return int64(len(s.entries)), s.heads[len(s.heads)-1], nil
}

func (s *scene) Commit(context.Context, []trail.Entry, []byte) error { return errors.ErrUnsupported }

func (s *scene) Remove(context.Context, int64, []trail.Entry) error { return errors.ErrUnsupported }

func (s *scene) Read(_ context.Context, indexes iter.Seq[int64]) iter.Seq2[trail.Entry, error] {
	return func(yield func(trail.Entry, error) bool) {
		for i := range indexes {
			e := s.entries[i]
			if e.Index = i; !yield(e, nil) {
				return
			}
		}
	}
}

func (s *scene) changeRecord(i int) {
	s.entries[i].Record = bytes.Replace(s.entries[i].Record, []byte("pay"), []byte("pat"), 1)
}

func (s *scene) reseal(i int) {
	seal, err := proof.ParseSeal(s.entries[i].Seal)
	trailtest.Must(s.t, err)
	seal.RecordHash = proof.RecordHash(s.entries[i].Record)
	s.entries[i].Seal = seal.Append(nil)
}

func entryKey(i uint64) []byte { return binary.BigEndian.AppendUint64([]byte("e"), i) }

func (s *scene) vaultValue(key []byte) []byte {
	value, err := s.opts.Storage.Vault.Get(s.t.Context(), key)
	trailtest.Must(s.t, err)
	return value
}

func (s *scene) setVault(key, value []byte) {
	trailtest.Must(s.t, s.opts.Storage.Vault.Apply(s.t.Context(), []vault.Pair{{Key: key, Value: value}}))
}

// dropTerm copies the index without one term.
func (s *scene) dropTerm(term index.Term) {
	c, err := s.opts.Storage.Index.Cursor(s.t.Context())
	trailtest.Must(s.t, err)
	s.opts.Storage.Index = trailtest.Options(s.t).Storage.Index
	dropped := binary.BigEndian.AppendUint64([]byte("t"), uint64(term))
	trailtest.Must(s.t, s.opts.Storage.Index.Ingest(s.t.Context(), func(yield func(key, value []byte) bool) {
		for ok := c.SeekGE([]byte("a0000")); ok && (bytes.HasPrefix(c.Key(), dropped) || yield(c.Key(), c.Value())); ok = c.Next() {
		}
	}))
	trailtest.Must(s.t, c.Close())
}

func TestTampering(t *testing.T) {
	const none = -1
	for name, c := range map[string]struct {
		tamper  func(*scene)
		verdict proof.Verdict
		at      int64
		refusal error // of a start, where the next commit would build on the change
	}{
		"nothing":                    {func(*scene) {}, proof.Intact, none, nil},
		"a changed byte":             {func(s *scene) { s.changeRecord(20) }, proof.Altered, 20, nil},
		"a changed and resealed one": {func(s *scene) { s.changeRecord(20); s.reseal(20) }, proof.Altered, 20, nil},
		"the last one changed":       {func(s *scene) { s.changeRecord(48) }, proof.Altered, 48, trail.ErrAltered},
		"the last one resealed":      {func(s *scene) { s.changeRecord(48); s.reseal(48) }, proof.Altered, 48, trail.ErrAltered},
		"a removed entry":            {func(s *scene) { s.entries[20] = trail.Entry{} }, proof.Altered, 20, nil},
		"swapped entries":            {func(s *scene) { s.entries[20], s.entries[21] = s.entries[21], s.entries[20] }, proof.Altered, 20, nil},
		"an inserted entry":          {func(s *scene) { s.entries = slices.Insert(s.entries, 21, s.entries[5]) }, proof.Altered, 21, trail.ErrAltered},
		"a surplus entry":            {func(s *scene) { s.entries = append(s.entries, s.entries[5]) }, proof.Altered, 49, trail.ErrAltered},
		"a nulled record":            {func(s *scene) { s.entries[20].Record = nil }, proof.Incomplete, 20, nil},
		"a dropped tail":             {func(s *scene) { s.entries = s.entries[:40] }, proof.Incomplete, 40, trail.ErrAltered},
		"a rollback":                 {func(s *scene) { s.entries, s.heads = s.entries[:48], s.heads[:49] }, proof.Incomplete, 48, trail.ErrOtherHistory},
		"a rollback, head note gone": {func(s *scene) { s.entries, s.heads, s.opts.Floor = s.entries[:40], s.heads[:41], nil }, proof.Incomplete, 40, trail.ErrOtherHistory},
		"a changed tree hash":        {func(s *scene) { s.entries[31].Subtrees[1][0]++ }, proof.Altered, 31, trail.ErrAltered},
		"hidden from the index":      {func(s *scene) { s.dropTerm(record.EventID.Term("e20")) }, proof.Altered, 20, nil},
		"a changed vault entry": {func(s *scene) {
			value := s.vaultValue(entryKey(20))
			value[40]++
			s.setVault(entryKey(20), value)
		}, proof.Altered, 20, nil},
		"another record's vault entry": {func(s *scene) { s.setVault(entryKey(20), s.vaultValue(entryKey(21))) }, proof.Altered, 20, nil},
		"a deleted vault entry":        {func(s *scene) { s.setVault(entryKey(20), nil) }, proof.Incomplete, 20, nil},
		"an older vault":               {func(s *scene) { s.setVault(entryKey(48), nil) }, proof.Incomplete, 48, vault.ErrBehind},
		"a deleted pseudonym": {func(s *scene) {
			_, rest, _ := bytes.Cut(s.entries[20].Record, []byte("[email:"))
			s.setVault(append([]byte("i"), s.vaultValue(append([]byte("p"), rest[:16]...))...), nil)
		}, proof.Altered, 20, nil},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			c.tamper(s)
			stopped := s.opts
			stopped.ReadOnly = true
			check := func(tr *trail.Trail) {
				t.Helper()
				report, err := tr.Verify(t.Context(), proof.Options{})
				at := int64(none)
				if report.FirstBadIndex != nil {
					at = *report.FirstBadIndex
				}
				if err != nil || report.Verdict != c.verdict || at != c.at {
					t.Errorf("got %s at %d (%s), %v; want %s at %d", report.Verdict, at, report.Detail, err, c.verdict, c.at)
				}
			}
			check(trailtest.Open(t, stopped))
			if c.refusal == nil {
				check(trailtest.Open(t, s.opts))
			} else if _, err := trail.Open(t.Context(), s.opts); !errors.Is(err, c.refusal) && !errors.Is(err, trail.ErrCorrupt) {
				t.Errorf("a start gives %v, want %v", err, c.refusal)
			}
		})
	}
}

func TestAForgedStateRecordIsNotBelieved(t *testing.T) {
	s := newScene(t)
	s.entries[20].Record = bytes.Replace(s.entries[20].Record, []byte("cli_1"), []byte("cli_2"), 1)
	s.reseal(20)
	var last error
	for _, last = range trailtest.Open(t, s.opts).State(t.Context(), 20, 21, "pay") {
	}
	if !errors.Is(last, trail.ErrAltered) {
		t.Errorf("got %v", last)
	}
}

func TestAHistorySignedAgainIsCaughtByAnEarlierCheckpoint(t *testing.T) {
	s := newScene(t)
	again := trailtest.Options(t)
	again.Keys = s.opts.Keys
	tr := trailtest.Create(t, again)
	trailtest.Append(t, tr, slices.Repeat([]string{event("", "")}, sceneSize)...)
	trailtest.WantIntact(t, tr)
	if report, err := tr.Verify(t.Context(), proof.Options{Earlier: s.heads[30]}); err != nil || report.Verdict != proof.Altered {
		t.Errorf("got %+v, %v", report, err)
	}
}
