// Package demo makes a trail with some months of an invented fintech's history.
// Every event goes through validation, masking and sealing as any other does. Only
// the clock is pretended, so that each is recorded when it is said to have happened.
package demo

import (
	"bytes"
	"context"
	_ "embed"
	"encoding/json/v2"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/access"
	"github.com/trilha-audit/trilha/internal/config"
	"github.com/trilha-audit/trilha/internal/reconcile"
	"github.com/trilha-audit/trilha/internal/server"
	"github.com/trilha-audit/trilha/internal/statement"
	"github.com/trilha-audit/trilha/proof"
)

// What a visitor is told to look for.
const (
	Customer        = "cli_8821"
	CustomerCPF     = "529.982.247-25"
	DisputedPayment = "pay_771"
	DisputedFlow    = "flow-5512"
)

// StatementFile is the bank's statement, in the demo's folder.
const StatementFile = "statement.csv"

//go:embed trilha.yaml
var settings []byte

// Create fills an empty folder, and returns the settings to serve it with.
func Create(ctx context.Context, dir string, log *slog.Logger) (config.Config, error) {
	file := filepath.Join(dir, "trilha.yaml")
	if err := os.WriteFile(file, settings, 0o600); err != nil {
		return config.Config{}, err
	}
	// Not the environment, which may name a real database.
	cfg, err := config.Load(file, nil)
	if err != nil {
		return config.Config{}, err
	}
	cfg.Data, cfg.Console.AlwaysInvites = filepath.Join(dir, "data"), true

	h := invent(time.Now().In(cfg.TimeZone))
	if err := os.WriteFile(filepath.Join(dir, StatementFile), h.statement(), 0o600); err != nil {
		return config.Config{}, err
	}
	p := &player{history: h, sessions: map[string]*access.Session{}}
	p.clock.Store(new(h.at(days+1, 9, 0)))
	past := cfg
	past.Now = func() time.Time { return *p.clock.Load() }
	return cfg, server.Prepare(ctx, past, log, func(gate *access.Gate, owner *access.Session) error { return p.play(ctx, gate, owner) })
}

// A player records a history.
type player struct {
	*history
	clock    atomic.Pointer[time.Time]
	sessions map[string]*access.Session
}

var tokens = []access.Token{
	{Name: "app", Roles: []string{access.Writer}},
	{Name: "back-office", Roles: []string{access.Writer}, Actions: []string{"*", "authority.*"}},
	{Name: "mcp-gateway", Roles: []string{access.Writer}},
	{Name: "legal", Roles: []string{access.Compliance}},
	{Name: "help-desk", Roles: []string{access.Support}},
}

func (p *player) play(ctx context.Context, gate *access.Gate, owner *access.Session) error {
	for _, wanted := range tokens {
		_, secret, err := owner.CreateToken(ctx, wanted)
		if err == nil {
			p.sessions[wanted.Name], err = gate.Authenticate(ctx, secret, "demo")
		}
		if err != nil {
			return err
		}
	}
	slices.SortStableFunc(p.scenes, func(a, b scene) int { return a.at.Compare(b.at) })
	for _, s := range p.scenes {
		p.clock.Store(&s.at)
		if err := s.play(ctx, p.sessions[s.token]); err != nil {
			return fmt.Errorf("record the demo's history: %w", err)
		}
	}
	return nil
}

// A scene is one request by a token, at some time.
type scene struct {
	at    time.Time
	token string
	play  func(context.Context, *access.Session) error
}

// record sends events at a time.
func (h *history) record(at time.Time, token string, events ...trilha.Event) {
	h.scenes = append(h.scenes, scene{at, token, func(ctx context.Context, s *access.Session) (err error) {
		batch := make([][]byte, len(events))
		for i := 0; i < len(events) && err == nil; i++ {
			batch[i], err = json.Marshal(events[i])
		}
		if err == nil {
			_, err = s.Append(ctx, batch)
		}
		return err
	}})
}

// happen records each event a moment after it occurred.
func (h *history) happen(token string, events ...trilha.Event) {
	for _, e := range events {
		h.record(e.OccurredAt.Add(200*time.Millisecond), token, e)
	}
}

// closeTheDay finds the payment that has no event, and verifies the trail.
func (h *history) closeTheDay() {
	h.scenes = append(h.scenes, scene{h.at(1, 23, 30), "legal", func(ctx context.Context, s *access.Session) error {
		layout := statement.Layout{IDColumn: "Identificador", AmountColumn: "Valor", DateColumn: "Data", DateOrder: "dmy"}
		_, err := s.Reconcile(ctx, reconcile.Request{Name: StatementFile, Actions: []string{"pix.*"}, Layout: layout}, bytes.NewReader(h.statement()))
		if err == nil {
			_, err = s.Verify(ctx, proof.Options{})
		}
		return err
	}})
}
