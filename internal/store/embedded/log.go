package embedded

import (
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"slices"
	"sync"

	"github.com/cockroachdb/pebble/v2"

	"github.com/trilha-audit/trilha/internal/trail"
	"github.com/trilha-audit/trilha/proof"
)

// A key of the records database starts with its space:
//
//	'f'               → the folder's format version
//	'h' trail         → the trail's last checkpoint
//	'r' trail 0 index → the seal's size, the count of subtrees, then the seal, subtrees and record
//
// In a removed entry the count has removedFlag, and a trace takes the record's place.
const (
	formatSpace = 'f'
	headSpace   = 'h'
	entrySpace  = 'r'
)

const (
	headerSize  = 3
	removedFlag = 0x80
	hashSize    = len(proof.Hash{})
)

// Trails returns the names of the trails that have a record, in order.
func (s *Store) Trails(context.Context) (names []string, err error) {
	it, err := s.records.NewIter(&pebble.IterOptions{LowerBound: []byte{headSpace}, UpperBound: []byte{headSpace + 1}})
	if err != nil {
		return nil, err
	}
	for ok := it.First(); ok; ok = it.Next() {
		names = append(names, string(it.Key()[1:]))
	}
	return names, classify(it.Close())
}

// recordLog is a trail.Log.
type recordLog struct {
	db              *database
	prefix, headKey []byte

	// committing also keeps Head from seeing a commit that is not yet synced.
	committing sync.Mutex
	size       int64 // or -1 until it has been read
}

func newRecordLog(db *database, name string) *recordLog {
	return &recordLog{db: db, prefix: append([]byte{entrySpace}, prefixOf(name)...), headKey: append([]byte{headSpace}, name...), size: -1}
}

func (l *recordLog) appendKey(key []byte, index int64) []byte {
	return binary.BigEndian.AppendUint64(append(key, l.prefix...), uint64(index))
}

func (l *recordLog) iterator() (*pebble.Iterator, error) {
	return l.db.NewIter(&pebble.IterOptions{LowerBound: l.prefix, UpperBound: slices.Concat(l.prefix, []byte{0x80})})
}

func (l *recordLog) Head(context.Context) (int64, []byte, error) {
	l.committing.Lock()
	defer l.committing.Unlock()
	if err := cmp.Or(l.db.store.Err(), l.loadSize()); err != nil {
		return 0, nil, err
	}
	checkpoint, err := l.db.get(l.headKey)
	return l.size, checkpoint, err
}

func (l *recordLog) loadSize() error {
	it, err := l.iterator()
	if err != nil {
		return err
	}
	var size int64
	if it.Last() && len(it.Key()) == len(l.prefix)+8 {
		size = int64(binary.BigEndian.Uint64(it.Key()[len(l.prefix):])) + 1
	}
	if err := it.Close(); err != nil {
		return classify(err)
	}
	l.size = size
	return nil
}

const (
	// perEntryBytes is about what an entry takes in a batch, beyond its seal and record.
	perEntryBytes  = 128
	maxReusedBatch = 8 << 20
)

func (l *recordLog) Commit(_ context.Context, entries []trail.Entry, checkpoint []byte) error {
	l.committing.Lock()
	defer l.committing.Unlock()
	if l.size < 0 {
		if err := l.loadSize(); err != nil {
			return err
		}
	}
	if entries[0].Index != l.size {
		return trail.ErrConflict
	}
	size := len(checkpoint)
	for _, e := range entries {
		size += len(e.Seal) + len(e.Record) + perEntryBytes
	}
	batch := l.db.NewBatchWithSize(size, pebble.WithMaxRetainedSizeBytes(maxReusedBatch))
	for _, e := range entries {
		op := batch.SetDeferred(len(l.prefix)+8, headerSize+len(e.Seal)+len(e.Subtrees)*hashSize+len(e.Record)+len(e.Trace))
		l.appendKey(op.Key[:0], e.Index)
		appendEntry(op.Value[:0], e)
		if err := op.Finish(); err != nil {
			return err
		}
	}
	if err := batch.Set(l.headKey, checkpoint, nil); err != nil {
		return err
	}
	if err := l.db.commit(batch); err != nil {
		return err
	}
	l.size += int64(len(entries))
	return nil
}

func (l *recordLog) Remove(_ context.Context, _ int64, entries []trail.Entry) error {
	s := l.db.store
	s.purging.RLock()
	defer s.purging.RUnlock()
	batch, r := l.db.NewBatch(), reader{log: l}
	defer r.close()
	for _, removed := range entries {
		e, err := r.read(removed.Index)
		if err != nil || e.Seal == nil {
			return cmp.Or(err, fmt.Errorf("%w: entry %d is missing", trail.ErrCorrupt, removed.Index))
		}
		e.Record, e.Trace = nil, removed.Trace
		if err := batch.Set(r.key, appendEntry(nil, e), nil); err != nil {
			return err
		}
		l.db.stale.addKey(r.key)
	}
	// A record's terms are scattered over all of its trail's index.
	s.index.stale.addSpan(indexBounds(l.prefix[1:]))
	return l.db.commit(batch)
}

func appendEntry(value []byte, e trail.Entry) []byte {
	count := byte(len(e.Subtrees))
	if e.Trace != nil {
		count, e.Record = count|removedFlag, e.Trace
	}
	value = append(binary.BigEndian.AppendUint16(value, uint16(len(e.Seal))), count)
	value = append(value, e.Seal...)
	for _, hash := range e.Subtrees {
		value = append(value, hash[:]...)
	}
	return append(value, e.Record...)
}

func decodeEntry(index int64, value []byte) (trail.Entry, error) {
	sealEnd, subtreesEnd := headerSize, headerSize
	if len(value) >= headerSize {
		sealEnd += int(binary.BigEndian.Uint16(value))
		subtreesEnd = sealEnd + int(value[2]&^removedFlag)*hashSize
	}
	if len(value) < subtreesEnd {
		return trail.Entry{}, fmt.Errorf("%w: entry %d is cut short", trail.ErrCorrupt, index)
	}
	e := trail.Entry{Index: index, Seal: value[headerSize:sealEnd:sealEnd]}
	for hash := range slices.Chunk(value[sealEnd:subtreesEnd], hashSize) {
		e.Subtrees = append(e.Subtrees, proof.Hash(hash))
	}
	if value[2]&removedFlag != 0 {
		e.Trace = slices.Clip(value[subtreesEnd:])
	} else if len(value) > subtreesEnd {
		e.Record = slices.Clip(value[subtreesEnd:])
	}
	return e, nil
}
