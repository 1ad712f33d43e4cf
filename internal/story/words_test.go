package story

import "testing"

func TestEverySentenceIsInBothLanguages(t *testing.T) {
	if ids := catalog.Untranslated(); len(ids) > 0 {
		t.Errorf("only one language has %q", ids)
	}
}
