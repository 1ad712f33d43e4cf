package mask

import (
	"slices"

	"github.com/trilha-audit/trilha/internal/jsontree"
)

// siblings answers what the members of one object say about each other. Each
// answer is worked out once, and only if it is needed.
type siblings struct {
	object  *jsontree.Node
	context context
	rules   *Rules

	cpfKnown, cpf bool

	labelKnown bool
	labelNode  *jsontree.Node
	label      context
	// ruled is what custom rules make of the labels.
	ruled context

	columnsKnown bool
	columnList   []context
}

// haveCPF reports whether a member is a CPF, which makes a name a person's.
func (s *siblings) haveCPF(scanner *scanner) bool {
	if s.cpfKnown {
		return s.cpf
	}
	isCPF := func(n jsontree.Node, c context) bool {
		spans := scanner.scanWhole(n.Text, c&clues)
		return len(spans) > 0 && spans[0].Kind == CPF
	}
	s.cpfKnown = true
	s.cpf = slices.ContainsFunc(s.object.Items, func(member jsontree.Node) bool {
		c, last := s.context.underPath(member.Key)
		if last.is(generic) {
			c = s.labelled(c, &member)
		}
		return isCPF(member, c) || last.is(cpfWord) && member.Kind == jsontree.String && c&surelyCPF != 0 && c&surelyCNPJ == 0 ||
			c&maybeTaxID != 0 && slices.ContainsFunc(member.Items, func(part jsontree.Node) bool { return isCPF(part, c) })
	})
	return s.cpf
}

// labelled adds to the context of a member with a generic key, such as the
// value in {"type": "cpf", "value": …}, what its label says.
func (s *siblings) labelled(c context, member *jsontree.Node) context {
	for i := 0; !s.labelKnown && i < len(s.object.Items) && s.label == 0; i++ {
		if other := &s.object.Items[i]; is(other.Text, 0, letter) && readKey(other.Key).is(labelWord) {
			label, _ := s.context.underPath(other.Text)
			s.ruled |= s.rules.forKey(other.Text)
			s.labelNode, s.label = other, label&(clues|isPersonal|isSecret)
			// "type": "password" says how someone logged in, as often as what a value is.
			if readKey(other.Key).is(metaLast) {
				s.label &^= isSecret
			}
		}
	}
	s.labelKnown = true
	if s.ruled != 0 && c&opaque == 0 && s.rules.forKey(member.Text) == 0 {
		c |= s.ruled
	}
	if s.label == 0 || s.labelNode.Key == member.Key {
		return c
	}
	if c&opaque != 0 { // {"name": "reset_password", "id": "call_1"}
		return c | s.label&maybeTaxID
	}
	return c&^serial | s.label
}

// columns returns the context of each column of {"columns": […], "rows": […]}.
func (s *siblings) columns() []context {
	for i := 0; !s.columnsKnown && i < len(s.object.Items) && s.columnList == nil; i++ {
		if header := &s.object.Items[i]; header.Kind == jsontree.Array && readKey(header.Key).is(columns) {
			for _, column := range header.Items {
				name := column.Text + column.TextAt("name")
				c, _ := s.context.underPath(name)
				s.columnList = append(s.columnList, c|s.rules.forKey(name))
			}
		}
	}
	s.columnsKnown = true
	return s.columnList
}
