// Package cli is the trilha command. Apart from serve and the offline check of
// a bundle, each command is a client of the HTTP API.
package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"
	"time"
	"unicode/utf8"

	"github.com/alecthomas/kong"

	"github.com/trilha-audit/trilha/internal/cli/terminal"
	"github.com/trilha-audit/trilha/internal/config"
)

type commands struct {
	JSON bool `help:"Print JSON instead of text for people."`

	Demo  demoCmd  `cmd:"" group:"start" help:"Try Trilha on an invented company's history, in a server that keeps nothing."`
	Serve serveCmd `cmd:"" group:"start" help:"Run the server."`

	Record recordCmd `cmd:"" group:"record" help:"Record the events in a file or a pipe."`
	Relay  relayCmd  `cmd:"" group:"record" help:"Deliver the events in an application's PostgreSQL outbox."`
	Watch  watchCmd  `cmd:"" group:"record" help:"Make a finding of any change to a PostgreSQL table that has no event."`
	MCP    mcpCmd    `cmd:"" group:"record" name:"mcp" help:"Record every call to an MCP server, as its gateway or its stdio wrapper."`

	Search    searchCmd    `cmd:"" group:"investigate" help:"Find events."`
	Show      showCmd      `cmd:"" group:"investigate" help:"Show one event, with personal data masked."`
	Reveal    revealCmd    `cmd:"" group:"investigate" help:"Show one event with its personal data, and record why."`
	Story     storyCmd     `cmd:"" group:"investigate" help:"Tell what happened in an act, from any one of its ids."`
	History   historyCmd   `cmd:"" group:"investigate" help:"List everything that happened to a subject, with its reads, exports and refusals."`
	Authority authorityCmd `cmd:"" group:"investigate" help:"List who held a permission or role, above what limit, and when."`
	Agents    agentsCmd    `cmd:"" group:"investigate" help:"Add up what AI agents did: calls, errors, rows and cost."`

	Findings  findingsCmd  `cmd:"" group:"control" help:"List and resolve what the checks have found."`
	Reconcile reconcileCmd `cmd:"" group:"control" help:"Compare the trail with what a bank, an ERP or a warehouse says ran."`
	Check     checkCmd     `cmd:"" group:"control" help:"Check that acts have the evidence to reconstruct them."`

	Verify     verifyCmd     `cmd:"" group:"prove" help:"Check that a bundle or a trail was not tampered with."`
	Export     exportCmd     `cmd:"" group:"prove" help:"Write a bundle that an outsider can verify, or a CSV or JSON Lines file."`
	Dossier    dossierCmd    `cmd:"" group:"prove" help:"Write a story as a PDF, in a zip that an outsider can verify."`
	Checkpoint checkpointCmd `cmd:"" group:"prove" help:"Print the trail's latest signed checkpoint."`
	Anchors    anchorsCmd    `cmd:"" group:"prove" help:"Show how far witnesses, timestamps and the archive attest the trail."`
	Witness    witnessCmd    `cmd:"" group:"prove" help:"Run a witness, which cosigns only a history that extends what it has seen."`

	Person  personCmd  `cmd:"" group:"privacy" help:"Report on a person, or erase their data."`
	Hold    holdCmd    `cmd:"" group:"privacy" help:"Stop evidence from being erased, expired or removed."`
	Rules   rulesCmd   `cmd:"" group:"privacy" help:"Set, show and try the retention and masking rules."`
	Expiry  expiryCmd  `cmd:"" group:"privacy" help:"Take away what the retention rules no longer keep."`
	Removal removalCmd `cmd:"" group:"privacy" help:"Remove records by order of two people."`

	Token     tokenCmd     `cmd:"" group:"administer" help:"Create, list and revoke tokens."`
	Whoami    whoamiCmd    `cmd:"" group:"administer" help:"Show the name, roles and trail of the token in use."`
	Trail     trailCmd     `cmd:"" group:"administer" help:"Create and list trails."`
	Key       keyCmd       `cmd:"" group:"administer" help:"Show or rotate the key that signs the trail."`
	Vault     vaultCmd     `cmd:"" group:"administer" help:"Rotate the key that protects personal data."`
	Backup    backupCmd    `cmd:"" group:"administer" help:"Copy every trail's log and vault into one verified file, or the keys into a folder."`
	Restore   restoreCmd   `cmd:"" group:"administer" help:"Fill a new data folder from a backup, the archive, or both."`
	Successor successorCmd `cmd:"" group:"administer" help:"Go on under a new origin, after records or the signing key were lost."`
	Postgres  postgresCmd  `cmd:"" group:"administer" help:"Prepare a PostgreSQL database for production."`
	Migrate   migrateCmd   `cmd:"" group:"administer" help:"Move a stopped server's trails to PostgreSQL."`

	Completion completionCmd `cmd:"" group:"program" help:"Print a script that completes commands and flags in a shell."`
	Version    versionCmd    `cmd:"" group:"program" help:"Print the version of the program, and of the formats that it writes."`
}

// groups are the headings in help, of commands and of flags.
var groups = kong.Groups{
	"start":       "Start:",
	"record":      "Record:",
	"investigate": "Investigate:",
	"control":     "Find what is wrong or missing:",
	"prove":       "Prove:",
	"privacy":     "Keep and erase:",
	"administer":  "Administer:",
	"program":     "This program:",
	"filters":     "Filters:",
}

