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
}

// The permissions. Support, engineer and agent-user hold theirs within limits.
var (
	Identify       = Permission{"ask who it is", Roles}
	Append         = Permission{"record events", []string{Writer, AgentUser}}
	Read           = Permission{"read events", []string{Support, Engineer, Auditor, Compliance}}
	ReadAll        = Permission{"read Trilha's own records", []string{Auditor, Compliance}}
	Export         = Permission{"export", []string{Auditor, Compliance}}
	Verify         = Permission{"verify", []string{Auditor, Compliance}}
	Reveal         = Permission{"reveal personal data", []string{Compliance}}
	ReadCheckpoint = Permission{"read the checkpoint", []string{Support, Engineer, Auditor, Compliance, Privacy, Admin}}
	ManageTokens   = Permission{"manage tokens", []string{Admin}}
	ManageTrails   = Permission{"manage trails", []string{Admin}}
)

// Holders names the roles that have p.
func (p Permission) Holders() string { return strings.Join(p.roles, " or ") }

func (t *Token) has(role string) bool { return slices.Contains(t.Roles, role) }

func (t *Token) holds(p Permission) bool { return slices.ContainsFunc(p.roles, t.has) }
