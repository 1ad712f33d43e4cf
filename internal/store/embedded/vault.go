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

func (v vaultStore) GetAll(ctx context.Context, keys [][]byte) (values [][]byte, err error) {
	values = make([][]byte, len(keys))
	for i := 0; i < len(keys) && err == nil; i++ {
		values[i], err = v.Get(ctx, keys[i])
	}
	return values, err
}

// scanPage is how much a scan reads at a time. An iterator that stayed open
// would keep old tables, and what was erased from them, on the disk.
const scanPage = 1 << 20

func (v vaultStore) Scan(ctx context.Context, from, to []byte) iter.Seq2[vault.Pair, error] {
	return func(yield func(vault.Pair, error) bool) {
		for {
			page, err := v.readPage(from, to)
			if err = cmp.Or(err, ctx.Err()); err != nil {
				yield(vault.Pair{}, err)
			}
			if err != nil || len(page) == 0 {
				return
			}
			for _, pair := range page {
				if !yield(pair, nil) {
					return
				}
			}
			from = append(page[len(page)-1].Key, 0)
		}
	}
}

func (v vaultStore) readPage(from, to []byte) (page []vault.Pair, err error) {
	it, err := v.db.NewIter(&pebble.IterOptions{LowerBound: v.key(from), UpperBound: v.key(to)})
	if err != nil {
		return nil, err
	}
	for ok, size := it.First(), 0; ok && size < scanPage; ok = it.Next() {
		page = append(page, vault.Pair{Key: slices.Clone(it.Key()[len(v.prefix):]), Value: slices.Clone(it.Value())})
		size += len(it.Key()) + len(it.Value())
	}
	return page, classify(it.Close())
}

func (v vaultStore) Destroy(ctx context.Context, pairs []vault.Pair) error {
	v.db.store.purging.RLock()
	defer v.db.store.purging.RUnlock()
	for _, pair := range pairs {
		v.db.stale.addKey(v.key(pair.Key))
	}
	return v.Apply(ctx, pairs)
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
