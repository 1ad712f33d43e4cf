package mask

import "strings"

// PseudonymsIn returns the pseudonyms of the masks in a text from a record.
func PseudonymsIn(text string) (pseudonyms []string) {
	for {
		end := strings.IndexByte(text, ']') + 1
		if end == 0 {
			return pseudonyms
		}
		if pseudonym, ok := ParseMask(text[max(strings.LastIndexByte(text[:end], '['), 0):end]); ok {
			pseudonyms = append(pseudonyms, pseudonym)
		}
		text = text[end:]
	}
}
