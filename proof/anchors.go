package proof

import (
	"bytes"
	"errors"
	"io/fs"
	"path"
	"strings"

	"golang.org/x/mod/sumdb/tlog"
)

// An Anchor is an earlier signed checkpoint, perhaps with cosignatures, and the
// proof that the bundle's checkpoint extends it.
type Anchor struct {
	Checkpoint []byte
	Proof      tlog.TreeProof
}

// An anchor's files are named after its size, with these endings.
const (
	anchorSuffix      = ".checkpoint"
	consistencySuffix = ".consistency"
)

// checkAnchors returns the log's root at each size that an anchor proves.
// Anchors come from the operator, so alone they attest nothing. It stops at an
// altered one, so that a forger cannot make it read without end.
func (v *verifier) checkAnchors(bundle fs.FS) (roots map[int64]Hash, err error) {
	roots = map[int64]Hash{0: emptyRoot, v.checkpoint.Size: v.checkpoint.Root}
	files, err := listFolder(bundle, anchorsName)
	if err != nil {
		return nil, err
	}
	for _, file := range files {
		stem, isAnchor := strings.CutSuffix(file.Name(), anchorSuffix)
		size, isSize := parseCount([]byte(stem))
		if !isAnchor || !isSize {
			continue
		}
		name := path.Join(anchorsName, file.Name())
		signed, err := readSmallFile(bundle, name)
		if err != nil {
			return nil, err
		}
		consistency, err := readSmallFile(bundle, path.Join(anchorsName, stem+consistencySuffix))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}

		anchor, err := v.keys.openEarlier(signed)
		proof, wellFormed := parseConsistency(consistency)
		switch {
		case err != nil || anchor.Size != size || !bytes.Equal(signed, tidy(signed)):
			v.flag(Altered, noIndex, "The file %s is not a checkpoint of that size signed by the key that was given.", name)
			return nil, nil
		case anchor.Size > v.checkpoint.Size:
			v.flag(Incomplete, v.checkpoint.Size, "The file %s covers %d entries, but the bundle's checkpoint only %d.", name, anchor.Size, v.checkpoint.Size)
		case !wellFormed || !v.checkpoint.Extends(anchor, proof):
			v.flag(Altered, noIndex, "The consistency proof for %s fails: the proof was changed, or the history was rewritten.", name)
			return nil, nil
		case !v.noteCosignatures(name, signed, anchor):
			return nil, nil
		default:
			roots[anchor.Size] = anchor.Root
		}
	}
	return roots, nil
}

func parseConsistency(file []byte) (tlog.TreeProof, bool) {
	if len(file) == 0 {
		return nil, true
	}
	return parseBase64Hashes(strings.Split(strings.TrimSuffix(string(file), "\n"), "\n"))
}
