package postgres

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/trilha-audit/trilha/internal/pgtest"
	"github.com/trilha-audit/trilha/internal/store/storetest"
	"github.com/trilha-audit/trilha/internal/trail"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it never happened that %s", what)
		}
	}
}

func open(t testing.TB, opts Options) *Store {
	t.Helper()
	s, err := Open(t.Context(), opts)
	must(t, err)
	t.Cleanup(func() { must(t, s.Close()) })
	return s
}

// production returns the options of a server's lesser role.
func production(t testing.TB, db pgtest.Database) Options {
	t.Helper()
	logins, err := Setup{URL: db.SuperuserURL, Prefix: db.Name}.Run(t.Context())
	must(t, err)
	return Options{URL: logins.Server.URL}
}

func value[T any](t testing.TB, url, sql string) (v T) {
	t.Helper()
	conn := pgtest.Connect(t, url)
	must(t, conn.QueryRow(t.Context(), sql).Scan(&v))
	must(t, conn.Close(t.Context()))
	return v
}

func entry(index int64) []trail.Entry {
	return []trail.Entry{storetest.Sealed(index, `{}`, storetest.Now)}
}

// An engine shares a database with those of other tests, under other trails' names.
type engine struct {
	*Store
	t *testing.T
}

func (e *engine) Trail(name string) trail.Storage { return e.Store.Trail(e.t.Name() + name) }

func (e *engine) Restart() {
	must(e.t, e.Close())
	e.Store = open(e.t, e.opts)
}

var arrangements = map[string]func(*testing.T) Options{
	"LesserRole":    func(t *testing.T) Options { return production(t, pgtest.New(t)) },
	"SeparateVault": func(t *testing.T) Options { return Options{URL: pgtest.New(t).URL, VaultURL: pgtest.New(t).URL} },
	"PgBouncer":     func(t *testing.T) Options { return Options{URL: startPgBouncer(t, pgtest.New(t).URL)} },
}

func TestContract(t *testing.T) {
	t.Parallel()
	for name, arrange := range arrangements {
		t.Run(name, func(t *testing.T) {
			if t.Parallel(); testing.Short() && name != "LesserRole" {
				t.Skip("one arrangement is enough with -short")
			}
			opts := arrange(t)
			storetest.Run(t, func(t *testing.T) storetest.Engine { return &engine{open(t, opts), t} })
			storetest.RunShared(t, func(t *testing.T) storetest.Servers {
				links := []*pgtest.Link{pgtest.NewLink(t, opts.URL)}
				linked := Options{URL: links[0].URL}
				if opts.VaultURL != "" {
					links = append(links, pgtest.NewLink(t, opts.VaultURL))
					linked.VaultURL = links[1].URL
				}
				each := func(do func(*pgtest.Link)) func() {
					return func() {
						for _, link := range links {
							do(link)
						}
					}
				}
				return storetest.Servers{A: open(t, linked).Trail(t.Name()), B: open(t, opts).Trail(t.Name()), Freeze: each((*pgtest.Link).Freeze), Thaw: each((*pgtest.Link).Thaw)}
			})
		})
	}
}

// startPgBouncer pools by transaction, and wipes a session after each.
func startPgBouncer(t *testing.T, to string) string {
	program := pgtest.Program(t, "pgbouncer")
	u, err := url.Parse(to)
	must(t, err)
	dir, owner, err := pgtest.Folder()
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	password, _ := u.User.Password()
	target := fmt.Sprintf("host=%s port=%s user=%s password=%s", u.Hostname(), u.Port(), u.User.Username(), password)
	u.Host, err = pgtest.FreeAddr()
	must(t, err)
	must(t, os.WriteFile(filepath.Join(dir, "ini"), fmt.Appendf(nil, "[databases]\n* = %s\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = %s\n"+
		"unix_socket_dir =\nauth_type = any\npool_mode = transaction\nserver_reset_query_always = 1\n", target, u.Port()), 0o644))
	cmd := exec.Command("/bin/sh", "-c", `"$0" ini & read _; kill -KILL $!`, program)
	cmd.Dir, cmd.SysProcAttr = dir, &syscall.SysProcAttr{Credential: owner}
	lifeline, err := cmd.StdinPipe()
	must(t, errors.Join(err, cmd.Start()))
	t.Cleanup(func() { must(t, errors.Join(lifeline.Close(), cmd.Wait())) })
	eventually(t, "PgBouncer answers", func() bool {
		conn, err := pgx.Connect(t.Context(), u.String())
		return err == nil && conn.Close(t.Context()) == nil
	})
	return u.String()
}

