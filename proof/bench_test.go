package proof_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"runtime/metrics"
	"testing"
	"time"

	"github.com/trilha-audit/trilha/proof"
)

// generated is a log that is made as it is read, so that it takes no memory.
// If expired, all but its first record were removed by its last.
func generated(size int64, recordBytes int, expired bool) proof.Contents {
	var tree proof.Tree
	entries := func(yield func(proof.Entry, error) bool) {
		tree = proof.Tree{}
		random := rand.New(rand.NewPCG(1, 2))
		seal := proof.Seal{PrevHash: proof.FirstPrevHash(origin), RecordedAt: now, RetainUntil: day("2021-01-01")}
		var sealed, record []byte
		for ; seal.Index < size; seal.Index++ {
			record = append(record[:0], `{"action":"schedule_pix"`...)
			for field := 0; len(record) < recordBytes-50; field++ {
				record = fmt.Appendf(record, `,"field_%d":"a few words of text and %x"`, field, random.Uint32())
			}
			record = append(record, '}')
			last := seal.Index == size-1
			if expired && last {
				record = []byte(expiry(now, fmt.Sprintf("[[1,%d]]", size)).record)
			}
			seal.RecordHash = proof.RecordHash(record)
			seal.RetainUntil = seal.RetainUntil.Add(time.Duration(random.Int64N(int64(time.Second))))
			sealed = seal.Append(sealed[:0])
			seal.PrevHash = proof.EntryHash(sealed)
			tree.Append(seal.PrevHash)
			e := proof.Entry{Seal: sealed, Record: record}
			if expired && seal.Index > 0 && !last {
				e.Record = nil
			}
			if !yield(e, nil) {
				return
			}
		}
	}
	entries(func(proof.Entry, error) bool { return true }) // once, for the root
	return proof.Contents{Entries: entries, Checkpoint: must(proof.Checkpoint{Origin: origin, Size: size, Root: tree.Root()}.Sign(signer))}
}

func BenchmarkVerifyBundle(b *testing.B) {
	const size = 200_000
	archive, folder := filepath.Join(b.TempDir(), "bundle.zip"), b.TempDir()
	file := must(os.Create(archive))
	ok(b, proof.WriteBundle(file, generated(size, 2048, false)))
	ok(b, file.Close())
	opened, closer, err := proof.OpenBundle(archive)
	ok(b, err)
	ok(b, os.CopyFS(folder, opened))
	ok(b, closer.Close())

	for _, c := range []struct{ name, path string }{{"folder", folder}, {"zip", archive}} {
		b.Run(c.name, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if report := verifyPath(c.path); report.Verdict != proof.Intact || report.Records != size {
					b.Fatalf("got %+v", report)
				}
			}
			b.ReportMetric(float64(size*b.N)/b.Elapsed().Seconds(), "events/s")
		})
	}
}

// BenchmarkMemory reports the live heap nine tenths through a log. Its time includes making the log.
func BenchmarkMemory(b *testing.B) {
	for _, expired := range []bool{false, true} {
		for _, size := range []int64{200_000, 2_000_000} {
			b.Run(fmt.Sprintf("expired=%t/size=%d", expired, size), func(b *testing.B) {
				c := generated(size, 200, expired)
				live := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
				opts := proof.Options{Key: key, Progress: func(done, total int64) {
					if at := total * 9 / 10; at <= done && done < at+2000 {
						runtime.GC()
						metrics.Read(live)
					}
				}}
				for b.Loop() {
					if report := must(proof.VerifyLog(c.Checkpoint, c.Entries, opts)); report.Verdict != proof.Intact {
						b.Fatalf("got %+v", report)
					}
				}
				b.ReportMetric(float64(live[0].Value.Uint64())/1e6, "live-MB")
			})
		}
	}
}
