//go:build unix

package e2e

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/trilha-audit/trilha"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
)

// A language has a client under clients/, with tests of its own and a program that pays.
type language struct {
	dir, program, types string
	test, pay           []string
}

var languages = []language{
	{"python", "python3", "trilha/events.py", []string{"-B", "-m", "unittest", "discover", "tests"}, []string{"-B", "tests/pay.py"}},
	{"typescript", "node", "src/events.ts", []string{"--test", "test/client.test.ts"}, []string{"test/pay.ts"}},
}

func (l language) command(t *testing.T, url, token string, args ...string) *exec.Cmd {
	if _, err := exec.LookPath(l.program); err != nil && os.Getenv("CI") == "true" {
		t.Fatal(err)
	} else if err != nil {
		t.Skipf("%v; install Python 3.11 or later and Node.js 26 to test their clients", err)
	}
	cmd := exec.CommandContext(t.Context(), l.program, args...)
	cmd.Dir = filepath.Join("..", "clients", l.dir)
	cmd.Env = append(os.Environ(), "TRILHA_URL="+url, "TRILHA_TOKEN="+token, "PYTHONPATH=.")
	// go test runs a test again only when a file that the test itself looked at has changed.
	st.Check(t, filepath.WalkDir(cmd.Dir, func(_ string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Name() == "node_modules" {
			return fs.SkipDir
		}
		return err
	}))
	return cmd
}

func TestClientsPassTheirOwnTests(t *testing.T) {
	t.Parallel()
	for _, l := range languages {
		t.Run(l.dir, func(t *testing.T) {
			t.Parallel()
			s := st.Start(t, st.Config(t))
			output, err := l.command(t, s.URL, s.Token, l.test...).CombinedOutput()
			if err != nil || !regexp.MustCompile(`(Ran|pass) [1-9]`).Match(output) {
				t.Errorf("%v\n%s", err, output)
			}
		})
	}
}

func TestClientsKnowEveryFieldOfTheEvent(t *testing.T) {
	var check func(source string, part reflect.Type)
	check = func(source string, part reflect.Type) {
		for _, field := range reflect.VisibleFields(part) {
			name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
			if name != "" && !regexp.MustCompile(`(?m)^ +`+name+`\??: `).MatchString(source) {
				t.Errorf("%.40q has no %s", source, name)
			}
			if field.Type.PkgPath() == part.PkgPath() {
				check(source, field.Type)
			}
		}
	}
	for _, l := range languages {
		check(st.ReadFile(t, "..", "clients", l.dir, l.types), reflect.TypeFor[trilha.Event]())
	}
}

const payments, paymentsPerKill = 300, 75

// A payer makes the payments through a client's Run, and writes each one's number to ran.
type payer func(t *testing.T, url, token string, ran io.Writer) (run func() error)

func (l language) payer(t *testing.T, url, token string, ran io.Writer) func() error {
	cmd := l.command(t, url, token, append(l.pay, strconv.Itoa(payments))...)
	cmd.Stdout, cmd.Stderr = ran, t.Output()
	return cmd.Run
}

func goPayer(t *testing.T, url, token string, ran io.Writer) func() error {
	client, err := trilha.NewClient(trilha.Options{URL: url, Token: token, RetryFor: 2 * time.Minute})
	st.Check(t, err)
	return func() error {
		var next atomic.Int64
		var workers sync.WaitGroup
		for range 32 {
			workers.Go(func() {
				for n := next.Add(1) - 1; n < payments; n = next.Add(1) - 1 {
					event := trilha.Event{Action: "pay", Actor: trilha.Actor{ID: "u1"}, Subject: trilha.Ref{ID: fmt.Sprint("p", n)}}
					if err := client.Run(t.Context(), event, func(_ context.Context, e *trilha.Execution) error {
						e.Amount = "2300.10"
						_, err := fmt.Fprintln(ran, n)
						return err
					}); err != nil {
						t.Error(err)
					}
				}
			})
		}
		workers.Wait()
		return nil
	}
}

func TestClientsLoseNothingToAKilledServer(t *testing.T) {
	t.Parallel()
	payers := map[string]payer{"go": goPayer}
	for _, l := range languages {
		payers[l.dir] = l.payer
	}
	for name, start := range payers {
		t.Run(name, func(t *testing.T) {
			w := newWorkplace(t)
			server := w.serve()
			front := newFront(t, server.URL)
			printed, ran := io.Pipe()
			run, ended := start(t, front.url, server.Token, ran), make(chan error, 1)
			go func() {
				ended <- run()
				_ = ran.Close()
			}()

			runs := 0
			for lines := bufio.NewScanner(printed); lines.Scan(); {
				if runs++; runs%paymentsPerKill == 0 && runs < payments {
					front.target.Store(nil)
					server.kill()
					server = w.serve()
					front.target.Store(&server.URL)
				}
			}
			st.Check(t, <-ended)

			stories := map[string]string{}
			for _, found := range server.Find("action=pay", "limit=1000") {
				stories[found.Subject.ID] += found.Execution.Status + " " + found.Execution.Amount
			}
			for n := range payments {
				if story := stories[fmt.Sprint("p", n)]; story != "started ok 2300.10" {
					t.Errorf("payment %d has %q", n, story)
				}
			}
			if runs != payments || len(stories) != payments || front.lost.Load() == 0 {
				t.Errorf("%d payments ran and %d are recorded, want %d; %d answers were lost", runs, len(stories), payments, front.lost.Load())
			}
			server.MustBeIntact()
		})
	}
}

// A front keeps one address for servers that each take a free port. It also
// loses some answers, which a kill does only by luck.
type front struct {
	url           string
	target        atomic.Pointer[string] // nil while no server runs
	answers, lost atomic.Int64
}

func newFront(t *testing.T, target string) *front {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	st.Check(t, err)
	t.Cleanup(func() { _ = listener.Close() })
	f := &front{url: "http://" + listener.Addr().String()}
	f.target.Store(&target)
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			go f.forward(near)
		}
	}()
	return f
}

func (f *front) forward(near net.Conn) {
	defer near.Close()
	target := f.target.Load()
	if target == nil {
		return
	}
	far, err := net.Dial("tcp", strings.TrimPrefix(*target, "http://"))
	if err != nil {
		return
	}
	go func() {
		defer far.Close()
		_, _ = io.Copy(far, near)
	}()
	for buffer := make([]byte, 64<<10); ; {
		n, err := far.Read(buffer)
		if err != nil {
			return
		}
		if f.answers.Add(1)%15 == 0 {
			f.lost.Add(1)
			return
		}
		_, _ = near.Write(buffer[:n]) // The copy above notices a caller that left.
	}
}