func TestServersThatStartTogetherMigrateOnce(t *testing.T) {
	t.Parallel()
	db, opened := pgtest.New(t), make(chan error)
	pgtest.Exec(t, db.URL, "ALTER DATABASE "+db.Name+" SET default_transaction_isolation = serializable")
	if _, err := Open(t.Context(), Options{URL: db.URL, ReadOnly: true}); !errors.Is(err, ErrNeedsSetup) {
		t.Errorf("a reader of an empty database gets %v", err)
	}
	for range 6 {
		go func() {
			s, err := Open(t.Context(), Options{URL: db.URL})
			if err == nil {
				err = errors.Join(s.Ready(t.Context()), s.Close())
			}
			opened <- err
		}()
	}
	for range 6 {
		if err := <-opened; err != nil {
			t.Error(err)
		}
	}
	if err := open(t, Options{URL: db.URL, ReadOnly: true}).Trail("a").Log.Commit(t.Context(), entry(0), []byte("one")); !errors.Is(err, errReadOnly) {
		t.Errorf("a reader's commit gives %v", err)
	}
	pgtest.Exec(t, db.URL, "INSERT INTO trilha_vault.migrations VALUES (1000)")
	if _, err := Open(t.Context(), Options{URL: db.URL}); !errors.Is(err, ErrNewerSchema) {
		t.Errorf("a newer schema gives %v", err)
	}
}

func TestNoErrorRepeatsAPassword(t *testing.T) {
	t.Parallel()
	db := pgtest.New(t)
	u, err := url.Parse(db.URL)
	must(t, err)
	closed, err := pgtest.FreeAddr()
	must(t, err)
	for _, bad := range []string{
		"postgres://" + db.Name + ":hunter2@" + u.Host + "/" + db.Name, "postgres://u:hunter2@" + closed + "/d", "postgres://u:hunter2@127.0.0.1:port/d",
		"postgres://u:a/hunter2@" + closed + "/d", "postgres://u:a@hunter2@" + closed + "/d", "postgres://u:hunter2%zz@" + closed + "/d",
		"postgres://u:hunter2@" + closed + "/d?sslmode=wrong", "postgress://u:hunter2@" + closed + "/d?sslmode=disable", "host=127.0.0.1 password='hunter2",
	} {
		for _, opts := range []Options{{URL: bad}, {URL: db.URL, VaultURL: bad}} {
			if _, err := Open(t.Context(), opts); err == nil || strings.Contains(err.Error(), "hunter2") {
				t.Errorf("%s gives %v", bad, err)
			}
		}
	}
}

func TestAnAppendMakesItsPartitionWithAGuard(t *testing.T) {
	t.Parallel()
	db := pgtest.New(t)
	s := open(t, production(t, db))
	const width = 25_000_000
	pgtest.Exec(t, db.SuperuserURL, fmt.Sprintf("INSERT INTO trilha.records VALUES ('a', %[1]d, ''), ('b', %[1]d, '')", width-2))
	done := make(chan error)
	for _, name := range []string{"a", "b"} {
		go func() {
			done <- s.Trail(name).Log.Commit(t.Context(), append(entry(width-1), entry(width)...), []byte("head"))
		}()
	}
	must(t, errors.Join(<-done, <-done))
	if size, _, err := s.Trail("a").Log.Head(t.Context()); err != nil || size != width+1 || value[int](t, db.SuperuserURL, "SELECT count(*) FROM trilha.records_1") != 2 {
		t.Errorf("the size is %d, %v", size, err)
	}
	wantFindings(t, s)
	wantRefused(t, db.SuperuserURL, "DELETE FROM trilha.records_1")
}

func TestALongTurnIsKeptAlive(t *testing.T) {
	t.Parallel()
	storage := open(t, Options{URL: pgtest.New(t).URL}).Trail("a")
	must(t, storage.Shared.Turn(t.Context(), func(turn context.Context, _ trail.Marks) error {
		time.Sleep(stallLimit + time.Second)
		return storage.Log.Commit(turn, entry(0), []byte("one"))
	}))
}

func TestAServerThatFreezesInMidMessageIsEvicted(t *testing.T) {
	t.Parallel()
	opts := production(t, pgtest.New(t))
	link := pgtest.NewLink(t, opts.URL)
	a, b := open(t, Options{URL: link.URL}).Trail("a"), open(t, opts).Trail("a")
	defer link.Thaw()
	frozen, ended := link.FreezeAfter(1<<19), make(chan error, 1)
	go func() {
		ended <- a.Log.Commit(t.Context(), []trail.Entry{{Seal: []byte("seal"), Record: make([]byte, 1<<20)}}, []byte("A"))
	}()
	<-frozen
	must(t, b.Log.Commit(t.Context(), entry(0), []byte("B")))
	if link.Thaw(); !errors.Is(<-ended, trail.ErrUnreachable) {
		t.Error("the frozen commit did not fail as one to try again")
	}
}

func TestReadinessProbesTakeOneConnection(t *testing.T) {
	t.Parallel()
	s, probes := open(t, Options{URL: pgtest.New(t).URL}), new(sync.WaitGroup)
	for range 200 {
		probes.Go(func() { _ = s.Ready(t.Context()) }) // A loaded machine may make one late.
	}
	probes.Wait()
	if taken := s.log.leases.Stat().TotalConns(); taken > 2 {
		t.Errorf("the probes took %d of the leases' connections", taken)
	}
}
