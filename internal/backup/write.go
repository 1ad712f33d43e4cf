// Package backup writes trails into one file, and reads them back. The file is
// a zip with no key in it:
//
//	TRAIL.vault   the vault's pairs, encrypted as they are stored
//	TRAIL.zip     the log, as a full bundle
//	TRAIL.traces  what stays of each removed record, in order, as pairs too
//	backup.json   which trails there are
//
// A pair is a key and a value, each after its size in four bytes.
package backup

import (
	"archive/zip"
	"bufio"
	"context"
	"encoding/binary"
	"encoding/json/v2"
	"fmt"
	"io"
	"time"

	"github.com/trilha-audit/trilha/internal/export"
	"github.com/trilha-audit/trilha/internal/trail"
	"github.com/trilha-audit/trilha/internal/vault"
)

// FormatVersion is that of a backup. Every later one must keep it where it is in backup.json.
const FormatVersion = 1

const (
	manifestName = "backup.json"
	vaultSuffix  = ".vault"
	logSuffix    = ".zip"
	tracesSuffix = ".traces"
)

type manifest struct {
	Version int     `json:"v"`
	Trails  []Trail `json:"trails"`
}

// A Trail is one of a backup's.
type Trail struct {
	Name      string `json:"name"`
	PublicKey string `json:"public_key"`
	Records   int64  `json:"records"`
	// HasVault is false if the vault's key was missing when a stopped folder was backed up.
	HasVault bool `json:"has_vault"`
}

// Write streams the trails while they take appends. Each is whole as of one
// checkpoint. After an error the zip is left unfinished, so that no reader opens it.
func Write(ctx context.Context, w io.Writer, trails []*trail.Trail) error {
	out, m := writer{zip.NewWriter(bufio.NewWriterSize(w, 64<<10))}, manifest{Version: FormatVersion}
	for _, t := range trails {
		head, err := out.addTrail(ctx, t)
		if err != nil {
			return fmt.Errorf("back up trail %s: %v", t.Name(), err) //nolint:errorlint // Midway, a refusal is a failure to be logged.
		}
		m.Trails = append(m.Trails, Trail{Name: t.Name(), PublicKey: t.PublicKey(), Records: head.Size, HasVault: t.HasVaultKey()})
	}
	if err := out.add(manifestName, func(w io.Writer) error { return json.MarshalWrite(w, m) }); err != nil {
		return err
	}
	return out.Close()
}

type writer struct{ *zip.Writer }

// add does not compress: the log is compressed already, and the vault cannot be.
func (out writer) add(name string, fill func(io.Writer) error) error {
	w, err := out.CreateHeader(&zip.FileHeader{Name: name, Method: zip.Store, Modified: time.Now()})
	if err != nil {
		return err
	}
	return fill(w)
}

func (out writer) addTrail(ctx context.Context, t *trail.Trail) (head trail.Head, err error) {
	release, err := t.KeepSteady(ctx)
	if err != nil {
		return head, err
	}
	defer release()
	err = out.add(t.Name()+vaultSuffix, func(w io.Writer) (err error) {
		head, err = t.CopyVault(ctx, func(p vault.Pair) error { return writePair(w, p) })
		return err
	})
	if err == nil {
		err = out.add(t.Name()+logSuffix, func(w io.Writer) error { return (&export.Bundle{Trail: t, Head: head}).Write(ctx, w) })
	}
	if err == nil {
		err = out.add(t.Name()+tracesSuffix, func(w io.Writer) error {
			return t.EachRemoved(ctx, head, func(e trail.Entry) error {
				return writePair(w, vault.Pair{Key: binary.BigEndian.AppendUint64(nil, uint64(e.Index)), Value: e.Trace})
			})
		})
	}
	return head, err
}

func writePair(w io.Writer, p vault.Pair) error {
	data := make([]byte, 0, 8+len(p.Key)+len(p.Value))
	for _, part := range [][]byte{p.Key, p.Value} {
		data = append(binary.BigEndian.AppendUint32(data, uint32(len(part))), part...)
	}
	_, err := w.Write(data)
	return err
}
