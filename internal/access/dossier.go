package access

import (
	"context"
	"errors"
	"io"
)

// Dossier records the export of a story, and then writes it as a zip.
func (s *Session) Dossier(ctx context.Context, order StoryOrder, w io.Writer) error {
	return errors.ErrUnsupported
}
