package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/trilha-audit/trilha/outbox"
)

type watchCmd struct {
	Outbox outboxFlags `embed:""`

	Add    watchAddCmd    `cmd:"" help:"Install or repair the triggers of tables."`
	List   watchListCmd   `cmd:"" help:"List the watched tables, and check their triggers."`
	Remove watchRemoveCmd `cmd:"" help:"Remove the triggers of tables."`
}

func (watchCmd) Help() string {
	return `A change or TRUNCATE in a transaction that recorded no event in the outbox becomes a finding, with the table, the keys and the database user. So does a trigger that is dropped or disabled. The findings are raised by "trilha relay".

Examples:

  trilha watch add --database postgres://admin@localhost/payments payments billing.refunds
  trilha watch list`
}

type watchAddCmd struct {
	Tables    []string `arg:"" name:"table" help:"Tables, spelt as in SQL."`
	PlainKeys bool     `help:"The primary keys are not personal, so findings may show them. Otherwise only serial, UUID and timestamp keys are shown, and others go to the vault."`
}

func (watchAddCmd) Help() string {
	return `Connect as a role that owns both the outbox and the tables. Run it again to repair a trigger. A relay gives new partitions theirs.

Examples:

  trilha watch add payments billing.refunds
  trilha watch add --plain-keys '"Orders"'`
}

func (cmd watchAddCmd) Run(ctx context.Context, a *app, parent *watchCmd) error {
	return parent.alter(ctx, a, "Watching %s. A relay raises the findings.\n", func(db *pgxpool.Pool) ([]string, error) {
		return outbox.Watch(ctx, db, outbox.WatchOptions{PlainKeys: cmd.PlainKeys}, cmd.Tables...)
	})
}

type watchRemoveCmd struct {
	Tables []string `arg:"" name:"table" help:"Tables, spelt as in SQL."`
}

func (watchRemoveCmd) Help() string {
	return `It is a finding too, which someone then resolves with a note.

Examples:

  trilha watch remove billing.refunds`
}

func (cmd watchRemoveCmd) Run(ctx context.Context, a *app, parent *watchCmd) error {
	return parent.alter(ctx, a, "No longer watching %s. A relay will raise that as a finding.\n", func(db *pgxpool.Pool) ([]string, error) {
		return outbox.Unwatch(ctx, db, cmd.Tables...)
	})
}

func (cmd *watchCmd) alter(ctx context.Context, a *app, done string, do func(*pgxpool.Pool) ([]string, error)) error {
	return cmd.Outbox.use(ctx, a, func(db *pgxpool.Pool) error {
		tables, err := do(db)
		if err != nil {
			return err
		}
		if a.json {
			return a.printJSON(map[string][]string{"tables": tables})
		}
		a.printf(done, strings.Join(tables, ", "))
		return nil
	})
}

type watchListCmd struct{}

func (watchListCmd) Help() string {
	return `It exits 1 if a trigger is missing or disabled.

Examples:

  trilha watch list`
}

func (watchListCmd) Run(ctx context.Context, a *app, parent *watchCmd) error {
	return parent.Outbox.use(ctx, a, func(db *pgxpool.Pool) error {
		watched, err := outbox.ListWatched(ctx, db)
		switch {
		case err != nil:
			return err
		case a.json:
			err = a.printJSON(map[string][]outbox.Watched{"watched": watched})
		case len(watched) == 0:
			a.printf("No table is watched.\n")
		default:
			var rows [][]string
			for _, w := range watched {
				rows = append(rows, []string{w.Table, w.Partition, cmp.Or(w.Problem, "on")})
			}
			err = a.printTable([]string{"TABLE", "PARTITION", "TRIGGERS"}, rows)
		}
		if err == nil && slices.ContainsFunc(watched, func(w outbox.Watched) bool { return w.Problem != "" }) {
			return exitCode(1)
		}
		return err
	})
}
