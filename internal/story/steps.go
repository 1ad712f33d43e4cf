package story

import (
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/act"
	"github.com/trilha-audit/trilha/internal/jsontree"
	"github.com/trilha-audit/trilha/internal/trail"
)

// A narrator puts one event into sentences. It tells what the record says, and judges nothing.
type narrator struct {
	*teller
	record *trail.Stored
	tree   *jsontree.Node
	said   []trilha.Statement
}

func (t *teller) treeOf(r *trail.Stored) *jsontree.Node {
	if revealed, ok := t.Revealed[r.Entry.Index]; ok {
		return &revealed.Tree
	}
	return &r.Tree
}

func (t *teller) steps(a *act.Act) (steps []trilha.Step) {
	corrections, isStep := t.corrections(a), map[int64]bool{}
	for _, step := range a.Steps {
		isStep[step.Entry.Index] = true
	}
	isRequest, hasModel := a.Has("proposal") || a.Has("decision") || a.Has("execution"), a.Has("model")
	for _, r := range a.Events {
		n := &narrator{teller: t, record: r, tree: t.treeOf(r)}
		if isRequest && r.Entry.Index == a.Steps[0].Entry.Index && !isReview(r) {
			n.tellWho("request")
		} else {
			n.tellWho("action")
		}
		if isStep[r.Entry.Index] {
			n.tellStep(hasModel)
		} else { // What it gives is told as a difference.
			n.tellRationale(n.text("model") != "")
		}
		n.said = append(n.said, corrections[r.Entry.Index]...)
		n.sayContent("metadata", "metadata")
		n.tellRecord(a.ID)
		steps = append(steps, trilha.Step{Citation: cite(r), At: r.Time().UTC(), Action: r.Action(), Statements: n.said})
	}
	return steps
}

func (n *narrator) tellStep(hasModel bool) {
	n.tellModel()
	n.tellRationale(hasModel && !isReview(n.record))
	n.sayContent("citations", "citations")
	n.tellDecision()
	n.tellEffects()
	n.tellUnshown()
	if corrects := n.text("corrects"); corrects != "" {
		n.say("correction", "correction.absent", nil, "Event", corrects)
	}
}

func (n *narrator) tellRationale(isModels bool) {
	if isModels || n.text("actor", "type") == "agent" || n.tree.Get("proposal") != nil && n.text("corrects") == "" {
		n.sayContent("rationale", "rationale")
	} else {
		n.sayContent("reason", "rationale")
	}
}

// isReview reports whether an event is a reviewer's answer, and so not a request.
func isReview(r *trail.Stored) bool { return r.Tree.TextAt("actor", "type") == "reviewer" }

// corrections returns, by index, what is said of each correction and of what it corrects.
func (t *teller) corrections(a *act.Act) map[int64][]trilha.Statement {
	said := map[int64][]trilha.Statement{}
	stored := map[int64]*trail.Stored{}
	for _, r := range a.Events {
		stored[r.Entry.Index] = r
	}
	for _, step := range a.Steps {
		original := stored[step.Entry.Index]
		before := *t.treeOf(original)
		for _, correction := range step.Corrections {
			after := act.Correct(before, *t.treeOf(correction))
			given := act.Correct(jsontree.Node{Kind: jsontree.Object}, *t.treeOf(correction))
			isGiven := func(key string) bool { return given.Get(key) != nil }
			changed := difference(only(&before, isGiven), only(&after, isGiven))
			s := t.statement("correction", t.Say("correction.of", "Event", original.ID(), "Changes", len(changed) > 0), cite(correction), cite(original))
			s.Values, before = changed, after
			said[correction.Entry.Index] = append(said[correction.Entry.Index], s)
			said[original.Entry.Index] = append(said[original.Entry.Index],
				t.statement("correction", t.Say("correction.by", "Event", correction.ID(), "At", t.Moment(correction.Time())), cite(correction)))
		}
	}
	return said
}

func (n *narrator) text(path ...string) string { return n.tree.TextAt(path...) }

func (n *narrator) say(topic, id string, values []trilha.Value, pairs ...any) {
	s := n.statement(topic, strings.TrimSpace(n.Say(id, pairs...)), cite(n.record))
	s.Values = values
	n.said = append(n.said, s)
}

// sayContent introduces a field that takes any JSON, if the event has it.
func (n *narrator) sayContent(topic, field string, pairs ...any) {
	switch content := n.tree.Get(field); {
	case content == nil:
	case content.Text != "[vault]":
		n.say(topic, topic, fieldsOf(content), pairs...)
	case slices.Contains(n.Revealed[n.record.Entry.Index].Erased, "/"+field):
		n.say(topic, "erased", nil)
	default:
		n.say(topic, "vaulted", nil)
	}
}

// party names whoever is at a field, or is empty.
func (t *teller) party(tree *jsontree.Node, field string) string {
	id, kind := tree.TextAt(field, "id"), tree.TextAt(field, "type")
	if id == "" || kind == "" {
		return id
	}
	return id + " (" + t.Say("party."+kind) + ")"
}

