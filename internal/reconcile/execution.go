package reconcile

import (
	"slices"
	"strings"

	"github.com/trilha-audit/trilha/internal/act"
	"github.com/trilha-audit/trilha/internal/jsontree"
	"github.com/trilha-audit/trilha/internal/trail"
	"github.com/trilha-audit/trilha/proof"
)

// An execution is the steps of an act that concern one id.
type execution struct {
	id string
	act.Act
}

// split divides an act among its ids. Most acts have one, and are then judged
// whole. In one with several, such as a payroll or a payment and its refund, a
// step without an id ends those that are under way, or else belongs to the next.
func split(a *act.Act, idOf func(*jsontree.Node) string) []*execution {
	var (
		all, underWay []*execution
		byID          = map[string]*execution{}
		waiting       []act.Step
	)
	for i := range a.Steps {
		step := &a.Steps[i]
		id, status := idOf(&step.Tree), step.Status()
		if id == "" {
			waiting = append(waiting, *step)
			if !isEnd(status) {
				continue
			}
			for _, e := range underWay {
				if last := &e.Steps[len(e.Steps)-1]; !isEnd(last.Status()) {
					e.Steps, waiting = append(e.Steps, *step), nil
				}
			}
			underWay = nil
			continue
		}
		e := byID[id]
		if e == nil {
			e = &execution{id: id}
			byID[id], all = e, append(all, e)
		}
		if e.Steps, waiting = append(append(e.Steps, waiting...), *step), nil; status == "started" {
			underWay = append(underWay, e)
		}
	}
	if len(all) == 1 {
		all[0].Steps = a.Steps
	}
	return all
}

func isEnd(status string) bool { return status != "" && status != "started" && status != act.Unstated }

// record returns the index of the last event that gives the execution its id.
func (e *execution) record(idOf func(*jsontree.Node) string) int64 {
	for i := len(e.Steps) - 1; i >= 0; i-- {
		step := &e.Steps[i]
		if idOf(&step.Tree) != e.id {
			continue
		}
		for _, correction := range slices.Backward(step.Corrections) {
			if idOf(&correction.Tree) == e.id {
				return correction.Entry.Index
			}
		}
		return step.Entry.Index
	}
	return e.Steps[len(e.Steps)-1].Entry.Index
}

func namesPerson(a *act.Act) bool {
	return slices.ContainsFunc(a.Steps, func(s act.Step) bool {
		isPerson := func(party string) bool {
			kind := s.Tree.TextAt(party, "type")
			return s.Tree.TextAt(party, "id") != "" && kind != "agent" && kind != "service"
		}
		return isPerson("actor") || isPerson("on_behalf_of")
	})
}

// A field is one that is kept of a record, with some of its members.
type field struct {
	key     string
	members []field
}

// These are in canonical order, as a tree's members must be.
var (
	judgedFields = []field{
		{key: "action"}, {key: "correlation_id"}, {key: "corrects"}, {key: "decision"}, {key: "event_id"},
		{"execution", []field{{key: "amount"}, {key: "currency"}, {key: "external_id"}, {key: "job_id"}, {key: "status"}}},
	}
	party     = []field{{key: "id"}, {key: "type"}}
	jobFields = slices.Concat(judgedFields[:1], []field{{"actor", party}}, judgedFields[1:], []field{{"on_behalf_of", party}})
)

// keeper returns an act.Source's Keep.
func keeper(fields []field) func(*trail.Stored) *trail.Stored {
	return func(r *trail.Stored) *trail.Stored {
		// With no occurred_at this is the record's Time, which then needs no more parsing.
		return &trail.Stored{Entry: trail.Entry{Index: r.Entry.Index}, Seal: proof.Seal{RecordedAt: r.Time()}, Tree: keep(&r.Tree, "", fields)}
	}
}

// keep copies the texts too, since each would hold its whole record in memory.
func keep(n *jsontree.Node, key string, fields []field) jsontree.Node {
	var room [8]jsontree.Node
	members := room[:0]
	for _, f := range fields {
		if member := n.Get(f.key); member != nil {
			members = append(members, keep(member, f.key, f.members))
		}
	}
	return jsontree.Node{Kind: n.Kind, Key: key, Text: strings.Clone(n.Text), Items: append([]jsontree.Node(nil), members...)}
}

// bareJobID drops the start of project:US.job_id. A job's own id has neither : nor a dot.
func bareJobID(id string) string { return id[strings.LastIndexAny(id, ":.")+1:] }
