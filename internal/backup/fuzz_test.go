package backup

import (
	"bytes"
	"testing"

	"github.com/trilha-audit/trilha/internal/trail"
	tt "github.com/trilha-audit/trilha/internal/trail/trailtest"
)

// Whatever passes the check gives the log that was backed up.
func FuzzRead(f *testing.F) {
	source := tt.Create(f, tt.Options(f))
	tt.Append(f, source, `{"action":"a","actor":{"id":"ana@example.com"}}`)
	var good bytes.Buffer
	tt.Must(f, Write(f.Context(), &good, []*trail.Trail{source}))
	f.Add(good.Bytes())
	for at := 0; at < good.Len(); at += good.Len() / 20 {
		changed := bytes.Clone(good.Bytes())
		changed[at] ^= 1
		f.Add(changed)
		f.Add(good.Bytes()[:at])
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		file, err := open(bytes.NewReader(data), int64(len(data)))
		if err == nil {
			err = file.Check(Trail{Name: "main", PublicKey: source.PublicKey()}, nil)
		}
		if err != nil {
			if bytes.Equal(data, good.Bytes()) {
				t.Fatal(err)
			}
			return
		}
		refill := &trail.Refill{}
		if checkpoint, err := file.Refill(t.Context(), "main", refill, func() {}); err != nil || !bytes.Equal(checkpoint, source.Head().Signed) || refill.Size() != 2 {
			t.Errorf("got %d entries under %q, %v", refill.Size(), checkpoint, err)
		}
	})
}
