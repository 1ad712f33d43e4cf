package cli

import (
	"encoding/json/v2"
	"fmt"

	"github.com/trilha-audit/trilha"
)

// A receiptPrinter streams receipts as one JSON object, or sums them up for people.
type receiptPrinter struct {
	*app
	total, duplicates int64
	last              trilha.Receipt
	checkpoint        string
}

func (p *receiptPrinter) add(answer trilha.Receipts) error {
	var out []byte
	for _, receipt := range answer.Receipts {
		if p.json {
			line, err := json.Marshal(receipt)
			if err != nil {
				return err
			}
			out = append(append(out, p.lead(",\n")...), line...)
		}
		p.total++
		if p.last = receipt; receipt.Duplicate {
			p.duplicates++
		}
	}
	p.checkpoint = answer.Checkpoint
	if !p.json {
		return nil
	}
	_, err := p.data.Write(out)
	return err
}

// lead opens the object before the first receipt, and is separator afterwards.
func (p *receiptPrinter) lead(separator string) string {
	if p.total == 0 {
		return "{\"receipts\":[\n"
	}
	return separator
}

func (p *receiptPrinter) closeJSON(resume string) error {
	rest, err := json.Marshal(struct {
		Checkpoint string `json:"checkpoint"`
		Resume     string `json:"resume,omitzero"`
	}{p.checkpoint, resume})
	if err != nil {
		return err
	}
	_, err = fmt.Fprintf(p.data, "%s],%s\n", p.lead("\n"), rest[1:])
	return err
}

// abandon leaves valid JSON behind a failed run.
func (p *receiptPrinter) abandon(done resumePoint) error {
	if !p.json {
		return nil
	}
	return p.closeJSON(done.String())
}

func (p *receiptPrinter) finish(skipped int64) error {
	if p.json {
		return p.closeJSON("")
	}
	if skipped > 0 {
		p.printf("Skipped %s that the earlier run recorded.\n", count(skipped, "event"))
	}
	switch {
	case p.total == 1 && p.last.Duplicate:
		p.printf("Already recorded: %s, at index %d.\n", p.last.EventID, p.last.Index)
	case p.total == 1:
		p.printf("Recorded %s at index %d.\n", p.last.EventID, p.last.Index)
	case p.duplicates > 0:
		p.printf("Recorded %s; %d already in the trail.\n", count(p.total-p.duplicates, "new event"), p.duplicates)
	default:
		p.printf("Recorded %s.\n", count(p.total, "event"))
	}
	return nil
}
