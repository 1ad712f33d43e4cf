// Package dossier puts a story in one zip: a PDF for people, beside the files of
// the selection bundle that proves it. The zip is itself that bundle.
package dossier

import (
	"archive/zip"
	"bytes"
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/anchor"
	"github.com/trilha-audit/trilha/internal/story"
	"github.com/trilha-audit/trilha/internal/trail"
	"github.com/trilha-audit/trilha/proof"
)

// The names of the zip, and of the PDF in it.
const (
	FileName     = "trilha-dossier.zip"
	DocumentName = "dossier.pdf"
)

// A Dossier is a story, as of a checkpoint that covers all that it cites.
type Dossier struct {
	Story      trilha.Story
	Trail      *trail.Trail
	Checkpoint []byte
	Anchors    *anchor.Runner

	// MadeAt is in the zone of the story's times.
	MadeAt         time.Time
	MadeBy, Reason string
	// Originals, by ascending index, go in only if IsRevealed.
	IsRevealed bool
	Originals  []proof.Original
}

// Build returns the zip. A story is small enough to be built whole, so that no
// failure can leave half a dossier.
func (d Dossier) Build(ctx context.Context) ([]byte, error) {
	head, err := proof.ParseCheckpoint(d.Checkpoint)
	if err != nil {
		return nil, err
	}
	indexes := story.Supporting(d.Story)
	for _, e := range d.Story.Events {
		indexes = append(indexes, e.Index)
	}
	slices.Sort(indexes)
	evidence, err := d.listEvidence(ctx, indexes)
	if err != nil {
		return nil, err
	}
	contents := proof.Contents{Selection: true, Checkpoint: d.Checkpoint, Entries: d.Trail.Entries(ctx, slices.Values(indexes)), Prove: d.Trail.Prover(ctx, head.Size)}
	if d.IsRevealed {
		contents.Originals = d.originals
	}
	if err := d.Anchors.Attach(ctx, &contents, trail.Head{Checkpoint: head, Signed: d.Checkpoint}, slices.Values(indexes)); err != nil {
		return nil, err
	}
	document, err := d.document(head, evidence, contents)
	if err != nil {
		return nil, err
	}
	var bundle, out bytes.Buffer
	if err := proof.WriteBundle(&bundle, contents); err != nil {
		return nil, err
	}
	err = d.pack(&out, document, bundle.Bytes())
	return out.Bytes(), err
}

func (d Dossier) originals(yield func(proof.Original, error) bool) {
	for _, original := range d.Originals {
		if !yield(original, nil) {
			return
		}
	}
}

// An exhibit is a record, as the PDF lists it.
type exhibit struct {
	trilha.Citation
	action string
	seal   proof.Seal
}

func (d Dossier) listEvidence(ctx context.Context, indexes []int64) (evidence []exhibit, _ error) {
	for r, err := range d.Trail.Records(ctx, slices.Values(indexes)) {
		if err != nil {
			return nil, err
		}
		evidence = append(evidence, exhibit{trilha.Citation{Index: r.Entry.Index, EventID: r.ID()}, r.Action(), r.Seal})
	}
	if len(evidence) != len(indexes) {
		return nil, fmt.Errorf("%d of the records that the story cites are gone", len(indexes)-len(evidence))
	}
	return evidence, nil
}

func (d Dossier) pack(w io.Writer, document, bundle []byte) error {
	files, err := zip.NewReader(bytes.NewReader(bundle), int64(len(bundle)))
	if err != nil {
		return err
	}
	archive := zip.NewWriter(w)
	pdf, err := archive.CreateHeader(&zip.FileHeader{Name: DocumentName, Method: zip.Deflate, Modified: d.MadeAt})
	if err == nil {
		_, err = pdf.Write(document)
	}
	for _, file := range files.File {
		if err == nil {
			err = archive.Copy(file)
		}
	}
	if err != nil {
		return err
	}
	return archive.Close()
}
