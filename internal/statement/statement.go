// Package statement reads what a bank, an ERP or a warehouse says ran: CSV,
// xlsx, JSON and JSON Lines as people export them. It never guesses. What is
// ambiguous, empty or cut off is refused, with the line and the next step, and
// without the cell, which may be personal.
package statement

import (
	"bufio"
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/trilha-audit/trilha/internal/refusal"
)

// The limits of one statement.
const (
	MaxBytes    = 2 << 30
	MaxRows     = 5_000_000
	maxRowBytes = 4 << 20
	// peekBytes is how much of a file is looked at to learn its shape.
	peekBytes = 1 << 20
)

// ErrEmpty is the refusal of a statement with no row to compare.
var ErrEmpty = invalid("the statement has no rows, so it proves nothing; check the export's period, and any --row")

// A Statement is the rows of one, in a few dozen bytes each.
type Statement struct {
	// IDs numbers the ids in the order in which they first appear.
	IDs Set
	// Jobs has an entry for each id if this is an export of BigQuery jobs.
	Jobs []Job
	// Since and Until are the period that the statement shows, as a search takes
	// them, or empty.
	Since, Until string

	Format, SHA256 string
	// Rows were kept, and LeftOut failed a row test.
	Rows, LeftOut int
	HasAmounts    bool

	first   []row
	repeats map[int][]row
	amounts amounts
}

type row struct{ line, amount uint32 }

// A Row is one mention of an id.
type Row struct {
	// Line counts rows instead in JSON.
	Line int
	// Amount has no sign, and is written as 2300.00. It is empty if the cell was.
	Amount string
	// Currency is the ISO code of the one that the amount is written in, if it says.
	Currency string
}

// AppendRows appends the rows that have the nth id.
func (s *Statement) AppendRows(rows []Row, n int) []Row {
	rows = append(rows, s.amounts.read(s.first[n]))
	for _, r := range s.repeats[n] {
		rows = append(rows, s.amounts.read(r))
	}
	return rows
}

// Place is what a Row's Line counts.
func (s *Statement) Place() string {
	if s.Format == "csv" {
		return "line"
	}
	return "row"
}

// Read reads source to its end. zone gives the day of a time that has an offset.
func Read(source io.Reader, layout Layout, zone *time.Location) (*Statement, error) {
	b, err := newBuilder(layout, zone)
	if err != nil {
		return nil, err
	}
	hash, whole := sha256.New(), &limiter{r: source, left: MaxBytes, refusal: errTooLarge}
	err = b.read(bufio.NewReader(io.TeeReader(whole, hash)))
	// The parsers take a source that failed for a file that is cut off.
	if err := cmp.Or(whole.err, err); err != nil {
		return nil, err
	}
	b.SHA256 = hex.EncodeToString(hash.Sum(nil))
	if err := b.finish(); err != nil {
		return nil, err
	}
	return b.Statement, nil
}

var (
	errTooLarge    = refusal.New(refusal.TooLarge, "the statement has more than %d GiB or %d rows; export a shorter period", MaxBytes>>30, MaxRows)
	errRowTooLarge = refusal.New(refusal.TooLarge, "a row of the statement is longer than %d MiB; look for a quote that is never closed", maxRowBytes>>20)
)

func (b *builder) read(source *bufio.Reader) error {
	start, _ := source.Peek(8) // A short file has less, and the limiter keeps any failure.
	switch {
	case bytes.HasPrefix(start, []byte("PK\x03\x04")):
		return b.readWorkbook(source)
	case bytes.HasPrefix(start, []byte("\xD0\xCF\x11\xE0")):
		return invalid("the statement is an old Excel file, or has a password; save it as xlsx or CSV, with none")
	}
	text := bufio.NewReaderSize(transform.NewReader(source, unicode.BOMOverride(transform.Nop)), peekBytes)
	start, _ = text.Peek(peekBytes)
	switch start := bytes.TrimSpace(start); {
	case len(start) == 0:
		return ErrEmpty
	case startsJSON.Match(start):
		return b.readJSON(text, start)
	case start[0] == '<' || bytes.HasPrefix(start, []byte("%PDF")) || bytes.HasPrefix(start, []byte("OFXHEADER")):
		return invalid("the statement is not CSV, xlsx, JSON or JSON Lines; export it as one of those")
	case bytes.IndexByte(start, 0) >= 0:
		return invalid("the statement has NUL bytes, so it is compressed, damaged, or UTF-16 with no BOM; give it as xlsx, or as CSV or JSON in UTF-8")
	}
	return b.readCSV(text, start)
}

// A limiter refuses to read more than left, and keeps its first failure.
type limiter struct {
	r       io.Reader
	left    int64
	refusal error
	err     error
	last    byte
}

func (l *limiter) Read(p []byte) (int, error) {
	if l.left < 0 {
		l.err = l.refusal
	}
	if l.err != nil {
		return 0, l.err
	}
	n, err := l.r.Read(p)
	if l.left -= int64(n); n > 0 {
		l.last = p[n-1]
	}
	if err != io.EOF {
		l.err = err
	}
	return n, err
}
