package cli

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"

	"github.com/trilha-audit/trilha/internal/config"
	"github.com/trilha-audit/trilha/internal/server"
	"github.com/trilha-audit/trilha/internal/store/postgres"
)

type postgresCmd struct {
	Setup postgresSetupCmd `cmd:"" help:"Create the schemas, and roles with no more rights than they need."`
}

type postgresSetupCmd struct {
	URL   string `arg:"" help:"The database, as a superuser or as its owner with CREATEROLE. PGPASSWORD may hold the password."`
	Vault string `placeholder:"URL" help:"Give the vault a login of its own in this database, which may be another. It is an administrator's URL too."`
	Roles string `default:"trilha" placeholder:"PREFIX" help:"What the roles' names start with (default: trilha). Use one for each installation in a cluster."`
}

func (postgresSetupCmd) Help() string {
	return `PREFIX_owner owns the schemas and cannot log in. PREFIX_server can append and read. PREFIX_vault can use the vault, and without --vault the server's role is a member of it.

It prints the settings for the servers. A new role's password is shown only this once. Run it again after upgrading Trilha: it keeps the data and the passwords.

Examples:

  trilha postgres setup 'postgres://postgres@db.example.com/trilha?sslmode=verify-full' > postgres.env
  trilha postgres setup 'postgres://postgres@db.example.com/trilha?sslmode=verify-full' --vault 'postgres://postgres@vault.example.com/vault?sslmode=verify-full'`
}

func (cmd postgresSetupCmd) Run(ctx context.Context, a *app) error {
	logins, err := postgres.Setup{URL: cmd.URL, VaultURL: cmd.Vault, Prefix: cmd.Roles}.Run(ctx)
	if logins.Server == nil {
		return err
	}
	if a.json {
		return errors.Join(err, a.printJSON(logins))
	}
	show := func(variable string, login *postgres.Login) {
		if login == nil {
			return
		}
		if login.IsNew {
			a.aside().printf("Created the login %s. Keep its URL secret: the password is not shown again.\n", login.Role)
		} else {
			a.aside().printf("%s keeps its password, which the URL leaves out.\n", login.Role)
		}
		a.printf("%s='%s'\n", variable, login.URL)
	}
	show("TRILHA_POSTGRES_URL", logins.Server)
	show("TRILHA_POSTGRES_VAULT_URL", logins.Vault)
	return err
}

type migrateCmd struct {
	Data     string `placeholder:"DIR" help:"The data folder (default: ./trilha-data)."`
	Postgres string `placeholder:"URL" help:"The empty database to move to (default: TRILHA_POSTGRES_URL)."`
	Config   string `placeholder:"FILE" help:"The server's configuration file (default: TRILHA_CONFIG, or none)."`
}

func (migrateCmd) Help() string {
	return `It verifies every trail, closes the embedded log for good, copies it with its vault, and verifies the copy. Hashes, keys and tokens stay the same. If it is interrupted, run it again: it goes on from where it stopped.

TRILHA_POSTGRES_VAULT_URL names a separate database for the vault.

Examples:

  trilha migrate --postgres 'postgres://trilha_server@db.example.com/trilha?sslmode=verify-full'
  trilha migrate --data /var/lib/trilha --config /etc/trilha/trilha.yaml`
}

func (cmd migrateCmd) Run(ctx context.Context, a *app) error {
	cfg, err := config.Load(cmd.Config, a.environ)
	if err != nil {
		return err
	}
	if cfg.Data, cfg.Postgres = cmp.Or(cmd.Data, cfg.Data), cmp.Or(cmd.Postgres, cfg.Postgres); cfg.Postgres == "" {
		return errors.New("there is no database to move to; give its URL as --postgres or TRILHA_POSTGRES_URL")
	}
	steps, stop := a.steps()
	moved, err := server.Migrate(ctx, cfg, steps)
	if stop(); err != nil {
		return err
	}
	if a.json {
		return a.printJSON(map[string]any{"trails": moved})
	}
	for _, trail := range moved {
		a.printf("Moved %s: %s, verified in PostgreSQL.\n", trail.Name, count(trail.Records, "record"))
	}
	a.printf("\nStart trilha serve with the same data folder, which has the keys, and the database's URL.\n")
	a.printf("Once the database is backed up, delete %s. Erasure does not reach the personal data in it.\n", filepath.Join(cfg.Data, server.MigratedDir))
	return nil
}
