package access

import (
	"context"
	"errors"
	"io"
	"net/url"

	"github.com/trilha-audit/trilha"
)

// ReadAuthority is for the question of who held what, which is about everybody at once.
var ReadAuthority = Permission{"ask who held authority", []string{Auditor, Compliance}, false}

// A StoryOrder asks for a story or its dossier.
type StoryOrder struct {
	// ID is that of an event, a flow, an execution, a job, a trace or a subject.
	ID       string
	Language string
	// Reveal puts the personal data back in what is told. It needs a Reason.
	Reveal bool
	Reason string
}

// Story tells the acts that an id names.
func (s *Session) Story(ctx context.Context, order StoryOrder) (trilha.Story, error) {
	return trilha.Story{}, errors.ErrUnsupported
}

// Dossier records the export of a story, and then writes it as a zip.
func (s *Session) Dossier(ctx context.Context, order StoryOrder, w io.Writer) error {
	return errors.ErrUnsupported
}

// Authority says who held a permission or role, and when.
func (s *Session) Authority(ctx context.Context, params url.Values) (trilha.Authority, error) {
	return trilha.Authority{}, errors.ErrUnsupported
}

// History returns one page of everything that happened to a subject.
func (s *Session) History(ctx context.Context, params url.Values) (trilha.Page, error) {
	return trilha.Page{}, errors.ErrUnsupported
}
