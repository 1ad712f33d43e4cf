package trail

import (
	"context"
	"errors"
	"iter"

	"github.com/trilha-audit/trilha/internal/index"
	"github.com/trilha-audit/trilha/internal/record"
	"github.com/trilha-audit/trilha/internal/vault"
	"github.com/trilha-audit/trilha/proof"
)

// Storage is what an engine gives one trail.
type Storage struct {
	Log   Log
	Index index.Store
	Vault vault.Store
	// CheckRoom returns a refusal while there is no room for callers' events.
	// Trilha's own records, and so reads, may still use what is left.
	CheckRoom func() error
	// Purge returns once no file holds a value that Vault.Destroy or Log.Remove
	// has replaced, nor a term of a removed record. With wholeVault it also
	// covers what an earlier process destroyed in the vault.
	Purge func(ctx context.Context, wholeVault bool) error
	// Shared is nil unless other servers may write to the same storage.
	Shared Shared
}

// A Log stores one trail's entries. It is safe for concurrent use.
type Log interface {
	// Head returns one more than the last entry's index, and the checkpoint
	// of the last commit. An empty log has neither.
	Head(ctx context.Context) (size int64, checkpoint []byte, err error)
	// Commit stores all of the entries with their checkpoint, or none, and
	// only if the first one's index is the log's size. On nil they are fsynced.
	// On ErrConflict nothing was written. After any other error they may or may
	// not be there: load the head before committing again.
	Commit(ctx context.Context, entries []Entry, checkpoint []byte) error
	// Read yields an entry for each of indexes, in that order. One that is
	// absent has a nil Seal. Its bytes are valid only until the next.
	Read(ctx context.Context, indexes iter.Seq[int64]) iter.Seq2[Entry, error]
	// Remove durably replaces each entry's record with its Trace, for all or for
	// none. It reads only their Index and Trace, and they ascend.
	// announcement is the index of the record that allows it.
	Remove(ctx context.Context, announcement int64, entries []Entry) error
}

// The errors of a Log that mean something to a trail.
var (
	ErrConflict = errors.New("the log is not of the size that the commit expects")
	ErrCorrupt  = errors.New("stored data is corrupt")
)

// An Entry is one place in the log.
type Entry struct {
	Index  int64
	Seal   []byte
	Record []byte       // nil if removed
	Trace  record.Trace // nil unless removed
	// Subtrees are the Merkle hashes that this entry completes, from
	// storedLevel upwards.
	Subtrees []proof.Hash
}

func (e Entry) isRemoved() bool { return e.Record == nil && e.Trace.IsValid() }

// span yields the indexes from first up to, but without, end.
func span(first, end int64) iter.Seq[int64] {
	return func(yield func(int64) bool) {
		for i := first; i < end && yield(i); i++ {
		}
	}
}
