package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/trilha-audit/trilha/proof"
)

// outsideFlags say which evidence from others than the operator a bundle must have.
type outsideFlags struct {
	Witnesses      string         `placeholder:"POLICY" help:"Ask for the cosignatures of a quorum of these witnesses."`
	TimestampRoots string         `placeholder:"PEM" help:"Ask for timestamps from an authority that these certificates vouch for."`
	MaxDelay       *time.Duration `placeholder:"1h" help:"How long a record may go without either."`
	AcceptGap      []time.Time    `placeholder:"END" help:"Accept the gap in the timestamps that ends at this time, once it is explained."`
	Times          bool           `help:"List by when each stretch of records provably existed."`
}

func (f outsideFlags) check(hasBundle bool) error {
	switch isAsked := f.Witnesses != "" || f.TimestampRoots != ""; {
	case isAsked && !hasBundle:
		return errors.New("--witnesses and --timestamp-roots need a bundle, so that they take nobody's word; make one with trilha export --bundle")
	case f.MaxDelay != nil && (!isAsked || *f.MaxDelay <= 0):
		return errors.New("--max-delay must be above zero, and needs --witnesses or --timestamp-roots")
	case (f.Times || f.AcceptGap != nil) && f.TimestampRoots == "":
		return errors.New("--times and --accept-gap need --timestamp-roots")
	}
	return nil
}

func (f outsideFlags) addTo(opts *proof.Options) error {
	if opts.AcceptedGaps = f.AcceptGap; f.MaxDelay != nil {
		opts.MaxDelay = *f.MaxDelay
	}
	_, policyErr := readEvidence("--witnesses", f.Witnesses, `the shortest policy is the two lines "witness w KEY" and "quorum w"`, func(text string) (err error) {
		opts.Witnesses, err = proof.ParsePolicy(text)
		return err
	})
	_, rootsErr := readEvidenceUpTo(maxRootsBytes, "--timestamp-roots", f.TimestampRoots, "get the root certificate from the authority itself", func(text string) (err error) {
		opts.TimestampRoots, err = proof.ParseRoots(text)
		return err
	})
	return errors.Join(policyErr, rootsErr)
}

// maxRootsBytes has room for all the roots that a system trusts.
const maxRootsBytes = 4 << 20

func (f outsideFlags) printGaps(row func(label, value string), outside *proof.Outside) {
	if outside == nil {
		return
	}
	for _, gap := range outside.Gaps {
		end := gap.By.Format(time.RFC3339)
		state := "if that is explained, give --accept-gap " + end
		if gap.IsAccepted {
			state = "accepted"
		}
		row("No timestamp", fmt.Sprintf("records %d to %d, from %s to %s; %s", gap.First, gap.Last, gap.Since.Format(time.RFC3339), end, state))
	}
}

func (f outsideFlags) printAttesters(row func(label, value string), outside *proof.Outside) {
	if outside == nil {
		return
	}
	for _, a := range outside.Attesters {
		value := fmt.Sprintf("%s, up to record %d", a.Name, a.Size-1)
		if !a.At.IsZero() {
			value += ", at " + a.At.Format(time.RFC3339)
		}
		row("Attested by", value)
	}
	for i, span := range outside.ExistedBy {
		if i > 0 && !f.Times {
			row("Existed by", count(len(outside.ExistedBy)-1, "later time")+", which --times lists")
			return
		}
		row("Existed by", fmt.Sprintf("%s: records %d to %d", span.By.Format(time.RFC3339), span.First, span.Last))
	}
}
