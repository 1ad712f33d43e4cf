package money_test

import (
	"errors"
	"regexp"
	"testing"

	"github.com/trilha-audit/trilha/internal/money"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]string{
		"2300": "2300", "2300.00": "2300.00", "2300,5": "2300.5", "R$ 2.300,00": "2300.00", "R$\u00a02.300,00": "2300.00", "$2,300.00": "2300.00",
		"-R$ 2.300,00": "-2300.00", "R$ -2.300,00": "-2300.00", "2.300,00-": "-2300.00", "(2,300.00)": "-2300.00", "R$ (15,50)": "-15.50", "−15,50": "-15.50",
		"15,50 D": "-15.50", "15,50C": "15.50", "+15.50": "15.50", "2 300,00 €": "2300.00", "2'300.00 CHF": "2300.00", "BRL 7": "7", "US$ 7.5": "7.5",
		"1.234.567": "1234567", "1,234,567": "1234567", "1,23,456.70": "123456.70", "0.125": "0.125", "1234.567": "1234.567", "1 234,567": "1234.567",
		",50": "0.50", "-0,00": "0.00", "9007199254740993.01": "9007199254740993.01",
	} {
		if got, err := money.Parse(text); err != nil || got.Text('f') != want {
			t.Errorf("%q is %v, %v; want %s", text, got, err, want)
		}
	}
	for _, text := range []string{"1.234", "R$ 2.300", "-12,500"} {
		if got, err := money.Parse(text); !errors.Is(err, money.ErrAmbiguous) {
			t.Errorf("%q is %v, %v; want it ambiguous", text, got, err)
		}
	}
	for _, text := range []string{"", "-", "R$", "NaN", "1e3", "2 mil", "1.5k", "10%", "31/01/2026", "31.01.2026", "1,2,3", "1..2", "12 34", "1.2345,00", "(5", "2300.", "1-2"} {
		if got, err := money.Parse(text); !errors.Is(err, money.ErrNotAmount) {
			t.Errorf("%q is %v, %v; want it refused", text, got, err)
		}
	}
}

func TestSameSize(t *testing.T) {
	for pair, want := range map[[2]string]bool{
		{"2300", "-2300.00"}: true, {"0", "0.00"}: true, {"007.50", "7.5"}: true,
		{"230", "2300"}: false, {"0.5", "5"}: false, {"0.05", "0.5"}: false, {"10.0", "1"}: false,
	} {
		if got := money.SameSize(pair[0], pair[1]); got != want {
			t.Errorf("%q: %v", pair, got)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, seed := range []string{"R$ 2.300,00", "(1,234)", "1 234.5 D", ".5"} {
		f.Add(seed)
	}
	plain, notDigit := regexp.MustCompile(`^\d+(\.\d+)?$`), regexp.MustCompile(`\D`)
	f.Fuzz(func(t *testing.T, text string) {
		w, err := money.Read(text)
		if err != nil {
			return
		}
		for _, mark := range []byte(".,") {
			got := w.Plain(mark)
			if !plain.MatchString(got) || !money.SameSize(notDigit.ReplaceAllString(got, ""), notDigit.ReplaceAllString(text, "")) {
				t.Fatalf("%q was read as %q", text, got)
			}
		}
	})
}

func TestCurrency(t *testing.T) {
	for text, want := range map[string]string{"R$2.300,00": "BRL", "2.300,00 reais": "BRL", "US$ 5": "USD", "usd": "USD", "5€": "EUR", "$5": "", "15,50 D": "", "5": ""} {
		if got := money.Currency(text); got != want {
			t.Errorf("%s is in %q, want %q", text, got, want)
		}
	}
}
