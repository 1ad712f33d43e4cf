package server

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"strings"

	"github.com/trilha-audit/trilha/internal/access"
	"github.com/trilha-audit/trilha/internal/config"
	"github.com/trilha-audit/trilha/internal/console"
)

// withConsole puts the console beside the API, and gives a first start its sign-in link.
func (ts *trails) withConsole(api http.Handler, started *Started) (http.Handler, error) {
	ctx := context.Background()
	opts := console.Options{Console: ts.cfg.Console, ListensAt: started.URL, Zone: ts.cfg.TimeZone, Logger: ts.log}
	opts.IsEncrypted = ts.cfg.BehindTLSProxy || strings.HasPrefix(cmp.Or(opts.URL, started.URL), "https:")
	door, err := console.New(ts, ts.gate(access.MainTrail), opts)
	if err != nil {
		return nil, err
	}
	if started.Created || opts.AlwaysInvites {
		owner, err := ts.owner(ctx)
		if err != nil {
			return nil, err
		}
		started.SignInURL = door.SignInURL(owner)
	}
	return door.Beside(api), nil
}

func (ts *trails) owner(ctx context.Context) (*access.Session, error) {
	secret, err := ts.folder.read(OwnerTokenFile)
	if err != nil {
		return nil, err
	}
	return ts.Authenticate(ctx, secret, "start")
}

// Prepare creates a data folder, and lets its owner fill the main trail before it is served.
func Prepare(ctx context.Context, cfg config.Config, log *slog.Logger, fill func(*access.Gate, *access.Session) error) error {
	ts, _, err := openAll(context.WithoutCancel(ctx), cfg, log)
	if err != nil {
		return err
	}
	owner, err := ts.owner(ctx)
	if err == nil {
		err = fill(ts.gate(access.MainTrail), owner)
	}
	return errors.Join(err, ts.Close())
}

// Gate makes trails a console.Backend.
func (ts *trails) Gate(ctx context.Context, name string) (*access.Gate, error) {
	return ts.findGate(ctx, name)
}
