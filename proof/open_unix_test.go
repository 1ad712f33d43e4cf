//go:build unix

package proof_test

import (
	"path/filepath"
	"syscall"
	"testing"
)

func TestNamedPipesDoNotHang(t *testing.T) {
	for _, name := range []string{manifest, records, originals, "anchors"} {
		folder := good().remove(name).save(t)
		pipe := filepath.Join(folder, name)
		ok(t, syscall.Mkfifo(pipe, 0o600))
		checkRefused(t, folder, name+" is not a")
		checkRefused(t, pipe, "neither a folder")
	}
}
