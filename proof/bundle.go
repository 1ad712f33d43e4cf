package proof

import (
	"cmp"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io/fs"
	"iter"
)

// The files of a bundle.
const (
	manifestName   = "manifest.json"
	checkpointName = "checkpoint"
	sealsName      = "seals.jsonl"
	recordsName    = "records.jsonl"
	proofsName     = "proofs.jsonl"
	originalsName  = "originals.jsonl"
	anchorsName    = "anchors"
	readmeName     = "README.md"
)

const (
	kindFull      = "full"
	kindSelection = "selection"

	removedLine       = "null"
	laterFormatDetail = "This was written in a later format; check it with a newer version of Trilha."
)

var errLaterBundle = errors.New("later format")

// VerifyBundle checks a bundle, such as one that [OpenBundle] returns. It
// streams, as [VerifyLog] does.
func VerifyBundle(bundle fs.FS, opts Options) Report {
	report, err := verifyBundle(bundle, opts)
	switch {
	case errors.Is(err, errLaterBundle):
		return Report{Verdict: Unreadable, Detail: laterFormatDetail}
	case err != nil:
		return unreadable(err)
	}
	return report
}

// VerifyPath opens the bundle at path and checks it. What cannot be opened is
// [Unreadable].
func VerifyPath(path string, opts Options) Report {
	bundle, closer, err := openFolderOrZip(path)
	if err != nil {
		return unreadable(err)
	}
	defer func() { _ = closer.Close() }()
	return VerifyBundle(bundle, opts)
}

func unreadable(err error) Report {
	return Report{Verdict: Unreadable, Detail: fmt.Sprintf("This cannot be read as a bundle (%v); check the path, or get another copy.", err)}
}

func verifyBundle(bundle fs.FS, opts Options) (Report, error) {
	kind, err := readManifest(bundle)
	if err != nil {
		return Report{}, err
	}
	checkpoint, err := readSmallFile(bundle, checkpointName)
	if err != nil {
		return Report{}, err
	}
	seals, err := openLines(bundle, sealsName, maxShortLine)
	if err != nil {
		return Report{}, err
	}
	defer seals.close()
	records, err := openLines(bundle, recordsName, maxLongLine)
	if err != nil {
		return Report{}, err
	}
	defer records.close()
	originals, err := openOptionalLines(bundle, originalsName, maxLongLine)
	if err != nil {
		return Report{}, err
	}
	defer originals.close()

	if opts.Handovers, err = readHandovers(bundle); err != nil {
		return Report{}, err
	}
	v, ok := newVerifier(checkpoint, opts)
	if ok {
		ok, err = v.checkHandoverProofs(bundle)
	}
	if !ok {
		return v.finalReport(), err
	}
	v.originals = &originalsFile{lines: originals}
	anchored, err := v.checkAnchors(bundle)
	if err == nil && v.report.Verdict != Altered {
		err = v.readOutside(bundle, checkpoint, kind == kindFull)
	}
	if err != nil || v.report.Verdict == Altered {
		return v.report, err
	}
	if kind == kindSelection {
		err = v.checkSelection(bundle, pairLines(seals, records), anchored)
	} else {
		err = v.checkLog(pairLines(seals, records))
	}
	return v.finalReport(), cmp.Or(err, originals.err)
}

func readManifest(bundle fs.FS) (kind string, err error) {
	data, err := readSmallFile(bundle, manifestName)
	if err != nil {
		return "", err
	}
	var manifest struct {
		Version count `json:"v"`
		Kind    any   `json:"kind"` // A later format may give it another type.
	}
	err = json.Unmarshal(data, &manifest)
	kind, _ = manifest.Kind.(string)
	switch {
	case err == nil && manifest.Version > FormatVersion:
		return "", errLaterBundle
	case err != nil || manifest.Version != FormatVersion || (kind != kindFull && kind != kindSelection):
		return "", fmt.Errorf("%s does not state a version and a kind, %s or %s", manifestName, kindFull, kindSelection)
	}
	return kind, nil
}

// pairLines goes on until both files end. A line that one of them lacks is nil,
// which makes a malformed seal or a missing record.
func pairLines(seals, records *lineFile) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		for {
			e := Entry{Seal: seals.next(), Record: records.next()}
			if err := cmp.Or(seals.err, records.err); err != nil {
				yield(Entry{}, err)
				return
			}
			if e.Seal == nil && e.Record == nil {
				return
			}
			if string(e.Record) == removedLine {
				e.Record = nil
			}
			if !yield(e, nil) {
				return
			}
		}
	}
}
