package agents

import (
	"context"
	"encoding/json/v2"
	"maps"
	"slices"

	"github.com/trilha-audit/trilha/internal/mask"
	"github.com/trilha-audit/trilha/internal/trail"
	"github.com/trilha-audit/trilha/proof"
)

// Name puts in the groups who each pseudonym stands for, as its latest call spelt
// it. It returns the records whose originals it read.
func (t *Tally) Name(ctx context.Context, from *trail.Trail) (revealed []int64, err error) {
	masked := map[int64]string{}
	for person, m := range t.people {
		// A mask without a pseudonym, such as [personal], may stand for several people.
		if len(mask.PseudonymsIn(person)) > 0 {
			masked[m.index] = person
		}
	}
	names := map[string]string{}
	for r, err := range from.Records(ctx, slices.Values(slices.Sorted(maps.Keys(masked)))) {
		if err != nil {
			return nil, err
		}
		originals, _, err := from.Originals(ctx, r)
		if err != nil {
			return nil, err
		}
		person := masked[r.Entry.Index]
		if i := slices.IndexFunc(originals, func(o proof.Original) bool { return o.Pointer == t.people[person].pointer }); i >= 0 {
			var name string
			if err := json.Unmarshal(originals[i].Value, &name); err != nil {
				return nil, err
			}
			names[person], revealed = name, append(revealed, r.Entry.Index)
		}
	}
	for _, b := range t.Breakdowns {
		for i := range b.Groups {
			b.Groups[i].Name = names[b.Groups[i].Person]
		}
	}
	return revealed, nil
}
