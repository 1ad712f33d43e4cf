package vault

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"sync"

	"github.com/trilha-audit/trilha/internal/mask"
)

// pseudonymsInUse are those of the requests in progress. A request takes an
// identifier's slot before it looks in the store, and keeps it until it has
// committed or failed, so two that meet a new identifier get one pseudonym.
type pseudonymsInUse struct {
	mu    sync.Mutex
	slots map[mask.Identifier]*slot
	// stored remembers some that are in the store, to save asking it again.
	stored map[tag]string
}

const maxRemembered = 16 << 10

type slot struct {
	holders int
	fill    sync.Once

	tag       tag
	pseudonym string
	err       error
	// isNew never changes once filled. stored belongs to whoever commits.
	isNew, stored bool
	// othersWrites is the vault's count from before the store was last asked.
	othersWrites int64
}

// ExpireLeases makes the requests in progress be masked again.
func (v *Vault) ExpireLeases() {
	v.inUse.Store(&pseudonymsInUse{slots: map[mask.Identifier]*slot{}, stored: map[tag]string{}})
}

// A Lease gives one request its pseudonyms. A new one is stored only with a
// record that mentions it, so a refused request leaves nothing behind. A Lease
// is safe for concurrent use.
type Lease struct {
	vault *Vault
	inUse *pseudonymsInUse

	mu    sync.Mutex
	held  map[mask.Identifier]*slot
	fresh map[string]*slot // by pseudonym
	err   error
}

// Lease starts a request. The caller must call Release.
func (v *Vault) Lease() *Lease { return &Lease{vault: v, inUse: v.inUse.Load()} }

// Pseudonym returns an identifier's pseudonym, new if need be. After a failure
// it returns "", and Err says why.
func (l *Lease) Pseudonym(ctx context.Context, id mask.Identifier) string {
	s := l.hold(id)
	s.fill.Do(func() {
		tags := l.vault.keys.Load().tags(id)
		s.tag = tags[len(tags)-1]
		if s.pseudonym = l.inUse.recall(s.tag); s.pseudonym != "" {
			return
		}
		s.othersWrites = l.vault.othersWrites.Load()
		// Other requests wait for this answer, so this one's end must not fail it.
		s.pseudonym, s.err = l.vault.lookUp(context.WithoutCancel(ctx), tags...)
		if s.pseudonym == "" && s.err == nil {
			s.pseudonym, s.isNew = newPseudonym(), true
		}
	})
	l.mu.Lock()
	defer l.mu.Unlock()
	l.err = cmp.Or(l.err, s.err)
	if s.isNew {
		l.fresh[s.pseudonym] = s
	}
	return s.pseudonym
}

func (p *pseudonymsInUse) recall(t tag) string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.stored[t]
}

func (l *Lease) hold(id mask.Identifier) *slot {
	l.mu.Lock()
	defer l.mu.Unlock()
	if s := l.held[id]; s != nil {
		return s
	}
	if l.held == nil {
		l.held, l.fresh = map[mask.Identifier]*slot{}, map[string]*slot{}
	}
	l.inUse.mu.Lock()
	defer l.inUse.mu.Unlock()
	s := l.inUse.slots[id]
	if s == nil {
		s = new(slot)
		l.inUse.slots[id] = s
	}
	s.holders++
	l.held[id] = s
	return s
}

// Err returns the first failure of Pseudonym.
func (l *Lease) Err() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.err
}

// Expired reports whether pseudonyms have been deleted since l began. What was
// masked with it must then be masked again.
func (l *Lease) Expired() bool { return l.inUse != l.vault.inUse.Load() }

// NoteOthersWrote says that another server may have stored pseudonyms.
func (v *Vault) NoteOthersWrote() { v.othersWrites.Add(1) }

// Confirm expires the leases if another server has given a pseudonym to an
// identifier that one of them took for new. It is for whoever commits.
func (v *Vault) Confirm(ctx context.Context, leases iter.Seq[*Lease]) error {
	var keys [][]byte
	for l := range leases {
		for _, s := range l.fresh {
			if !l.Expired() && !s.stored && s.othersWrites != v.othersWrites.Load() {
				keys = append(keys, s.tag.key())
			}
		}
	}
	if len(keys) == 0 {
		return nil
	}
	values, err := v.store.GetAll(ctx, keys)
	if slices.ContainsFunc(values, func(value []byte) bool { return value != nil }) {
		v.ExpireLeases()
	}
	return err
}

// Release ends the request.
func (l *Lease) Release() {
	l.inUse.mu.Lock()
	defer l.inUse.mu.Unlock()
	for id, s := range l.held {
		if s.holders--; s.holders == 0 {
			delete(l.inUse.slots, id)
			l.inUse.remember(s)
		}
	}
}

// remember needs mu, and a slot that nobody holds.
func (p *pseudonymsInUse) remember(s *slot) {
	if s.err != nil || s.isNew && !s.stored {
		return
	}
	if len(p.stored) == maxRemembered {
		clear(p.stored)
	}
	p.stored[s.tag] = s.pseudonym
}
