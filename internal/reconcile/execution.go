package reconcile

import (
	"slices"
	"strings"

	"github.com/trilha-audit/trilha/internal/act"
	"github.com/trilha-audit/trilha/internal/jsontree"
	"github.com/trilha-audit/trilha/internal/trail"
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
	for _, step := range a.Steps {
		id, status := idOf(&step.Tree), step.Status()
		if id == "" {
			waiting = append(waiting, step)
			if !isEnd(status) {
				continue
			}
			for _, e := range underWay {
				if last := e.Steps[len(e.Steps)-1]; !isEnd(last.Status()) {
					e.Steps, waiting = append(e.Steps, step), nil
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
		if e.Steps, waiting = append(append(e.Steps, waiting...), step), nil; status == "started" {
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
	for _, step := range slices.Backward(e.Steps) {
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

// judgedFields are all that is kept of a record, with the members of each object.
var judgedFields = map[string][]string{
	"event_id": nil, "action": nil, "occurred_at": nil, "correlation_id": nil, "corrects": nil, "decision": nil,
	"actor": {"id", "type"}, "on_behalf_of": {"id", "type"}, "execution": {"amount", "external_id", "job_id", "status"},
}

// keepJudged copies the texts too, since each would hold its whole record in memory.
func keepJudged(r *trail.Stored) *trail.Stored {
	kept := &trail.Stored{Entry: trail.Entry{Index: r.Entry.Index}, Tree: jsontree.Node{Kind: jsontree.Object}}
	kept.Seal.RecordedAt = r.Seal.RecordedAt
	var room [16]jsontree.Node
	fields := room[:0]
	for _, field := range r.Tree.Items {
		if members, ok := judgedFields[field.Key]; ok {
			fields = append(fields, keepMembers(field, members))
		}
	}
	kept.Tree.Items = slices.Clone(fields)
	return kept
}

func keepMembers(n jsontree.Node, members []string) jsontree.Node {
	kept := jsontree.Node{Kind: n.Kind, Key: strings.Clone(n.Key), Text: strings.Clone(n.Text), Items: make([]jsontree.Node, 0, min(len(members), len(n.Items)))}
	for _, key := range members {
		if member := n.Get(key); member != nil {
			kept.Items = append(kept.Items, jsontree.Node{Kind: member.Kind, Key: key, Text: strings.Clone(member.Text)})
		}
	}
	return kept
}

// bareJobID drops the start of project:US.job_id. A job's own id has neither : nor a dot.
func bareJobID(id string) string { return id[strings.LastIndexAny(id, ":.")+1:] }
