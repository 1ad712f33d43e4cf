package trail

import (
	"context"
	"errors"

	"github.com/trilha-audit/trilha/internal/refusal"
)

// Shared is what an engine adds so that several servers can write one trail.
// Its methods work before the trail has a record. A server that freezes loses
// its turn and its locks within a few seconds, and what it writes under them
// from then on fails.
type Shared interface {
	// Look returns marks that are at least as new as the call. It never waits for a turn.
	Look(ctx context.Context) (Marks, error)
	// Turn calls use while no other turn at the trail is in progress on any
	// server, and once the outcome of every earlier one is final. Reads with
	// use's context see what it has written. What it writes to the vault is
	// durable before, or with, its Log.Commit, which must be its last call; or
	// else when Turn returns nil. A vault write outside a turn takes one of its own.
	Turn(ctx context.Context, use func(context.Context, Marks) error) error
	// Lock waits until nobody holds the trail's lock of that name, or without
	// wait returns ErrLocked. held is ctx with the lock added to any that it has.
	// A write made with held, or a context derived from it, either takes effect
	// before the next holder's first Turn, or fails with ErrLockLost.
	Lock(ctx context.Context, name string, wait bool) (held context.Context, release func(), err error)
	// AnyLocked reports whether somebody holds a lock whose name starts with prefix.
	AnyLocked(ctx context.Context, prefix string) (bool, error)
	// Check returns ErrLockLost if a lock of held is lost. It is called in a
	// turn, which commits records on behalf of several contexts.
	Check(turn, held context.Context) error
	// ReportLost stores a checkpoint that the log no longer extends, for Marks.Lost.
	ReportLost(ctx context.Context, checkpoint []byte) error
}

// Marks tell a server what the others have done.
type Marks struct {
	// Size and Checkpoint are those of Log.Head.
	Size       int64
	Checkpoint []byte
	// VaultVersion changes with every Vault.Destroy, and IndexVersion with every Index.Ingest.
	VaultVersion, IndexVersion int64
	// VaultStart changes when a vault that commits apart from the log restarts or fails over. Otherwise it is 0.
	VaultStart int64
	// MayHaveOrphans is false if the vault has nothing from a turn whose Log.Commit failed.
	MayHaveOrphans bool
	// Lost has what ReportLost was given.
	Lost [][]byte
}

// The errors of Shared that mean something to a trail.
var (
	ErrLocked   = errors.New("another server is doing that work")
	ErrLockLost = refusal.New(refusal.Unavailable, "this server stalled, and another may have taken over its work; try again")
	// ErrUnreachable wraps a failure of any call to storage that trying again may cure.
	ErrUnreachable = refusal.New(refusal.Unavailable, "the database is out of reach; try again shortly")
)
