package proof

import "slices"

// A Verdict is the outcome of a verification.
type Verdict string

// The verdicts, gravest first. A report has the first that applies.
const (
	// Unreadable means that the input is not a bundle, or is in a later format.
	Unreadable Verdict = "unreadable"
	// Altered means that a hash, link, signature or proof fails, or that there
	// are surplus seals or records.
	Altered Verdict = "altered"
	// Incomplete means that something which should be there is not.
	Incomplete Verdict = "incomplete"
	// Genuine means that a selection's records are real. Others may be left out.
	Genuine Verdict = "genuine"
	// Intact means that everything up to the checkpoint is there.
	Intact Verdict = "intact"
)

var byGravity = []Verdict{Intact, Genuine, Incomplete, Altered, Unreadable}

func (v Verdict) graverThan(other Verdict) bool {
	return slices.Index(byGravity, v) > slices.Index(byGravity, other)
}

// ExitCode is 0 for a pass, 1 if the check found something, and 2 if there was
// nothing that could be checked.
func (v Verdict) ExitCode() int {
	switch v {
	case Intact, Genuine:
		return 0
	case Altered, Incomplete:
		return 1
	default:
		return 2
	}
}

// A Report is the result of a verification. It never quotes a record. After a
// failure, its counts cover only what was read until then.
type Report struct {
	Verdict       Verdict  `json:"verdict" enum:"unreadable,altered,incomplete,genuine,intact"`
	Detail        string   `json:"detail" doc:"The reason, for people to read."`
	FirstBadIndex *int64   `json:"first_bad_index,omitzero" doc:"The lowest index at which a fault was found. Absent if no entry can be singled out."`
	Origin        string   `json:"origin" doc:"The checkpoint's origin, once its signature has been checked."`
	Size          int64    `json:"size" doc:"How many entries the checkpoint covers."`
	Records       int64    `json:"records" doc:"How many records were checked against their seals. Removed ones are counted apart."`
	Removed       Removals `json:"removed" doc:"How many records were validly removed, by cause."`
	Originals     int64    `json:"originals" doc:"How many originals were checked against their commitments."`
	VaultLost     int64    `json:"vault_lost,omitzero" doc:"Only of a trail: for how many records a trilha.vault_lost record declares the originals lost."`
	AttestedSize  int64    `json:"attested_size" doc:"How many entries an earlier checkpoint or other outside evidence confirms. Later ones rest on the operator's key alone."`
	Outside       *Outside `json:"outside,omitzero" doc:"What witnesses, timestamps or an archive attest. Absent if none does."`

	KeyChanges []KeyChange `json:"key_changes,omitzero" doc:"The log's rotations and successors, in order."`
}

// Removals counts validly removed records by cause.
type Removals struct {
	Expired int64 `json:"expired"`
	Ordered int64 `json:"ordered"`
}

// noIndex is the index of a fault that no single entry can be blamed for.
const noIndex = -1

// Flag records a problem, such as one found by a caller's own further checks.
// The report keeps the gravest verdict, with its detail, and the lowest index.
// A negative index means none.
func (r *Report) Flag(verdict Verdict, index int64, detail string) {
	lowest := index >= 0 && (r.FirstBadIndex == nil || index < *r.FirstBadIndex)
	if lowest {
		r.FirstBadIndex = new(index)
	}
	if verdict.graverThan(r.Verdict) || (verdict == r.Verdict && lowest) {
		r.Verdict, r.Detail = verdict, detail
	}
}
