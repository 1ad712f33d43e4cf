package proof

import (
	"bytes"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/mod/sumdb/note"

	"github.com/trilha-audit/trilha/internal/keychain"
)

// The actions of the records that carry a handover, in metadata.handover.
const (
	ActionKeyRotated = "trilha.key_rotated"
	ActionContinued  = "trilha.continued"
)

const keysName = "keys"

// Keys are all that have signed one log.
type Keys struct {
	given note.Verifier
	chain keychain.Chain
}

// FollowKeys learns a log's keys from one that is trusted, and from all of its
// handovers in order. These need no trust: each is signed by the keys that it joins.
func FollowKeys(key note.Verifier, handovers [][]byte) (Keys, error) {
	chain, err := keychain.Chain{}.Extend(handovers...)
	if err == nil {
		err = chain.CheckFrom(key)
	}
	return Keys{key, chain}, err
}

// OpenCheckpoint is [OpenCheckpoint] with the key that signed the log at the checkpoint's size.
func (k Keys) OpenCheckpoint(signed []byte) (Checkpoint, error) {
	c, err := ParseCheckpoint(signed)
	if err != nil {
		return Checkpoint{}, err
	}
	return OpenCheckpoint(signed, k.chain.KeyAt(c.Size, k.given))
}

// openEarlier is for a checkpoint that is only compared with the log, so either key of a rotation will do.
func (k Keys) openEarlier(signed []byte) (Checkpoint, error) {
	claimed, _ := ParseCheckpoint(signed) // A malformed one opens with no key.
	if retired, ok := k.chain.RetiredAt(claimed.Size); ok {
		if c, err := OpenCheckpoint(signed, retired); err == nil {
			return c, nil
		}
	}
	return k.OpenCheckpoint(signed)
}

// FirstOrigin returns the origin that seal 0 links to, which in a successor is not its own.
func (k Keys) FirstOrigin() string { return k.chain.KeyAt(0, k.given).Name() }

// HandoverIn returns the handover in a record of Trilha's own that changes the key, or else nil.
func HandoverIn(record []byte) []byte {
	// Canonical JSON never escapes these letters, so most records need no parsing.
	if !bytes.Contains(record, []byte(ActionKeyRotated)) && !bytes.Contains(record, []byte(ActionContinued)) {
		return nil
	}
	var r struct {
		Action   string `json:"action"`
		Metadata struct {
			Handover string `json:"handover"`
		} `json:"metadata"`
	}
	if json.Unmarshal(record, &r) != nil || r.Action != ActionKeyRotated && r.Action != ActionContinued {
		return nil
	}
	return append([]byte{}, r.Metadata.Handover...)
}

// A KeyChange is a rotation, or the start of a successor.
type KeyChange struct {
	Index     int64  `json:"index" doc:"The record that made the change. The new key signs it and all that follows."`
	PublicKey string `json:"public_key" doc:"The new key."`
	Continues string `json:"continues,omitzero" doc:"For a successor, the origin of its predecessor, whose records are those before index."`
	Lost      int64  `json:"lost,omitzero" doc:"For a successor, how many further records its predecessor is stated to have published. Zero does not say that none was lost."`
}

// Changes returns the log's changes of key, in order.
func (k Keys) Changes() (changes []KeyChange) {
	for _, h := range k.chain {
		change := KeyChange{Index: h.Size, PublicKey: h.Next}
		if h.IsSuccession() {
			change.Continues, change.Lost = keychain.Origin(h.Previous), h.Published-h.Size
		}
		changes = append(changes, change)
	}
	return changes
}

// followKeys reports whether the checkpoints can be opened.
func (v *verifier) followKeys() bool {
	var err error
	switch v.keys, err = FollowKeys(v.opts.Key, v.opts.Handovers); {
	case errors.Is(err, keychain.ErrSucceeded):
		v.flag(Altered, noIndex, "This log claims to be a successor of the trail whose key was given, and that key cannot vouch for it. "+
			"Ask why the trail ended, and get the successor's key from a source that you trust.")
	case err != nil:
		v.flag(Altered, noIndex, "The key that was given does not lead to the one that signed the log: %v.", err)
	}
	return err == nil
}

// checkKeysEnd keeps a retired key from signing the head.
func (v *verifier) checkKeysEnd() {
	if len(v.keys.chain.Before(v.checkpoint.Size)) < len(v.keys.chain) {
		v.flag(Altered, noIndex, "The checkpoint is signed by a key that had been replaced.")
		return
	}
	v.report.KeyChanges = v.keys.Changes()
}

