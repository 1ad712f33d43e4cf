package backup

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"testing"

	tt "github.com/trilha-audit/trilha/internal/trail/trailtest"
)

func TestALaterFormatIsNotCalledDamaged(t *testing.T) {
	for text, want := range map[string]error{`{"v":1}`: nil, `{"trails":{"main":7},"v":2}`: ErrLaterFormat, `{}`: ErrDamaged, `{"v":2`: ErrDamaged} {
		var data bytes.Buffer
		out := writer{zip.NewWriter(&data)}
		tt.Must(t, out.add(manifestName, func(w io.Writer) error {
			_, err := io.WriteString(w, text)
			return err
		}))
		tt.Must(t, out.Close())
		if _, err := open(bytes.NewReader(data.Bytes()), int64(data.Len())); !errors.Is(err, want) {
			t.Errorf("%s: got %v, want %v", text, err, want)
		}
	}
}
