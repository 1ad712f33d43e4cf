// Package pgtest gives tests a real PostgreSQL on loopback, started from the
// programs on PATH. It needs no TestMain: however the test binary ends, its
// servers are stopped and their folders deleted.
package pgtest

import (
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
)

// A Cluster is one PostgreSQL server.
type Cluster struct {
	// Addr is its host and port.
	Addr string

	bin, dir string
	password string
	owner    *syscall.Credential
	janitor  *exec.Cmd
	lifeline io.Closer
}

var defaults = []string{"listen_addresses='127.0.0.1'", "unix_socket_directories=''", "max_connections=200", "shared_buffers=64MB", "jit=off"}

// NewCluster starts a server for this test alone. Each setting is a line of postgresql.conf.
func NewCluster(t testing.TB, settings ...string) *Cluster {
	t.Helper()
	c, err := newCluster(Program(t, "initdb"), settings)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.destroy)
	return c
}

// Program returns the path of a program from a Debian or conda-forge package.
// Without it the test is skipped, or in CI fails.
func Program(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err == nil {
		path, err = filepath.EvalSymlinks(path)
	}
	if err != nil {
		stop := t.Skipf
		if os.Getenv("CI") == "true" {
			stop = t.Fatalf
		}
		stop("%s is not on PATH; install it as .ci/run does (Debian keeps PostgreSQL's programs in /usr/lib/postgresql/*/bin)", name)
	}
	return path
}

func newCluster(initdb string, settings []string) (*Cluster, error) {
	c, err := prepare(filepath.Dir(initdb), rand.Text())
	if err != nil {
		return nil, err
	}
	err = os.WriteFile(filepath.Join(c.dir, "password"), []byte(c.password), 0o644)
	if err == nil {
		err = c.run("initdb", "-D", "data", "-U", "postgres", "-A", "scram-sha-256", "--pwfile=password", "-E", "UTF8", "--no-locale", "--no-sync")
	}
	if err == nil {
		err = c.configure(append(defaults, settings...))
	}
	if err != nil {
		c.destroy()
		return nil, err
	}
	return c, nil
}

// prepare makes the cluster's folder, and a process that cleans up once the test binary's end of a pipe closes.
func prepare(bin, password string) (_ *Cluster, err error) {
	c := &Cluster{bin: bin, password: password}
	if c.Addr, err = FreeAddr(); err != nil {
		return nil, err
	}
	if c.dir, c.owner, err = Folder(); err != nil {
		return nil, err
	}
	c.janitor = c.command("/bin/sh", "-c", `read _; "$0" -D data -m immediate stop; rm -rf "$1"`, filepath.Join(bin, "pg_ctl"), c.dir)
	if c.lifeline, err = c.janitor.StdinPipe(); err == nil {
		err = c.janitor.Start()
	}
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(c.dir))
	}
	return c, nil
}

// FreeAddr returns a loopback address on which nothing listens.
func FreeAddr() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	return listener.Addr().String(), listener.Close()
}

// Folder makes a temporary folder for a program that refuses to run as root,
// and returns whom to run it as: nobody for root, and otherwise nil.
func Folder() (dir string, owner *syscall.Credential, err error) {
	if dir, err = os.MkdirTemp("", "pgtest"); err != nil || os.Geteuid() != 0 {
		return dir, nil, err
	}
	nobody, err := user.Lookup("nobody")
	if err != nil {
		return "", nil, err
	}
	uid, uidErr := strconv.ParseUint(nobody.Uid, 10, 32)
	gid, gidErr := strconv.ParseUint(nobody.Gid, 10, 32)
	return dir, &syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}, errors.Join(uidErr, gidErr, os.Chown(dir, int(uid), int(gid)))
}

// configure adds settings to postgresql.conf, where the last line wins, and starts the server.
func (c *Cluster) configure(settings []string) error {
	file, err := os.OpenFile(filepath.Join(c.dir, "data", "postgresql.conf"), os.O_APPEND|os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, port, _ := strings.Cut(c.Addr, ":")
	_, err = fmt.Fprintf(file, "%s\nport=%s\n", strings.Join(settings, "\n"), port)
	if err := errors.Join(err, file.Close()); err != nil {
		return err
	}
	return c.start()
}

func (c *Cluster) start() error {
	if err := c.run("pg_ctl", "-D", "data", "-l", "log", "-t", "300", "start"); err != nil {
		log, _ := os.ReadFile(filepath.Join(c.dir, "log")) // It may not have got so far.
		return fmt.Errorf("%w\n%s", err, log)
	}
	return nil
}

func (c *Cluster) destroy() {
	_ = c.lifeline.Close() // The janitor does the rest, and has nobody to report to.
	_ = c.janitor.Wait()
}

func (c *Cluster) command(path string, args ...string) *exec.Cmd {
	cmd := exec.Command(path, args...)
	cmd.Dir = c.dir
	cmd.Env = append(os.Environ(), "PGPASSWORD="+c.password)
	// In a group of its own, the janitor survives the Ctrl-C that ends the tests.
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: c.owner, Setpgid: true}
	return cmd
}

func (c *Cluster) run(program string, args ...string) error {
	if output, err := c.command(filepath.Join(c.bin, program), args...).CombinedOutput(); err != nil {
		return fmt.Errorf("%s (run as nobody if the tests are root): %w\n%s", program, err, output)
	}
	return nil
}

// Stop ends the server as a crash would.
func (c *Cluster) Stop(t testing.TB) {
	t.Helper()
	must(t, c.run("pg_ctl", "-D", "data", "-m", "immediate", "-t", "300", "stop"))
}

// Start starts a stopped server again, at the same address.
func (c *Cluster) Start(t testing.TB) {
	t.Helper()
	must(t, c.start())
}

// Standby starts an asynchronous replica of the server.
func (c *Cluster) Standby(t testing.TB) *Cluster {
	t.Helper()
	standby, err := prepare(c.bin, c.password)
	must(t, err)
	t.Cleanup(standby.destroy)
	host, port, _ := strings.Cut(c.Addr, ":")
	must(t, standby.run("pg_basebackup", "-D", "data", "-h", host, "-p", port, "-U", "postgres", "-R", "-c", "fast", "--no-sync"))
	must(t, standby.configure(nil))
	return standby
}

// Promote makes a standby a primary.
func (c *Cluster) Promote(t testing.TB) {
	t.Helper()
	must(t, c.run("pg_ctl", "-D", "data", "-t", "300", "promote"))
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
