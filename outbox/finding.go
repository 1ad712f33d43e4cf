package outbox

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/trilha-audit/trilha"
)

// The kinds of note, by what their cause and keys hold. The first three are written in SQL.
const (
	changedRows      = "change"    // the database user; primary keys
	triggerTrouble   = "trigger"   // one of triggerProblems; tables and partitions
	unwatchedTable   = "unwatched" // the database user; none
	refusedRows      = "refused"   // the server's refusal; rows of the outbox
	stuckRows        = "stuck"     // the last failure; rows of the outbox
	discardedRows    = "discarded" // the database user and the reason; rows of the outbox
	forbiddenActions = "forbidden" // the server's refusal; actions
)

// These keep a finding's detail within the server's limit.
const (
	maxCauseBytes = 1200
	maxListBytes  = 160
)

// A report is the notes of one problem, summed up.
type report struct {
	ID         string           `json:"-"`
	Database   string           `json:"database"`
	Kind       string           `json:"-"`
	Subject    string           `json:"-"`
	Cause      string           `json:"-"`
	FirstAt    time.Time        `json:"first_at"`
	LastAt     time.Time        `json:"last_at"`
	Commits    int64            `json:"transactions"`
	Operations []string         `json:"operations,omitempty"`
	Rows       int64            `json:"rows"`
	Keys       []jsontext.Value `json:"keys,omitempty"`
	IsPersonal bool             `json:"-"`
}

func (r report) finding() (f trilha.ReportedFinding, err error) {
	f = trilha.ReportedFinding{Key: r.ID, Kind: trilha.FindingOutboxRefused, Ref: r.Subject, Count: r.Rows}
	seen := map[string]bool{}
	r.Keys = slices.DeleteFunc(r.Keys, func(key jsontext.Value) (isRepeat bool) {
		isRepeat, seen[string(key)] = seen[string(key)], true
		return isRepeat
	})
	cause := strings.ToValidUTF8(r.Cause[:min(len(r.Cause), maxCauseBytes)], "")
	switch r.Kind {
	case changedRows:
		return r.unauditedChange(f)
	case triggerTrouble:
		f.Kind = trilha.FindingTriggerMissing
		f.Detail = fmt.Sprintf(`Changes to %s in the database %s may have gone unnoticed: %s. "trilha watch list" shows the triggers now, and "trilha watch add" repairs them.`, r.list(), r.Database, triggerProblems[cause])
	case unwatchedTable:
		f.Kind = trilha.FindingTriggerMissing
		f.Detail = fmt.Sprintf("The database user %s stopped the watch on %s in the database %s.", cause, r.Subject, r.Database)
	case refusedRows:
		f.Detail = fmt.Sprintf(`The outbox of the database %s has %s set aside (%s in "trilha relay list"): %s`, r.Database, count(r.Rows, "row"), r.list(), cause)
	case stuckRows:
		f.Detail = fmt.Sprintf(`The outbox of the database %s has %s whose delivery keeps failing (%s in "trilha relay list"): %s`, r.Database, count(r.Rows, "row"), r.list(), cause)
	case discardedRows:
		f.Detail = fmt.Sprintf("The outbox of the database %s lost %s (numbered %s), discarded by the database user %s", r.Database, count(r.Rows, "row"), r.list(), cause)
	case forbiddenActions:
		f.Detail = fmt.Sprintf("Events of %s wait in the outbox of the database %s: %s. Run the relay with a token that allows them.", r.list(), r.Database, cause)
	default:
		err = errors.New("the outbox has a note of an unknown kind; use a newer release of Trilha")
	}
	return f, err
}

func (r report) unauditedChange(f trilha.ReportedFinding) (_ trilha.ReportedFinding, err error) {
	f.Kind = trilha.FindingUnauditedChange
	f.Detail = fmt.Sprintf("The database user %s ran %s on %s in the database %s, in %s with no event.",
		r.Cause, strings.Join(r.Operations, ", "), r.Subject, r.Database, count(r.Commits, "transaction"))
	switch {
	case len(r.Keys) == 0:
	case r.IsPersonal:
		f.Detail += ` The keys may be personal: "trilha reveal" shows them in this finding's event.`
		if f.Personal, err = json.Marshal(map[string]any{"keys": r.Keys}); err != nil {
			return f, err
		}
		r.Keys = nil
	default:
		f.Detail += " Keys: " + r.list() + "."
	}
	r.FirstAt, r.LastAt = r.FirstAt.UTC(), r.LastAt.UTC()
	f.Evidence, err = json.Marshal(struct {
		report
		Table string `json:"table"`
		User  string `json:"database_user"`
	}{r, r.Subject, r.Cause})
	return f, err
}

// list names the first keys. It never cuts one, since masking would not know the half.
func (r report) list() string {
	var names []string
	size := 0
	for _, key := range r.Keys {
		if size += len(key) + len(", "); size > maxListBytes {
			names = append(names, "…")
			break
		}
		if text, err := jsontext.AppendUnquote(nil, key); err == nil {
			key = text
		}
		names = append(names, string(key))
	}
	return strings.Join(names, ", ")
}

func count(n int64, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprintf("%d %s", n, noun)
}
