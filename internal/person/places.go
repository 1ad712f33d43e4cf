package person

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/trilha-audit/trilha/internal/jsontree"
	"github.com/trilha-audit/trilha/internal/record"
	"github.com/trilha-audit/trilha/internal/trail"
)

// A Place is where one of a person's IDs stands in some events. A record that is
// kept for ever has places instead of IDs, so that an id goes when its events do.
type Place struct {
	Pointer string        `json:"pointer"`
	Ranges  record.Ranges `json:"ranges"`
}

// Places returns those of p's IDs.
func (p Person) Places(ctx context.Context, t *trail.Trail) (places []Place, err error) {
	indexes, err := Person{IDs: p.IDs}.Records(ctx, t)
	if err != nil {
		return nil, err
	}
	positions := map[[2]string]int{}
	for r, err := range t.Records(ctx, slices.Values(indexes)) {
		if err != nil {
			return nil, err
		}
		for _, id := range p.IDs {
			pointer := pointerTo(id, &r.Tree)
			if pointer == "" || record.IsSystem(r.Action()) {
				continue
			}
			at, ok := positions[[2]string{id, pointer}]
			if !ok {
				at, places = len(places), append(places, Place{Pointer: pointer})
				positions[[2]string{id, pointer}] = at
			}
			places[at].Ranges.Add(r.Entry.Index)
		}
	}
	return places, nil
}

// pointerTo returns the first party or subject of r that has id, or "".
func pointerTo(id string, r *jsontree.Node) string {
	for _, field := range partyFields {
		if r.TextAt(field.Path()...) == id {
			return "/" + strings.Join(field.Path(), "/")
		}
	}
	if i := slices.IndexFunc(r.ItemsAt("about"), func(ref jsontree.Node) bool { return ref.TextAt("id") == id }); i >= 0 {
		return fmt.Sprintf("/about/%d/id", i)
	}
	return ""
}

// At returns the person whose IDs are at places, but for those whose events are all removed.
func At(ctx context.Context, t *trail.Trail, places []Place) (p Person, err error) {
	for _, place := range places {
		for r, err := range t.Records(ctx, place.Ranges.All()) {
			if err != nil {
				return Person{}, err
			}
			p.IDs = append(p.IDs, strings.Clone(r.Tree.At(place.Pointer).Text))
			break
		}
	}
	return Join(p), nil
}
