package mcprecord

import (
	"net/http"
	"slices"
	"strings"
)

// Access says who may call a tool. A denial wins. With nothing to allow, all
// others may; otherwise they need one of the roles or scopes. The role * is everyone's.
type Access struct {
	AllowRoles, AllowScopes []string
	DenyRoles, DenyScopes   []string
}

// admit refuses a service that is not allowed by name.
func (s *Settings) admit(caller Caller) *Refusal {
	if !caller.IsService || slices.Contains(s.Services, caller.ID) {
		return nil
	}
	return Refuse(http.StatusForbidden, CodeDenied,
		"this token names a service, or lacks the claim that names a person; sign in as a person, or have its client id listed under services")
}

func (s *Settings) allowTool(caller Caller, tool string) *Refusal {
	access := s.accessTo(tool)
	roles := append([]string{"*"}, caller.Roles...)
	switch {
	case shareAny(access.DenyRoles, roles), shareAny(access.DenyScopes, caller.Scopes):
		return Refuse(http.StatusOK, CodeDenied, "this tool is denied to you; ask whoever runs this server")
	case len(access.AllowRoles)+len(access.AllowScopes) == 0, shareAny(access.AllowRoles, roles), shareAny(access.AllowScopes, caller.Scopes):
		return nil
	case len(access.AllowScopes) == 0:
		return Refuse(http.StatusOK, CodeDenied, "this tool needs the role %s", strings.Join(access.AllowRoles, " or "))
	}
	refusal := Refuse(http.StatusForbidden, CodeDenied, "this tool needs the scope %s", strings.Join(access.AllowScopes, " or "))
	refusal.Scopes = access.AllowScopes
	return refusal
}

// accessTo returns the entry with a tool's name, or else the longest pattern that
// it matches. Case and padding do not count, since a server may ignore them too.
func (s *Settings) accessTo(tool string) (access Access) {
	tool = strings.ToLower(strings.TrimSpace(tool))
	longest := -1
	for pattern, entry := range s.Tools {
		prefix, isPattern := strings.CutSuffix(strings.ToLower(pattern), "*")
		if !isPattern && prefix == tool {
			return entry
		}
		if isPattern && strings.HasPrefix(tool, prefix) && len(prefix) > longest {
			access, longest = entry, len(prefix)
		}
	}
	return access
}

func shareAny(a, b []string) bool {
	return slices.ContainsFunc(a, func(item string) bool { return slices.Contains(b, item) })
}