// isInGap reports whether a checkpoint is a predecessor's, of records that its successor lacks.
func (v *verifier) isInGap(signed []byte) bool {
	c, _ := ParseCheckpoint(signed) // A malformed one has no origin.
	for _, change := range v.keys.Changes() {
		if change.Continues != "" && change.Continues == c.Origin && c.Size > change.Index {
			v.flag(Incomplete, change.Index, "The earlier checkpoint covers %d entries of the predecessor, but its successor kept only %d, and states that %d were lost.",
				c.Size, change.Index, change.Lost)
			return true
		}
	}
	return false
}

// noteSuccessors keeps a pass from hiding that an origin ended, and what may have gone with it.
func (v *verifier) noteSuccessors() {
	for _, change := range v.report.KeyChanges {
		if change.Continues == "" || v.report.Verdict.ExitCode() != 0 {
			continue
		}
		v.report.Detail += fmt.Sprintf(" A successor took over at record %d", change.Index)
		if change.Lost > 0 {
			v.report.Detail += fmt.Sprintf(", after the loss of %d that had been published", change.Lost)
		}
		if seen := v.quorum(change.Continues).Size; v.opts.Witnesses != nil && seen < change.Index {
			v.report.Detail += fmt.Sprintf("; witnesses start afresh with it, so they do not show that records %d to %d are those of its predecessor", seen, change.Index-1)
		}
		v.report.Detail += "."
	}
}

// checkHandoverRecord stops whoever has a retired key from leaving its handover out.
func (v *verifier) checkHandoverRecord(seal Seal, record []byte) bool {
	isHere := func(h keychain.Handover) bool { return h.Size == seal.Index }
	if !seal.RetainUntil.Equal(Forever) || HandoverIn(record) == nil || slices.ContainsFunc(v.keys.chain, isHere) {
		return true
	}
	v.flag(Altered, seal.Index, "Record %d changes the signing key, but its handover was left out.", seal.Index)
	return false
}

// handoverRoots checks, in a whole log, that each key took over the very entries that the one before it signed.
type handoverRoots struct {
	passed      int
	rewrittenAt int64
}

func (r *handoverRoots) observe(chain keychain.Chain, tree *Tree) {
	if r.passed == len(chain) || chain[r.passed].Size != tree.Size() {
		return
	}
	if chain[r.passed].Root != tree.Root() {
		r.rewrittenAt = tree.Size()
	}
	r.passed++
}

const rewrittenBeforeHandover = "The log's first %d entries are not those that were handed over to the next key: its history was rewritten, or the proof was changed."

// readHandovers returns those of a bundle. It stops at a bad one, which
// FollowKeys will refuse, so that a forger cannot make it read without end.
func readHandovers(bundle fs.FS) (handovers [][]byte, err error) {
	files, err := listFolder(bundle, keysName)
	var sizes []int64
	for _, file := range files {
		stem, isHandover := strings.CutSuffix(file.Name(), anchorSuffix)
		if size, isSize := parseCount([]byte(stem)); isHandover && isSize {
			sizes = append(sizes, size)
		}
	}
	slices.Sort(sizes)
	for _, size := range sizes {
		signed, err := readSmallFile(bundle, handoverFile(size, anchorSuffix))
		if err != nil {
			return nil, err
		}
		if alone, err := (keychain.Chain{}).Extend(signed); err != nil || alone[0].Size != size {
			return [][]byte{nil}, nil
		}
		handovers = append(handovers, signed)
	}
	return handovers, err
}

func handoverFile(size int64, suffix string) string {
	return path.Join(keysName, strconv.FormatInt(size, 10)+suffix)
}

// checkHandoverProofs is handoverRoots for a bundle, which may be a selection.
func (v *verifier) checkHandoverProofs(bundle fs.FS) (ok bool, err error) {
	for _, h := range v.keys.chain {
		file, err := readSmallFile(bundle, handoverFile(h.Size, consistencySuffix))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return false, err
		}
		if proof, wellFormed := parseConsistency(file); !wellFormed || !v.checkpoint.Extends(Checkpoint{Size: h.Size, Root: h.Root}, proof) {
			v.flag(Altered, noIndex, rewrittenBeforeHandover, h.Size)
			return false, nil
		}
	}
	return true, nil
}
