package main

import (
	"context"
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

// A site is the processes of one run, all on loopback.
type site struct {
	dir       string
	processes []*exec.Cmd
	issuer    *httptest.Server

	upstream, trail        string // URLs
	writer, person, access string // tokens
}

func (s *site) command(ctx context.Context, env []string, path string, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, path, args...)
	cmd.Env, cmd.Stderr = append(env, "TRILHA_DATA="+filepath.Join(s.dir, "data")), os.Stderr
	return cmd
}

// serve starts a program that prints its URL.
func (s *site) serve(cmd *exec.Cmd, name, token string) (contender, error) {
	stdout, err := cmd.StdoutPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return contender{}, err
	}
	s.processes = append(s.processes, cmd)
	var started struct {
		URL string `json:"url"`
	}
	err = json.UnmarshalDecode(jsontext.NewDecoder(stdout), &started)
	return contender{name: name, url: started.URL, token: token, pid: cmd.Process.Pid}, err
}

func (s *site) stop() {
	for _, cmd := range s.processes {
		_, _ = cmd.Process.Kill(), cmd.Wait()
	}
	if s.issuer != nil {
		s.issuer.Close()
	}
}

// start returns the contenders, with the direct call first.
func (s *site) start(ctx context.Context) ([]contender, error) {
	direct, directErr := s.serve(s.command(ctx, nil, os.Args[0], "-peer", "upstream", "-result-mb", fmt.Sprint(*resultMB)), "Direct", "")
	trail, trailErr := s.serve(s.command(ctx, nil, *trilha, "serve", "--listen", "127.0.0.1:0", "--json"), "", "")
	if err := errors.Join(directErr, trailErr, s.startIssuer()); err != nil {
		return nil, err
	}
	s.upstream, s.trail, direct.pid = direct.url, trail.url, 0
	for role, token := range map[string]*string{"writer": &s.writer, "agent-user": &s.person} {
		cmd := s.command(ctx, nil, *trilha, "token", "create", "--name", role, "--role", role)
		cmd.Stderr = nil
		output, err := cmd.Output()
		if err != nil {
			return nil, fmt.Errorf("token create: %w", err)
		}
		*token = strings.TrimSpace(string(output))
	}
	proxy, proxyErr := s.proxy(ctx)
	gateway, gatewayErr := s.gateway(ctx)
	byWhoami := gateway
	byWhoami.name, byWhoami.token = "Gateway, agent-user token", s.person
	floor := contender{name: "Two appends alone", url: s.trail + "/v1/events", token: s.writer, isFloor: true}
	return []contender{direct, proxy, gateway, byWhoami, floor}, errors.Join(proxyErr, gatewayErr)
}

func (s *site) proxy(ctx context.Context) (contender, error) {
	return s.serve(s.command(ctx, nil, os.Args[0], "-peer", s.upstream), "Reverse proxy", "")
}

func (s *site) gateway(ctx context.Context) (contender, error) {
	config := filepath.Join(s.dir, "gateway.yaml")
	if err := os.WriteFile(config, fmt.Appendf(nil, "oidc: {issuer: %q, audience: bench}\nagent_user_tokens: true", s.issuer.URL), 0o600); err != nil {
		return contender{}, err
	}
	env := []string{"TRILHA_URL=" + s.trail, "TRILHA_TOKEN=" + s.writer}
	return s.serve(s.command(ctx, env, *trilha, "mcp", "--listen", "127.0.0.1:0", "--upstream", s.upstream, "--config", config, "--json"), "Gateway, OIDC token", s.access)
}

// startIssuer stands in for an identity provider, and has it sign one RS256 token.
func (s *site) startIssuer() error {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		return err
	}
	encode := base64.RawURLEncoding.EncodeToString
	s.issuer = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		fmt.Fprintf(w, `{"issuer":"http://%s","jwks_uri":"http://%[1]s/keys","keys":[{"kty":"RSA","e":"AQAB","n":%q}]}`, r.Host, encode(key.N.Bytes()))
	}))
	claims := fmt.Appendf(nil, `{"iss":%q,"aud":"bench","sub":"u1","email":"ana@example.com","exp":%d}`, s.issuer.URL, time.Now().Add(24*time.Hour).Unix())
	signed := encode([]byte(`{"alg":"RS256"}`)) + "." + encode(claims)
	sum := sha256.Sum256([]byte(signed))
	signature, err := rsa.SignPKCS1v15(nil, key, crypto.SHA256, sum[:])
	s.access = signed + "." + encode(signature)
	return err
}
