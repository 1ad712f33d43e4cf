package cli

import (
	"context"
	"fmt"
	"net/http"
	"strings"

	"github.com/trilha-audit/trilha/internal/api"
	"github.com/trilha-audit/trilha/internal/cli/terminal"
	"github.com/trilha-audit/trilha/internal/retention"
)

type removalCmd struct {
	Propose removalProposeCmd `cmd:"" help:"Propose to remove records, and print the proposal's id."`
	Approve removalApproveCmd `cmd:"" help:"Approve another person's proposal, which removes the records."`
	List    removalListCmd    `cmd:"" help:"List the proposals, approved ones too."`
}

func (removalCmd) Help() string {
	return `This is for a court order, or for personal data that got into the log itself. It takes two people with the compliance role. The seals stay, and every verification from then on reports the removal.

Examples:

  trilha removal propose pix-88123 --reason 'Court order 2026/0417'
  trilha removal list`
}

type removalProposeCmd struct {
	EventIDs []string `arg:"" name:"event-id" help:"The events to remove."`
	Reason   string   `required:"" placeholder:"TEXT" help:"Why. It is recorded with your name."`
}

func (removalProposeCmd) Help() string {
	return `Nothing is removed until a different person approves. Only the proposal's id goes to standard output. It needs the compliance role.

Examples:

  trilha removal propose pix-88123 pix-88124 --reason 'Court order 2026/0417'`
}

func (cmd removalProposeCmd) Run(ctx context.Context, a *app) error {
	return ask(ctx, a, request{method: http.MethodPost, path: "/v1/removals", body: api.RemovalRequest(cmd)}, func(removal retention.Removal) error {
		a.printf("%s\n", removal.ID)
		a.aside().printf("Nothing is removed yet. To remove %s, a different person runs:\n  trilha removal approve %s\n", describeRecords(removal), removal.ID)
		return nil
	})
}

func describeRecords(removal retention.Removal) string {
	var total int64
	var runs []string
	for _, run := range removal.Ranges {
		total += run[1] - run[0] + 1
		if run[0] == run[1] {
			runs = append(runs, fmt.Sprint(run[0]))
		} else {
			runs = append(runs, fmt.Sprintf("%d-%d", run[0], run[1]))
		}
	}
	if len(removal.EventIDs) > 0 {
		return fmt.Sprintf("%s (%s)", count(total, "record"), terminal.Line(strings.Join(removal.EventIDs, ", ")))
	}
	return fmt.Sprintf("%s (index %s)", count(total, "record"), strings.Join(runs, ", "))
}

type removalApproveCmd struct {
	ID string `arg:"" help:"The proposal's id."`
}

func (removalApproveCmd) Help() string {
	return `It cannot be undone, so read the proposal in "trilha removal list" first. It needs the compliance role, and a token other than the proposer's.

Examples:

  trilha removal approve removal_k3f7a27qm2xd`
}

func (cmd removalApproveCmd) Run(ctx context.Context, a *app) error {
	removal, err := fetch(ctx, a, awaitChange[retention.Removal], request{method: http.MethodPost, path: "/v1/removals/" + segment(cmd.ID) + "/approve"})
	if err != nil {
		return err
	}
	return printAnswer(a, removal, func(r retention.Removal) error {
		a.printf("Removed %s, as %s proposed and %s approved at %s.\n", describeRecords(r), r.ProposedBy, r.ApprovedBy, formatTime(r.ApprovedAt, a.zone))
		a.printf("The seals stay, and every verification reports it.\n")
		return nil
	})
}

type removalListCmd struct{}

func (removalListCmd) Help() string {
	return `It needs the auditor or compliance role.

Examples:

  trilha removal list`
}

func (removalListCmd) Run(ctx context.Context, a *app) error {
	return ask(ctx, a, request{method: http.MethodGet, path: "/v1/removals"}, func(list api.RemovalList) error {
		if len(list.Removals) == 0 {
			a.printf("No removal has been proposed.\n")
			return nil
		}
		var rows [][]string
		for _, r := range list.Removals {
			state := "proposed"
			if !r.ApprovedAt.IsZero() {
				state = "removed"
			}
			rows = append(rows, []string{
				r.ID, state, describeRecords(r), formatTime(r.ProposedAt, a.zone), r.ProposedBy, formatTime(r.ApprovedAt, a.zone), r.ApprovedBy, r.Reason,
			})
		}
		return a.printTable([]string{"ID", "STATE", "OF", "PROPOSED", "BY", "APPROVED", "BY", "REASON"}, rows)
	})
}
