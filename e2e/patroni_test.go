//go:build linux && patroni

package e2e

import (
	"encoding/json/v2"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/trilha-audit/trilha/internal/pgtest"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
	"github.com/trilha-audit/trilha/internal/store/postgres"
)

// This test needs Debian's patroni and etcd-server, and about two minutes:
//
//	go test -tags patroni -run Patroni -v ./e2e

const patroniConfig = `
scope: trilha
name: NAME
restapi: {listen: "API", connect_address: "API"}
etcd3: {host: "ETCD"}
watchdog: {mode: "off"}
bootstrap:
  dcs: {ttl: 20, loop_wait: 2, retry_timeout: 8, synchronous_mode: true, synchronous_mode_strict: true}
  initdb: [{encoding: UTF8}, no-locale]
postgresql:
  listen: "ADDR"
  connect_address: "ADDR"
  data_dir: DIR/NAME
  bin_dir: BIN
  pgpass: DIR/NAME.pgpass
  basebackup: {checkpoint: fast}
  parameters: {unix_socket_directories: DIR}
  pg_hba: [host all all 127.0.0.1/32 scram-sha-256, host replication all 127.0.0.1/32 scram-sha-256]
  authentication:
    superuser: {username: postgres, password: only-a-test}
    replication: {username: replicator, password: only-a-test}
`

// A patroni is three PostgreSQL nodes and their etcd, all on loopback.
type patroni struct {
	t     *testing.T
	dir   string
	owner *syscall.Credential
	log   *st.Log
	nodes map[string]*node
}

type node struct {
	addr, api, dataDir string
	agent              *exec.Cmd
}

func freeAddr(t *testing.T) string {
	addr, err := pgtest.FreeAddr()
	st.Check(t, err)
	return addr
}

func startPatroni(t *testing.T) *patroni {
	agent, etcd, bin := pgtest.Program(t, "patroni"), pgtest.Program(t, "etcd"), filepath.Dir(pgtest.Program(t, "initdb"))
	p := &patroni{t: t, log: new(st.Log), nodes: map[string]*node{}}
	var err error
	p.dir, p.owner, err = pgtest.Folder()
	st.Check(t, err)
	t.Cleanup(func() { st.Check(t, os.RemoveAll(p.dir)) })

	store, peer := freeAddr(t), "http://"+freeAddr(t)
	p.start(etcd, "--data-dir=etcd", "--listen-client-urls=http://"+store, "--advertise-client-urls=http://"+store,
		"--listen-peer-urls="+peer, "--initial-advertise-peer-urls="+peer, "--initial-cluster=default="+peer)
	for _, name := range []string{"a", "b", "c"} {
		n := &node{addr: freeAddr(t), api: freeAddr(t), dataDir: filepath.Join(p.dir, name)}
		config := strings.NewReplacer("NAME", name, "API", n.api, "ETCD", store, "ADDR", n.addr, "DIR", p.dir, "BIN", bin).Replace(patroniConfig)
		st.Check(t, os.WriteFile(n.dataDir+".yaml", []byte(config), 0o644))
		n.agent, p.nodes[name] = p.start(agent, n.dataDir+".yaml"), n
		t.Cleanup(n.kill)
	}
	return p
}

func (p *patroni) start(program string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(p.t.Context(), program, args...)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = p.dir, []string{"PATH=/usr/bin:/bin"}, p.log, p.log
	cmd.SysProcAttr, cmd.WaitDelay = &syscall.SysProcAttr{Credential: p.owner}, time.Second
	st.Check(p.t, cmd.Start())
	p.t.Cleanup(func() { _ = cmd.Wait() }) // The end of the test's context has killed it.
	return cmd
}

// kill ends the agent and all of PostgreSQL at once, as the loss of their machine would.
func (n *node) kill() {
	_ = n.agent.Process.Kill() // Any of these may be gone already.
	pidFile := filepath.Join(n.dataDir, "postmaster.pid")
	lines, _ := os.ReadFile(pidFile)
	postmaster, _, _ := strings.Cut(string(lines), "\n")
	children, _ := os.ReadFile(fmt.Sprintf("/proc/%[1]s/task/%[1]s/children", postmaster))
	for pid := range strings.FieldsSeq(postmaster + " " + string(children)) {
		if id, err := strconv.Atoi(pid); err == nil && id > 0 {
			_ = syscall.Kill(id, syscall.SIGKILL)
		}
	}
	_ = os.Remove(pidFile) // So that a second call cannot hit a reused id.
}

// awaitPrimary returns the primary, once it has that many standbys, one of them synchronous.
func (p *patroni) awaitPrimary(standbys int) (name string) {
	type standby struct {
		SyncState string `json:"sync_state"`
	}
	client := http.Client{Timeout: 5 * time.Second, Transport: new(http.Transport)}
	for deadline := time.Now().Add(3 * time.Minute); time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
		for name, n := range p.nodes {
			resp, err := client.Get("http://" + n.api + "/primary")
			if err != nil {
				continue
			}
			var status struct {
				Replication []standby `json:"replication"`
			}
			err = json.UnmarshalRead(resp.Body, &status)
			st.Check(p.t, resp.Body.Close())
			if err == nil && resp.StatusCode == http.StatusOK && len(status.Replication) == standbys && slices.Contains(status.Replication, standby{"sync"}) {
				return name
			}
		}
	}
	p.t.Fatalf("there is no primary with a synchronous standby:\n%s", p.log)
	return ""
}

func TestPatroniLosesItsPrimaryUnderLoad(t *testing.T) {
	p := startPatroni(t)
	first := p.awaitPrimary(2)
	hosts := p.nodes["a"].addr + "," + p.nodes["b"].addr + "," + p.nodes["c"].addr
	logins, err := postgres.Setup{URL: "postgres://postgres:only-a-test@" + hosts + "/postgres?sslmode=disable", Prefix: "trilha"}.Run(t.Context())
	st.Check(t, err)

	c := &cluster{workplace: newWorkplace(t)}
	c.postgres = logins.Server.URL
	for i := range c.servers {
		c.servers[i].Store(c.serve())
	}
	for i := range writers {
		c.writing.Go(func() { c.write(i) })
	}
	t.Cleanup(c.stopWriting)
	c.awaitAnswers(2000)

	p.nodes[first].kill()
	killed, before := time.Now(), c.answered.Load()
	c.servers[0].Load().Get("/readyz").Refused(http.StatusServiceUnavailable)
	second := p.awaitPrimary(1)
	promoted := time.Since(killed)
	c.awaitAnswers(writers + 1) // More than can have been under way.
	t.Logf("%s was killed after %d requests. %s had a synchronous standby after %.1f s, and appends resumed after %.1f s",
		first, before, second, promoted.Seconds(), time.Since(killed).Seconds())
	c.awaitAnswers(2000)
	c.servers[0].Load().Get("/readyz").OK()
	c.check()
}
