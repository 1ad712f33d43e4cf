package export

import (
	"bufio"
	"bytes"
	"encoding/csv"
	"encoding/hex"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"

	"github.com/trilha-audit/trilha/internal/jsontree"
	"github.com/trilha-audit/trilha/internal/trail"
	"github.com/trilha-audit/trilha/proof"
)

// columns are paths in a record. They come after index and recorded_at, and before hash.
var columns = strings.Fields(`occurred_at event_id action
	actor.type actor.id actor.role actor.permissions actor.auth
	on_behalf_of.type on_behalf_of.id on_behalf_of.role on_behalf_of.permissions on_behalf_of.auth
	subject.type subject.id about decision
	reviewer.type reviewer.id reviewer.role reviewer.permissions reviewer.auth reviewer.at
	execution.status execution.amount execution.currency execution.external_id execution.error execution.query
	execution.job_id execution.metric_version execution.tables execution.rows execution.result_hash
	execution.bytes_billed execution.duration_ms
	shown_to_human proposal rationale citations context changes.before changes.after grant
	agent.name agent.version model prompt_version policy_version versions
	correlation_id request_id session_id trace_id corrects source ip purpose legal_basis
	input input_ref personal metadata mentions recorded_by`)

func newCSV(comma rune) Format {
	paths := make([][]string, len(columns))
	for i, column := range columns {
		paths[i] = strings.Split(column, ".")
	}
	buffered := bufio.NewWriter(nil)
	appendRow := func(dst []byte, cells []string) []byte {
		out := bytes.NewBuffer(dst)
		buffered.Reset(out)
		w := csv.NewWriter(buffered)
		w.Comma = comma
		_ = w.WriteAll([][]string{cells}) // A buffer does not fail.
		// UseCRLF would change the line ends inside cells too.
		return append(out.Bytes()[:out.Len()-1], "\r\n"...)
	}
	return Format{
		Name: "csv", MediaType: "text/csv; charset=utf-8",
		AppendHeader: func(dst []byte) []byte {
			// Without the byte order mark, Excel does not read UTF-8.
			return appendRow(append(dst, "\uFEFF"...), slices.Concat([]string{"index", "recorded_at"}, columns, []string{"hash"}))
		},
		AppendRecord: func(dst []byte, r *trail.Stored) []byte {
			cells := append(make([]string, 0, len(paths)+3), strconv.FormatInt(r.Entry.Index, 10), r.Seal.RecordedAt.Format(proof.TimeLayout))
			for _, path := range paths {
				cells = append(cells, cell(r.Tree.Get(path...)))
			}
			hash := proof.EntryHash(r.Entry.Seal)
			return appendRow(dst, append(cells, hex.EncodeToString(hash[:])))
		},
	}
}

func cell(n *jsontree.Node) string {
	if n == nil {
		return ""
	}
	text := n.Text
	if n.Kind == jsontree.Array || n.Kind == jsontree.Object {
		text = string(n.AppendCanonical(nil))
	}
	if wouldNotStayText(text) {
		text = "'" + text
	}
	return fitCell(text)
}

// maxExactDigits is how many digits of a number a spreadsheet keeps.
const maxExactDigits = 15

// wouldNotStayText reports a formula, or digits that would be changed.
func wouldNotStayText(text string) bool {
	start := strings.TrimLeftFunc(text, func(r rune) bool { return unicode.IsSpace(r) || !unicode.IsPrint(r) })
	if strings.IndexAny(start, "=+-@'＝＋－＠") == 0 {
		return true
	}
	return len(text) > 1 && strings.Trim(text, "0123456789") == "" && (text[0] == '0' || len(text) > maxExactDigits)
}

// maxCellLength is Excel's, in UTF-16 code units. A longer cell spills into the next row.
const maxCellLength = 32_767

const cutNotice = "… [cut to fit a cell; the JSON Lines export has all of it]"

func fitCell(text string) string {
	if len(text) <= maxCellLength/2 {
		return text
	}
	length, cut := 0, 0
	for at, r := range text {
		if length <= maxCellLength-len(cutNotice) {
			cut = at
		}
		if length += utf16.RuneLen(r); length > maxCellLength {
			return text[:cut] + cutNotice
		}
	}
	return text
}
