package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/api"
	"github.com/trilha-audit/trilha/internal/dossier"
	"github.com/trilha-audit/trilha/internal/words"
	"github.com/trilha-audit/trilha/proof"
)

// storyFlags name a story.
type storyFlags struct {
	ID       string `arg:"" help:"The id of an event, a flow, an execution, a job, a trace or a subject."`
	As       string `placeholder:"KIND" help:"Take the id only for one of event, flow, external_id, job_id, trace or subject."`
	Language string `aliases:"lang" placeholder:"en|pt" help:"English (the default) or Brazilian Portuguese."`
	Reveal   bool   `help:"Include the personal data. Needs --reason and the compliance role."`
	Reason   string `placeholder:"TEXT" help:"Why it is needed. It is recorded with your name."`
}

func (f storyFlags) check() error {
	if f.Reveal && f.Reason == "" {
		return errors.New("--reveal needs --reason: say why the personal data is needed")
	}
	return nil
}

func (f storyFlags) query() url.Values {
	return queryOf("id", f.ID, "as", f.As, "language", f.Language)
}

// queryOf takes names and values in turn, and leaves out what is empty.
func queryOf(pairs ...string) url.Values {
	query := url.Values{}
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i+1] != "" {
			query.Set(pairs[i], pairs[i+1])
		}
	}
	return query
}

type storyCmd struct {
	Flags storyFlags `embed:""`
}

func (storyCmd) Help() string {
	return `Each statement cites its record as #INDEX. The story ends with its checks, what is missing, and who has read it. Reading it is recorded.

Examples:

  trilha story pix-88123
  trilha story E00000000202601121432a1b2c3d4e5f --language pt
  trilha story pay_771 --reveal --reason 'complaint 2026-0042'`
}

func (cmd storyCmd) Validate() error {
	if cmd.Flags.Reason != "" && !cmd.Flags.Reveal {
		return errors.New("--reason goes with --reveal")
	}
	return cmd.Flags.check()
}

func (cmd storyCmd) Run(ctx context.Context, a *app) error {
	r := request{method: http.MethodGet, path: "/v1/story", query: cmd.Flags.query()}
	if cmd.Flags.Reveal {
		r.method, r.path, r.body = http.MethodPost, "/v1/story/reveal", api.RevealRequest{Reason: cmd.Flags.Reason}
	}
	return ask(ctx, a, r, a.printStory)
}

func (a *app) printStory(s trilha.Story) error {
	speaker := words.Speaker{Language: s.Language, Zone: zoneNamed(s.TimeZone)}
	for _, act := range s.Acts {
		a.printf("%s: %s\n", act.ID, act.Summary)
		for _, step := range act.Steps {
			a.printf("\n%s  %s  #%d\n", speaker.Moment(step.At), step.EventID, step.Index)
			for _, statement := range step.Statements {
				a.printStatement(statement, step.Index)
			}
		}
		a.printf("\n")
		for _, check := range act.Checks {
			a.printStatement(trilha.Statement{Label: check.Label, Text: check.Text, Records: check.Records}, -1)
		}
		for _, gap := range act.Missing {
			a.printStatement(trilha.Statement{Label: gap.Label, Text: gap.Text + " (" + gap.Field + ")"}, -1)
		}
		if len(act.Checks)+len(act.Missing) > 0 {
			a.printf("\n")
		}
	}
	for _, statement := range append(s.Readers, s.Notes...) {
		a.printStatement(statement, -1)
	}
	return nil
}

// printStatement does not cite the record under which it stands.
func (a *app) printStatement(s trilha.Statement, under int64) {
	for _, c := range s.Records {
		if c.Index != under {
			s.Text += fmt.Sprintf(" #%d", c.Index)
		}
	}
	a.printf("  %-21s  %s\n", s.Label, s.Text)
	for _, v := range s.Values {
		text := orAbsent(v.Text)
		if s.Topic == "changes" || s.Topic == "correction" {
			text = orAbsent(v.Before) + " → " + text
		}
		if v.Name != "" {
			text = v.Name + ": " + text
		}
		a.printf("%s%s\n", strings.Repeat(" ", 27), text)
	}
}

func orAbsent(text *string) string {
	if text == nil {
		return "∅"
	}
	return *text
}

type dossierCmd struct {
	Flags  storyFlags `embed:""`
	Output string     `default:"trilha-dossier.zip" placeholder:"FILE" help:"Where to write it: trilha-dossier.zip by default."`
}

func (dossierCmd) Help() string {
	return `The zip holds dossier.pdf and the records that it cites, with their proofs. It appears only once it is whole, and never replaces another file. The export is recorded.

Examples:

  trilha dossier pix-88123 --language pt
  trilha dossier pay_771 --reveal --reason 'complaint 2026-0042' --output complaint.zip`
}

func (cmd dossierCmd) Validate() error {
	if cmd.Output == "-" {
		return errors.New("a dossier does not go to standard output; name a .zip")
	}
	return cmd.Flags.check()
}

func (cmd dossierCmd) Run(ctx context.Context, a *app) (err error) {
	target, err := stage(cmd.Output, false)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, target.discard()) }()
	done, err := fetch(ctx, a, func(ctx context.Context, c *client, r request) (exported, error) {
		return saveDossier(ctx, c, r, target)
	},
		request{method: http.MethodPost, path: "/v1/dossier", query: cmd.Flags.query(), body: api.DossierRequest{Reveal: cmd.Flags.Reveal, Reason: cmd.Flags.Reason}})
	if err != nil {
		return err
	}
	return printAnswer(a, done, func(done exported) error {
		a.printf("Wrote %s. Its %s tells the story.\n", done.Path, dossier.DocumentName)
		if cmd.Flags.Reveal {
			a.printf("It holds personal data in the clear. Your name and reason are now in the trail.\n")
		}
		a.printf("Anyone who has the trail's public key can check it offline:\n  %s %s\n", shellWords(a.program, "verify", "--key", "trail.pub", "--selection"), positional(done.Path))
		return nil
	})
}

func saveDossier(ctx context.Context, c *client, r request, target *staging) (exported, error) {
	done := exported{Path: target.path, Kind: "dossier"}
	archive, err := target.create(func(w io.Writer) (err error) {
		_, done.Bytes, err = c.download(ctx, r, w, nil)
		return err
	})
	if err != nil {
		return done, err
	}
	_, closer, err := proof.OpenBundle(archive)
	if err != nil {
		return done, c.errNotTrilha()
	}
	if err := closer.Close(); err != nil {
		return done, err
	}
	return done, target.publish(archive)
}
