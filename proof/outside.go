package proof

import (
	"cmp"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"time"
)

// DefaultMaxDelay is for [Options] with no MaxDelay.
const DefaultMaxDelay = time.Hour

// Outside is what others than the operator attest.
type Outside struct {
	Attesters []Attester `json:"attesters" doc:"Who attests how much. Witnesses are counted only as a quorum."`
	ExistedBy []Span     `json:"existed_by,omitzero" doc:"By when each stretch of the log provably existed."`
	Gaps      []Delay    `json:"gaps,omitzero" doc:"The stretches that went without a timestamp for longer than is allowed."`
}

// An Attester vouches for the log's first Size entries.
type Attester struct {
	Name string    `json:"name"`
	Size int64     `json:"size" doc:"How many entries it attests."`
	At   time.Time `json:"at,omitzero" doc:"When it did so."`
}

// A Span is the records from First to Last, which a timestamp shows to have existed By then.
type Span struct {
	First int64     `json:"first"`
	Last  int64     `json:"last"`
	By    time.Time `json:"by"`
}

// A Delay is a gap in the timestamps: a Span that the holder of the key could have changed from Since until By.
type Delay struct {
	Span       `json:",inline"`
	Since      time.Time `json:"since"`
	IsAccepted bool      `json:"accepted,omitzero" doc:"The verifier has had it explained."`
}

// DescribeReach says in a sentence how much of a log of size entries is attested.
func DescribeReach(attesters []Attester, size int64) string {
	attesters = slices.SortedStableFunc(slices.Values(attesters), func(a, b Attester) int { return cmp.Compare(b.Size, a.Size) })
	attesters = slices.DeleteFunc(attesters, func(a Attester) bool { return a.Size == 0 })
	if len(attesters) == 0 {
		return "No outside evidence was checked, so every record rests on the operator's key alone."
	}
	text := fmt.Sprintf("Records up to %d are attested by %s", attesters[0].Size-1, attesters[0].Name)
	for i, a := range attesters[1:] {
		if a.Size == attesters[i].Size {
			text += " and " + a.Name
		} else {
			text += fmt.Sprintf(", up to %d by %s", a.Size-1, a.Name)
		}
	}
	if attesters[0].Size < size {
		return text + "; later ones rest on the operator's key alone."
	}
	return text + "."
}

// outsideEvidence is a verifier's account of the cosignatures and timestamps that it was asked to check.
type outsideEvidence struct {
	// cosigned is by origin and then by witness, since a witness keeps each origin's history apart.
	cosigned  map[string]map[string]cosigned
	witnessed attestation
	dated     attestation

	spans []Span
	// since has, for each span, the earliest time that one of its records claims.
	since    []time.Time
	nextSpan int
}

// An attestation is an Attester, and the first of the records read that it lacks.
type attestation struct {
	Attester
	waiting *Seal
}

func (a *attestation) see(seal Seal) {
	if a.waiting == nil && seal.Index >= a.Size {
		a.waiting = new(seal)
	}
}

// readOutside comes after checkAnchors, and before the entries.
func (v *verifier) readOutside(bundle fs.FS, signed []byte, isWholeLog bool) (err error) {
	if v.opts.Witnesses != nil && v.noteCosignatures(checkpointName, signed, v.checkpoint) {
		v.witnessed.Attester = v.quorum(v.checkpoint.Origin)
	}
	if v.opts.TimestampRoots != nil {
		v.spans, err = v.readTimestamps(bundle)
	}
	v.since = make([]time.Time, len(v.spans))
	for i, span := range v.spans {
		v.dated.Attester, v.since[i] = Attester{"a timestamp", span.Last + 1, span.By}, span.By
		// A server dates its log even while idle, so a dropped tail leaves a hole.
		if i > 0 && isWholeLog {
			v.since[i] = v.spans[i-1].By
		}
	}
	return err
}

// noteAge takes seals in ascending order.
func (e *outsideEvidence) noteAge(seal Seal) {
	e.witnessed.see(seal)
	e.dated.see(seal)
	for e.nextSpan < len(e.spans) && e.spans[e.nextSpan].Last < seal.Index {
		e.nextSpan++
	}
	if e.nextSpan < len(e.spans) && seal.RecordedAt.Before(e.since[e.nextSpan]) {
		e.since[e.nextSpan] = seal.RecordedAt
	}
}

// judgeOutside ends a pass, and returns how far evidence reaches, in a sentence.
func (v *verifier) judgeOutside() string {
	outside := Outside{Attesters: slices.Clone(v.opts.Attested), ExistedBy: v.spans, Gaps: v.judgeGaps()}
	if v.opts.Witnesses != nil && v.judgeWait(v.witnessed, "the cosignatures that the policy asks for") {
		outside.Attesters = append(outside.Attesters, v.witnessed.Attester)
	}
	if v.opts.TimestampRoots != nil && v.judgeWait(v.dated, "a timestamp") {
		outside.Attesters = append(outside.Attesters, v.dated.Attester)
	}
	if len(outside.Attesters) > 0 {
		v.report.Outside = &outside
	}
	all := append([]Attester{{Name: "the earlier checkpoint", Size: v.report.AttestedSize}}, outside.Attesters...)
	for _, a := range all {
		v.report.AttestedSize = max(v.report.AttestedSize, a.Size)
	}
	return DescribeReach(all, v.checkpoint.Size) + v.describeAge()
}

// describeAge keeps a log that was cut short at an attested checkpoint from passing for today's.
func (v *verifier) describeAge() string {
	at := slices.MaxFunc([]time.Time{v.witnessed.At, v.dated.At}, time.Time.Compare)
	if at.IsZero() || v.opts.Now.Sub(at) <= v.opts.MaxDelay {
		return ""
	}
	return fmt.Sprintf(" That evidence is from %s, and does not show that the log has not grown since.", at.Format(time.RFC3339))
}

// judgeWait reports whether a attests anything.
func (v *verifier) judgeWait(a attestation, what string) bool {
	if a.Size == 0 {
		v.flag(Incomplete, noIndex, "No checkpoint of this log has %s: it was never anchored so, or it is not the history that was.", what)
		return false
	}
	// The operator chooses a seal's time, but not the attester's.
	if a.waiting != nil && max(v.opts.Now.Sub(a.At), v.opts.Now.Sub(a.waiting.RecordedAt)) > v.opts.MaxDelay {
		v.flag(Incomplete, a.waiting.Index, "The records from %d on still lack %s after more than %s: they were rewritten, "+
			"or that party was out of reach; have the bundle exported again.", a.waiting.Index, what, shortDuration(v.opts.MaxDelay))
	}
	return true
}

func (v *verifier) judgeGaps() (gaps []Delay) {
	for i, span := range v.spans {
		if span.By.Sub(v.since[i]) <= v.opts.MaxDelay {
			continue
		}
		gap := Delay{span, v.since[i], slices.ContainsFunc(v.opts.AcceptedGaps, func(end time.Time) bool { return end.Unix() == span.By.Unix() })}
		if gaps = append(gaps, gap); !gap.IsAccepted {
			v.flag(Incomplete, span.First, "Records %d to %d went without a timestamp from %s to %s, which is more than %s: "+
				"the log was rewritten or cut short in that time, or the server or the authority was down.",
				span.First, span.Last, gap.Since.Format(time.RFC3339), span.By.Format(time.RFC3339), shortDuration(v.opts.MaxDelay))
		}
	}
	return gaps
}

var zeroUnits = strings.NewReplacer("h0m0s", "h", "m0s", "m")

func shortDuration(d time.Duration) string { return zeroUnits.Replace(d.String()) }
