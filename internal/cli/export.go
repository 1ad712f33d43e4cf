package cli

import (
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/api"
	"github.com/trilha-audit/trilha/proof"
)

type exportCmd struct {
	Bundle     string `placeholder:"PATH" help:"Write a bundle: a zip if PATH ends in .zip, and else a folder."`
	Checkpoint string `placeholder:"EARLIER" help:"Prove in the bundle that the log extends the checkpoint in this file."`
	Reveal     bool   `help:"Put the personal data in the bundle too. Needs --reason and the compliance role."`
	Reason     string `placeholder:"TEXT" help:"Why the bundle is needed. It is recorded with your name."`

	Format    string `placeholder:"csv|jsonl" help:"Write one row or line for each event."`
	Separator string `placeholder:"NAME" help:"For csv: comma (the default), semicolon or tab."`
	Output    string `placeholder:"FILE" help:"With --format, write to this file instead of standard output."`

	Folder  folderFlags `embed:""`
	Filters filters     `embed:"" group:"filters"`
}

func (exportCmd) Help() string {
	return `A bundle holds the whole log or, with filters, a selection that discloses no other record. A bundle or file appears only once it is whole, and never replaces another. The export is recorded, unless it reads a stopped folder.

Examples:

  trilha export --bundle all.zip
  trilha export --bundle complaint --person 12.ABC.345/01DE-35 --checkpoint 2026-01.checkpoint
  trilha export --format csv --separator semicolon --since 2026-01 --output january.csv
  trilha export --format jsonl --data ./trilha-data`
}

func (cmd exportCmd) Validate() error {
	switch isBundle := cmd.Bundle != ""; {
	case isBundle == (cmd.Format != ""):
		return errors.New("give either --bundle PATH or --format csv|jsonl")
	case cmd.Bundle == "-":
		return errors.New("a bundle does not go to standard output; name a folder or a .zip")
	case isBundle && (cmd.Separator != "" || cmd.Output != "" || cmd.Filters.Order != ""):
		return errors.New("--separator, --output and --order go with --format, not with --bundle")
	case !isBundle && (cmd.Checkpoint != "" || cmd.Reveal || cmd.Reason != ""):
		return errors.New("--checkpoint, --reveal and --reason go with --bundle, not with --format")
	case cmd.Reveal && cmd.Reason == "":
		return errors.New("--reveal needs --reason: say why the personal data is needed")
	case cmd.Reason != "" && cmd.Folder.Data != "":
		return errors.New("a reveal or a reason must be recorded, which --data cannot do; start the server, and leave --data out")
	}
	return cmd.Folder.check()
}

// An exported is what --json says of a bundle or a file.
type exported struct {
	Path    string        `json:"path"`
	Kind    string        `json:"kind"`
	Records int64         `json:"records,omitzero"`
	Bytes   int64         `json:"bytes,omitzero"`
	Window  trilha.Window `json:"window,omitzero"`
}

func (cmd exportCmd) Run(ctx context.Context, a *app) (err error) {
	order := api.BundleRequest{Reveal: cmd.Reveal, Reason: cmd.Reason}
	if order.Checkpoint, err = readCheckpoint(cmd.Checkpoint); err != nil {
		return err
	}
	var target *staging
	if path := cmd.Bundle + cmd.Output; path != "" && path != "-" {
		isFolder := cmd.Bundle != "" && !strings.EqualFold(filepath.Ext(filepath.Clean(path)), ".zip")
		if target, err = stage(path, isFolder); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, target.discard()) }()
	}
	c, err := cmd.Folder.open(a)
	if err != nil {
		return err
	}
	defer c.Close()
	query := cmd.Filters.query()
	var done exported
	if cmd.Bundle != "" {
		done, err = writeBundle(ctx, a, c, request{method: http.MethodPost, path: "/v1/bundle", query: query, body: order}, target)
	} else {
		done, err = cmd.writeRows(ctx, a, c, query, target)
	}
	if err != nil {
		return err
	}
	return cmd.report(a, done)
}

