package embedded

import (
	"cmp"
	"context"
	"iter"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/trilha-audit/trilha/internal/vault"
)

// vaultStore is a vault.Store.
type vaultStore struct {
	db     *database
	prefix []byte
}

func (v vaultStore) key(key []byte) []byte { return slices.Concat(v.prefix, key) }

func (v vaultStore) Get(_ context.Context, key []byte) ([]byte, error) { return v.db.get(v.key(key)) }

func (v vaultStore) Scan(ctx context.Context, from, to []byte) iter.Seq2[vault.Pair, error] {
	return func(yield func(vault.Pair, error) bool) {
		it, err := v.db.NewIter(&pebble.IterOptions{LowerBound: v.key(from), UpperBound: v.key(to)})
		if err != nil {
			yield(vault.Pair{}, err)
			return
		}
		defer func() { _ = it.Close() }() // It repeats Error.
		for ok := it.First(); ok && ctx.Err() == nil; ok = it.Next() {
			if !yield(vault.Pair{Key: it.Key()[len(v.prefix):], Value: it.Value()}, nil) {
				return
			}
		}
		if err := cmp.Or(classify(it.Error()), ctx.Err()); err != nil {
			yield(vault.Pair{}, err)
		}
	}
}

func (v vaultStore) Apply(_ context.Context, pairs []vault.Pair) error {
	batch := v.db.NewBatch()
	key := slices.Clone(v.prefix)
	for _, pair := range pairs {
		key = append(key[:len(v.prefix)], pair.Key...)
		var err error
		if pair.Value == nil {
			err = batch.Delete(key, nil)
		} else {
			err = batch.Set(key, pair.Value, nil)
		}
		if err != nil {
			return err
		}
	}
	return v.db.commit(batch)
}
