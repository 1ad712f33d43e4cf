package pgtest

import (
	"context"
	"crypto/rand"
	"fmt"
	"net/url"
	"strings"
	"sync"
	"testing"

	"github.com/jackc/pgx/v5"
)

// A Database is new and empty, and belongs to one test.
type Database struct {
	// Name is that of the database and of its owner.
	Name string
	// URL connects as its owner, who is no superuser. It has a password, and a query to which more can be added with &.
	URL string
	// SuperuserURL connects to it as the superuser.
	SuperuserURL string
}

var shared struct {
	sync.Once
	cluster *Cluster
	err     error
}

// New creates a database in the cluster that all tests of the binary share.
func New(t testing.TB) Database {
	t.Helper()
	initdb := Program(t, "initdb")
	shared.Do(func() { shared.cluster, shared.err = newCluster(initdb, nil) })
	must(t, shared.err)
	return shared.cluster.NewDatabase(t)
}

// NewDatabase creates a database, which lasts as long as the cluster.
func (c *Cluster) NewDatabase(t testing.TB) Database {
	t.Helper()
	name, password := "t"+strings.ToLower(rand.Text()[:12]), rand.Text()
	Exec(t, c.URL("postgres", c.password, "postgres"),
		fmt.Sprintf("CREATE ROLE %s LOGIN PASSWORD '%s'", name, password),
		fmt.Sprintf("CREATE DATABASE %[1]s OWNER %[1]s", name))
	return Database{Name: name, URL: c.URL(name, password, name), SuperuserURL: c.URL("postgres", c.password, name)}
}

// URL returns the address of one of the cluster's databases, for a role.
func (c *Cluster) URL(role, password, database string) string {
	return (&url.URL{Scheme: "postgres", User: url.UserPassword(role, password), Host: c.Addr, Path: database, RawQuery: "sslmode=disable"}).String()
}

// Connect returns a connection that is closed when the test ends.
func Connect(t testing.TB, url string) *pgx.Conn {
	t.Helper()
	conn, err := pgx.Connect(context.Background(), url)
	must(t, err)
	t.Cleanup(func() { _ = conn.Close(context.Background()) }) // The server may be gone by then.
	return conn
}

// Exec runs statements in one session, each in a transaction of its own.
func Exec(t testing.TB, url string, statements ...string) {
	t.Helper()
	conn := Connect(t, url)
	for _, statement := range statements {
		if _, err := conn.Exec(context.Background(), statement); err != nil {
			t.Fatalf("%s: %v", statement, err)
		}
	}
	must(t, conn.Close(context.Background()))
}
