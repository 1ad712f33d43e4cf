package statement

import (
	"cmp"
	"io"
	"iter"
	"os"

	"github.com/xuri/excelize/v2"

	"github.com/trilha-audit/trilha/internal/refusal"
)

const (
	// A workbook is held whole, since a zip has its directory at the end.
	maxWorkbookBytes = 128 << 20
	maxUnzippedBytes = 1 << 30
)

var errBadWorkbook = invalid("the statement starts as an xlsx file does, but is cut off, damaged, another kind of zip, or larger than %d GiB unzipped; export it again, as xlsx or CSV", maxUnzippedBytes>>30)

func (b *builder) readWorkbook(source io.Reader) (err error) {
	b.Format = "xlsx"
	limited := &limiter{r: source, left: maxWorkbookBytes, refusal: refusal.New(refusal.TooLarge, "the workbook is larger than %d MiB; export it as CSV", maxWorkbookBytes>>20)}
	// A large sheet is unzipped to a file, which excelize leaves behind if opening
	// then fails. Where no folder can be made, it holds the sheet in memory.
	scratch, _ := os.MkdirTemp("", "trilha-statement-")
	defer func() { err = cmp.Or(err, os.RemoveAll(scratch)) }()
	// A formatted value would be rounded to what the cell displays.
	book, err := excelize.OpenReader(limited, excelize.Options{RawCellValue: true, TmpDir: scratch, UnzipSizeLimit: maxUnzippedBytes})
	if book != nil {
		defer func() { err = cmp.Or(err, book.Close()) }()
	}
	if err != nil || book.SheetCount == 0 {
		return cmp.Or[error](limited.err, errBadWorkbook)
	}
	props, err := book.GetWorkbookProps()
	if err != nil {
		return errBadWorkbook
	}
	b.days.isSheet, b.days.isFrom1904 = true, props.Date1904 != nil && *props.Date1904
	w := &workbook{File: book}
	sheet, t, err := b.chooseSheet(w)
	if err != nil {
		return err
	}
	for line, cells := range w.rows(sheet) {
		if err := t.add(line, cells); err != nil {
			return err
		}
	}
	return w.err
}

func (b *builder) chooseSheet(w *workbook) (sheet string, _ *table, err error) {
	var (
		search  headerSearch
		fitting []string
		found   header
		line    int
	)
	candidates := b.chosen(w.GetSheetList())
	if len(candidates) == 0 {
		return "", nil, invalid("the workbook has no sheet that --sheet names; it has %s", printableList(w.GetSheetList())).At("sheet")
	}
	for _, sheet := range candidates {
		if h, at := search.find(b, w.rows(sheet)); at > 0 {
			fitting, found, line = append(fitting, sheet), h, at
		}
	}
	switch {
	case len(fitting) > 1:
		return "", nil, invalid("several sheets have those columns (%s); choose one with --sheet", printableList(fitting)).At("sheet")
	case len(fitting) == 0:
		return "", nil, cmp.Or(w.err, search.failure())
	}
	t, err := b.startTable(found, line)
	w.err = nil // A chart has no rows to read.
	return fitting[0], t, err
}

type workbook struct {
	*excelize.File
	// err says that some sheet's rows ended early.
	err error
}

func (w *workbook) rows(sheet string) iter.Seq2[int, []string] {
	return func(yield func(int, []string) bool) {
		rows, err := w.Rows(sheet)
		if err != nil {
			w.err = errBadWorkbook
			return
		}
		defer func() { _ = rows.Close() }() // It was only read.
		for line := 1; err == nil && rows.Next(); line++ {
			var cells []string
			if cells, err = rows.Columns(); err == nil && !yield(line, cells) {
				return
			}
		}
		if err != nil || rows.Error() != nil {
			w.err = errBadWorkbook
		}
	}
}
