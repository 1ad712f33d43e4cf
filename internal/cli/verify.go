package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/trilha-audit/trilha/internal/api"
	"github.com/trilha-audit/trilha/internal/index"
	"github.com/trilha-audit/trilha/internal/trail"
	"github.com/trilha-audit/trilha/internal/vault"
	"github.com/trilha-audit/trilha/proof"
)

type verifyCmd struct {
	Bundle     string       `arg:"" optional:"" help:"A bundle's folder or zip. Without one, the trail itself is checked."`
	Key        string       `placeholder:"FILE" help:"The trail's public key, from a source that you trust. A bundle needs it."`
	Selection  bool         `help:"Accept a bundle that holds only some of the records."`
	Checkpoint string       `placeholder:"EARLIER" help:"A checkpoint kept from before, which the log must extend."`
	Archive    string       `placeholder:"URL" help:"Check the log in this locked bucket, with no server."`
	Outside    outsideFlags `embed:""`
	Folder     folderFlags  `embed:""`
}

func (verifyCmd) Help() string {
	return `A bundle is checked offline. The check of a trail covers its search index and vault too. Only outside evidence (an earlier checkpoint, witnesses or timestamps) exposes a log that the holder of the signing key cut short or rewrote.

The exit code is 0 for intact or genuine, 1 for altered or incomplete, and 2 for unreadable.

Examples:

  trilha verify all.zip --key trail.pub
  trilha verify all.zip --key trail.pub --witnesses policy --timestamp-roots tsa.pem
  trilha verify complaint --key trail.pub --selection
  trilha verify --checkpoint 2026-01.checkpoint
  trilha verify --archive https://s3.sa-east-1.amazonaws.com/acme-audit --key trail.pub
  trilha verify --data ./trilha-data`
}

func (cmd verifyCmd) Validate() error {
	switch {
	case cmd.Archive != "" && cmd.Bundle+cmd.Folder.Data != "":
		return errors.New("--archive checks the bucket alone; to hold a bundle or a trail against it, give what trilha checkpoint --archive prints as --checkpoint")
	case cmd.Archive != "" && cmd.Key == "":
		return errArchiveNeedsKey
	case cmd.Bundle != "" && cmd.Folder.Data != "":
		return errors.New("give a bundle or --data, not both")
	case cmd.Bundle != "" && cmd.Key == "":
		return errors.New("a bundle needs --key FILE: the trail's trail.pub, from a source that you trust. For a data folder, use --data DIR")
	case cmd.Bundle == "" && cmd.Selection:
		return errors.New("--selection needs a bundle")
	}
	return errors.Join(cmd.Outside.check(cmd.Bundle != ""), cmd.Folder.check())
}

func (cmd verifyCmd) Run(ctx context.Context, a *app) (err error) {
	var evidence api.VerifyRequest
	if evidence.Key, err = readKey(cmd.Key); err != nil {
		return err
	}
	if evidence.Checkpoint, err = readCheckpoint(cmd.Checkpoint); err != nil {
		return err
	}
	check := cmd.checkTrail
	if cmd.Bundle != "" {
		check = cmd.checkBundle
	} else if cmd.Archive != "" {
		check = cmd.checkArchive
	}
	report, err := check(ctx, a, evidence)
	if err != nil {
		return err
	}
	if a.json {
		err = a.printJSON(report)
	} else {
		cmd.print(a, report)
	}
	if code := report.Verdict.ExitCode(); code != 0 {
		return exitCode(code)
	}
	return err
}

