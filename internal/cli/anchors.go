package cli

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/trilha-audit/trilha/internal/anchor"
)

type anchorsCmd struct {
	Now bool `help:"First send the latest checkpoint to each, without waiting for its turn."`
}

func (anchorsCmd) Help() string {
	return `The exit code is 1 if an anchor is late or failing.

Examples:

  trilha anchors
  trilha anchors --now --json`
}

func (cmd anchorsCmd) Run(ctx context.Context, a *app) error {
	r := request{method: http.MethodGet, path: "/v1/anchors"}
	if cmd.Now {
		r.method = http.MethodPost
	}
	answer, err := fetch(ctx, a, call[anchor.Reach], r)
	if err != nil {
		return err
	}
	if err := printAnswer(a, answer, a.printReach); err != nil {
		return err
	}
	if slices.ContainsFunc(answer.Anchors, func(s anchor.Standing) bool { return s.IsLate || s.Failure != "" }) {
		return exitCode(1)
	}
	return nil
}

func (a *app) printReach(reach anchor.Reach) error {
	a.printf("%s\n", reach.Summary)
	if len(reach.Anchors) == 0 {
		return nil
	}
	var rows [][]string
	for _, s := range reach.Anchors {
		lag := (time.Duration(s.LagSeconds) * time.Second).String()
		if s.IsLate {
			lag += ", late"
		}
		rows = append(rows, []string{s.Name, fmt.Sprint(s.Size), formatTime(s.At, a.zone), lag, s.Failure})
	}
	a.printf("\n")
	return a.printTable([]string{"ANCHOR", "RECORDS", "LAST", "LAG", "FAILURE"}, rows)
}