func (n *narrator) tellWho(topic string) {
	n.say(topic, topic, nil, "Actor", n.party(n.tree, "actor"), "Action", n.text("action"), "For", n.party(n.tree, "on_behalf_of"), "Source", n.text("source"),
		"Subject", join(n.text("subject", "type"), n.text("subject", "id")), "Agent", join(n.text("agent", "name"), n.text("agent", "version")))
	n.sayContent("about", "about")
	if n.text("purpose")+n.text("legal_basis") != "" {
		n.say("purpose", "purpose", nil, "Purpose", n.text("purpose"), "Basis", n.text("legal_basis"))
	}
	n.tellAuthority("actor", n.text("actor", "auth"))
	n.tellAuthority("on_behalf_of", n.text("on_behalf_of", "auth"))
}

func join(a, b string) string { return strings.TrimSpace(a + " " + b) }

func (n *narrator) tellAuthority(field, auth string) {
	var permissions, claims []string
	for _, permission := range n.tree.ItemsAt(field, "permissions") {
		permissions = append(permissions, permission.Text)
	}
	if role := n.text(field, "role"); role != "" {
		claims = append(claims, n.Say("authority.role", "Role", role))
	}
	if len(permissions) > 0 {
		claims = append(claims, n.Say("authority.permissions", "Count", len(permissions), "Permissions", strings.Join(permissions, ", ")))
	}
	if auth != "" {
		claims = append(claims, n.Say("authority.auth", "Auth", auth))
	}
	s := n.statement("authority", n.Say("authority.claimed", "Who", n.text(field, "id"), "Claims", strings.Join(claims, "; ")), cite(n.record))
	// One person is often both the actor and the reviewer.
	if len(claims) > 0 && !slices.ContainsFunc(n.said, func(said trilha.Statement) bool { return said.Text == s.Text }) {
		n.said = append(n.said, s)
	}
}

func (n *narrator) tellModel() {
	n.sayContent("input", "input")
	if ref := n.text("input_ref"); ref != "" {
		n.say("input", "input_ref", nil, "Ref", ref)
	}
	n.sayContent("personal", "personal")
	model, prompt, policy, versions := n.text("model"), n.text("prompt_version"), n.text("policy_version"), fieldsOf(n.tree.Get("versions"))
	if model+prompt+policy != "" || len(versions) > 0 {
		n.say("model", "model", versions, "Model", model, "Prompt", prompt, "Policy", policy, "Others", len(versions) > 0)
	}
	n.sayContent("proposal", "proposal", "Model", model)
}

func (n *narrator) tellDecision() {
	n.sayContent("shown", "shown_to_human")
	n.sayContent("context", "context")
	if n.text("decision") == "" && n.tree.Get("reviewer") == nil {
		return
	}
	when := ""
	if at, ok := answeredAt(n.tree); ok {
		when = n.Moment(at)
	}
	id := "decision." + n.text("decision")
	if n.text("decision") == "" {
		id = "decision.none"
	}
	n.say("decision", id, nil, "Who", n.party(n.tree, deciderOf(n.record)), "At", when, "Auth", n.text("reviewer", "auth"))
	n.tellAuthority("reviewer", "")
}

func answeredAt(tree *jsontree.Node) (time.Time, bool) {
	at, err := time.Parse(time.RFC3339, tree.TextAt("reviewer", "at"))
	return at, err == nil
}

// deciderOf returns the field that names whoever made an event's decision.
func deciderOf(r *trail.Stored) string {
	if r.Tree.TextAt("reviewer", "id") == "" && isReview(r) {
		return "actor"
	}
	return "reviewer"
}

func (n *narrator) tellEffects() {
	if execution := n.tree.Get("execution"); !act.IsEmpty(execution) {
		amount, status := n.amount(execution.TextAt("amount"), execution.TextAt("currency")), execution.TextAt("status")
		if status == "" {
			status = act.Unstated
		}
		details := only(execution, func(key string) bool {
			return key != "status" && key != "amount" && (key != "currency" || amount == "")
		})
		n.say("execution", "execution."+status, fieldsOf(details), "Amount", amount)
	}
	if changes := n.tree.Get("changes"); changes != nil {
		changed := difference(changes.Get("before"), changes.Get("after"))
		if changes.Text != "" {
			n.sayContent("changes", "changes", "Changes", true)
		} else {
			n.say("changes", "changes", changed, "Changes", len(changed) > 0)
		}
	}
	n.sayContent("grant", "grant")
}

var maskedIdentifier = regexp.MustCompile(`\[[a-z_]+:([a-z0-9]{16})\]`)

// tellUnshown counts the identifiers that no field shows, such as those in the rows that a tool read.
func (n *narrator) tellUnshown() {
	unshown := map[string]bool{}
	for _, mention := range n.record.Tree.ItemsAt("mentions") {
		unshown[mention.Text] = true
	}
	for _, match := range maskedIdentifier.FindAllSubmatch(n.record.Entry.Record, -1) {
		delete(unshown, string(match[1]))
	}
	if len(unshown) > 0 {
		n.say("personal", "unshown", nil, "Count", len(unshown))
	}
}

var recordDetails = []string{"correlation_id", "request_id", "session_id", "trace_id", "ip"}

func (n *narrator) tellRecord(actID string) {
	details := only(n.tree, func(key string) bool { return slices.Contains(recordDetails, key) && n.text(key) != actID })
	n.say("record", "record", fieldsOf(details),
		"At", n.Moment(n.record.Seal.RecordedAt), "Token", n.text("recorded_by"), "Undated", n.text("occurred_at") == "",
		"Erased", strings.Join(n.Revealed[n.record.Entry.Index].Erased, ", "))
}
