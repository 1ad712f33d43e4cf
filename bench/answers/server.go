package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"
)

// Every check of a story is configured, so that all of them are timed.
const configuration = `time_zone: America/Sao_Paulo
actions:
  "*":
    permission: pix:approve
    proposed_amount: proposal.amount_brl
    shown_amount: shown_to_human.amount
    self_approval: true
`

// A server is a trilha process, with its owner's token.
type server struct{ url, token string }

func startServer(ctx context.Context, binary, postgres string) (_ *server, stop func(), err error) {
	dir, err := os.MkdirTemp("", "trilha-answers-")
	if err != nil {
		return nil, nil, err
	}
	if binary == "" {
		binary = filepath.Join(dir, "trilha")
		build := exec.CommandContext(ctx, "go", "build", "-o", binary, "./cmd/trilha")
		build.Dir, build.Stderr = "..", os.Stderr
		err = build.Run()
	}
	config, data := filepath.Join(dir, "trilha.yaml"), filepath.Join(dir, "data")
	cmd := exec.Command(binary, "serve", "--listen", "127.0.0.1:0", "--config", config, "--data", data)
	if postgres != "" {
		cmd.Args = append(cmd.Args, "--postgres", postgres)
	}
	cmd.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "TRILHA_") })
	cmd.Stderr, cmd.SysProcAttr = os.Stderr, &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	if err = errors.Join(err, os.WriteFile(config, []byte(configuration), 0o600)); err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return nil, nil, errors.Join(err, os.RemoveAll(dir))
	}
	stop = func() {
		// The data is thrown away, so it does not matter how the server ends.
		_, _, _ = cmd.Process.Kill(), cmd.Wait(), os.RemoveAll(dir)
	}
	s, err := awaitServer(ctx, data)
	if err != nil {
		stop()
	}
	return s, stop, err
}

func awaitServer(ctx context.Context, data string) (*server, error) {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline) && ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		if url, _ := os.ReadFile(filepath.Join(data, "server.url")); len(url) > 0 {
			token, err := os.ReadFile(filepath.Join(data, "owner.token"))
			return &server{strings.TrimSpace(string(url)), strings.TrimSpace(string(token))}, err
		}
	}
	return nil, errors.New("the server did not start")
}

// call returns the body of a success. A body that is sent is JSON Lines.
func (s *server) call(ctx context.Context, method, path string, body io.Reader) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, method, s.url+path, body)
	if err != nil {
		return nil, err
	}
	req.Header.Set("Authorization", "Bearer "+s.token)
	req.Header.Set("Content-Type", "application/x-ndjson")
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(resp.Body)
	if err == nil && resp.StatusCode != http.StatusOK {
		err = fmt.Errorf("%s: %s", resp.Status, answer)
	}
	return answer, err
}
