package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/pgurl"
	"github.com/trilha-audit/trilha/outbox"
)

type outboxFlags struct {
	Database string `placeholder:"URL" help:"The application's PostgreSQL database (default: TRILHA_OUTBOX_URL). Keep a password out of the command: use that variable, PGPASSWORD or ~/.pgpass."`
}

// use connects to the application's database for the length of work.
func (f outboxFlags) use(ctx context.Context, a *app, work func(*pgxpool.Pool) error) error {
	url := cmp.Or(f.Database, a.getenv("TRILHA_OUTBOX_URL"))
	if url == "" {
		return errors.New("name the application's database with --database or TRILHA_OUTBOX_URL, like postgres://relay@localhost/payments")
	}
	cfg, err := pgurl.Parse(url)
	if err != nil {
		return err
	}
	cfg.ConnConfig.ConnectTimeout = cmp.Or(cfg.ConnConfig.ConnectTimeout, 10*time.Second)
	db, err := pgxpool.NewWithConfig(ctx, cfg)
	if err != nil {
		return err
	}
	defer db.Close()
	return work(db)
}

type relayCmd struct {
	Outbox outboxFlags `embed:""`

	Run     relayRunCmd     `cmd:"" default:"withargs" help:"Deliver events and report findings until stopped. This is the default."`
	Install relayInstallCmd `cmd:"" help:"Create or upgrade the outbox, and grant roles their rights."`
	Status  relayStatusCmd  `cmd:"" help:"Count the rows that wait or were set aside."`
	List    relayListCmd    `cmd:"" help:"List the rows that were set aside or keep failing."`
	Show    relayShowCmd    `cmd:"" help:"Print a listed row's event, unmasked."`
	Retry   relayRetryCmd   `cmd:"" help:"Hand listed rows back to the relay."`
	Discard relayDiscardCmd `cmd:"" help:"Delete listed rows for ever."`
}

func (relayCmd) Help() string {
	return `An application calls trilha_outbox.record in the transaction of its own change. The relay delivers what was committed, once, with a writer's token.

Examples:

  trilha relay install --database postgres://admin@localhost/payments --app payments_api --relay trilha_relay
  trilha relay --database postgres://trilha_relay@localhost/payments`
}

type relayRunCmd struct {
	Once bool `help:"Deliver and report what is waiting, and stop. Exit 1 if a row is left."`
}

func (relayRunCmd) Help() string {
	return `Several relays may run on one outbox, and any may be killed. A relay outlasts outages of the database and of the server.

Examples:

  trilha relay --database postgres://trilha_relay@localhost/payments
  trilha relay --once`
}

func (cmd relayRunCmd) Run(ctx context.Context, a *app, parent *relayCmd) error {
	return parent.Outbox.use(ctx, a, func(db *pgxpool.Pool) error {
		opts, err := a.clientOptions()
		if err != nil {
			return err
		}
		opts.RetryFor = -1
		client, err := trilha.NewClient(opts)
		if err != nil {
			return err
		}
		defer client.Close()
		relay := outbox.Relay{DB: db, Client: client, Log: slog.New(slog.NewTextHandler(a.notes, nil))}
		if a.json {
			relay.Log = slog.New(slog.NewJSONHandler(a.notes, nil))
		}
		if !cmd.Once {
			return relay.Run(ctx)
		}
		return drain(ctx, a, relay)
	})
}

func drain(ctx context.Context, a *app, relay outbox.Relay) (err error) {
	var outcome struct {
		Delivered int `json:"delivered"`
		outbox.Status
	}
	if outcome.Delivered, err = relay.Drain(ctx); err != nil {
		return fmt.Errorf("%w\nDelivered %s; the rest wait in the outbox", err, count(outcome.Delivered, "event"))
	}
	if outcome.Status, err = outbox.ReadStatus(ctx, relay.DB); err != nil {
		return err
	}
	if a.json {
		err = a.printJSON(outcome)
	} else {
		a.printf("Delivered %s.\n", count(outcome.Delivered, "event"))
		a.printOutboxStatus(outcome.Status)
	}
	if err == nil && outcome.Waiting+outcome.SetAside > 0 {
		return exitCode(1)
	}
	return err
}

type relayInstallCmd struct {
	App   []string `sep:"none" placeholder:"ROLE" help:"A PostgreSQL role that may record, and nothing else. May be repeated."`
	Relay []string `sep:"none" placeholder:"ROLE" help:"A PostgreSQL role for relays, which may read and delete rows. May be repeated."`
}

func (relayInstallCmd) Help() string {
	return `It creates the schema trilha_outbox, owned by the role that connects. Run it again to add a role, or after upgrading Trilha. Roles of earlier runs keep their rights, and every other right on the outbox is revoked.

Examples:

  trilha relay install --database postgres://admin@localhost/payments --app payments_api --relay trilha_relay`
}

func (cmd relayInstallCmd) Run(ctx context.Context, a *app, parent *relayCmd) error {
	return parent.Outbox.use(ctx, a, func(db *pgxpool.Pool) error {
		roles, err := outbox.Install(ctx, db, outbox.Roles{Apps: cmd.App, Relays: cmd.Relay})
		if err != nil {
			return err
		}
		return printAnswer(a, roles, func(outbox.Roles) error {
			a.printf("The outbox is installed, in the schema trilha_outbox.\n")
			a.printf("May record: %s\n", cmp.Or(strings.Join(roles.Apps, ", "), "only its owner; add a role with --app"))
			a.printf("May relay:  %s\n", cmp.Or(strings.Join(roles.Relays, ", "), "only its owner; add a role with --relay"))
			return nil
		})
	})
}
