// Command reconcile times "trilha reconcile" on a statement with as many rows as
// the trail has events, at several sizes, and checks each answer.
package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json/v2"
	"errors"
	"flag"
	"fmt"
	"iter"
	"log"
	"math"
	"math/rand/v2"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/prometheus/procfs"

	"github.com/trilha-audit/trilha/bench/workload"
)

var (
	sizes  = flag.String("rows", "100000,1000000", "the sizes to measure, ascending")
	binary = flag.String("trilha", "", "the binary; by default it is built from the parent folder")
	keep   = flag.String("dir", "", "an empty folder to work in and keep; by default a temporary one")
)

// faultEvery is how rare each kind of planted fault is.
const faultEvery = 5000

func main() {
	log.SetFlags(0)
	flag.Parse()
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx)
	if stop(); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) (err error) {
	b := &bench{dir: *keep}
	if b.dir == "" {
		if b.dir, err = os.MkdirTemp("", "trilha-reconcile"); err != nil {
			return err
		}
		defer os.RemoveAll(b.dir)
	}
	if *binary == "" {
		*binary = filepath.Join(b.dir, "trilha")
		if output, err := exec.CommandContext(ctx, "go", "build", "-C", "..", "-o", *binary, "./cmd/trilha").CombinedOutput(); err != nil {
			return fmt.Errorf("build: %w\n%s", err, output)
		}
	}
	next, stop := iter.Pull(workload.Events(1, math.MaxInt))
	defer stop()
	fmt.Println("| Rows and events | Format | File | Time | Server's CPU | Server's peak memory |\n|--:|---|--:|--:|--:|--:|")
	for text := range strings.SplitSeq(*sizes, ",") {
		size, err := strconv.Atoi(text)
		if err != nil || size <= len(b.payments) {
			return errors.New("-rows must be ascending numbers, with commas between")
		}
		if err := b.withServer(ctx, func(int) error { return b.fill(ctx, next, size) }); err != nil {
			return err
		}
		for _, format := range []string{"csv", "jsonl"} {
			if err := b.withServer(ctx, func(pid int) error { return b.measure(ctx, pid, format) }); err != nil {
				return err
			}
		}
	}
	return nil
}

type bench struct {
	dir      string
	payments []payment
}

type payment struct {
	ID     string `json:"external_id"`
	Amount string `json:"amount"`
	Status string `json:"status"`
}

func (b *bench) trilha(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, *binary, args...)
	// The caller's settings could point at their own data.
	cmd.Dir, cmd.Env = b.dir, slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "TRILHA_") })
	return cmd
}

// withServer starts one for each use, so that its peak memory is that use's.
func (b *bench) withServer(ctx context.Context, use func(pid int) error) error {
	server := b.trilha(ctx, "serve", "--listen", "127.0.0.1:0")
	if err := server.Start(); err != nil {
		return err
	}
	err := errors.New("the server did not start")
	for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline) && ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
		if b.trilha(ctx, "whoami").Run() == nil {
			err = use(server.Process.Pid)
			break
		}
	}
	return errors.Join(err, server.Process.Signal(syscall.SIGTERM), server.Wait())
}

// fill records the workload's payments, of about 2 KB each, until there are size.
func (b *bench) fill(ctx context.Context, next func() (workload.Event, bool), size int) error {
	record := b.trilha(ctx, "record", "-")
	record.Stderr = os.Stderr
	pipe, err := record.StdinPipe()
	if err != nil {
		return err
	}
	if err := record.Start(); err != nil {
		return err
	}
	w := bufio.NewWriterSize(pipe, 1<<20)
	for len(b.payments) < size && err == nil {
		event, _ := next()
		if !bytes.Contains(event.Line, []byte(`"external_id"`)) {
			continue
		}
		var parsed struct {
			Execution payment `json:"execution"`
		}
		if err = json.Unmarshal(event.Line, &parsed); err == nil && parsed.Execution.Status == "ok" && parsed.Execution.Amount != "" {
			b.payments = append(b.payments, parsed.Execution)
			_, err = w.Write(event.Line)
		}
	}
	return errors.Join(err, w.Flush(), pipe.Close(), record.Wait())
}

// An answer has the fields that are checked.
type answer struct {
	Matched          int      `json:"matched"`
	WithoutEvent     []string `json:"without_event"`
	WithoutExecution []string `json:"without_execution"`
	Mismatched       []string `json:"mismatched"`
	Duplicated       []string `json:"duplicated"`
}

func (a answer) String() string {
	return fmt.Sprint(a.Matched, slices.Sorted(slices.Values(a.WithoutEvent)), slices.Sorted(slices.Values(a.WithoutExecution)),
		slices.Sorted(slices.Values(a.Mismatched)), slices.Sorted(slices.Values(a.Duplicated)))
}

// statement has the payments in another order than the trail's, with faults planted.
func (b *bench) statement(format string) (file []byte, want answer) {
	row := func(p payment) {
		if format == "csv" {
			file = fmt.Appendf(file, "12/01/2026;Pix enviado;%s;-R$ %s\r\n", p.ID, strings.Replace(p.Amount, ".", ",", 1))
		} else {
			file = fmt.Appendf(file, `{"data":"2026-01-12","historico":"Pix enviado","id":%q,"valor":%s}`+"\n", p.ID, p.Amount)
		}
	}
	if format == "csv" {
		file = []byte("Extrato de conta corrente\r\n\r\nData;Histórico;ID;Valor\r\n")
	}
	for _, i := range rand.New(rand.NewPCG(1, 1)).Perm(len(b.payments)) {
		switch p := b.payments[i]; i % faultEvery {
		case 1:
			want.WithoutExecution, want.WithoutEvent = append(want.WithoutExecution, p.ID), append(want.WithoutEvent, "X"+p.ID)
			row(payment{ID: "X" + p.ID, Amount: p.Amount})
		case 2:
			want.Mismatched = append(want.Mismatched, p.ID)
			row(payment{ID: p.ID, Amount: "1" + p.Amount})
		case 3:
			want.Duplicated = append(want.Duplicated, p.ID)
			row(p)
			row(p)
		default:
			want.Matched++
			row(p)
		}
	}
	return file, want
}

func (b *bench) measure(ctx context.Context, pid int, format string) error {
	file, want := b.statement(format)
	path := filepath.Join(b.dir, "statement."+format)
	if err := os.WriteFile(path, file, 0o600); err != nil {
		return err
	}
	server, err := procfs.NewProc(pid)
	if err != nil {
		return err
	}
	before, err := server.Stat()
	if err != nil {
		return err
	}
	cmd := b.trilha(ctx, "reconcile", path, "--json", "--id-column", "id", "--amount-column", "valor", "--action", "send_pix", "--action", "schedule_pix", "--action", "refund_pix")
	cmd.Stderr = os.Stderr
	start := time.Now()
	output, _ := cmd.Output() // It exits 1, and its answer is checked.
	elapsed := time.Since(start)
	var got answer
	if err := json.Unmarshal(output, &got); err != nil || got.String() != want.String() {
		return fmt.Errorf("the answer is not the planted faults: %.500s", output)
	}
	after, err1 := server.Stat()
	status, err2 := server.NewStatus()
	fmt.Printf("| %d | %s | %d MB | %.1f s | %.1f s | %d MB |\n", len(b.payments), format, len(file)/1e6, elapsed.Seconds(), after.CPUTime()-before.CPUTime(), status.VmHWM/1e6)
	return errors.Join(err1, err2)
}
