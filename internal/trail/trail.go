// Package trail is one independent history: the only path by which records
// are appended to it, and the reads that everything else is built on.
package trail

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/mod/sumdb/note"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/index"
	"github.com/trilha-audit/trilha/internal/record"
	"github.com/trilha-audit/trilha/internal/vault"
	"github.com/trilha-audit/trilha/proof"
)

// Keys are a trail's own. The name of the first two is its origin.
type Keys struct {
	Private string // a note signer key
	Public  string // the note verifier key of the origin's first
	// Naming is nil until the signing key is first replaced.
	Naming []byte
	// Vault is one key, or during a rotation the old one followed by the new.
	Vault []byte
}

// NewKeys starts a new history for the trail of that name.
func NewKeys(name string) (keys Keys, err error) {
	keys.Vault = random(vault.KeySize)
	keys.Private, keys.Public, err = note.GenerateKey(rand.Reader, "trilha/"+name+"/"+hex.EncodeToString(random(16)))
	return keys, err
}

func random(size int) []byte {
	data := make([]byte, size)
	rand.Read(data)
	return data
}

// Options say which trail to open, and how.
type Options struct {
	Name    string
	Storage Storage
	Keys    Keys
	// SaveVaultKeys durably replaces Keys.Vault, and LoadVaultKeys reads what any
	// server has last saved. Only a rotation and shared storage need them.
	SaveVaultKeys func([]byte) error
	LoadVaultKeys func() ([]byte, error)
	// KeyStore is needed once the signing key changes.
	KeyStore KeyStore
	// Floor is a checkpoint that the log must extend, or nil.
	Floor []byte
	// ReadOnly opens a trail to be examined. It writes nothing, and so opens
	// even a log that could not be trusted with another record. It needs no
	// private key, and without the vault's it leaves the vault alone.
	ReadOnly bool

	// The rest is optional.
	Logger      *slog.Logger
	Now         func() time.Time
	SegmentSize int

	isSucceeding bool
}

// A Head is the end of the log at some moment.
type Head struct {
	proof.Checkpoint
	Signed []byte
	keys   keyring
}

// A Trail is safe for concurrent use.
type Trail struct {
	opts   Options
	log    Log
	shared Shared // nil unless other servers may append too
	index  *index.Index
	vault  *vault.Vault

	// head moves only once its records are durable and searchable.
	head atomic.Pointer[Head]
	// stateEnd is one more than the index of the last state record.
	stateEnd atomic.Int64
	policy   atomic.Pointer[Policy]

	source policySource
	// losses never changes once the trail is open.
	losses []record.Ranges

	follower
	locks sync.Map // by name
	// steady is shared by those who need the log's records to stay.
	steady sync.RWMutex

	// The destructions announced before destroyed have been carried out. Changing
	// any of this group needs destroyingLock.
	destroyed  atomic.Int64
	needsPurge atomic.Bool
	vaultKeys  atomic.Pointer[[]byte]

	// admitting is held to append, and exclusively to close the queue.
	admitting sync.RWMutex
	closed    bool
	queue     chan *request
	flushes   chan struct{}
	workers   sync.WaitGroup

	// turning is held through a turn, and guards the rest.
	turning sync.Mutex
	// tree and lastHash are the head's, and change with it.
	tree     proof.Tree
	lastHash proof.Hash
	// The destructions announced before forgotten have had their pseudonyms cut off.
	forgotten int64
	// inDoubt is set from a failed commit until the head has been loaded again.
	inDoubt bool
}

// ErrEmpty is a log with no record, where Open expects a trail.
var ErrEmpty = errors.New("the log is missing or empty")

// Create starts a trail in empty storage. Record 0 and acts are one commit.
func Create(ctx context.Context, opts Options, acts ...Act) (*Trail, error) {
	t, err := newTrail(opts)
	if err != nil {
		return nil, err
	}
	if size, _, err := t.log.Head(ctx); err != nil || size > 0 {
		return nil, cmp.Or(err, ErrConflict)
	}
	keys, err := t.withSigner(t.Head().keys)
	if err != nil {
		return nil, err
	}
	origin := keys.firstOrigin()
	if err := vault.Create(ctx, opts.Storage.Vault, origin, opts.Keys.Vault); err != nil {
		return nil, err
	}
	if err := t.openStores(ctx, 0); err != nil {
		return nil, err
	}
	t.lastHash = proof.FirstPrevHash(origin)
	t.head.Store(&Head{Checkpoint: proof.Checkpoint{Origin: origin}, keys: keys})
	t.start()
	created := Act{
		Action: "trilha.created", IsState: true, Subject: trilha.Ref{Type: "trail", ID: opts.Name},
		Metadata: map[string]string{"origin": origin, "public_key": opts.Keys.Public},
	}
	if _, err := t.Record(ctx, append([]Act{created}, acts...)...); err != nil {
		return nil, t.Abandon(ctx, err)
	}
	return t, nil
}

