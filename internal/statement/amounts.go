package statement

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/cockroachdb/apd/v3"

	"github.com/trilha-audit/trilha/internal/jsontree"
	"github.com/trilha-audit/trilha/internal/money"
)

// amounts are one column's. Each cell that shows its own decimal mark is read by
// it, and those cells together settle the ones that do not.
type amounts struct {
	// texts are plain, or else unsettled and then a money.Written's Number. A space and a currency may follow.
	texts              Set
	sawPoint, sawComma bool
	// A sheet does not say which cells are numbers. Those that may be settle only each other.
	sawNumber, hasAmbiguousText bool
	ambiguousLine               int
	mark                        byte
}

const (
	unsettled = "?"
	// maxExponent keeps 1e999999 from being written out.
	maxExponent = 40
	// sheetDigits are those of a number that a spreadsheet keeps. The rest is the noise of a float.
	sheetDigits = 15
)

func (a *amounts) add(line int, c cell, isSheet bool) (uint32, error) {
	text := ""
	if c.Text != "" || len(c.Items) > 0 {
		w, err := readAmount(c, isSheet)
		if err != nil {
			return 0, err
		}
		// A number has a point whatever the texts beside it have.
		if c.Kind == jsontree.Number || isSheet && mayBeNumber(c.Text) {
			a.sawNumber = a.sawNumber || isSheet && w.Mark == '.'
		} else {
			a.sawPoint, a.sawComma = a.sawPoint || w.Mark == '.', a.sawComma || w.Mark == ','
			a.hasAmbiguousText = a.hasAmbiguousText || w.IsAmbiguous()
		}
		if text = w.Plain(w.Mark); w.IsAmbiguous() {
			text, a.ambiguousLine = unsettled+w.Number, cmp.Or(a.ambiguousLine, line)
		}
		if currency := money.Currency(c.Text); currency != "" {
			text += " " + currency
		}
	}
	n, _ := a.texts.Add(text)
	return uint32(n), nil
}

// mayBeNumber reports whether a sheet could have stored text as a number.
func mayBeNumber(text string) bool {
	return strings.Trim(text, "-.0123456789") == "" && !strings.HasSuffix(text, "0") && strings.Count(text, ".") == 1
}

var scientific = regexp.MustCompile(`^-?\d([.,]\d+)?[eE][+-]?\d+$`)

func readAmount(c cell, isSheet bool) (money.Written, error) {
	if strings.ContainsAny(c.Text, "eE") && scientific.MatchString(c.Text) {
		c = cell{Kind: jsontree.Number, Text: strings.Replace(c.Text, ",", ".", 1)}
	}
	if isSheet && strings.Contains(c.Text, ".") && len(c.Text) > sheetDigits {
		if f, err := strconv.ParseFloat(c.Text, 64); err == nil {
			c = cell{Kind: jsontree.Number, Text: strconv.FormatFloat(f, 'g', sheetDigits, 64)}
		}
	}
	if c.Kind != jsontree.Number {
		return money.Read(c.Text)
	}
	d, _, err := apd.NewFromString(c.Text)
	if err != nil || d.Exponent > maxExponent || d.Exponent < -maxExponent || d.NumDigits() > maxExponent {
		return money.Written{}, money.ErrNotAmount
	}
	w := money.Written{Number: strings.TrimPrefix(d.Text('f'), "-"), IsNegative: d.Negative}
	if d.Exponent < 0 {
		w.Mark = '.'
	}
	return w, nil
}

// settle reports whether every amount now has one value.
func (a *amounts) settle(decimal string) bool {
	switch sawPoint := a.sawPoint || a.sawNumber && !a.hasAmbiguousText; {
	case decimal == "comma", decimal == "" && a.sawComma && !sawPoint:
		a.mark = ','
	case decimal == "point", sawPoint && !a.sawComma:
		a.mark = '.'
	}
	return a.mark != 0 || a.ambiguousLine == 0
}

func (a *amounts) read(r row) Row {
	text, currency, _ := strings.Cut(a.texts.At(int(r.amount)), " ")
	if number, isUnsettled := strings.CutPrefix(text, unsettled); isUnsettled {
		text = money.Written{Number: number}.Plain(a.mark)
	}
	return Row{int(r.line), text, currency}
}
