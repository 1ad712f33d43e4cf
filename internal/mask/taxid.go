package mask

import (
	"bytes"
	"strings"
)

const (
	cpfDigits  = 11
	cnpjDigits = 14
	cpfShape   = "999.999.999-99"
)

// taxID reads n as a CPF or a numeric CNPJ whose check digits agree.
func taxID(n number, c context, strict bool) (Kind, string) {
	if !couldBeTaxID(n) {
		return "", ""
	}
	hasContext := c&maybeTaxID != 0 && (len(n.groups) == 1 || !n.isPart()) && !isAmount(n)
	switch digits := len(n.digits); {
	case digits == cpfDigits && (hasContext || !strict && c&serial == 0 && isPunctuatedCPF(n)) && validCPF(n.digits):
		return CPF, string(n.digits)
	case digits == cnpjDigits && hasContext && validCNPJ(n.digits):
		return CNPJ, string(n.digits)
	case !hasContext || c&(maybeUnpadded|surelyCPF|surelyCNPJ) == 0 || len(n.groups) > 1 && !n.isWhole():
	case digits < cpfDigits && validCPF(padded(n.digits, cpfDigits)):
		return CPF, string(padded(n.digits, cpfDigits))
	case digits < cnpjDigits && (digits > cpfDigits || c&surelyCNPJ != 0) && validCNPJ(padded(n.digits, cnpjDigits)):
		return CNPJ, string(padded(n.digits, cnpjDigits))
	}
	return "", ""
}

// mistypedTaxID reads n as what its key says, whatever its check digits.
func mistypedTaxID(n number, c context) (Kind, string) {
	if c&(surelyCPF|surelyCNPJ) == 0 || !couldBeTaxID(n) || isAmount(n) {
		return "", ""
	}
	// As a JSON number or in a spreadsheet, it loses its leading zeros.
	short := len(n.groups) == 1 && n.isWhole()
	switch digits := len(n.digits); {
	case c&surelyCPF != 0 && (digits == cpfDigits || short && digits < cpfDigits && digits >= cpfDigits-2):
		return CPF, string(padded(n.digits, cpfDigits))
	case c&surelyCNPJ != 0 && (digits == cnpjDigits || short && digits < cnpjDigits && digits >= cnpjDigits-2):
		return CNPJ, string(padded(n.digits, cnpjDigits))
	case n.isWhole():
		return personal, ""
	}
	return "", ""
}

func couldBeTaxID(n number) bool {
	return len(n.digits) <= cnpjDigits && !strings.ContainsAny(n.written(), "()") && !isDate(n.text, n.start())
}

func isDate(text string, i int) bool {
	return (fits(text, i, "99/99/9999") || fits(text, i, "9999-99-99")) && !is(text, i+len("9999-99-99"), digit)
}

func isAmount(n number) bool {
	return len(n.groups) == 2 && n.gap(1) == "." && n.groups[1].size() <= 2 ||
		at(n.text, n.start()-1) == '.' && is(n.text, n.start()-2, digit) || strings.HasSuffix(n.text[:n.start()], "$ ")
}

// isPunctuatedCPF allows for slips: 838.848.029.41, 838848029-41, 838.848.029 - 41.
func isPunctuatedCPF(n number) bool {
	if n.isPart() {
		return false
	}
	return n.hasSizes(3, 3, 3, 2) && strings.ContainsAny(n.written(), ".-") && !isIPAddress(n) ||
		n.hasSizes(9, 2) && n.gap(1) == "-" || n.hasSizes(3, 3, 5) && n.gap(1) == "." && n.gap(2) == "." ||
		(n.hasSizes(3, 6, 2) || n.hasSizes(6, 3, 2)) && n.gap(1) == "." && n.gap(2) == "-"
}

// isIPAddress expects a number in the groups of a CPF.
func isIPAddress(n number) bool {
	isOctet := func(i int) bool { return n.digits[i] != '0' && string(n.digits[i:i+3]) <= "255" }
	return fits(n.text, n.start(), "999.999.999.99") && isOctet(0) && isOctet(3) && isOctet(6)
}

// cnpj looks for a CNPJ at i that has letters or a slash. The others are numbers.
func (s *scanner) cnpj(i int) int {
	text := s.text
	if i < s.lastEnd || i+cnpjDigits > len(text) {
		return 0
	}
	// It ends in two digits, which its punctuation moves by up to four bytes.
	if !is(text, i+13, digit) && !is(text, i+15, digit) && !is(text, i+17, digit) {
		return 0
	}
	var chars [cnpjDigits]byte
	end, slash, dots := i, false, 0
	for n := range chars {
		if b := at(text, end); (n == 2 || n == 5 || n == 8 || n == 12) && (b == '.' || b == '/' || b == '-' || b == ' ') {
			slash = slash || n == 8 && b == '/'
			if b == '.' {
				dots++
			}
			end++
		}
		if !is(text, end, digit) && (n >= 12 || !is(text, end, letter)) {
			return 0
		}
		if chars[n] = text[end]; is(text, end, lower) {
			chars[n] -= 'a' - 'A'
		}
		end++
	}
	numeric := !has(text[i:end], letter)
	formatted := dots >= 2 && (slash || at(text, end-3) == '-') || slash && at(text, end-3) == '-' && numeric && !s.strict
	if is(text, end, digit) || is(text, i-1, digit) || !formatted && (numeric && !slash || is(text, end, letter)) {
		return 0
	}
	valid := validCNPJ(chars[:])
	c := s.contextAt(i, end)
	// Words can have the right lengths by chance, so spaces need the check digits.
	mistyped := c&surelyCNPJ != 0 && !has(text[i:end], blank) && !hasPrefixFold(text[i:], "cpf") && !hasPrefixFold(text[i:], "cnpj")
	if valid && (formatted || c&maybeTaxID != 0) || mistyped {
		return s.found(i, end, Identifier{CNPJ, string(chars[:])}, c)
	}
	return 0
}

func padded(digits []byte, length int) []byte {
	return append(bytes.Repeat([]byte{'0'}, length-len(digits)), digits...)
}

func validCPF(digits []byte) bool { return validMod11(digits, 11) }
func validCNPJ(chars []byte) bool { return validMod11(chars, 9) }

// validMod11 checks the last two digits. Weights go from 2 up to maxWeight from
// the right, and then start again. One digit repeated passes, and is nobody's.
func validMod11(chars []byte, maxWeight int) bool {
	for check := len(chars) - 2; check < len(chars); check++ {
		sum, weight := 0, 2
		for i := check - 1; i >= 0; i-- {
			sum += int(chars[i]-'0') * weight
			if weight++; weight > maxWeight {
				weight = 2
			}
		}
		if int(chars[check]-'0') != sum*10%11%10 {
			return false
		}
	}
	return bytes.Count(chars, chars[:1]) < len(chars)
}
