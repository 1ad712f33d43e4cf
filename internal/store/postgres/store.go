// Package postgres stores trails in PostgreSQL, for any number of servers.
//
// Servers append in turns. A turn is a transaction that holds the trail's
// advisory lock, so PostgreSQL ends it if its server dies or stalls. No state
// is kept in a session, and no statement is ever cancelled. The folder sql has
// the tables, and the functions that are the only way to change them.
package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sync/singleflight"

	"github.com/trilha-audit/trilha/internal/trail"
)

// Options say which databases to use.
type Options struct {
	URL string
	// VaultURL is optional. With another role or database than URL, an append takes two commits.
	VaultURL string
	Logger   *slog.Logger
	// ReadOnly keeps Open from creating or upgrading a schema, and refuses writes to a log, index or vault.
	ReadOnly bool
}

// A Store is safe for concurrent use.
type Store struct {
	opts Options
	// vault is log, unless it has a URL of its own.
	log, vault *database
	trails     sync.Map // of *storedTrail, by name
	readiness  singleflight.Group

	// life ends with Close.
	life context.Context
	stop context.CancelFunc
}

var errReadOnly = errors.New("the database was opened only for reading")

// Open connects, and creates or upgrades the schemas if its roles may.
func Open(ctx context.Context, opts Options) (_ *Store, err error) {
	opts.Logger = cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))
	s := &Store{opts: opts}
	s.life, s.stop = context.WithCancel(context.Background())
	if s.log, err = connect(ctx, opts.URL, logSchema); err != nil {
		return nil, err
	}
	if s.vault = s.log; opts.VaultURL != "" && opts.VaultURL != opts.URL {
		if s.vault, err = connect(ctx, opts.VaultURL, vaultSchema); err != nil {
			s.log.each((*pgxpool.Pool).Close)
			return nil, fmt.Errorf("the vault's database: %w", err)
		}
	}
	if err := s.log.ensureSchema(ctx, logSchema, !opts.ReadOnly); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	if err := s.vault.ensureSchema(ctx, vaultSchema, !opts.ReadOnly); err != nil {
		return nil, errors.Join(fmt.Errorf("the vault's database: %w", err), s.Close())
	}
	return s, nil
}

func (s *Store) databases() []*database { return slices.Compact([]*database{s.log, s.vault}) }

func (s *Store) hasSeparateVault() bool { return s.vault != s.log }

// Trails returns the names of the trails that have a record, in order.
func (s *Store) Trails(ctx context.Context) (names []string, err error) {
	var name string
	err = s.log.run(ctx, query("SELECT trail FROM trilha.heads ORDER BY trail").each(func() { names = append(names, name) }, &name))
	return names, err
}

// A storedTrail is a trail.Shared, and what the trail's other parts have in common.
type storedTrail struct {
	*Store
	name string
	// myTurn lets one of this server's turns at a time wait in the database.
	myTurn chan struct{}
	// confirmed is a checkpoint that the standby is known to have. It belongs to whoever has myTurn.
	confirmed []byte
	gets      getQueue
}

// Trail returns the storage of one trail, which may be empty.
func (s *Store) Trail(name string) trail.Storage {
	stored, _ := s.trails.LoadOrStore(name, &storedTrail{Store: s, name: name, myTurn: make(chan struct{}, 1)})
	t := stored.(*storedTrail)
	return trail.Storage{
		Log: recordLog{t}, Index: indexStore{t}, Vault: vaultStore{t}, Shared: t,
		CheckRoom: func() error { return nil }, // A full disk fails the commit, and harms nothing.
		Purge:     s.purge,
	}
}

// purge frees the space of dead rows, in the tables that the role owns. It
// leaves the others to autovacuum. Neither overwrites a page or the WAL.
func (s *Store) purge(ctx context.Context, _ bool) error {
	const vacuum = "VACUUM (SKIP_LOCKED, TRUNCATE false) "
	if err := s.vault.run(ctx, query(vacuum+"trilha_vault.pairs").bulk()); err != nil {
		return err
	}
	return s.log.run(ctx, query(vacuum+"trilha.records, trilha.search").bulk())
}

const readyTimeout = 2 * time.Second

// Ready returns nil if a writable primary answers quickly, and is not waiting for a standby.
// Anyone may ask, so callers share one probe: a crowd of them would keep the leases waiting.
func (s *Store) Ready(ctx context.Context) error {
	_, err, _ := s.readiness.Do("", func() (any, error) { return nil, s.probe(context.WithoutCancel(ctx)) })
	return err
}

func (s *Store) probe(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, readyTimeout)
	defer cancel()
	for _, db := range s.databases() {
		var isStuck bool
		err := db.send(ctx, db.leases, []statement{
			query("SELECT " + db.schema + ".require_primary()"),
			query(`SELECT EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database()
				AND wait_event = 'SyncRep' AND query_start < clock_timestamp() - $1::interval)`, readyTimeout).into(&isStuck),
		})
		if err != nil {
			return err
		}
		if isStuck {
			return unreachable(errors.New("commits are waiting for a synchronous standby"))
		}
	}
	return nil
}

// Close waits for the calls in progress. Locks that are still held then expire.
func (s *Store) Close() error {
	s.stop()
	for _, db := range s.databases() {
		db.each((*pgxpool.Pool).Close)
	}
	return nil
}
