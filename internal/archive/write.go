package archive

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/trilha-audit/trilha/internal/anchor"
	"github.com/trilha-audit/trilha/internal/retention"
	"github.com/trilha-audit/trilha/internal/trail"
	"github.com/trilha-audit/trilha/proof"
)

// An Archiver is an anchor.Anchor. How far it has got is in the bucket alone.
type Archiver struct {
	Bucket *Bucket
	// Keeps is that of the trail's keeper. Only writing needs it.
	Keeps func(context.Context) (retention.Keeps, error)
}

func (a Archiver) logOf(t *trail.Trail) (*Log, error) {
	key, err := proof.ParseKey(t.PublicKey())
	if err != nil {
		return nil, err
	}
	return a.Bucket.Log(key), nil
}

// Latest returns the archive's last checkpoint. If that takes too long to find,
// any will do that shows the log to be behind.
func (a Archiver) Latest(ctx context.Context, t *trail.Trail) (anchor.Known, error) {
	l, err := a.logOf(t)
	if err != nil {
		return anchor.Known{}, err
	}
	size := t.Head().Size
	var found []*segment
	for s, err := range l.list(ctx, size) {
		if err == nil {
			found, err = l.open(ctx, s)
		}
		if err != nil {
			return anchor.Known{}, err
		}
		if len(found) > 0 {
			break
		}
	}
	if deadline, ok := ctx.Deadline(); ok && len(found) > 0 {
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, time.Until(deadline)/2)
		defer cancel()
	}
	last, err := l.last(ctx, size, func(*segment) bool { return true })
	if last == nil && len(found) > 0 {
		last = found[0]
	}
	if last == nil {
		return anchor.Known{}, err
	}
	return anchor.Known{Size: last.head.Size, Signed: last.head.Signed}, nil
}

// Publish adds what the bucket lacks of the log.
func (a Archiver) Publish(ctx context.Context, t *trail.Trail, _ trail.Head) (anchor.Evidence, error) {
	l, err := a.logOf(t)
	if err != nil {
		return anchor.Evidence{}, err
	}
	next, err := l.archived(ctx, t)
	for head := t.Head(); err == nil && next < head.Size; {
		var d *draft
		if d, err = a.draft(ctx, t, next, head.Size); err != nil {
			break
		}
		if d.hasRemoved {
			// The record that excuses a removal may be later than head.
			err = t.Refresh(ctx)
			head = t.Head()
		}
		if err == nil {
			next, err = d.end, l.write(ctx, t, d, head)
		}
	}
	return anchor.Evidence{}, err
}

// archived returns how many of t's entries the bucket has in this format. Anyone can
// put a later version on a public checkpoint, so that must not stop the archiving.
func (l *Log) archived(ctx context.Context, t *trail.Trail) (int64, error) {
	if err := l.bucket.CheckLock(ctx); err != nil {
		return 0, err
	}
	last, err := l.last(ctx, t.Head().Size, func(s *segment) bool { return !s.isLater })
	if err != nil || last == nil {
		return 0, err
	}
	if err := t.Refresh(ctx); err != nil {
		return 0, err
	}
	_, err = t.ProveExtends(ctx, t.Head().Checkpoint, last.head.Checkpoint)
	return last.end, err
}

// A draft is a segment that lacks its header.
type draft struct {
	span
	seals      []byte
	records    map[string][]byte
	locks      locks
	hasRemoved bool
}

// draft takes as many entries from first as make a segment.
func (a Archiver) draft(ctx context.Context, t *trail.Trail, first, end int64) (*draft, error) {
	keeps, err := a.Keeps(ctx)
	if err != nil {
		return nil, err
	}
	d, size := &draft{span: span{first, first}, records: map[string][]byte{}, locks: locks{}}, 0
	for r, err := range t.Sequence(ctx, first, min(end, first+maxEntries)) {
		if err != nil {
			return nil, err
		}
		d.seals, d.end = append(append(d.seals, r.Entry.Seal...), '\n'), d.end+1
		if r.Entry.Record == nil {
			d.hasRemoved = true
			continue
		}
		if err := d.locks.cover(r, keeps); err != nil {
			return nil, err
		}
		part := recordsPart(r.Seal.RetainUntil)
		d.records[part] = append(append(d.records[part], r.Entry.Record...), '\n')
		if size += len(r.Entry.Record); size >= segmentBytes {
			break
		}
	}
	return d, nil
}

func (l *Log) write(ctx context.Context, t *trail.Trail, d *draft, head trail.Head) error {
	path, err := t.Prover(ctx, head.Size)(d.end - 1)
	if err != nil {
		return err
	}
	h := header{stamp{Version: FormatVersion, Checkpoint: string(head.Signed)}, path}
	for _, handover := range t.Handovers(head.Size) {
		h.Handovers = append(h.Handovers, string(handover))
	}
	line, err := json.Marshal(h)
	if err != nil {
		return err
	}
	seals := slices.Concat(line, []byte("\n"), d.seals)
	// What is locked cannot be put right.
	if parseSegment(d.span, seals, l.key) == nil {
		return fmt.Errorf("%w: see the entries from %d to %d, with trilha verify", trail.ErrAltered, d.first, d.end-1)
	}
	writing, writeCtx := errgroup.WithContext(ctx)
	writing.SetLimit(readAhead)
	for part, records := range d.records {
		writing.Go(func() error {
			return l.bucket.put(writeCtx, l.prefix+d.name(part), compress(records), lockable(d.locks[part]))
		})
	}
	if err := writing.Wait(); err != nil {
		return err
	}
	return l.bucket.put(ctx, l.prefix+d.name(sealsPart), compress(seals), lockable(proof.Forever))
}
