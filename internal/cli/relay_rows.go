package cli

import (
	"context"
	"errors"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/trilha-audit/trilha/outbox"
)

type relayStatusCmd struct {
	MaxAge time.Duration `default:"5m" placeholder:"AGE" help:"How long a row may wait (default: ${default})."`
}

func (relayStatusCmd) Help() string {
	return `It exits 1 if a row was set aside, keeps failing, or has waited longer than --max-age. Run it from your monitoring, to learn of a relay that has stopped.

Examples:

  trilha relay status --max-age 1m`
}

func (cmd relayStatusCmd) Run(ctx context.Context, a *app, parent *relayCmd) error {
	return parent.Outbox.use(ctx, a, func(db *pgxpool.Pool) error {
		status, err := outbox.ReadStatus(ctx, db)
		if err != nil {
			return err
		}
		if a.json {
			err = a.printJSON(status)
		} else {
			a.printOutboxStatus(status)
		}
		if err == nil && (status.SetAside+status.Failing > 0 || status.OldestSeconds > cmd.MaxAge.Seconds()) {
			return exitCode(1)
		}
		return err
	})
}

func (a *app) printOutboxStatus(s outbox.Status) {
	if s.Waiting == 0 {
		a.printf("No row is waiting.\n")
	} else {
		a.printf("%s waiting, the oldest for %v.\n", count(s.Waiting, "row"), time.Duration(s.OldestSeconds)*time.Second)
	}
	if s.SetAside+s.Failing > 0 {
		a.printf("%s set aside and %d failing; see \"trilha relay list\".\n", count(s.SetAside, "row"), s.Failing)
	}
}

type relayListCmd struct {
	Limit uint16 `default:"100" placeholder:"N" help:"How many rows to list, oldest first (default: ${default})."`
}

func (relayListCmd) Help() string {
	return `A row that the server refused is set aside until you retry or discard it. One that fails for another cause is tried again by itself.

Examples:

  trilha relay list`
}

func (cmd relayListCmd) Run(ctx context.Context, a *app, parent *relayCmd) error {
	cfg, err := a.config("")
	if err != nil {
		return err
	}
	return parent.Outbox.use(ctx, a, func(db *pgxpool.Pool) error {
		rows, err := outbox.ListRows(ctx, db, int(cmd.Limit)+1)
		if err != nil {
			return err
		}
		hasMore := len(rows) > int(cmd.Limit)
		rows = rows[:min(len(rows), int(cmd.Limit))]
		switch {
		case a.json:
			return a.printJSON(struct {
				Rows    []outbox.Row `json:"rows"`
				HasMore bool         `json:"has_more"`
			}{rows, hasMore})
		case hasMore:
			defer a.aside().printf("There are more: raise --limit, or count them with \"trilha relay status\".\n")
		case len(rows) == 0:
			a.printf("No row is set aside or failing.\n")
			return nil
		}
		var table [][]string
		for _, row := range rows {
			state := "failing"
			if row.SetAside {
				state = "set aside"
			}
			table = append(table, []string{strconv.FormatInt(row.ID, 10), state, formatTime(row.WrittenAt, cfg.TimeZone), row.Action, row.EventID, row.Cause})
		}
		return a.printTable([]string{"ROW", "STATE", "WRITTEN", "ACTION", "EVENT", "CAUSE"}, table)
	})
}

type relayShowCmd struct {
	Row int64 `arg:"" help:"The row's number in the list."`
}

func (relayShowCmd) Help() string {
	return `The event is printed as the application wrote it, with any personal data and credentials. It has not reached the trail, so this read is not recorded.

Examples:

  trilha relay show 812`
}

func (cmd relayShowCmd) Run(ctx context.Context, a *app, parent *relayCmd) error {
	return parent.Outbox.use(ctx, a, func(db *pgxpool.Pool) error {
		event, err := outbox.ReadRow(ctx, db, cmd.Row)
		if err == nil {
			_, err = a.data.Write(append(event, '\n'))
		}
		return err
	})
}

type rowSelection struct {
	Rows []int64 `arg:"" optional:"" name:"row" help:"Numbers in the list."`
	All  bool    `help:"Every row that was set aside."`
}

// change does something to the rows, and says to how many.
func (s rowSelection) change(ctx context.Context, a *app, parent *relayCmd, done string, do func(*pgxpool.Pool, outbox.Selection) (int, error)) error {
	if s.All == (len(s.Rows) > 0) {
		return errors.New(`give either the numbers of rows in "trilha relay list", or --all`)
	}
	return parent.Outbox.use(ctx, a, func(db *pgxpool.Pool) error {
		n, err := do(db, outbox.Selection{IDs: s.Rows, AllSetAside: s.All})
		if err != nil {
			return err
		}
		if a.json {
			return a.printJSON(map[string]int{"rows": n})
		}
		a.printf(done, count(n, "row"))
		return nil
	})
}

type relayRetryCmd struct {
	Selection rowSelection `embed:""`
}

func (relayRetryCmd) Help() string {
	return `Use it once the cause is mended. A row that is refused again is set aside again.

Examples:

  trilha relay retry 812 813
  trilha relay retry --all`
}

func (cmd relayRetryCmd) Run(ctx context.Context, a *app, parent *relayCmd) error {
	return cmd.Selection.change(ctx, a, parent, "A relay will try %s again.\n", func(db *pgxpool.Pool, rows outbox.Selection) (int, error) {
		return outbox.Retry(ctx, db, rows)
	})
}

type relayDiscardCmd struct {
	Selection rowSelection `embed:""`
	Reason    string       `required:"" placeholder:"TEXT" help:"Why. It is kept for ever, so cite a ticket, not a person."`
}

func (relayDiscardCmd) Help() string {
	return `The events never reach the trail. A relay raises a finding with the database user and the reason.

Examples:

  trilha relay discard 812 --reason 'recorded again as pix-88124, ticket 4411'`
}

func (cmd relayDiscardCmd) Run(ctx context.Context, a *app, parent *relayCmd) error {
	return cmd.Selection.change(ctx, a, parent, "Discarded %s. A relay will raise that as a finding.\n", func(db *pgxpool.Pool, rows outbox.Selection) (int, error) {
		return outbox.Discard(ctx, db, rows, cmd.Reason)
	})
}
