package postgres

import (
	"context"
	"encoding/binary"
	"iter"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/trilha-audit/trilha/internal/index"
)

// indexStore is an index.Store. A pair is a row, so a term costs one descent of a B-tree however long the trail is.
type indexStore struct{ *storedTrail }

type pair struct{ key, value []byte }

// Ingest deletes the keys that may exist, and then copies all in: an upsert
// would cost twice as much for the usual ingest, that of a new segment.
func (x indexStore) Ingest(ctx context.Context, pairs iter.Seq2[[]byte, []byte]) error {
	var all []pair
	for key, value := range pairs {
		all = append(all, pair{slices.Clone(key), slices.Clone(value)})
	}
	var stored int64
	tx, err := x.log.beginLocked(ctx, x.log.calls, lockKey("search", x.name),
		query("SELECT segments FROM trilha.search_versions WHERE trail = $1", x.name).into(&stored))
	if err != nil {
		return err
	}
	defer tx.end()
	var replaced [][]byte
	segments := stored
	for _, p := range all {
		segment := int64(binary.BigEndian.Uint32(p.key[len(p.key)-index.SuffixSize:]))
		if segments = max(segments, segment+1); segment < stored {
			replaced = append(replaced, p.key)
		}
	}
	if err := tx.run(ctx, query("SELECT trilha.start_ingest($1, $2, $3)", x.name, replaced, segments).bulk()); err != nil {
		return err
	}
	if err := x.copyIn(ctx, tx, slices.DeleteFunc(all, func(p pair) bool { return p.value == nil })); err != nil {
		return err
	}
	return x.commitFenced(ctx, tx)
}

// rowsPerCopy keeps a busy transaction from looking stalled.
const rowsPerCopy = 5000

func (x indexStore) copyIn(ctx context.Context, tx *transaction, pairs []pair) error {
	row := []any{x.name, nil, nil}
	for chunk := range slices.Chunk(pairs, rowsPerCopy) {
		err := tx.use(ctx, func(ctx context.Context, conn *pgxpool.Conn) error {
			limited, cancel := context.WithTimeout(ctx, bulkTimeout)
			defer cancel()
			_, err := conn.CopyFrom(limited, pgx.Identifier{logSchema, "search"}, []string{"trail", "key", "value"},
				pgx.CopyFromSlice(len(chunk), func(i int) ([]any, error) {
					row[1], row[2] = chunk[i].key, chunk[i].value
					return row, nil
				}))
			return x.log.classify(ctx, err)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

func (x indexStore) Cursor(ctx context.Context) (index.Cursor, error) {
	return &cursor{ctx: ctx, of: x.storedTrail, windows: map[string]*window{}}, nil
}
