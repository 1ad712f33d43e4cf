package postgres

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"sync"

	"github.com/trilha-audit/trilha/internal/trail"
	"github.com/trilha-audit/trilha/internal/vault"
)

// vaultStore is a vault.Store.
type vaultStore struct{ *storedTrail }

func (v vaultStore) runner(ctx context.Context) runner {
	if u := v.turnOf(ctx); u != nil {
		return u.vault
	}
	return v.vault
}

func (v vaultStore) GetAll(ctx context.Context, keys [][]byte) (values [][]byte, err error) {
	if len(keys) == 0 {
		return nil, nil
	}
	var value []byte
	err = v.runner(ctx).run(ctx, query("SELECT trilha_vault.get($1, $2)", v.name, keys).each(func() { values = append(values, value) }, &value))
	if err == nil && len(values) != len(keys) {
		err = fmt.Errorf("%w: the vault answers for %d keys of %d", trail.ErrCorrupt, len(values), len(keys))
	}
	return values, err
}

// A getQueue joins the Gets that arrive during one round trip into the next.
type getQueue struct {
	mu        sync.Mutex
	next      *getBatch
	isRunning bool
}

type getBatch struct {
	keys, values [][]byte
	err          error
	done         chan struct{}
}

func (v vaultStore) Get(ctx context.Context, key []byte) ([]byte, error) {
	if v.turnOf(ctx) != nil {
		values, err := v.GetAll(ctx, [][]byte{key})
		if err != nil {
			return nil, err
		}
		return values[0], nil
	}
	batch, place := v.joinBatch(key)
	select {
	case <-batch.done:
	case <-ctx.Done():
		return nil, ctx.Err()
	}
	if batch.err != nil {
		return nil, batch.err
	}
	return batch.values[place], nil
}

func (v vaultStore) joinBatch(key []byte) (batch *getBatch, place int) {
	q := &v.gets
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.next == nil {
		q.next = &getBatch{done: make(chan struct{})}
	}
	if !q.isRunning {
		q.isRunning = true
		go v.runBatches()
	}
	q.next.keys = append(q.next.keys, slices.Clone(key))
	return q.next, len(q.next.keys) - 1
}

func (v vaultStore) runBatches() {
	for q := &v.gets; ; {
		q.mu.Lock()
		batch := q.next
		q.next, q.isRunning = nil, batch != nil
		q.mu.Unlock()
		if batch == nil {
			return
		}
		batch.values, batch.err = v.GetAll(v.life, batch.keys)
		close(batch.done)
	}
}

func (v vaultStore) Scan(ctx context.Context, from, to []byte) iter.Seq2[vault.Pair, error] {
	return func(yield func(vault.Pair, error) bool) {
		for from := from; ; {
			var page []vault.Pair
			var pair vault.Pair
			size := 0
			err := v.runner(ctx).run(ctx, query("SELECT * FROM trilha_vault.scan($1, coalesce($2, ''::bytea), $3, $4)", v.name, from, to, scanBytes).each(func() {
				page, size = append(page, pair), size+len(pair.Key)+len(pair.Value)
			}, &pair.Key, &pair.Value))
			if err != nil {
				yield(vault.Pair{}, err)
				return
			}
			from = slices.Concat(pair.Key, []byte{0})
			if slices.ContainsFunc(page, func(p vault.Pair) bool { return !yield(p, nil) }) || size <= scanBytes {
				return
			}
		}
	}
}

const scanBytes = 512 << 10

func (v vaultStore) Apply(ctx context.Context, pairs []vault.Pair) error {
	return v.apply(ctx, pairs, false)
}

func (v vaultStore) Destroy(ctx context.Context, pairs []vault.Pair) error {
	return v.apply(ctx, pairs, true)
}

// apply sends nothing itself: the write goes with the turn's next read or its commit.
func (v vaultStore) apply(ctx context.Context, pairs []vault.Pair, destroys bool) error {
	// One statement cannot write a key twice.
	last := make(map[string]int, len(pairs))
	for i, pair := range pairs {
		last[string(pair.Key)] = i
	}
	var keys, values, deleted [][]byte
	for i, pair := range pairs {
		switch {
		case last[string(pair.Key)] != i:
		case pair.Value == nil:
			deleted = append(deleted, slices.Clone(pair.Key))
		default:
			keys, values = append(keys, slices.Clone(pair.Key)), append(values, slices.Clone(pair.Value))
		}
	}
	write := query("SELECT trilha_vault.apply($1, $2, $3, $4, $5)", v.name, keys, values, deleted, destroys)
	write.isBulk = destroys
	return v.writeInTurn(ctx, func(u *turn) error {
		u.vault.queue(write)
		u.wroteVault.Store(true)
		return nil
	})
}
