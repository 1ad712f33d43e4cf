package dossier

import (
	"embed"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/words"
	"github.com/trilha-audit/trilha/proof"
)

//go:embed text/*.yaml
var files embed.FS

var catalog = words.NewCatalog(files, "text")

// The widths of columns.
const (
	labelWidth = 36.0
	citeWidth  = 18.0
	textWidth  = width - labelWidth - citeWidth
	nameWidth  = 38.0
)

// maxRunes is as much of one value as is printed. The bundle has the rest.
const maxRunes = 4000

// A document writes a dossier's PDF.
type document struct {
	Dossier
	words.Speaker
	*sheet
	sections int
}

func (d Dossier) document(head proof.Checkpoint, evidence []exhibit, bundle proof.Contents) ([]byte, error) {
	doc := &document{Dossier: d, Speaker: catalog.In(d.Story.Language, d.MadeAt.Location()), sheet: newSheet()}
	doc.pdf.SetTitle(doc.Say("title"), true)
	doc.pdf.SetCreator("Trilha", true)
	doc.pdf.SetLang(doc.Say("language"))
	doc.pdf.SetCreationDate(d.MadeAt)
	doc.cover(head)
	doc.brief()
	for i, a := range d.Story.Acts {
		doc.act(a, i+1)
	}
	doc.readers()
	doc.evidence(evidence)
	doc.verification(head, bundle)
	return doc.finish(func(page, pages int) (string, string) {
		footer := doc.Say("footer", "At", doc.Moment(d.MadeAt), "Revealed", d.IsRevealed)
		return footer, doc.Say("page", "Page", page, "Pages", pages)
	})
}

// printable makes any text ready to draw, and says so if it cuts it.
func (d *document) printable(text string) string {
	if extra := utf8.RuneCountInString(text) - maxRunes; extra > 0 {
		return drawable(string([]rune(text)[:maxRunes])) + " " + string(opening) + d.Say("cut", "Count", extra) + string(closing)
	}
	return drawable(text)
}

func (d *document) cell(text string, width float64, st style) cell {
	return cell{oneLine(d.printable(text)), width, st}
}

func (d *document) paragraph(text string, st style) {
	d.row(d.cell(text, width+gutter, st))
	d.y += 2
}

func (d *document) section(title string) {
	d.sections++
	d.y += 5
	d.need(32)
	title = fmt.Sprintf("%d. %s", d.sections, title)
	d.use(sectionStyle) // A bookmark takes its encoding from the font.
	d.pdf.Bookmark(drawable(title), 0, d.y)
	d.row(d.cell(title, width, sectionStyle))
	d.line(d.y + 0.8)
	d.y += 4
}

// labelled is a sentence, with the numbers of the records that support it.
func (d *document) labelled(label string, tone colour, text string, records []trilha.Citation) {
	var cited []string
	for _, c := range records {
		cited = append(cited, fmt.Sprintf("#%d", c.Index))
	}
	d.row(d.cell(label, labelWidth, labelStyle.in(tone)), d.cell(text, textWidth, bodyStyle), d.cell(strings.Join(cited, " "), citeWidth+gutter, smallStyle))
	d.y += 1.4
}

func (d *document) fact(id, text string) {
	d.row(d.cell(d.Say(id), labelWidth, labelStyle), d.cell(text, width-labelWidth+gutter, bodyStyle))
	d.y += 1
}

func (d *document) cover(head proof.Checkpoint) {
	d.paragraph(d.Say("title"), titleStyle)
	d.paragraph(d.Say("about"), bodyStyle.in(grey))
	d.y += 1
	d.fact("fact.trail", head.Origin)
	d.fact("fact.made", d.Say("made", "At", d.Moment(d.MadeAt), "Who", d.MadeBy))
	if d.Reason != "" {
		d.fact("fact.reason", d.Reason)
	}
	d.fact("fact.personal", d.Say("personal", "Revealed", d.IsRevealed))
}

func (d *document) brief() {
	d.section(d.Say("section.brief"))
	for _, a := range d.Story.Acts {
		d.need(20)
		d.paragraph(a.Summary, leadStyle)
		d.fact("fact.act", d.Say("began", "ID", a.ID, "At", d.Moment(a.Steps[0].At), "Count", len(a.Steps)))
		unchecked := 0
		for _, check := range a.Checks {
			switch check.Result {
			case trilha.Contradicted:
				d.check(check)
			case trilha.NotChecked:
				unchecked++
			}
		}
		d.gaps(a)
		if unchecked > 0 {
			d.labelled(d.Say("unchecked.label"), amber, d.Say("unchecked.some", "Count", unchecked), nil)
		}
		if made := len(a.Checks) - unchecked; made > 0 && !slices.ContainsFunc(a.Checks, func(c trilha.Check) bool { return c.Result == trilha.Contradicted }) {
			d.fact("fact.checks", d.Say("consistent", "Count", made))
		}
		d.y += 2
	}
	for _, note := range d.Story.Notes {
		d.labelled(note.Label, amber, note.Text, nil)
	}
}

var tones = map[string]colour{trilha.Passed: green, trilha.Contradicted: red, trilha.NotChecked: amber}

