package archive

import (
	"bytes"
	"context"
	"encoding/json/v2"
	"path"
	"slices"
	"strings"

	"github.com/minio/minio-go/v7"

	"github.com/trilha-audit/trilha/internal/keychain"
)

// Successors returns the origins in the bucket that claim to continue one. No
// key of that origin vouches for them, so it is only a reason to look further.
func (b *Bucket) Successors(ctx context.Context, origin string) (successors []string, err error) {
	for o := range b.client.ListObjectsIter(ctx, b.name, minio.ListObjectsOptions{Prefix: b.prefix + path.Dir(origin) + "/", WithVersions: true}) {
		if o.Err != nil {
			return nil, b.explain("list the origins", o.Err)
		}
		other, isFolder := strings.CutSuffix(strings.TrimPrefix(o.Key, b.prefix), "/")
		if !isFolder || other == origin {
			continue
		}
		chain, err := (&Log{bucket: b, prefix: o.Key}).firstChain(ctx)
		if err != nil {
			return nil, err
		}
		if slices.ContainsFunc(chain, func(h keychain.Handover) bool { return h.IsSuccession() && keychain.Origin(h.Previous) == origin }) {
			successors = append(successors, other)
		}
	}
	return successors, ctx.Err()
}

// firstChain returns the handovers in the oldest version of the first segment.
func (l *Log) firstChain(ctx context.Context) (keychain.Chain, error) {
	for s, err := range l.list(ctx, 0) {
		if err != nil {
			return nil, err
		}
		data, err := l.bucket.get(ctx, s.parts[sealsPart][len(s.parts[sealsPart])-1])
		line, _, _ := bytes.Cut(decompress(data), []byte("\n"))
		var first stamp
		_ = json.Unmarshal(line, &first) // What is malformed claims nothing.
		chain, _ := keychain.Chain{}.Extend(first.handovers()...)
		return chain, err
	}
	return nil, nil
}