// windowOf returns the instants that the server used, if a filter had a time.
func windowOf(header http.Header) trilha.Window {
	var w trilha.Window
	if json.Unmarshal([]byte(header.Get(api.WindowHeader)), &w) != nil || w == (trilha.Window{TimeZone: w.TimeZone}) {
		return trilha.Window{}
	}
	return w
}

func (cmd exportCmd) writeRows(ctx context.Context, a *app, c *client, query url.Values, target *staging) (exported, error) {
	query.Set("format", cmd.Format)
	if cmd.Separator != "" {
		query.Set("separator", cmd.Separator)
	}
	r := request{method: http.MethodGet, path: "/v1/export", query: query}
	bar := a.progress("Exporting", "", target == nil)
	defer bar.Stop()
	if target == nil {
		header, size, err := c.download(ctx, r, a.data, bar)
		if err != nil && size > 0 {
			err = fmt.Errorf("%w\nWhat was printed is only a part of the export; discard it", err)
		}
		return exported{Window: windowOf(header)}, err
	}
	done := exported{Path: target.path, Kind: strings.ToLower(cmd.Format)}
	file, err := target.create(func(w io.Writer) error {
		header, size, err := c.download(ctx, r, w, bar)
		done.Bytes, done.Window = size, windowOf(header)
		return err
	})
	if err != nil {
		return done, err
	}
	return done, target.publish(file)
}

func writeBundle(ctx context.Context, a *app, c *client, r request, target *staging) (exported, error) {
	bar := a.progress("Exporting", "", false)
	defer bar.Stop()
	done := exported{Path: target.path, Kind: "full"}
	if len(r.query) > 0 {
		done.Kind = "selection"
	}
	archive, err := target.create(func(w io.Writer) error {
		header, _, err := c.download(ctx, r, w, bar)
		if err != nil {
			return err
		}
		done.Window = windowOf(header)
		if done.Records, err = strconv.ParseInt(header.Get(api.RecordCountHeader), 10, 64); err != nil {
			return c.errNotTrilha()
		}
		return nil
	})
	if err != nil {
		return done, err
	}
	// A zip's index is at its end, so only a whole one opens.
	files, closer, err := proof.OpenBundle(archive)
	if err != nil {
		return done, c.errNotTrilha()
	}
	result := archive
	if target.isFolder {
		result += ".unpacked"
		err = os.CopyFS(result, files)
	}
	if err := errors.Join(err, closer.Close()); err != nil {
		return done, target.explain(err)
	}
	if ctx.Err() != nil {
		return done, errInterrupted
	}
	return done, target.publish(result)
}

func (cmd exportCmd) report(a *app, done exported) error {
	switch {
	case done.Path == "": // Standard output holds the export itself.
		a = a.aside()
	case a.json:
		return a.printJSON(done)
	case done.Kind == "full":
		a.printf("Wrote the whole log, %s, to %s.\n", count(done.Records, "record"), done.Path)
	case done.Kind == "selection":
		a.printf("Wrote a selection of %s to %s.\n", count(done.Records, "record"), done.Path)
	default:
		a.printf("Wrote %s to %s.\n", count(done.Bytes, "byte"), done.Path)
	}
	if done.Window.TimeZone != "" {
		a.printWindow(done.Window)
	}
	if cmd.Reveal {
		a.printf("It holds personal data in the clear. Your name and reason are now in the trail.\n")
	}
	if cmd.Bundle != "" {
		words := []string{a.program, "verify", "--key", "trail.pub"}
		if done.Kind == "selection" {
			words = append(words, "--selection")
		}
		if cmd.Checkpoint != "" {
			words = append(words, "--checkpoint", cmd.Checkpoint)
		}
		a.printf("Anyone who has the trail's public key can check it offline:\n  %s %s\n", shellWords(words...), positional(done.Path))
	}
	return nil
}
