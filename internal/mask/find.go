package mask

import "github.com/trilha-audit/trilha/internal/jsontree"

// Find calls found with each identifier in content. As in a vaulted value, a wrong
// guess hides no evidence, so a bare CPF or CNPJ needs only its check digits. It
// may rename keys of content that hold credentials.
func (r *Rules) Find(content *jsontree.Node, found func(Identifier)) {
	w := walker{rules: r, pseudonyms: func(id Identifier) string {
		found(id)
		return ""
	}}
	w.value(content, maybeTaxID, nil, 0)
}

// Address masks a URI with no pseudonyms. A bare CPF or CNPJ needs only its check
// digits here too, so if anything changed the caller must vault the original.
func Address(uri string) string {
	w := walker{pseudonyms: func(Identifier) string { return "" }}
	masked, _ := w.render(uri, w.scan(uri, maybeTaxID))
	return masked
}
