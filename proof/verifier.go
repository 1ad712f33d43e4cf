package proof

import (
	"bytes"
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"time"

	"golang.org/x/mod/sumdb/note"
)

// Options holds what the verifier brings from outside.
type Options struct {
	// Key is the trail's public key. It is required, and nothing else is trusted.
	Key note.Verifier
	// Handovers lead from Key to the log's other keys, as in [FollowKeys]. A
	// bundle brings its own.
	Handovers [][]byte
	// Earlier is a signed checkpoint that the log must extend, or nil. An empty
	// one is unreadable, so that an empty file does not turn the check off.
	Earlier []byte
	// Witnesses and TimestampRoots, if set, make a bundle need the cosignatures of
	// a quorum, or timestamps from an authority that these roots certify.
	Witnesses      *Policy
	TimestampRoots *x509.CertPool
	// MaxDelay is how long a record may go without them. AcceptedGaps has the end
	// of each longer gap in the timestamps that the verifier has had explained.
	MaxDelay     time.Duration
	AcceptedGaps []time.Time
	// Attested is what the caller has itself found others to attest, for the report.
	Attested []Attester
	// Selection says that a selection is expected. A whole log passes too.
	Selection bool
	// Now is the time by which expired records must have expired. If it is
	// zero, the clock is read.
	Now time.Time
	// Progress, if set, is told now and then how far along the log the check is.
	Progress func(done, total int64)
}

// An Entry is a seal and its record, as stored. The bytes of a yielded Entry
// are valid only until the next one.
type Entry struct {
	Seal   []byte
	Record []byte // nil if removed
}

const (
	progressInterval = 1024
	shorterDetail    = "The earlier checkpoint covers %d entries but the log has only %d: its tail was dropped, or this copy is older than that checkpoint."
	resavedHint      = " The bundle has CRLF line endings, a byte order mark or stray blank space, as an editor, Git or a text-mode transfer leaves them; get an untouched copy."
)

// A verifier holds the checks that a whole log and a selection have in common.
type verifier struct {
	opts       Options
	report     Report
	keys       Keys
	checkpoint Checkpoint
	earlier    *Checkpoint
	missing    missingRecords
	originals  *originalsFile // nil unless a bundle has them
	entries    int64
	resaved    bool // something that was checked looks as if an editor saved it
	outsideEvidence
}

// newVerifier opens the checkpoints. If that fails, the report says why.
func newVerifier(signed []byte, opts Options) (v *verifier, ok bool) {
	if opts.Now.IsZero() {
		opts.Now = time.Now()
	}
	opts.MaxDelay = cmp.Or(opts.MaxDelay, DefaultMaxDelay)
	v = &verifier{opts: opts}
	v.cosigned = map[string]map[string]cosigned{}
	if opts.Key == nil {
		v.flag(Unreadable, noIndex, "No public key was given; get the trail's key from a source that you trust.")
		return v, false
	}
	if !v.followKeys() {
		return v, false
	}
	v.checkpoint = v.open("The checkpoint", signed, v.keys.OpenCheckpoint, Altered)
	v.report.Origin, v.report.Size = v.checkpoint.Origin, v.checkpoint.Size
	// People save the earlier checkpoint themselves, but never this one.
	if v.report.Verdict == "" && !bytes.Equal(signed, tidy(signed)) {
		v.resaved = true
		v.flag(Altered, noIndex, "The checkpoint is not byte for byte the one that was signed.")
	}
	if v.report.Verdict == "" {
		v.checkKeysEnd()
	}
	if opts.Earlier != nil && !v.isInGap(opts.Earlier) {
		v.earlier = new(v.open("The earlier checkpoint", opts.Earlier, v.keys.openEarlier, Unreadable))
	}
	return v, !v.report.Verdict.graverThan(Incomplete)
}

func (v *verifier) open(what string, signed []byte, open func([]byte) (Checkpoint, error), ifMalformed Verdict) Checkpoint {
	c, err := open(signed)
	switch {
	case errors.Is(err, errNotCheckpoint):
		v.flag(ifMalformed, noIndex, "%s is %v.", what, err)
	case errors.Is(err, errOtherTrail):
		v.flag(Altered, noIndex, "%s belongs to another trail than the key that was given.", what)
	case errors.Is(err, errOtherKey):
		v.flag(Altered, noIndex, "%s is not signed by the key that was given.", what)
	case err != nil:
		v.flag(Altered, noIndex, "%s does not match its signature.", what)
	}
	return c
}

func (v *verifier) flag(verdict Verdict, index int64, format string, args ...any) {
	v.report.Flag(verdict, index, fmt.Sprintf(format, args...))
}

// noticeResaving looks for the one accident that passes for tampering. It only
// adds a hint to the report: the hashes decide.
func (v *verifier) noticeResaving(e Entry) {
	for _, line := range [][]byte{e.Seal, e.Record} {
		if line != nil && (len(line) == 0 || line[len(line)-1] == '\r' || bytes.HasPrefix(line, []byte("\ufeff"))) {
			v.resaved = true
		}
	}
}

func (v *verifier) finalReport() Report {
	if v.resaved && v.report.Verdict == Altered {
		v.report.Detail += resavedHint
	}
	v.noteSuccessors()
	if v.report.Verdict == Unreadable {
		v.report.FirstBadIndex = nil
	}
	return v.report
}

// checkRecord takes the entries in ascending order, each once its seal has passed.
func (v *verifier) checkRecord(e *digest) bool {
	seal, record := e.seal, e.Record
	v.noteAge(seal)
	if v.entries++; v.entries%progressInterval == 0 {
		v.progress(seal.Index + 1)
	}
	if record == nil {
		if seal.Index == 0 || seal.RetainUntil.Equal(Forever) {
			v.flag(Incomplete, seal.Index, "Record %d is missing, and it may never be removed.", seal.Index)
		} else {
			v.missing.add(seal.Index, seal.RetainUntil.UnixMicro())
		}
		return true
	}
	if e.recordHash != seal.RecordHash {
		v.flag(Altered, seal.Index, "Record %d is not the one that was sealed.", seal.Index)
		return false
	}
	if !v.checkHandoverRecord(seal, record) {
		return false
	}
	v.report.Records++
	if v.missing.count > 0 {
		v.applyRemoval(seal, record)
	}
	v.checkOriginals(seal.Index, record)
	return true
}

// checkLeftovers ends a pass that found no altered entry. After one that did,
// a missing record cannot be judged: the altered one may have been its removal.
func (v *verifier) checkLeftovers() {
	if first, ok := v.missing.first(); ok {
		v.flag(Incomplete, first, "Record %d is missing, and no valid removal accounts for it (%d missing in all).", first, v.missing.count)
	}
	v.checkOriginals(maxSize+1, nil)
	v.progress(v.checkpoint.Size)
}

func (v *verifier) progress(done int64) {
	if v.opts.Progress != nil {
		v.opts.Progress(done, v.checkpoint.Size)
	}
}

// pass gives the verdict that stands unless a fault was flagged.
func (v *verifier) pass(verdict Verdict, finding string) {
	v.flag(verdict, noIndex, "%s. %s", finding, v.judgeOutside())
}

// compareEarlier judges the earlier checkpoint, given the log's root at its size.
func (v *verifier) compareEarlier(root Hash) bool {
	if root != v.earlier.Root {
		v.flag(Altered, noIndex, "The log's first %d entries are not those of the earlier checkpoint: its history was rewritten.", v.earlier.Size)
		return false
	}
	v.report.AttestedSize = v.earlier.Size
	return true
}
