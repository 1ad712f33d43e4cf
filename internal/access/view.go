package access

import (
	"context"
	"encoding/hex"
	"net/url"
	"slices"
	"strings"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/event"
	"github.com/trilha-audit/trilha/internal/jsontree"
	"github.com/trilha-audit/trilha/internal/refusal"
	"github.com/trilha-audit/trilha/internal/search"
	"github.com/trilha-audit/trilha/internal/trail"
	"github.com/trilha-audit/trilha/proof"
)

// A view is how much of each record a reader gets.
type view int

const (
	wholeRecords view = iota
	allowedFields
)

// EngineerFields are all that an engineer may see or filter by: ids, times,
// versions, status and cost. A path covers whatever is under it.
var EngineerFields = []string{
	"event_id", "action", "occurred_at", "recorded_by", "source",
	"actor.type", "actor.id", "on_behalf_of.type", "on_behalf_of.id", "reviewer.type", "reviewer.id", "reviewer.at", "subject", "about",
	"correlation_id", "request_id", "session_id", "trace_id", "corrects",
	"agent", "model", "prompt_version", "policy_version", "versions", "decision",
	"execution.status", "execution.external_id", "execution.job_id", "execution.metric_version", "execution.tables",
	"execution.rows", "execution.bytes_billed", "execution.duration_ms",
}

func isAllowed(path string) bool {
	return slices.ContainsFunc(EngineerFields, func(allowed string) bool { return strings.HasPrefix(path+".", allowed+".") })
}

// viewFor returns the widest view in which the caller may run a search.
func (s *Session) viewFor(ctx context.Context, params url.Values) (view, error) {
	err := s.Require(ctx, Read)
	if err == nil && search.WantsSystem(params) {
		err = s.Require(ctx, ReadAll)
	}
	switch {
	case err != nil:
		return 0, err
	case s.token.holds(ReadAll), s.token.has(Support) && namingFilter(params) != "":
		return wholeRecords, nil
	case !s.token.has(Engineer):
		return 0, s.deny(ctx, forbidden("support reads one person or subject at a time; give one person, subject, actor or on_behalf_of"))
	case params.Has("person"):
		return 0, s.deny(ctx, forbidden("an engineer may not search by person; use actor or subject with an id").At("person"))
	}
	for _, f := range search.Filters {
		if f.Field != 0 && params.Has(f.Name) && !isAllowed(strings.Join(f.Field.Path(), ".")) {
			return 0, s.deny(ctx, mayNotFilterBy(f.Name).At(f.Name))
		}
	}
	for _, text := range params["where"] {
		c, err := search.ParseComparison(text)
		if err != nil {
			return 0, err
		}
		if !isAllowed(c.Path) {
			return 0, s.deny(ctx, mayNotFilterBy(c.Path).At("where"))
		}
	}
	return allowedFields, nil
}

func mayNotFilterBy(name string) *refusal.Error {
	return forbidden("an engineer may not filter by %s; only by ids, times, versions, status and cost", event.Printable(name))
}

// namingFilter returns the filter by which every result concerns one person or subject, or "".
func namingFilter(params url.Values) string {
	for _, name := range []string{"subject", "on_behalf_of", "person", "actor"} {
		if params.Has(name) && (name != "on_behalf_of" || params.Get(name) != "*") && len(params["person"]) <= 1 {
			return name
		}
	}
	return ""
}

// entry returns what the reader gets of r, in memory of its own.
func (v view) entry(r *trail.Stored) trilha.Entry {
	hash := proof.EntryHash(r.Entry.Seal)
	e := trilha.Entry{Index: r.Entry.Index, Hash: hex.EncodeToString(hash[:]), Seal: slices.Clone(r.Entry.Seal)}
	if v == wholeRecords {
		e.Record = slices.Clone(r.Entry.Record)
	} else {
		allowed := keepAllowed(r.Tree, "")
		e.Record = allowed.AppendCanonical(nil)
	}
	return e
}

func keepAllowed(object jsontree.Node, prefix string) jsontree.Node {
	kept := jsontree.Node{Kind: jsontree.Object, Key: object.Key}
	for _, member := range object.Items {
		if isAllowed(prefix + member.Key) {
			kept.Items = append(kept.Items, member)
		} else if prefix == "" && member.Kind == jsontree.Object {
			if part := keepAllowed(member, member.Key+"."); len(part.Items) > 0 {
				kept.Items = append(kept.Items, part)
			}
		}
	}
	return kept
}
