package cli

import (
	"cmp"
	"context"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/trilha-audit/trilha/internal/cli/eventfile"
	"github.com/trilha-audit/trilha/internal/cli/terminal"
	"github.com/trilha-audit/trilha/internal/story"
)

type checkCmd struct {
	File string `arg:"" help:"A file of checks, or - for standard input: one JSON object, an array or JSON Lines."`
}

func (checkCmd) Help() string {
	return `Each check judges whole acts: those that an action_id names, or a random sample of an action's. Without must_include, it asks for what a story would report as missing. The exit code is 1 if an act lacks something, or if there is no act to judge.

Examples:

  trilha check checks.jsonl

  {"check":"reconstruct","action_id":"pix-88123","must_include":["actor","proposal","shown_to_human","decision","external_id","prompt_version"]}
  {"check":"reconstruct","action":"schedule_pix","sample":50,"since":"7d"}`
}

func (cmd checkCmd) Run(ctx context.Context, a *app) error {
	input, closeInput, err := a.open(cmd.File, "checks")
	if err != nil {
		return err
	}
	defer closeInput()
	list, err := readChecks(interruptible(ctx, input))
	if err = cmp.Or(err, list.Validate()); err != nil {
		return fmt.Errorf("%s: %s", inputName(cmd.File), terminal.Line(err.Error()))
	}
	report, err := fetch(ctx, a, func(ctx context.Context, c *client, r request) (story.CheckReport, error) {
		report, err := decode[story.CheckReport](ctx, c, r)
		if err == nil && len(report.Results) != len(list.Checks) {
			err = c.errNotTrilha()
		}
		return report, err
	}, request{method: http.MethodPost, path: "/v1/check", body: list})
	if err == nil {
		err = printAnswer(a, report, func(report story.CheckReport) error { return a.printChecks(list, report) })
	}
	if err == nil && !report.Passed {
		return exitCode(1)
	}
	return err
}

// readChecks stops just past the most that a list may have.
func readChecks(input io.Reader) (list story.Checklist, _ error) {
	for objects := eventfile.NewReader(input); len(list.Checks) <= story.MaxChecks; {
		object, err := objects.Next()
		if unreadable, ok := errors.AsType[*eventfile.Error](err); ok {
			return list, fmt.Errorf("check %d (line %d) %s", unreadable.Number, unreadable.Line, unreadable.Reason)
		}
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return list, err
		}
		var check story.EvidenceCheck
		if err := json.Unmarshal(object.JSON, &check, json.RejectUnknownMembers(true)); err != nil {
			return list, fmt.Errorf("check %d (line %d) %s", object.Number, object.Line, explainCheck(err))
		}
		list.Checks = append(list.Checks, check)
	}
	return list, nil
}

func explainCheck(err error) string {
	semantic, ok := errors.AsType[*json.SemanticError](err)
	switch {
	case !ok:
		return "has a key twice, or is not valid UTF-8"
	case errors.Is(err, json.ErrUnknownName):
		return fmt.Sprintf("has the unknown key %q; the keys are check, action_id, action, sample, since, until and must_include", semantic.JSONPointer.LastToken())
	}
	return fmt.Sprintf("has the wrong type at %s; sample is a whole number, must_include a list of texts, and the rest are texts in quotes", semantic.JSONPointer)
}

func (a *app) printChecks(list story.Checklist, report story.CheckReport) error {
	failed := 0
	for i, result := range report.Results {
		name := list.Checks[i].ActionID + list.Checks[i].Action
		if result.Passed {
			a.printf("ok    %s: %s can be reconstructed\n", name, count(result.Acts, "act"))
			continue
		}
		if failed++; result.Acts == 0 {
			a.printf("FAIL  %s: no act was found, so nothing was checked\n", name)
			continue
		}
		a.printf("FAIL  %s: evidence is missing from %d of %s\n", name, len(result.Incomplete), count(result.Acts, "act"))
		for _, thin := range result.Incomplete {
			a.printf("        %s lacks %s\n", thin.ID, strings.Join(thin.Missing, ", "))
		}
	}
	a.printf("%d passed, %d failed.\n", len(report.Results)-failed, failed)
	return nil
}
