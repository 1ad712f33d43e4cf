package mask

import (
	"cmp"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/trilha-audit/trilha/internal/jsontree"
)

// A pathStep is what is left of a rule's path. The one past its end has no next.
type pathStep struct {
	key    string
	next   *pathStep
	effect context
}

const anyKey = "*"

var (
	// searchedIDs are the fields that a rule may turn only into a pseudonym.
	searchedIDs = setOf(`actor.id on_behalf_of.id reviewer.id subject.id about.id
		correlation_id request_id session_id trace_id execution.external_id execution.job_id`)
	// anyJSON are the fields inside which a path may go on.
	anyJSON = setOf("input personal proposal citations shown_to_human context changes.before changes.after metadata")
)

func (r *Rules) addPath(path, as string) error {
	steps, err := splitPath(strings.TrimSpace(path))
	if err != nil {
		return err
	}
	if len(steps) > 2 && steps[0] == "about" && isPosition(steps[1]) {
		steps = slices.Delete(steps, 1, 2)
	}
	before := len(r.paths)
	for _, name := range slices.Sorted(maps.Keys(treatments)) {
		field := strings.Split(name, ".")
		shared := min(len(field), len(steps))
		if !slices.EqualFunc(steps[:shared], field[:shared], func(step, key string) bool { return step == key || step == anyKey }) {
			continue
		}
		effect, how := effects[as], treatments[name]
		switch {
		case len(steps) < len(field):
			return fmt.Errorf("the path takes all of %s, which is evidence; name a field inside it", field[0])
		case len(steps) > len(field) && !anyJSON[name] && (steps[0] != "versions" || len(steps) > 2):
			continue
		case searchedIDs[name]:
			if effect = effects[cmp.Or(as, "id")]; effect != asID {
				return fmt.Errorf("%s must stay searchable; use as: id", name)
			}
		case how == reduced:
			return fmt.Errorf("%s needs no rule, since only its pseudonyms are kept", name)
		case how == verbatim, how == label:
			return fmt.Errorf("%s is evidence, and cannot be masked; send personal data in another field", name)
		}
		first := &pathStep{effect: effect}
		for _, key := range slices.Backward(append(field, steps[shared:]...)) {
			first = &pathStep{key: key, next: first}
		}
		r.paths = append(r.paths, first)
	}
	if len(r.paths) == before {
		return errors.New("no event has this path; start at the event's root, as in proposal.customer.doc, or use key for a name at any depth or inside a text")
	}
	return nil
}

// stepSyntax is one step: .key, ['key'], ["key"], [*], [0] or [].
var stepSyntax = regexp.MustCompile(`^(?:\.([^.\[\]]+)|\.?\[(?:'([^']+)'|"([^"]+)"|(\*|\d*))\])`)

// splitPath reads a dotted path, a JSONPath or a JSON Pointer.
func splitPath(path string) (steps []string, err error) {
	if strings.HasPrefix(path, "/") {
		if steps = slices.Collect(jsontext.Pointer(path).Tokens()); !jsontext.Pointer(path).IsValid() || slices.Contains(steps, "") {
			return nil, errors.New("the JSON Pointer has an empty step, or a ~ that is not ~0 or ~1")
		}
	} else {
		if path = strings.TrimPrefix(path, "$"); !strings.HasPrefix(path, ".") {
			path = "." + path
		}
		for path != "" {
			match := stepSyntax.FindStringSubmatch(path)
			if match == nil {
				return nil, errors.New("a path is keys joined by dots, with no filter, slice or empty step; for a name at any depth, use key")
			}
			if step := cmp.Or(match[1:]...); step != "" {
				steps = append(steps, step)
			}
			path = path[len(match[0]):]
		}
	}
	if slices.ContainsFunc(steps, func(step string) bool { return step != anyKey && strings.Contains(step, anyKey) }) {
		return nil, errors.New("* stands for one whole key; for part of a key or any depth, use key")
	}
	if len(steps) > jsontree.MaxDepth {
		return nil, fmt.Errorf("no event has this path: it is more than %d levels deep", jsontree.MaxDepth)
	}
	return steps, nil
}

func isPosition(step string) bool { return step == anyKey || all(step, digit) }

// underKey returns the paths that go on under a key, and the effects of those
// that end at it.
func underKey(paths []*pathStep, key string) (inner []*pathStep, effect context) {
	for _, step := range paths {
		// A key with dots is several steps: user.name is name under user.
		rest := key
		for step.next != nil && strings.HasPrefix(rest, step.key) && at(rest, len(step.key)) == '.' {
			step, rest = step.next, rest[len(step.key)+1:]
		}
		if step.next != nil && (step.key == rest || step.key == anyKey) {
			step = step.next
		} else if step.next != nil {
			continue
		}
		inner, effect = step.reach(inner, effect)
	}
	return inner, effect
}

// intoList is underKey for the items of a list. A position stands for every
// item, so that a rule written from one sample holds for longer lists.
func intoList(paths []*pathStep) (inner []*pathStep, effect context) {
	for _, step := range paths {
		if inner, effect = step.reach(inner, effect); isPosition(step.key) {
			inner, effect = step.next.reach(inner, effect)
		}
	}
	return inner, effect
}

func (step *pathStep) reach(open []*pathStep, effect context) ([]*pathStep, context) {
	if step.next != nil && !slices.Contains(open, step) {
		open = append(open, step)
	}
	return open, effect | step.effect
}