const description = `Trilha is an audit trail for decisions made by people and AI agents.

Commands call the server at TRILHA_URL with the token in TRILHA_TOKEN. With neither, they call the server that runs on ./trilha-data (or TRILHA_DATA), as its owner.

The exit code is 0 for success, 1 when a check found something, and 2 for any other failure.

Examples:

  trilha serve
  trilha record events.jsonl
  trilha search --actor cli_8821 --since 90d`

const exitFailure = 2

// An exitCode ends a command that has already said all it has to say.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit code %d", int(c)) }

// An app is what a command may use of its process.
type app struct {
	program string // how the user typed it, for commands that they can paste
	environ []string
	json    bool
	// zone is the one in which times are shown: the server's, once it has answered.
	zone *time.Location

	stdin  io.Reader
	text   io.Writer // standard output, for people
	data   io.Writer // standard output, byte for byte unless it is a terminal
	notes  io.Writer // standard error
	screen io.Writer // standard error as it is, for progress bars

	dataOnScreen bool
}

// Main runs the command in [os.Args] and returns its exit code.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A second signal ends the process at once.
	context.AfterFunc(ctx, stop)
	return run(ctx, os.Args, os.Environ(), os.Stdin, os.Stdout, os.Stderr)
}

func run(ctx context.Context, args, environ []string, stdin io.Reader, stdout, stderr io.Writer) int {
	output := &checkedWriter{w: stdout}
	a := &app{
		program: args[0], environ: environ, stdin: stdin, zone: time.Local,
		text: terminal.NewWriter(output), data: output, notes: terminal.NewWriter(stderr), screen: stderr,
		dataOnScreen: terminal.Is(stdout),
	}
	if a.dataOnScreen {
		a.data = a.text
	}
	err := cmp.Or(a.execute(ctx, args[1:], stdout), output.err)
	if code, ok := errors.AsType[exitCode](err); ok {
		return int(code)
	}
	if err != nil {
		_, _ = fmt.Fprintf(a.notes, "trilha: %v\n", err) // There is nowhere else to say it.
		return exitFailure
	}
	return 0
}

func (a *app) execute(ctx context.Context, args []string, helpOutput io.Writer) error {
	if !utf8.ValidString(strings.Join(args, " ")) {
		return errors.New("an argument is not valid UTF-8; set the terminal's encoding to UTF-8")
	}
	if len(args) == 0 {
		return errors.New(`a command is needed; "trilha --help" lists them`)
	}
	switch args[0] {
	case "help":
		args = append(slices.Clone(args[1:]), "--help")
	case "--version":
		args = append([]string{"version"}, args[1:]...)
	}
	var grammar commands
	helped := false
	parser, err := newParser(&grammar, kong.Writers(helpOutput, a.notes), kong.Exit(func(int) { helped = true }))
	if err != nil {
		return err
	}
	if args[0] == completeCommand {
		for _, word := range completions(parser.Model.Node, args[1:]) {
			a.printf("%s\n", word)
		}
		return nil
	}
	parsed, err := parser.Parse(args)
	if helped {
		return nil
	}
	if parseErr, ok := errors.AsType[*kong.ParseError](err); ok {
		return usageError(parseErr.Context, err)
	}
	if err != nil {
		return err
	}
	if err := checkValues(parsed); err != nil {
		return usageError(parsed, err)
	}
	a.json = grammar.JSON
	parsed.BindTo(ctx, (*context.Context)(nil))
	return parsed.Run(a)
}

func newParser(grammar *commands, options ...kong.Option) (*kong.Kong, error) {
	return kong.New(grammar, append(options,
		kong.Name("trilha"),
		kong.Description(description),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true, WrapUpperBound: 100}),
		groups,
	)...)
}

// checkValues refuses what would otherwise be dropped in silence: the first of
// two values, and an empty one. An unset shell variable must not turn one
// person's export into everyone's, or the check of a bundle into another check.
func checkValues(parsed *kong.Context) error {
	seen := map[*kong.Value]bool{}
	for _, step := range parsed.Path {
		value, name := step.Positional, "the argument"
		if step.Flag != nil {
			value, name = step.Flag.Value, "--"+step.Flag.Name
		}
		if value == nil {
			continue
		}
		if seen[value] && !value.IsSlice() {
			return fmt.Errorf("%s is given twice, but takes one value", name)
		}
		seen[value] = true
		for _, text := range texts(value.Target) {
			if text == "" {
				return fmt.Errorf("%s is empty", name)
			}
		}
	}
	return nil
}

func usageError(parsed *kong.Context, err error) error {
	command := "trilha"
	if parsed != nil && parsed.Selected() != nil {
		command = parsed.Selected().FullPath()
	}
	return fmt.Errorf("%w\nSee \"%s --help\".", err, command) //nolint:staticcheck // A sentence for the user.
}

func (a *app) getenv(name string) (value string) {
	for _, entry := range a.environ {
		if v, ok := strings.CutPrefix(entry, name+"="); ok {
			value = strings.TrimSpace(v)
		}
	}
	return value
}

// config loads the settings, with data as the folder unless it is empty.
func (a *app) config(data string) (config.Config, error) {
	cfg, err := config.Load("", a.environ)
	cfg.Data = cmp.Or(data, cfg.Data)
	return cfg, err
}
