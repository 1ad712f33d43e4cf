package embedded

import (
	"context"
	"errors"
	"iter"
	"slices"
	"strconv"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/objstorage/objstorageprovider"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/trilha-audit/trilha/internal/index"
)

// indexStore is an index.Store.
type indexStore struct {
	db     *database
	prefix []byte
}

func (s *Store) stagingDir() string { return s.opts.FS.PathJoin(s.index.dir, "staging") }

func (x indexStore) Ingest(ctx context.Context, pairs iter.Seq2[[]byte, []byte]) error {
	s := x.db.store
	path := s.opts.FS.PathJoin(s.stagingDir(), strconv.FormatInt(s.ingested.Add(1), 10)+".sst")
	return s.write(func() error {
		if err := x.writeTable(path, pairs); err != nil {
			return err
		}
		return x.db.Ingest(ctx, []string{path})
	})
}

func (x indexStore) writeTable(path string, pairs iter.Seq2[[]byte, []byte]) error {
	file, err := x.db.opts.FS.Create(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	opts := x.db.opts.Clone()
	opts.EnsureDefaults()
	table := sstable.NewWriter(objstorageprovider.NewFileWritable(file), opts.MakeWriterOptions(0, x.db.TableFormat()))
	prefixed := slices.Clone(x.prefix)
	for key, value := range pairs {
		prefixed = append(prefixed[:len(x.prefix)], key...)
		if value == nil {
			err = table.Delete(prefixed)
		} else {
			err = table.Set(prefixed, value)
		}
		if err != nil {
			break
		}
	}
	return errors.Join(err, table.Close())
}

// indexBounds end in a suffix, as every key must.
func indexBounds(prefix []byte) pebble.KeyRange {
	suffix := make([]byte, index.SuffixSize)
	return pebble.KeyRange{Start: slices.Concat(prefix, suffix), End: slices.Concat(prefix, []byte{0xff}, suffix)}
}

func (x indexStore) Cursor(context.Context) (index.Cursor, error) {
	bounds := indexBounds(x.prefix)
	it, err := x.db.NewIter(&pebble.IterOptions{LowerBound: bounds.Start, UpperBound: bounds.End, UseL6Filters: true})
	return &cursor{it: it, prefixSize: len(x.prefix), key: slices.Clone(x.prefix)}, err
}

type cursor struct {
	it         *pebble.Iterator
	prefixSize int
	key        []byte
	// err is kept here because a seek clears the iterator's own.
	err error
}

func (c *cursor) prefixed(key []byte) []byte {
	c.key = append(c.key[:c.prefixSize], key...)
	return c.key
}

func (c *cursor) landed(ok bool) bool {
	if !ok && c.err == nil {
		c.err = c.it.Error()
	}
	return ok
}

func (c *cursor) SeekGE(key []byte) bool    { return c.landed(c.it.SeekGE(c.prefixed(key))) }
func (c *cursor) SeekLT(key []byte) bool    { return c.landed(c.it.SeekLT(c.prefixed(key))) }
func (c *cursor) SeekGroup(key []byte) bool { return c.landed(c.it.SeekPrefixGE(c.prefixed(key))) }
func (c *cursor) Expect(iter.Seq[[]byte])   {}
func (c *cursor) Next() bool                { return c.landed(c.it.Next()) }
func (c *cursor) Key() []byte               { return c.it.Key()[c.prefixSize:] }
func (c *cursor) Value() []byte             { return c.it.Value() }

func (c *cursor) Close() error {
	if err := c.it.Close(); c.err == nil {
		c.err = err
	}
	return classify(c.err)
}