func (cmd verifyCmd) checkBundle(ctx context.Context, a *app, evidence api.VerifyRequest) (proof.Report, error) {
	key, err := proof.ParseKey(*evidence.Key)
	if err != nil {
		return proof.Report{}, err
	}
	bar := a.progress("Verifying", "records", false)
	defer bar.Stop()
	opts := proof.Options{Key: key, Selection: cmd.Selection, Progress: bar.Set}
	if evidence.Checkpoint != nil {
		opts.Earlier = []byte(*evidence.Checkpoint)
	}
	if err := cmd.Outside.addTo(&opts); err != nil {
		return proof.Report{}, err
	}
	// The check cannot be cancelled, and writes nothing, so it is left behind.
	done := make(chan proof.Report, 1)
	go func() { done <- proof.VerifyPath(cmd.Bundle, opts) }()
	select {
	case report := <-done:
		return report, nil
	case <-ctx.Done():
		return proof.Report{}, errInterrupted
	}
}

func (cmd verifyCmd) checkTrail(ctx context.Context, a *app, evidence api.VerifyRequest) (proof.Report, error) {
	bar := a.progress("Verifying", "records", false)
	defer bar.Stop()
	c, err := cmd.Folder.open(a)
	if err != nil && cmd.Folder.Data != "" {
		return judgeUnopened(err), nil
	}
	if err != nil {
		return proof.Report{}, err
	}
	defer c.Close()
	report, err := decode[proof.Report](ctx, c, request{method: http.MethodPost, path: "/v1/verify", body: evidence})
	if err == nil && report.Verdict == "" {
		err = c.errNotTrilha()
	}
	return report, err
}

// judgeUnopened gives a verdict on a folder that does not open, since damage
// that bad is a finding too.
func judgeUnopened(err error) proof.Report {
	is := func(causes ...error) bool {
		return slices.ContainsFunc(causes, func(cause error) bool { return errors.Is(err, cause) })
	}
	switch {
	case is(trail.ErrCorrupt, trail.ErrAltered, vault.ErrDamaged, index.ErrDamaged):
		return proof.Report{Verdict: proof.Altered, Detail: "The folder's stored data is corrupt or was changed, so that it does not open; keep it as evidence."}
	case is(trail.ErrEmpty, vault.ErrMissing, vault.ErrAhead):
		return proof.Report{Verdict: proof.Incomplete, Detail: err.Error()}
	default:
		return proof.Report{Verdict: proof.Unreadable, Detail: err.Error()}
	}
}

func (cmd verifyCmd) print(a *app, report proof.Report) {
	a.printf("%s: %s\n", string(report.Verdict), report.Detail)
	row := func(label, value string) { a.printf("  %-18s %s\n", label+":", value) }
	if report.FirstBadIndex != nil {
		row("First bad index", fmt.Sprint(*report.FirstBadIndex))
	}
	if report.Origin != "" {
		row("Origin", report.Origin)
	}
	for _, change := range report.KeyChanges {
		row(describeKeyChange(change))
	}
	cmd.Outside.printGaps(row, report.Outside)
	if report.Verdict.ExitCode() != 0 {
		return // The counts stop where the check did.
	}
	row("Records checked", fmt.Sprintf("%d of %d", report.Records, report.Size))
	if removed := report.Removed; removed != (proof.Removals{}) {
		row("Records removed", fmt.Sprintf("%d expired, %d by order", removed.Expired, removed.Ordered))
	}
	if report.Originals > 0 {
		row("Originals checked", fmt.Sprint(report.Originals))
	}
	if report.AttestedSize > 0 {
		row("Outside evidence", fmt.Sprintf("covers the first %d of %d", report.AttestedSize, report.Size))
	} else if cmd.Bundle != "" {
		row("Outside evidence", "none was given; see --checkpoint, --witnesses and --timestamp-roots")
	} else {
		row("Outside evidence", `none; give someone else the output of "trilha checkpoint", to use later as --checkpoint`)
	}
	cmd.Outside.printAttesters(row, report.Outside)
	switch {
	case cmd.Bundle+cmd.Folder.Data+cmd.Archive == "":
		row("Checked by", "the server itself; to take nobody's word, export a bundle and verify that")
	case cmd.Key == "":
		row("Key", "the folder's own; give one that you trust as --key")
	}
}
