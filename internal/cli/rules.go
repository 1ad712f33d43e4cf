package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"

	"github.com/trilha-audit/trilha/internal/cli/rulesfile"
	"github.com/trilha-audit/trilha/internal/cli/terminal"
	"github.com/trilha-audit/trilha/internal/retention"
)

type rulesCmd struct {
	Set  rulesSetCmd  `cmd:"" help:"Replace all the rules with those in a file."`
	Show rulesShowCmd `cmd:"" help:"Print the rules, as a file that set takes."`
	Try  rulesTryCmd  `cmd:"" help:"Show what would be masked in a sample, and record nothing."`
}

func (rulesCmd) Help() string {
	return `Examples:

  trilha rules show > rules.yaml
  trilha rules try sample.jsonl --rules rules.yaml
  trilha rules set rules.yaml`
}

var getRules = request{method: http.MethodGet, path: "/v1/rules"}

type rulesSetCmd struct {
	File string `arg:"" help:"YAML or JSON; - for standard input."`
}

func (rulesSetCmd) Help() string {
	return `A rule that the file leaves out is dropped, so start from "trilha rules show". Retention rules apply at once, to the records already there too; masking rules apply to later events. It needs the compliance role, and is recorded.

A file looks like this:

  retention:
    - action: 'pix.*'
      keep: 10 years from 1 January of the following year
      keep_personal: 5y
      legal_duty: true
  masking:
    - key: nome_da_mae
    - path: proposal.customer.notes
      as: vault
    - pattern: 'MAT-\d{6}'
      as: id

Examples:

  trilha rules set rules.yaml
  echo '{"retention": [], "masking": []}' | trilha rules set -`
}

func (cmd rulesSetCmd) Run(ctx context.Context, a *app) error {
	file, err := a.readRules(ctx, cmd.File)
	if err != nil {
		return err
	}
	before, err := fetch(ctx, a, call[retention.Rules], getRules)
	if err != nil {
		return err
	}
	err = ask(ctx, a, request{method: http.MethodPut, path: "/v1/rules", body: file.Rules}, func(after retention.Rules) error {
		printChanges(a, "Retention", before.Retention, after.Retention)
		printChanges(a, "Masking", before.Masking, after.Masking)
		return nil
	})
	if refused, ok := errors.AsType[*refusal](err); ok && refused.Status < http.StatusInternalServerError {
		if line := file.LineOf(refused.Field); line > 0 {
			err = fmt.Errorf("%s: line %d: %w", inputName(cmd.File), line, err)
		}
		return fmt.Errorf("%w\nThe rules were not changed.", err) //nolint:staticcheck // A sentence for the user.
	}
	return err
}

func (a *app) readRules(ctx context.Context, path string) (*rulesfile.File, error) {
	input, closeInput, err := a.open(path, "rules")
	if err != nil {
		return nil, err
	}
	defer closeInput()
	file, err := rulesfile.Read(interruptible(ctx, input))
	if err != nil {
		return nil, fmt.Errorf("%s: %s", inputName(path), terminal.Line(err.Error()))
	}
	return file, nil
}

// printChanges shows a changed rule as one dropped and one added.
func printChanges[R rulesfile.Rule](a *app, title string, before, after []R) {
	without := func(rules, others []R) []R {
		return slices.DeleteFunc(slices.Clone(rules), func(rule R) bool { return slices.Contains(others, rule) })
	}
	dropped, added := without(before, after), without(after, before)
	a.printf("%s: %s (%d added, %d dropped)\n", title, count(len(after), "rule"), len(added), len(dropped))
	for _, rule := range dropped {
		a.printf("  Dropped  %s\n", rulesfile.Describe(rule))
	}
	for _, rule := range added {
		a.printf("  Added    %s\n", rulesfile.Describe(rule))
	}
}

type rulesShowCmd struct{}

func (rulesShowCmd) Help() string {
	return `It needs the auditor or compliance role.

Examples:

  trilha rules show > rules.yaml`
}

func (rulesShowCmd) Run(ctx context.Context, a *app) error {
	return ask(ctx, a, getRules, func(rules retention.Rules) error {
		text, err := rulesfile.Format(rules)
		_, writeErr := a.data.Write(text)
		return cmp.Or(err, writeErr)
	})
}
