package access

import (
	"slices"
	"strings"
)

// The roles that a token can have.
const (
	Writer     = "writer"
	AgentUser  = "agent-user"
	Support    = "support"
	Engineer   = "engineer"
	Auditor    = "auditor"
	Compliance = "compliance"
	Privacy    = "privacy"
	Admin      = "admin"
)

// Roles are all that there are.
var Roles = []string{Writer, AgentUser, Support, Engineer, Auditor, Compliance, Privacy, Admin}

// A Permission is something that some roles may do.
type Permission struct {
	verb  string
	roles []string
	// isTrailWide is for what a token that is limited to some actions may not do.
	isTrailWide bool
}

// The permissions. Support, engineer and agent-user hold theirs within limits.
var (
	Identify       = Permission{"ask who it is", Roles, false}
	Append         = Permission{"record events", []string{Writer, AgentUser}, false}
	Read           = Permission{"read events", []string{Support, Engineer, Auditor, Compliance}, false}
	ReadAll        = Permission{"read Trilha's own records", []string{Auditor, Compliance}, false}
	Export         = Permission{"export", []string{Auditor, Compliance}, false}
	Verify         = Permission{"verify", []string{Auditor, Compliance}, false}
	Reveal         = Permission{"reveal personal data", []string{Compliance}, false}
	ReadCheckpoint = Permission{"read the checkpoint", []string{Support, Engineer, Auditor, Compliance, Privacy, Admin}, false}
	ManageTokens   = Permission{"manage tokens", []string{Admin}, false}
	ManageTrails   = Permission{"manage trails", []string{Admin}, false}

	ReportPerson = Permission{"report on a person", []string{Privacy}, true}
	ErasePerson  = Permission{"erase a person", []string{Privacy}, true}
	ReadErasures = Permission{"list the pending erasures", []string{Auditor, Compliance, Privacy}, true}
	ManageHolds  = Permission{"place or lift holds", []string{Compliance}, true}
	ReadHolds    = Permission{"read the rules, holds and removals", []string{Auditor, Compliance}, true}
	ManageRules  = Permission{"change the rules or run expiry", []string{Compliance}, true}
	TryRules     = Permission{"try masking rules", []string{Engineer, Compliance, Privacy}, false}
	OrderRemoval = Permission{"order a removal", []string{Compliance}, true}
	BackUp       = Permission{"back up", []string{Admin}, true}
	RotateKeys   = Permission{"rotate keys", []string{Admin}, false}
)

// Holders names the roles that have p.
func (p Permission) Holders() string { return strings.Join(p.roles, " or ") }

func (t *Token) has(role string) bool { return slices.Contains(t.Roles, role) }

func (t *Token) holds(p Permission) bool { return slices.ContainsFunc(p.roles, t.has) }
