package statement

import (
	"regexp"
	"slices"
	"strings"

	"github.com/trilha-audit/trilha/internal/money"
)

// A rowTest is one of Layout.Rows.
type rowTest struct {
	column   name
	operator string
	// values are folded, but for one of symbols alone, such as + or -.
	values []string
}

var rowTestForm = regexp.MustCompile(`^(.+?)(!=|!~|==?|~|<|>)(.*)$`)

// SplitRowTest returns the parts of one of Layout.Rows.
func SplitRowTest(text string) (column, operator, value string) {
	parts := rowTestForm.FindStringSubmatch(text)
	if parts == nil {
		return "", "", ""
	}
	return trim(parts[1]), parts[2], trim(parts[3])
}

func parseRowTests(texts []string) (tests []rowTest, err error) {
	for _, text := range texts {
		column, operator, value := SplitRowTest(text)
		if column == "" || (operator == "<" || operator == ">") && value != "0" {
			return nil, invalid("--row must be a column and a test, as in Tipo=PIX|TED, Tipo!=Tarifa, Histórico~enviado, Histórico!~saldo, Valor<0 or Valor>0").At("row")
		}
		test := rowTest{column: newName("row", column), operator: operator}
		for one := range strings.SplitSeq(value, "|") {
			test.values = append(test.values, foldValue(trim(one)))
		}
		tests = append(tests, test)
	}
	return tests, nil
}

func foldValue(text string) string {
	if folded := fold(text); folded != "" {
		return folded
	}
	return text
}

func (b *builder) passes(line int, cells []cell) (bool, error) {
	for i, test := range b.tests {
		ok, err := test.holds(cells[firstTestCell+i], b.Format == "xlsx")
		if err != nil {
			return false, invalid("--row tests the sign of a cell in %s %d that %v; put a --row that leaves such rows out before it", b.Place(), line, err).At("row")
		}
		if !ok {
			return false, nil
		}
	}
	return true, nil
}

func (t rowTest) holds(c cell, isSheet bool) (bool, error) {
	if t.operator == "<" || t.operator == ">" {
		if c.Text == "" {
			return false, nil
		}
		w, err := readAmount(c, isSheet)
		return !money.SameSize(w.Plain('.'), "0") && w.IsNegative == (t.operator == "<"), err
	}
	text := foldValue(c.Text)
	fits := slices.ContainsFunc(t.values, func(value string) bool {
		return text == value || strings.HasSuffix(t.operator, "~") && strings.Contains(text, value)
	})
	return fits != strings.HasPrefix(t.operator, "!"), nil
}
