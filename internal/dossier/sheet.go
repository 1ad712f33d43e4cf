package dossier

import (
	"bytes"
	"slices"
	"strings"

	"codeberg.org/go-pdf/fpdf"

	"github.com/trilha-audit/trilha/internal/refusal"
)

// A4, in millimetres.
const (
	left, right = 20.0, 190.0
	top, bottom = 20.0, 275.0
	width       = right - left
	gutter      = 3.0
)

const (
	family   = "dejavu"
	maxPages = 3000
)

type colour struct{ r, g, b int }

var (
	ink, grey, hairline = colour{28, 35, 45}, colour{95, 104, 116}, colour{205, 210, 217}
	navy, tint          = colour{23, 55, 94}, colour{237, 241, 246}
	red, amber, green   = colour{170, 30, 30}, colour{140, 88, 0}, colour{24, 108, 62}
)

type style struct {
	size   float64 // in points
	weight string  // "" or "B"
	colour colour
}

func (s style) leading() float64 { return s.size * 0.48 }

func (s style) in(c colour) style {
	s.colour = c
	return s
}

var (
	titleStyle   = style{22, "B", navy}
	sectionStyle = style{13, "B", navy}
	leadStyle    = style{11, "B", ink}
	bodyStyle    = style{9.5, "", ink}
	strongStyle  = style{9.5, "B", ink}
	labelStyle   = style{8.5, "B", grey}
	valueStyle   = style{8.5, "", ink}
	smallStyle   = style{7.5, "", grey}
)

// A cell is text that is ready to draw, and wraps within its width.
type cell struct {
	text  string
	width float64
	style style
}

// A sheet lays rows of cells down the pages of a PDF.
type sheet struct {
	pdf *fpdf.Fpdf
	y   float64
}

func newSheet() *sheet {
	pdf := fpdf.New("P", "mm", "A4", "")
	// The library may write to the bytes that it is given.
	pdf.AddUTF8FontFromBytes(family, "", slices.Clone(regularFont))
	pdf.AddUTF8FontFromBytes(family, "B", slices.Clone(boldFont))
	pdf.SetAutoPageBreak(false, 0)
	pdf.SetCellMargin(0)
	pdf.AddPage()
	return &sheet{pdf: pdf, y: top}
}

func (s *sheet) use(st style) {
	s.pdf.SetFont(family, st.weight, st.size)
	s.pdf.SetTextColor(st.colour.r, st.colour.g, st.colour.b)
}

// need starts a page unless this one has that much room.
func (s *sheet) need(height float64) {
	if s.y+height <= bottom {
		return
	}
	if s.pdf.PageCount() == maxPages {
		s.pdf.SetError(refusal.New(refusal.TooLarge, "the dossier would have more than %d pages; ask for that of one act, or export the events as a bundle", maxPages))
	}
	s.pdf.AddPage()
	s.y = top
}

// row puts cells side by side. A long one runs on to the next page.
func (s *sheet) row(cells ...cell) { s.shadedRow(nil, cells...) }

func (s *sheet) shadedRow(shade *colour, cells ...cell) {
	if s.pdf.Err() {
		return
	}
	lines, count, leading := make([][]string, len(cells)), 0, 0.0
	for i, c := range cells {
		s.use(c.style)
		lines[i] = s.pdf.SplitText(c.text, c.width-gutter)
		count, leading = max(count, len(lines[i])), max(leading, c.style.leading())
	}
	s.need(float64(min(count, 3)) * leading)
	for line := range count {
		if s.need(leading); shade != nil {
			s.pdf.SetFillColor(shade.r, shade.g, shade.b)
			s.pdf.Rect(left-1.5, s.y-0.8, width+3, leading+1.6, "F")
		}
		x := left
		for i, c := range cells {
			if line < len(lines[i]) {
				s.use(c.style)
				s.pdf.Text(x, s.y+0.75*leading, lines[i][line])
			}
			x += c.width
		}
		if s.y += leading; shade != nil && line < count-1 {
			s.y += 0.8 // Or the next line's shade would cover this one's descenders.
		}
	}
}

func (s *sheet) line(y float64) {
	s.pdf.SetDrawColor(hairline.r, hairline.g, hairline.b)
	s.pdf.Line(left, y, right, y)
}

// finish puts a footer on each page, and returns the PDF.
func (s *sheet) finish(footer func(page, pages int) (start, end string)) ([]byte, error) {
	pages := s.pdf.PageCount()
	for page := 1; page <= pages; page++ {
		start, end := footer(page, pages)
		s.pdf.SetPage(page)
		s.use(smallStyle)
		s.line(bottom + 5)
		s.pdf.Text(left, bottom+9.5, start)
		s.pdf.Text(right-s.pdf.GetStringWidth(end), bottom+9.5, end)
	}
	var out bytes.Buffer
	err := s.pdf.Output(&out)
	return out.Bytes(), err
}

// oneLine keeps a value that is set within a sentence from passing for another sentence.
func oneLine(text string) string { return strings.ReplaceAll(text, "\n", "⟦U+000A⟧") }
