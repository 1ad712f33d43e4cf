package event

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode"

	"github.com/agnivade/levenshtein"

	"github.com/trilha-audit/trilha/internal/mask"
)

// ServerFields are in a record and never in an event.
var ServerFields = []string{"mentions", "nonce", "recorded_by", "vault"}

// usualNames maps what other logs call a field, folded, to where it goes here.
var usualNames = map[string]string{
	"ts": "occurred_at", "time": "occurred_at", "timestamp": "occurred_at", "date": "occurred_at", "createdat": "occurred_at",
	"id": "event_id", "uuid": "event_id", "idempotencykey": "event_id", "actionid": "event_id",
	"event": "action", "type": "action", "eventtype": "action", "operation": "action",
	"user": "actor", "userid": "actor.id", "actorid": "actor.id", "actortype": "actor.type",
	"target": "subject", "resource": "subject", "object": "subject", "entity": "subject",
	"approver": "reviewer", "approvedby": "reviewer", "ipaddress": "ip", "sourceip": "ip",
	"prompt": "input", "output": "proposal", "arguments": "proposal", "reason": "rationale",
	"status": "execution.status", "amount": "execution.amount", "currency": "execution.currency",
	"externalid": "execution.external_id", "error": "execution.error", "result": "execution",
	"before": "changes.before", "after": "changes.after",
	"data": "metadata", "details": "metadata", "payload": "metadata", "meta": "metadata",
}

func (s *shape) explainUnknown(key string) string {
	likely := Closest(key, slices.Sorted(maps.Keys(s.members)))
	if s == eventShape {
		if slices.Contains(ServerFields, key) {
			return "is written by the server; leave it out"
		}
		if usual, ok := usualNames[fold(key)]; ok {
			likely = usual
		}
	}
	if likely != "" {
		return fmt.Sprintf("is not a known field; did you mean %s?", likely)
	}
	return "is not a known field; put it under metadata"
}

// Closest returns the known name that name is most likely a slip for, or "".
func Closest(name string, known []string) string {
	if len(name) > maxPrintedBytes {
		return ""
	}
	closest, least := "", min(len(name)/3, 2)+1
	for _, candidate := range known {
		if distance := levenshtein.ComputeDistance(fold(name), fold(candidate)); distance < least {
			closest, least = candidate, distance
		}
	}
	return closest
}

var separators = strings.NewReplacer("_", "", "-", "", " ", "")

func fold(name string) string { return separators.Replace(strings.ToLower(name)) }

const maxPrintedBytes = 64

// Printable makes a caller's name for a field safe to repeat in an error.
func Printable(name string) string {
	digits := 0
	for _, r := range name {
		if unicode.IsDigit(r) {
			digits++
		}
	}
	// Many digits may be a bare identifier, which masking would need context for.
	if len(name) > maxPrintedBytes || digits > 6 || strings.ContainsFunc(name, func(r rune) bool { return !unicode.IsPrint(r) }) {
		return "[name withheld]"
	}
	return mask.Text(name, func(mask.Identifier) string { return "" })
}