// Open continues a trail, after a crash too.
func Open(ctx context.Context, opts Options) (*Trail, error) {
	t, err := newTrail(opts)
	if err != nil {
		return nil, err
	}
	size, signed, err := t.log.Head(ctx)
	if err != nil || size == 0 && signed == nil {
		return nil, cmp.Or(err, ErrEmpty)
	}
	if opts.ReadOnly {
		return t, t.examine(ctx, size, signed)
	}
	if err := t.openStores(ctx, size); err != nil {
		return nil, err
	}
	if err := t.recover(ctx, opts.Floor); err != nil {
		return nil, err
	}
	if err := t.checkVaultIsNotAhead(ctx); err != nil {
		return nil, err
	}
	if err := t.loadLosses(ctx); err != nil {
		return nil, err
	}
	t.start()
	// A purge that is still due may have been cut short, and only its process knew where.
	if err = t.purge(ctx, true); err == nil {
		err = cmp.Or(t.checkVaultIsCurrent(ctx), t.promoteKey())
	}
	if err != nil {
		return nil, t.Abandon(ctx, err)
	}
	return t, nil
}

// Abandon closes a trail that err kept from being put to use, and returns the
// cause. A trail that has halted tells its callers only that it has.
func (t *Trail) Abandon(ctx context.Context, err error) error {
	return errors.Join(cmp.Or(t.Err(), err), t.Close(ctx))
}

func newTrail(opts Options) (*Trail, error) {
	opts.Logger = cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))
	opts.SegmentSize = cmp.Or(opts.SegmentSize, index.DefaultSegmentSize)
	if opts.Now == nil {
		opts.Now = time.Now
	}
	verifier, err := note.NewVerifier(opts.Keys.Public)
	if err != nil {
		return nil, fmt.Errorf("%w: its public key is missing or malformed", ErrWrongKey)
	}
	t := &Trail{opts: opts, log: opts.Storage.Log, flushes: make(chan struct{}, 1)}
	t.head.Store(&Head{keys: keyring{given: verifier, public: opts.Keys.Public}})
	if !opts.ReadOnly {
		t.shared, t.refuted, t.vaultVersion = opts.Storage.Shared, map[string]bool{}, -1
	}
	t.vaultKeys.Store(&opts.Keys.Vault)
	t.policy.Store(&Policy{})
	return t, nil
}

// openStores leaves a head that has only its size and keys.
func (t *Trail) openStores(ctx context.Context, size int64) (err error) {
	if t.index, err = index.Open(ctx, t.opts.Storage.Index, t.opts.SegmentSize); err != nil {
		return err
	}
	// If all the keys are another trail's, the log says so better than the vault.
	keys, err := t.loadKeys(ctx, size)
	if err == nil && !t.ReadOnly() && !t.opts.isSucceeding {
		if keys, err = t.withSigner(keys); err != nil {
			// Putting the retired key back would be the wrong cure for a log from before a rotation.
			err = cmp.Or(checkNotBehind(keys.current().Name(), size, t.opts.Floor), err)
		}
	}
	if err == nil {
		err = t.checkOrigin(ctx, keys)
	}
	if err != nil {
		return err
	}
	t.head.Store(&Head{Checkpoint: proof.Checkpoint{Size: size}, keys: keys})
	if t.vault = vault.Locked(); t.opts.Keys.Vault != nil || !t.ReadOnly() {
		if t.vault, err = vault.Open(ctx, t.opts.Storage.Vault, keys.firstOrigin(), t.opts.Keys.Vault); err != nil {
			return err
		}
		if t.forgotten, err = t.vault.Purged(ctx); err != nil {
			return err
		}
	}
	t.destroyed.Store(t.forgotten)
	return nil
}

// Name returns the trail's name.
func (t *Trail) Name() string { return t.opts.Name }

// Head returns the end of what is durable and searchable.
func (t *Trail) Head() Head { return *t.head.Load() }

// Now reads the trail's clock.
func (t *Trail) Now() time.Time { return t.opts.Now() }

// IsShared reports whether other servers may append too.
func (t *Trail) IsShared() bool { return t.shared != nil }

// ReadOnly reports whether the trail was opened only to be examined.
func (t *Trail) ReadOnly() bool { return t.opts.ReadOnly }

// Close finishes the appends in progress and refuses later ones.
func (t *Trail) Close(ctx context.Context) error {
	t.admitting.Lock()
	isRunning := !t.closed && t.queue != nil
	t.closed = true
	t.admitting.Unlock()
	if !isRunning {
		return nil
	}
	close(t.queue)
	t.workers.Wait()
	return t.Settle(ctx)
}
