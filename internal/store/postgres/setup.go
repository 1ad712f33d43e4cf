package postgres

import (
	"cmp"
	"context"
	"crypto/hmac"
	"crypto/pbkdf2"
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"net"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

// A Setup says where to create the schemas and their roles.
type Setup struct {
	// URL is that of an administrator: a superuser, or the database's owner with CREATEROLE.
	URL string
	// VaultURL, unless empty, is an administrator's for the vault's database, which may be the same one.
	// The vault's role then has a login of its own.
	VaultURL string
	// Prefix starts the roles' names.
	Prefix string
}

// A Login is how servers connect as a role.
type Login struct {
	Role string `json:"role"`
	// URL has a password only if the login is new.
	URL   string `json:"url"`
	IsNew bool   `json:"new"`
}

// Logins are what a Setup gives servers.
type Logins struct {
	Server *Login `json:"server,omitzero"`
	Vault  *Login `json:"vault,omitzero"`
}

var rolePrefix = regexp.MustCompile(`^[a-z][a-z0-9_]{0,49}$`)

// Run creates or upgrades the schemas under an owner that cannot log in. It can
// be repeated. Even with an error it returns the logins that it has created.
func (s Setup) Run(ctx context.Context) (logins Logins, err error) {
	if !rolePrefix.MatchString(s.Prefix) {
		return logins, errors.New("the roles' prefix must be a lower-case letter followed by up to 49 more, digits or underscores")
	}
	owner, server, vault := s.Prefix+"_owner", s.Prefix+"_server", s.Prefix+"_vault"
	if s.VaultURL == "" {
		logins.Server, err = setUp(ctx, s.URL, server, func(a administrator) error {
			return a.inOrder(a.checkVaultIsNotApart(vault), a.createRole(vault), a.install(logSchema, owner, server), a.install(vaultSchema, owner, vault), a.exec("GRANT "+vault+" TO "+server))
		})
		return logins, err
	}
	logins.Server, err = setUp(ctx, s.URL, server, func(a administrator) error {
		return a.inOrder(a.install(logSchema, owner, server),
			a.exec(fmt.Sprintf("DO $$ BEGIN IF pg_has_role('%[2]s', to_regrole('%[1]s'), 'MEMBER') THEN REVOKE %[1]s FROM %[2]s; END IF; END $$", vault, server)))
	})
	if err != nil {
		return logins, err
	}
	if logins.Vault, err = setUp(ctx, s.VaultURL, vault, func(a administrator) error { return a.install(vaultSchema, owner, vault)() }); err != nil {
		return logins, fmt.Errorf("the vault's database: %w", err)
	}
	return logins, nil
}

// setUp gives role a login, and calls do in the same transaction.
func setUp(ctx context.Context, adminURL, role string, do func(administrator) error) (*Login, error) {
	db, err := connect(ctx, adminURL, "")
	if err != nil {
		return nil, err
	}
	defer db.each((*pgxpool.Pool).Close)
	var password string
	err = db.inSetup(ctx, func(tx pgx.Tx) (err error) {
		a := administrator{ctx, tx}
		if password, err = a.createLogin(role); err != nil {
			return err
		}
		return do(a)
	})
	if codeOf(err) == codeForbidden {
		return nil, fmt.Errorf("%w; connect as a superuser, or as the database's owner if that role has CREATEROLE", err)
	}
	if err != nil {
		return nil, err
	}
	return &Login{Role: role, URL: loginURL(adminURL, &db.calls.Config().ConnConfig.Config, role, password), IsNew: password != ""}, nil
}

type administrator struct {
	ctx context.Context
	tx  pgx.Tx
}

type step func() error

func (administrator) inOrder(steps ...step) (err error) {
	for i := 0; i < len(steps) && err == nil; i++ {
		err = steps[i]()
	}
	return err
}

func (a administrator) exec(script string) step {
	return func() error {
		_, err := a.tx.Exec(a.ctx, script)
		return err
	}
}

func (a administrator) createRole(role string) step {
	return a.exec(fmt.Sprintf("DO $$ BEGIN IF to_regrole('%[1]s') IS NULL THEN CREATE ROLE %[1]s; END IF; END $$", role))
}

// checkVaultIsNotApart keeps a forgotten option from giving the server's role the vault.
func (a administrator) checkVaultIsNotApart(role string) step {
	return func() error {
		var canLogIn, isElsewhere bool
		err := a.tx.QueryRow(a.ctx, `SELECT EXISTS (SELECT FROM pg_roles WHERE rolname = $1 AND rolcanlogin),
			to_regnamespace($3) IS NULL AND EXISTS (SELECT FROM pg_tables WHERE schemaname = $2)`, role, logSchema, vaultSchema).Scan(&canLogIn, &isElsewhere)
		switch {
		case isElsewhere:
			return errors.New("this database has a log, and its vault is in another; give that one's URL as --vault. Nothing was changed")
		case canLogIn:
			return fmt.Errorf("the role %s has a login of its own, so give --vault again, or other --roles for another installation. Nothing was changed", role)
		}
		return err
	}
}

// createLogin returns no password if the role could log in already.
func (a administrator) createLogin(role string) (password string, err error) {
	if err := a.createRole(role)(); err != nil {
		return "", err
	}
	var canLogIn bool
	if err := a.tx.QueryRow(a.ctx, "SELECT rolcanlogin FROM pg_roles WHERE rolname = $1", role).Scan(&canLogIn); err != nil || canLogIn {
		return "", err
	}
	password = rand.Text()
	verifier, err := scramVerifier(password)
	if err != nil {
		return "", err
	}
	return password, a.exec(fmt.Sprintf("ALTER ROLE %s LOGIN PASSWORD '%s'", role, verifier))()
}

// handOver gives the owner a schema, and whatever a server has created in it by itself.
const handOver = `
GRANT %[2]s TO CURRENT_USER;
CREATE SCHEMA IF NOT EXISTS %[1]s;
ALTER SCHEMA %[1]s OWNER TO %[2]s;
DO $$
DECLARE
	part text;
BEGIN
	FOR part IN SELECT 'TABLE ' || oid::regclass FROM pg_class WHERE relnamespace = '%[1]s'::regnamespace AND relkind IN ('r', 'p') AND relowner <> '%[2]s'::regrole
		UNION ALL SELECT 'FUNCTION ' || oid::regprocedure FROM pg_proc WHERE pronamespace = '%[1]s'::regnamespace AND proowner <> '%[2]s'::regrole
	LOOP
		EXECUTE 'ALTER ' || part || ' OWNER TO %[2]s';
	END LOOP;
	EXECUTE format('GRANT CONNECT ON DATABASE %%I TO %[3]s', current_database());
END $$;
SET LOCAL ROLE %[2]s`

// grants let a role call every function. Only those that run as their definer can change anything.
const grants = `
REVOKE ALL ON SCHEMA %[1]s FROM PUBLIC, %[2]s;
REVOKE ALL ON ALL TABLES IN SCHEMA %[1]s FROM PUBLIC, %[2]s;
GRANT USAGE ON SCHEMA %[1]s TO %[2]s;
GRANT SELECT ON ALL TABLES IN SCHEMA %[1]s TO %[2]s;
GRANT EXECUTE ON ALL FUNCTIONS IN SCHEMA %[1]s TO %[2]s;`

func (a administrator) install(schema, owner, user string) step {
	allowed := fmt.Sprintf(grants, schema, user)
	if schema == logSchema {
		allowed += "GRANT INSERT ON trilha.search TO " + user + ";"
	}
	return func() error {
		return a.inOrder(a.createRole(owner), a.exec(fmt.Sprintf(handOver, schema, owner, user)),
			func() error { return upgrade(a.ctx, a.tx, schema, true) }, a.exec(allowed+"SET LOCAL ROLE NONE"))
	}
}

// scramVerifier returns what PostgreSQL stores for a password (RFC 5803), so that its log never sees the password itself.
func scramVerifier(password string) (string, error) {
	const iterations = 4096
	salt := []byte(rand.Text())
	salted, err := pbkdf2.Key(sha256.New, password, salt, iterations, sha256.Size)
	key := func(name string) []byte {
		mac := hmac.New(sha256.New, salted)
		mac.Write([]byte(name))
		return mac.Sum(nil)
	}
	stored, encode := sha256.Sum256(key("Client Key")), base64.StdEncoding.EncodeToString
	return fmt.Sprintf("SCRAM-SHA-256$%d:%s$%s:%s", iterations, encode(salt), encode(stored[:]), encode(key("Server Key"))), err
}

// loginURL takes from the administrator's URL only where the database is, and how to trust it.
func loginURL(adminURL string, config *pgconn.Config, role, password string) string {
	u := url.URL{Scheme: "postgres", User: url.User(role), Path: "/" + cmp.Or(config.Database, config.User)}
	if password != "" {
		u.User = url.UserPassword(role, password)
	}
	_, rawQuery, _ := strings.Cut(adminURL, "?")
	given, _ := url.ParseQuery(rawQuery) // What does not parse is left out.
	kept := url.Values{}
	for _, name := range []string{"sslmode", "sslrootcert"} {
		if given.Has(name) {
			kept[name] = given[name]
		}
	}
	if strings.HasPrefix(config.Host, "/") {
		kept.Set("host", config.Host)
		kept.Set("port", strconv.Itoa(int(config.Port)))
	} else {
		var hosts []string
		for _, host := range append([]*pgconn.FallbackConfig{{Host: config.Host, Port: config.Port}}, config.Fallbacks...) {
			hosts = append(hosts, net.JoinHostPort(host.Host, strconv.Itoa(int(host.Port))))
		}
		u.Host = strings.Join(slices.Compact(hosts), ",")
	}
	u.RawQuery = kept.Encode()
	return u.String()
}
