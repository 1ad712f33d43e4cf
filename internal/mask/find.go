package mask

import "github.com/trilha-audit/trilha/internal/jsontree"

// Find calls found with each identifier that masking would find in content. It
// may rename keys of content that hold credentials.
func (r *Rules) Find(content *jsontree.Node, found func(Identifier)) {
	w := walker{rules: r, pseudonyms: func(id Identifier) string {
		found(id)
		return ""
	}}
	w.value(content, 0, nil, 0)
}
