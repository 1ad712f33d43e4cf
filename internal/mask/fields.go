package mask

import (
	"strings"

	"github.com/trilha-audit/trilha/internal/jsontree"
)

// A treatment is how one field of the event is masked.
type treatment uint8

const (
	// content is searched for everything. So is a field that is not listed.
	content treatment = iota
	// verbatim is evidence that is never scanned.
	verbatim
	// label is a name or id that others are joined by: it is masked only where
	// it unmistakably holds personal data.
	label
	// party is a label that is also masked when all of it is an identifier.
	party
	// vaulted goes to the vault whole.
	vaulted
	// reduced is kept as mentions alone.
	reduced
	// nested has fields with treatments of their own.
	nested
)

// treatments has every field of the event. A path looks through lists.
var treatments = map[string]treatment{
	"event_id": verbatim, "action": verbatim, "occurred_at": verbatim, "decision": verbatim,

	"actor.type": verbatim, "actor.id": party, "actor.role": label, "actor.permissions": label, "actor.auth": label,
	"on_behalf_of.type": verbatim, "on_behalf_of.id": party, "on_behalf_of.role": label,
	"on_behalf_of.permissions": label, "on_behalf_of.auth": label,
	"reviewer.type": verbatim, "reviewer.id": party, "reviewer.role": label,
	"reviewer.permissions": label, "reviewer.auth": label, "reviewer.at": verbatim,
	"agent.name": label, "agent.version": verbatim,

	"subject.type": label, "subject.id": party, "about.type": label, "about.id": party, "seen": reduced,

	"correlation_id": label, "request_id": label, "session_id": label, "trace_id": label, "corrects": label,
	"source": label, "ip": vaulted, "purpose": content, "legal_basis": content,
	"input": vaulted, "input_ref": content, "personal": vaulted,
	"model": verbatim, "prompt_version": verbatim, "policy_version": verbatim, "versions": verbatim,

	"proposal": content, "rationale": content, "citations": content, "shown_to_human": content, "context": content,
	"changes.before": content, "changes.after": content, "metadata": content,

	"execution.status": verbatim, "execution.external_id": label, "execution.amount": verbatim,
	"execution.currency": label, "execution.error": content, "execution.query": content, "execution.job_id": label,
	"execution.metric_version": verbatim, "execution.tables": label, "execution.rows": verbatim,
	"execution.result_hash": vaulted, "execution.bytes_billed": verbatim, "execution.duration_ms": verbatim,

	"grant.role": label, "grant.permissions": label, "grant.limit": verbatim, "grant.currency": label,
	"grant.valid_from": verbatim, "grant.valid_until": verbatim,
}

type field struct {
	treatment treatment
	members   map[string]field
}

var eventFields = func() map[string]field {
	fields := map[string]field{}
	for path, how := range treatments {
		outer, inner, isNested := strings.Cut(path, ".")
		if !isNested {
			fields[outer] = field{treatment: how}
			continue
		}
		if fields[outer].members == nil {
			fields[outer] = field{nested, map[string]field{}}
		}
		fields[outer].members[inner] = field{treatment: how}
	}
	return fields
}()

// fields masks an object of the event's schema, or a list of them.
func (w *walker) fields(n *jsontree.Node, fields map[string]field, pointerBytes int) {
	from, paths := w.mark(), w.paths
	for i := range n.Items {
		item := &n.Items[i]
		itemBytes := pointerBytes + stepBytes(n, i)
		if n.Kind == jsontree.Array {
			w.fields(item, fields, itemBytes)
			continue
		}
		var c context
		if len(paths) > 0 {
			w.paths, c = underKey(paths, item.Key)
		}
		switch f := fields[item.Key]; f.treatment {
		case content:
			w.value(item, c, nil, itemBytes)
		case label:
			w.value(item, c|strict, nil, itemBytes)
		case party:
			w.partyID(item, n, c, itemBytes)
		case vaulted:
			if item.Key == "personal" {
				c |= declared
			}
			w.vault(item, c, nil, itemBytes)
		case nested:
			w.fields(item, f.members, itemBytes)
		}
	}
	w.paths = paths
	if n.Kind == jsontree.Array {
		w.bound(n, from, pointerBytes)
	}
}

// partyID masks the id of a party or subject, with its type as the context.
func (w *walker) partyID(id, owner *jsontree.Node, effect context, pointerBytes int) {
	var spans []span
	// Every kind that needs a context has digits, and no underscore.
	if has(id.Text, digit) && !strings.Contains(id.Text, "_") {
		c := context(0).under(readKey(owner.TextAt("type")))
		if c&serial == 0 {
			c |= maybeTaxID
		}
		spans = w.scanner.scanWhole(id.Text, c&(clues|serial)|opaque)
	}
	if len(spans) == 0 {
		spans = w.scanner.scan(id.Text, strict)
	}
	w.size += len(id.Text)
	w.replace(id, w.withRules(id.Text, effect|strict, spans), pointerBytes)
}

// vault takes a value whole. It is still walked, for mentions and credentials.
// A wrong guess hides no evidence here, so a bare number needs no context.
func (w *walker) vault(n *jsontree.Node, c context, columns []context, pointerBytes int) {
	from := w.mark()
	w.value(n, c&^asVault|maybeTaxID, columns, pointerBytes)
	w.edits = append(w.edits[:from.edits], edit{node: n, text: vaultMask})
	w.commitWhole(n, from, pointerBytes)
}
