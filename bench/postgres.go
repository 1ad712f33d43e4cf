package main

import (
	"context"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"syscall"

	"github.com/jackc/pgx/v5"

	"github.com/trilha-audit/trilha/bench/peer"
)

const (
	walSegmentBytes  = 16 << 20
	walBytesPerEvent = 4 << 10
)

// postgresSettings keep the table in memory and checkpoints out of a run.
var postgresSettings = []string{
	"fsync=on", "synchronous_commit=on",
	"shared_buffers=1GB", "wal_buffers=64MB", "min_wal_size=4GB", "max_wal_size=8GB", "checkpoint_timeout=30min",
	"random_page_cost=1.1", "jit=off",
}

// findPostgres returns the folder of PostgreSQL's programs: dir, or else the one on PATH.
func findPostgres(dir string) (string, error) {
	initdb, err := exec.LookPath(filepath.Join(dir, "initdb"))
	if err != nil {
		return "", fmt.Errorf("the recipe and trilha-postgres need PostgreSQL: %w\nInstall it, for example with "+
			"`micromamba create -p /opt/postgresql -c conda-forge postgresql`, and pass -postgres-bin /opt/postgresql/bin; "+
			"or leave them out with -contenders trilha,ceiling", err)
	}
	if initdb, err = filepath.EvalSymlinks(initdb); err != nil {
		return "", err
	}
	return filepath.Abs(filepath.Dir(initdb))
}

// A cluster is a PostgreSQL server of the benchmark's own. It listens only on a
// Unix socket in its private folder, which is also its fastest transport.
type cluster struct {
	*process
	url string
	// tablespace holds the contender's tables, TOAST and indexes, and nothing else.
	tablespace string
}

func startCluster(ctx context.Context, bin, dir string) (*cluster, error) {
	c := &cluster{
		url:        "postgres://postgres@/postgres?host=" + url.QueryEscape(dir) + "&port=5432",
		tablespace: filepath.Join(dir, "tablespace"),
	}
	if err := os.Mkdir(c.tablespace, 0o700); err != nil {
		return nil, err
	}
	owner, err := handOver(dir, c.tablespace)
	if err != nil {
		return nil, err
	}
	// An interrupted initdb would leave children writing to dir, so it may finish.
	background := context.WithoutCancel(ctx)
	initdb := command(background, dir, owner, filepath.Join(bin, "initdb"),
		"-D", "cluster", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale")
	if output, err := initdb.CombinedOutput(); err != nil {
		return nil, fmt.Errorf("initdb (as nobody when the benchmark is root, so that user must reach %s and %s): %w\n%s", bin, dir, err, output)
	}
	args := []string{"-D", "cluster", "-h", "", "-k", dir}
	for _, setting := range postgresSettings {
		args = append(args, "-c", setting)
	}
	c.process, err = start(ctx, command(background, dir, owner, filepath.Join(bin, "postgres"), args...), syscall.SIGINT,
		func(ctx context.Context) error { return c.exec(ctx, "SELECT") })
	return c, err
}

// handOver gives dirs to nobody when run as root, which PostgreSQL refuses to be.
func handOver(dirs ...string) (*syscall.Credential, error) {
	if os.Geteuid() != 0 {
		return nil, nil
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return nil, err
	}
	// These are always decimal on Linux.
	uid, _ := strconv.ParseUint(nobody.Uid, 10, 32)
	gid, _ := strconv.ParseUint(nobody.Gid, 10, 32)
	for _, dir := range dirs {
		if err := os.Chown(dir, int(uid), int(gid)); err != nil {
			return nil, err
		}
	}
	return &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, nil
}

// prepare creates the tablespace, and leaves WAL segments ready for reuse, as
// a server in service has them: a new one would zero each segment on the clock.
func (c *cluster) prepare(ctx context.Context, walBytes int) error {
	statements := []string{
		"CREATE TABLESPACE audit LOCATION $path$" + c.tablespace + "$path$",
		"ALTER DATABASE postgres SET default_tablespace = audit",
		"GRANT CREATE ON TABLESPACE audit TO PUBLIC",
	}
	for range walBytes / walSegmentBytes {
		statements = append(statements, "SELECT pg_logical_emit_message(false, '', ''), pg_switch_wal()")
	}
	return c.exec(ctx, append(statements, "CHECKPOINT")...)
}

func (c *cluster) exec(ctx context.Context, statements ...string) error {
	conn, err := pgx.Connect(ctx, c.url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	for _, statement := range statements {
		if _, err := conn.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// holds checks that the chain is unbroken, and as long as what was sent.
func (c *cluster) holds(ctx context.Context, sent tally) error {
	conn, err := pgx.Connect(ctx, c.url)
	if err != nil {
		return err
	}
	defer conn.Close(ctx)
	n, err := peer.CheckChain(ctx, conn)
	if err == nil && n != sent.events {
		return fmt.Errorf("acknowledged %d events, but holds %d", sent.events, n)
	}
	return err
}
