package postgres

import (
	"context"
	"fmt"
	"iter"
	"slices"

	"github.com/trilha-audit/trilha/internal/trail"
	"github.com/trilha-audit/trilha/proof"
)

// recordLog is a trail.Log.
type recordLog struct{ *storedTrail }

// logRunner reads in ctx's turn, if it has one.
func (t *storedTrail) logRunner(ctx context.Context) runner {
	if u := t.turnOf(ctx); u != nil {
		return u.log
	}
	return t.log
}

func (l recordLog) Head(ctx context.Context) (int64, []byte, error) {
	var m marks
	err := l.logRunner(ctx).run(ctx, l.logMarks(&m))
	return m.Size, m.Checkpoint, err
}

func (l recordLog) Commit(ctx context.Context, entries []trail.Entry, checkpoint []byte) error {
	n := len(entries)
	seals, records, traces, subtrees := make([][]byte, n), make([][]byte, n), make([][]byte, n), make([][]byte, n)
	for i, e := range entries {
		seals[i], records[i], traces[i] = e.Seal, e.Record, e.Trace
		for _, hash := range e.Subtrees {
			subtrees[i] = append(subtrees[i], hash[:]...)
		}
	}
	return l.writeInTurn(ctx, func(u *turn) error {
		first := entries[0].Index
		if first != u.marks.Size {
			return trail.ErrConflict // Before a separate vault commits.
		}
		return u.commit(ctx, first+int64(n), checkpoint,
			query("SELECT trilha.append($1, $2, $3, $4, $5, $6, $7)", l.name, first, seals, records, traces, subtrees, checkpoint))
	})
}

func (l recordLog) Remove(ctx context.Context, announcement int64, entries []trail.Entry) error {
	indexes, traces := make([]int64, len(entries)), make([][]byte, len(entries))
	for i, e := range entries {
		indexes[i], traces[i] = e.Index, e.Trace
	}
	tx, err := l.log.beginLocked(ctx, l.log.calls, lockKey("remove", l.name),
		query("SELECT trilha.remove($1, $2, $3, $4)", l.name, announcement, indexes, traces).bulk())
	if err != nil {
		return err
	}
	defer tx.end()
	return l.commitFenced(ctx, tx)
}

const (
	firstReadAhead = 128
	maxReadAhead   = 1024
	// pageBytes bounds an answer, and keeps it within PostgreSQL's default work_mem.
	pageBytes = 3 << 20
)

// Read holds no connection while it yields, since the caller may need one.
func (l recordLog) Read(ctx context.Context, indexes iter.Seq[int64]) iter.Seq2[trail.Entry, error] {
	return func(yield func(trail.Entry, error) bool) {
		var wanted []int64
		readSome := func() bool {
			page, err := l.readPage(ctx, wanted)
			if err != nil {
				yield(trail.Entry{}, err)
				return false
			}
			wanted = wanted[len(page):]
			return !slices.ContainsFunc(page, func(e trail.Entry) bool { return !yield(e, nil) })
		}
		readAhead := firstReadAhead
		for index := range indexes {
			if wanted = append(wanted, index); len(wanted) >= readAhead {
				if readAhead = min(2*readAhead, maxReadAhead); !readSome() {
					return
				}
			}
		}
		for len(wanted) > 0 && readSome() {
		}
	}
}

// readPage returns at least the first of the entries.
func (l recordLog) readPage(ctx context.Context, indexes []int64) (page []trail.Entry, err error) {
	const hashSize = len(proof.Hash{})
	var seal, record, trace, subtrees []byte
	err = l.logRunner(ctx).run(ctx, query("SELECT * FROM trilha.read($1, $2, $3)", l.name, indexes, pageBytes).each(func() {
		e := trail.Entry{Index: indexes[len(page)], Seal: seal, Record: record, Trace: trace}
		// Verification reports a hash that is missing.
		for hash := range slices.Chunk(subtrees[:len(subtrees)/hashSize*hashSize], hashSize) {
			e.Subtrees = append(e.Subtrees, proof.Hash(hash))
		}
		page = append(page, e)
	}, &seal, &record, &trace, &subtrees))
	if err == nil && len(page) == 0 {
		err = fmt.Errorf("%w: there is no answer for entry %d", trail.ErrCorrupt, indexes[0])
	}
	return page, err
}
