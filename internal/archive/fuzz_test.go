package archive

import (
	"bytes"
	"encoding/json/v2"
	"slices"
	"testing"

	tt "github.com/trilha-audit/trilha/internal/trail/trailtest"
	"github.com/trilha-audit/trilha/proof"
)

// Whatever passes for a segment has the seals that were signed.
func FuzzParseSegment(f *testing.F) {
	t := tt.Create(f, tt.Options(f))
	tt.Append(f, t, `{"action":"a","actor":{"id":"u"}}`, `{"action":"b","actor":{"id":"u"}}`)
	var seals [][]byte
	for e, err := range t.Entries(f.Context(), t.Head().All()) {
		tt.Must(f, err)
		seals = append(seals, slices.Clone(e.Seal))
	}
	path, err := t.Prover(f.Context(), 3)(2)
	tt.Must(f, err)
	line, err := json.Marshal(header{stamp{Version: 1, Checkpoint: string(t.Head().Signed)}, path})
	tt.Must(f, err)
	key, err := proof.ParseKey(t.PublicKey())
	tt.Must(f, err)
	good := bytes.Join([][]byte{line, seals[1], seals[2]}, []byte("\n"))
	if parseSegment(span{1, 3}, good, key) == nil {
		f.Fatal("a good segment is refused")
	}
	f.Add(span{1, 3}.name(sealsPart), good)
	f.Add(span{0, 3}.name(sealsPart), good)
	f.Add(span{1, 3}.name(sealsPart), bytes.Replace(good, []byte(`"recorded_at":"2`), []byte(`"recorded_at":"1`), 1))
	f.Fuzz(func(t *testing.T, name string, text []byte) {
		if s, _, ok := parseName(name); ok {
			if seg := parseSegment(s, text, key); seg != nil && !seg.isLater && !slices.EqualFunc(seg.lines, seals[s.first:s.end], bytes.Equal) {
				t.Errorf("accepted %q", text)
			}
		}
	})
}
