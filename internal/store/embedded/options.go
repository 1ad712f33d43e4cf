package embedded

import (
	"bytes"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/bloom"
	"github.com/cockroachdb/pebble/v2/sstable/block"

	"github.com/trilha-audit/trilha/internal/index"
)

// cacheSize is shared by the three databases, and their memtables count against it.
const cacheSize = 128 << 20

func baseOptions(compression *block.CompressionProfile) *pebble.Options {
	opts := &pebble.Options{FormatMajorVersion: pebble.FormatValueSeparation, L0StopWritesThreshold: 64, MemTableStopWritesThreshold: 4}
	// Their collector can outlive Close and crash. They only steer compaction
	// towards deleted data, which a purge compacts itself.
	opts.DisableTableStats = true
	opts.ApplyCompressionSettings(func() pebble.DBCompressionSettings { return pebble.UniformDBCompressionSettings(compression) })
	return opts
}

// Records arrive in key order, so a table is compressed once, when it is first
// written, and is then only moved down the levels.
func recordsOptions() *pebble.Options {
	zstd1 := *block.BalancedCompression
	zstd1.AdaptiveReductionCutoffPercent = 0
	opts := baseOptions(&zstd1)
	// Each memtable has a log file, and an fsync is cheaper in one that is being
	// reused. Small ones come round sooner.
	opts.MemTableSize = 8 << 20
	opts.Levels[0].BlockSize = 32 << 10
	opts.Levels[0].IndexBlockSize = 32 << 10
	opts.TargetFileSizes[0] = 16 << 20
	opts.L0CompactionFileThreshold = 1 // Only a table on its own is moved.
	// Heads are overwritten at every commit. In a table with records, they
	// would make each table overlap the last, and all would be rewritten.
	heads := pebble.KeyRange{Start: []byte{0}, End: []byte{entrySpace}}
	opts.Experimental.SpanPolicyFunc = pebble.MakeStaticSpanPolicyFunc(pebble.DefaultComparer.Compare, heads, pebble.SpanPolicy{PreferFastCompression: true})
	return opts
}

// The vault is ciphertext, which does not compress.
func vaultOptions() *pebble.Options {
	opts := baseOptions(block.NoCompression)
	opts.MemTableSize = 2 << 20
	opts.L0CompactionThreshold = 8
	// An erasure rewrites the tables that it touches, so they are kept small.
	for level := range opts.TargetFileSizes {
		opts.TargetFileSizes[level] = 1 << 20
	}
	opts.Levels[0].FilterPolicy = bloom.FilterPolicy(10)
	return opts
}

// The index is only ever ingested. Its filters are over keys less their segment
// number, so that looking for a new event id reads no table.
func indexOptions() *pebble.Options {
	opts := baseOptions(block.NoCompression)
	opts.MemTableSize = 256 << 10
	opts.L0CompactionThreshold = 8
	// Pebble would take a term's later segments for old versions, and store them apart.
	opts.Experimental.EnableValueBlocks = func() bool { return false }
	opts.Levels[0].FilterPolicy = bloom.FilterPolicy(10)
	comparer := *pebble.DefaultComparer
	comparer.Name = "trilha.index.1"
	// Pebble compares prefixes as keys too, so a prefix must split at its own end.
	comparer.Split = func(key []byte) int {
		start := bytes.IndexByte(key, 0) + 1
		return start + index.GroupSize(key[start:])
	}
	// A shortened key would split in the wrong place.
	comparer.Separator = func(dst, a, _ []byte) []byte { return append(dst, a...) }
	comparer.Successor = func(dst, a []byte) []byte { return append(dst, a...) }
	opts.Comparer = &comparer
	return opts
}