func (d *document) check(c trilha.Check) { d.labelled(c.Label, tones[c.Result], c.Text, c.Records) }

func (d *document) gaps(a trilha.Act) {
	for _, gap := range a.Missing {
		d.labelled(d.Say("missing.label"), red, gap.Text, nil)
	}
	if len(a.Missing) == 0 {
		d.fact("missing.label", d.Say("missing.nothing"))
	}
}

func (d *document) act(a trilha.Act, number int) {
	d.section(d.Say("section.story", "Count", len(d.Story.Acts), "Number", number, "ID", a.ID))
	for _, step := range a.Steps {
		d.band(d.Moment(step.At)+"  ·  "+step.Action, d.Say("step", "Index", step.Index, "Event", step.EventID))
		for _, s := range step.Statements {
			d.statement(s)
		}
	}
	if len(a.Checks) > 0 {
		d.band(d.Say("fact.checks"), "")
	}
	for _, check := range a.Checks {
		d.check(check)
	}
}

func (d *document) band(title, aside string) {
	d.y += 2.5
	d.need(22)
	d.shadedRow(&tint, d.cell(title, 0.6*width, strongStyle.in(navy)), d.cell(aside, 0.4*width+gutter, smallStyle))
	d.y += 3
}

func (d *document) statement(s trilha.Statement) {
	tone := grey
	if s.Topic == "rationale" || s.Topic == "correction" {
		tone = amber
	}
	if len(s.Values) > 0 {
		d.need(14) // A sentence stays with the start of what it introduces.
	}
	d.labelled(s.Label, tone, s.Text, s.Records)
	for _, v := range s.Values {
		d.value(v, s.Topic == "changes" || s.Topic == "correction")
	}
	if len(s.Values) > 0 {
		d.y += 1.6
	}
}

func (d *document) value(v trilha.Value, isChange bool) {
	text := d.valueText(v.Text)
	if isChange {
		text = d.Say("change", "Before", oneLine(d.valueText(v.Before)), "After", oneLine(text))
	}
	cells, rest := []cell{{width: labelWidth + gutter, style: valueStyle}}, width-labelWidth
	if v.Name != "" {
		cells, rest = append(cells, d.cell(v.Name, nameWidth, valueStyle.in(grey))), rest-nameWidth
	}
	d.row(append(cells, cell{text, rest, valueStyle})...)
	d.y += 0.3
}

func (d *document) valueText(text *string) string {
	if text == nil {
		return string(opening) + d.Say("absent") + string(closing)
	}
	if strings.TrimSpace(*text) == "" {
		return string(opening) + d.Say("blank") + string(closing)
	}
	return d.printable(*text)
}

func (d *document) readers() {
	if len(d.Story.Readers) == 0 {
		return // A note says why.
	}
	d.section(d.Say("section.readers"))
	for _, reader := range d.Story.Readers {
		d.labelled(d.Say("reading"), grey, reader.Text, reader.Records)
	}
}

func (d *document) evidence(evidence []exhibit) {
	d.section(d.Say("section.evidence"))
	d.paragraph(d.Say("evidence", "Count", len(evidence)), bodyStyle)
	const indexWidth = 20.0
	for line, e := range evidence {
		d.need(9)
		d.row(d.cell(fmt.Sprintf("#%d", e.Index), indexWidth, valueStyle.in(navy)), d.cell(e.action+"  ·  "+e.EventID, 108, valueStyle),
			d.cell(d.Moment(e.seal.RecordedAt), width-indexWidth-108+gutter, smallStyle))
		d.row(cell{width: indexWidth, style: smallStyle}, d.cell(d.Say("exhibit", "Line", line+1, "Hash", fmt.Sprintf("%x", e.seal.RecordHash[:])), width-indexWidth, smallStyle))
		d.y += 1.4
	}
}

func (d *document) verification(head proof.Checkpoint, bundle proof.Contents) {
	d.section(d.Say("section.verify"))
	d.paragraph(d.Say("verify.how"), bodyStyle)
	d.y += 1
	d.shadedRow(&tint, d.cell("trilha verify "+FileName+" --key trail.pub --selection", width, strongStyle))
	d.y += 3.5
	d.paragraph(d.Say("verify.means"), bodyStyle)
	d.paragraph(d.Say("verify.limits"), bodyStyle)
	if len(bundle.Anchors) > 0 {
		d.paragraph(d.Say("verify.witnesses"), bodyStyle)
	}
	if bundle.Timestamps != nil {
		d.paragraph(d.Say("verify.timestamps"), bodyStyle)
	}
	d.fact("fact.checkpoint", d.Say("checkpoint", "Size", d.Number(fmt.Sprint(head.Size)), "Root", head.Root.String()))
	d.fact("fact.key", d.Trail.PublicKey())
	d.section(d.Say("section.legend"))
	for _, id := range []string{"legend.records", "legend.masks", "legend.letters"} {
		d.row(cell{d.Say(id), width + gutter, bodyStyle})
		d.y += 2
	}
	d.paragraph(d.Say("legend.font"), smallStyle)
}
