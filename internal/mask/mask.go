// Package mask finds personal data and credentials in an event and replaces them.
package mask

import "github.com/trilha-audit/trilha/internal/jsontree"

type Kind string

const (
	CPF    Kind = "cpf"
	CNPJ   Kind = "cnpj"
	Email  Kind = "email"
	Phone  Kind = "phone"
	PixKey Kind = "pix_key"
	Card   Kind = "card"
	IBAN   Kind = "iban"
	ID     Kind = "id"
)

type Identifier struct {
	Kind  Kind
	Value string
}

type Pseudonyms func(Identifier) string

type Change struct {
	Pointer  string
	Original []byte
	Mentions []string
}

type Result struct {
	Changes  []Change
	Mentions []string
	Changed  bool
}

func Event(event *jsontree.Node, p Pseudonyms) Result   { return Result{} }
func Text(text string, p Pseudonyms) string             { return text }
func Identify(term string) []Identifier                 { return []Identifier{{ID, term}} }
func Spellings(term string, p Pseudonyms) []string      { return []string{term} }
func ParseMask(term string) (pseudonym string, ok bool) { return "", false }
func Unmistakable(text string) (Kind, bool)             { return "", false }
