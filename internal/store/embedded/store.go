// Package embedded stores trails in a folder, in three Pebble databases that
// are each tuned to one shape of data. Every key holds its trail's name.
package embedded

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"golang.org/x/time/rate"

	"github.com/trilha-audit/trilha/internal/refusal"
	"github.com/trilha-audit/trilha/internal/trail"
)

// The databases' places in the folder.
const (
	RecordsDir = "log/records"
	IndexDir   = "log/index"
	VaultDir   = "vault"
)

// ErrInUse is a folder that another process has open.
var ErrInUse = errors.New("another Trilha process is using it")

// Options are all optional.
type Options struct {
	FS       vfs.FS
	Logger   *slog.Logger
	ReadOnly bool
}

// A Store is safe for concurrent use.
type Store struct {
	dir                   string
	opts                  Options
	records, index, vault *database
	logs                  sync.Map // of *recordLog, by trail
	// purging is shared by the writes that destroy.
	purging  sync.RWMutex
	ingested atomic.Int64

	roomCheck rate.Sometimes
	isFull    atomic.Bool

	failOnce sync.Once
	failed   chan struct{}
	failure  error
}

// Open opens the databases in dir, and unless it only reads, creates those that are missing.
func Open(dir string, opts Options) (*Store, error) {
	opts.FS, opts.Logger = cmp.Or(opts.FS, vfs.Default), cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))
	s := &Store{dir: dir, opts: opts, failed: make(chan struct{}), roomCheck: rate.Sometimes{Interval: 100 * time.Millisecond}}
	cache := pebble.NewCache(cacheSize)
	defer cache.Unref()
	var err error
	if s.records, err = s.open(RecordsDir, recordsOptions(), cache); err == nil {
		if s.vault, err = s.open(VaultDir, vaultOptions(), cache); err == nil {
			if s.index, err = s.open(IndexDir, indexOptions(), cache); err == nil {
				err = s.prepare()
			}
		}
	}
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Store) prepare() error {
	if err := s.checkFormat(); err != nil || s.opts.ReadOnly {
		return err
	}
	// A crash may have left a table that was never ingested.
	if err := s.opts.FS.RemoveAll(s.stagingDir()); err != nil {
		return err
	}
	return s.opts.FS.MkdirAll(s.stagingDir(), 0o700)
}

func (s *Store) open(name string, opts *pebble.Options, cache *pebble.Cache) (*database, error) {
	db := &database{store: s, dir: s.opts.FS.PathJoin(s.dir, name), opts: opts}
	db.wal = &walFS{FS: haltFS{s.opts.FS, s}, dir: db.dir}
	opts.Cache, opts.FS, opts.ReadOnly = cache, db.wal, s.opts.ReadOnly
	opts.Logger, opts.EventListener = logger{s}, s.listener()
	if name == VaultDir {
		opts.Experimental.SpanPolicyFunc = db.stale.cutAtEnds
	}
	if _, err := opts.FS.Stat(db.dir); errors.Is(err, fs.ErrNotExist) && opts.ReadOnly {
		opts.FS, opts.ReadOnly = vfs.NewMem(), false // It reads as empty, and the trail says what that means.
	}
	err := s.write(func() (err error) {
		db.DB, err = pebble.Open(db.dir, opts)
		return err
	})
	switch {
	case errors.Is(err, syscall.EAGAIN):
		return nil, ErrInUse
	case err != nil:
		return nil, fmt.Errorf("open %s: %w", db.dir, classify(err))
	}
	return db, nil
}

// Trail returns the storage of one trail, which may be empty.
func (s *Store) Trail(name string) trail.Storage {
	log, _ := s.logs.LoadOrStore(name, newRecordLog(s.records, name))
	return trail.Storage{
		Log:       log.(*recordLog),
		Index:     indexStore{s.index, prefixOf(name)},
		Vault:     vaultStore{s.vault, prefixOf(name)},
		CheckRoom: s.checkRoom,
		Purge:     func(ctx context.Context, wholeVault bool) error { return s.purge(ctx, name, wholeVault) },
	}
}

// prefixOf ends with a byte that no name has, so no prefix starts another.
func prefixOf(name string) []byte { return []byte(name + "\x00") }

// maxReserve is the room kept for compactions and for Trilha's own records.
const maxReserve = 256 << 20

func (s *Store) checkRoom() error {
	s.roomCheck.Do(func() {
		usage, err := s.opts.FS.GetDiskUsage(s.records.dir)
		s.isFull.Store(err == nil && usage.AvailBytes < min(maxReserve, usage.TotalBytes/8))
	})
	if s.isFull.Load() {
		return refusal.New(refusal.Unavailable, "the server's disk is nearly full, and nothing of this request was recorded; free some space, then send it again")
	}
	return nil
}

// Close does nothing after a failure: the next Open recovers as from a crash.
func (s *Store) Close() error {
	var errs []error
	for _, db := range []*database{s.index, s.vault, s.records} {
		if db != nil && s.Err() == nil {
			errs = append(errs, s.write(db.close))
		}
	}
	return errors.Join(errs...)
}
