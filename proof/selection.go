package proof

import (
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"iter"

	"golang.org/x/mod/sumdb/tlog"
)

// An inclusion is a line of proofs.jsonl.
type inclusion struct {
	Index  *count   `json:"index"`
	Hashes []string `json:"hashes"`
}

// checkSelection checks entries one by one against their inclusion proofs.
// anchored has the log's root at each size that the bundle proves.
func (v *verifier) checkSelection(bundle fs.FS, entries iter.Seq2[Entry, error], anchored map[int64]Hash) error {
	proofs, err := openOptionalLines(bundle, proofsName, maxShortLine)
	if err != nil {
		return err
	}
	defer proofs.close()

	previous := int64(noIndex)
	for entry, err := range digests(entries) {
		if err != nil {
			return err
		}
		if !v.checkIncluded(entry, proofs.next()) {
			return proofs.err
		}
		seal := entry.seal
		if seal.Index <= previous {
			v.flag(Altered, seal.Index, "Entry %d is repeated or out of order.", seal.Index)
			return nil
		}
		if !v.checkRecord(entry) {
			return nil
		}
		previous = seal.Index
	}
	if surplus := proofs.next(); surplus != nil {
		index, _ := parseInclusion(surplus)
		if index == noIndex {
			v.flag(Altered, noIndex, "Line %d of %s is blank or malformed.", proofs.number, proofsName)
			return nil
		}
		v.flag(Incomplete, index, "There is an inclusion proof for entry %d, but the entry was taken out of the selection.", index)
	}
	v.finishSelection(anchored)
	return proofs.err
}

// parseInclusion returns noIndex for a malformed or absent line.
func parseInclusion(line []byte) (int64, tlog.RecordProof) {
	var parsed inclusion
	if json.Unmarshal(line, &parsed) != nil || parsed.Index == nil || parsed.Hashes == nil {
		return noIndex, nil
	}
	hashes, ok := parseBase64Hashes(parsed.Hashes)
	if !ok {
		return noIndex, nil
	}
	return int64(*parsed.Index), hashes
}

func (v *verifier) checkIncluded(e *digest, proofLine []byte) bool {
	v.noticeResaving(e.Entry)
	index, proof := parseInclusion(proofLine)
	seal, err := e.seal, e.sealErr
	switch {
	case index == noIndex && err != nil:
		v.flag(Altered, noIndex, "There is a line with neither a well-formed seal nor an inclusion proof.")
	case index == noIndex:
		v.flag(Altered, seal.Index, "The inclusion proof for seal %d is missing or malformed.", seal.Index)
	case tlog.CheckRecord(proof, v.checkpoint.Size, v.checkpoint.Root, index, e.entryHash) != nil:
		v.flag(Altered, index, "Seal %d is not in the signed log: the seal or its inclusion proof was changed.", index)
	case errors.Is(err, errLaterSeal):
		v.flag(Unreadable, noIndex, laterFormatDetail)
	case err != nil || seal.Index != index:
		v.flag(Altered, index, "Seal %d is malformed or states another index.", index)
	default:
		return true
	}
	return false
}

func (v *verifier) finishSelection(anchored map[int64]Hash) {
	if v.earlier != nil {
		root, proven := anchored[v.earlier.Size]
		switch {
		case v.earlier.Size > v.checkpoint.Size:
			v.flag(Incomplete, v.checkpoint.Size, shorterDetail, v.earlier.Size, v.checkpoint.Size)
		case !proven:
			v.flag(Incomplete, noIndex, "The selection has no proof that its log extends the earlier checkpoint; have it exported again with --checkpoint and that checkpoint.")
		case !v.compareEarlier(root):
			return
		}
	}
	v.checkLeftovers()
	if !v.opts.Selection {
		v.flag(Incomplete, noIndex, "This is a selection, not the whole log; if you expected one, verify it with --selection.")
	}
	if v.entries == 0 {
		v.flag(Genuine, noIndex, "The checkpoint is genuine but the selection is empty, which does not prove that the log has no such records.")
	}
	v.pass(Genuine, fmt.Sprintf("Every selected record (%d of the log's %d) is genuine, though others may have been left out", v.report.Records, v.checkpoint.Size))
}
