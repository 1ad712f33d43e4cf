package cli

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"path/filepath"
	"time"

	"golang.org/x/mod/sumdb/note"

	"github.com/trilha-audit/trilha/internal/config"
	"github.com/trilha-audit/trilha/internal/server"
	"github.com/trilha-audit/trilha/internal/witness"
	"github.com/trilha-audit/trilha/proof"
)

type witnessCmd struct {
	Log            []string `required:"" sep:"none" placeholder:"FILE" help:"The public key of a trail to follow. Repeat it for other trails, and for a rotated key."`
	Name           string   `help:"The name in its cosignatures, such as audit.example.com. Only a first start needs it."`
	Data           string   `default:"./trilha-witness" placeholder:"DIR" help:"The folder for its key, what it has cosigned, and evidence (default: ${default})."`
	Listen         string   `default:"127.0.0.1:7422" placeholder:"HOST:PORT" help:"The address to serve on (default: ${default})."`
	TLSCert        string   `and:"tls" placeholder:"FILE" help:"Serve HTTPS with this certificate."`
	TLSKey         string   `and:"tls" placeholder:"FILE" help:"The certificate's key."`
	BehindTLSProxy bool     `help:"Allow plain HTTP on an address other than loopback."`
}

func (witnessCmd) Help() string {
	return `Run it where the trail's operator cannot change its folder. It speaks C2SP tlog-witness, and sees only sizes and hashes. A checkpoint that conflicts with one that it has cosigned is refused, logged, and kept in the folder as evidence.

Examples:

  trilha witness --name audit.example.com --log trail.pub
  trilha witness --log trail.pub --listen :8443 --tls-cert cert.pem --tls-key key.pem`
}

func (cmd witnessCmd) Run(ctx context.Context, a *app) (err error) {
	keys := make([]note.Verifier, len(cmd.Log))
	for i, path := range cmd.Log {
		if _, err := readEvidence("--log", path, "get it from the trail's operator", func(text string) (err error) {
			keys[i], err = proof.ParseKey(text)
			return err
		}); err != nil {
			return err
		}
	}
	if err := config.CheckListen(cmd.Listen); err != nil {
		return fmt.Errorf("--listen: %w", err)
	}
	listener, url, err := server.Listen(config.Config{Listen: cmd.Listen, TLSCert: cmd.TLSCert, TLSKey: cmd.TLSKey, BehindTLSProxy: cmd.BehindTLSProxy})
	if errors.Is(err, server.ErrPlainHTTP) {
		return errors.New("a trail's server calls a witness on another machine only over HTTPS; give --tls-cert and --tls-key, or --behind-tls-proxy")
	}
	if err != nil {
		return err
	}
	defer listener.Close() //nolint:errcheck // Serve has closed it, if it got that far.
	log := slog.New(slog.NewTextHandler(a.notes, nil))
	if a.json {
		log = slog.New(slog.NewJSONHandler(a.notes, nil))
	}
	w, err := witness.Open(cmd.Data, cmd.Name, keys, log)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, w.Close()) }()
	if err := cmd.announce(a, url, w.PublicKey(), keys); err != nil {
		return err
	}
	httpServer := &http.Server{
		Handler: w.Handler(), ReadTimeout: 10 * time.Second, WriteTimeout: 20 * time.Second, ErrorLog: slog.NewLogLogger(log.Handler(), slog.LevelWarn),
	}
	served := make(chan error, 1)
	go func() { served <- httpServer.Serve(listener) }()
	select {
	case err := <-served:
		return err
	case <-ctx.Done():
		return httpServer.Shutdown(context.WithoutCancel(ctx))
	}
}

func (cmd witnessCmd) announce(a *app, url, publicKey string, logs []note.Verifier) error {
	policy, latest := filepath.Join(cmd.Data, witness.PolicyFile), map[string]string{}
	for _, key := range logs {
		latest[key.Name()] = url + witness.CheckpointPath(key.Name())
	}
	if a.json {
		return a.printJSON(map[string]any{"url": url, "public_key": publicKey, "policy_file": policy, "checkpoint_urls": latest})
	}
	a.printf("Trilha is witnessing at %s\n\nThe trail's operator adds it to the server's configuration:\n", url)
	a.printf("  anchors:\n    witnesses:\n      - url: %s\n        key: %s\n\n", url, publicKey)
	a.printf("To check a bundle against it, fetch what it last cosigned before you ask for the bundle:\n")
	a.printf("  curl -fo seen.checkpoint %s\n", latest[logs[0].Name()])
	a.printf("  %s\n", shellWords(a.program, "verify", "BUNDLE", "--key", cmd.Log[0], "--witnesses", policy, "--checkpoint", "seen.checkpoint"))
	return nil
}
