package report

import (
	"maps"
	"regexp"
	"slices"
	"testing"

	"github.com/trilha-audit/trilha/internal/mask"
	"github.com/trilha-audit/trilha/internal/record"
)

func TestBothLanguagesHaveEveryPhrase(t *testing.T) {
	if en, pt := slices.Sorted(maps.Keys(english)), slices.Sorted(maps.Keys(portuguese)); !slices.Equal(en, pt) {
		t.Errorf("the keys differ:\nen %q\npt %q", en, pt)
	}
	needed := []string{"data.input", "data.ip", "data.result_hash", "data.personal"}
	for _, said := range regexp.MustCompile(`say "([^"]+)"`).FindAllStringSubmatch(documentSource, -1) {
		needed = append(needed, said[1])
	}
	for _, action := range record.ReadActions {
		needed = append(needed, "read."+action)
	}
	for _, kind := range []mask.Kind{mask.CPF, mask.CNPJ, mask.Email, mask.Phone, mask.PixKey, mask.Card, mask.IBAN, mask.ID} {
		needed = append(needed, "data."+string(kind))
	}
	for _, key := range needed {
		if english[key] == "" || portuguese[key] == "" {
			t.Errorf("a language has no phrase for %q", key)
		}
	}
}
