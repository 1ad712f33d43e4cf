package cli

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/config"
	"github.com/trilha-audit/trilha/internal/server"
)

// A target is a server and the token to show it.
type target struct {
	url, token string
	certFile   string // the certificate of a server on this machine, if it has one
}

// findTarget gives the folder's owner token only to the folder's own server.
func (a *app) findTarget() (target, error) {
	t := target{url: a.getenv("TRILHA_URL"), token: a.getenv("TRILHA_TOKEN")}
	if t.url != "" {
		if t.token == "" {
			return target{}, errors.New(`TRILHA_URL is set but TRILHA_TOKEN is not; set it to a token of that server (an administrator gets one with "trilha token create")`)
		}
		return t, nil
	}
	cfg, err := a.config("")
	if err != nil {
		return target{}, err
	}
	t.certFile = cfg.TLSCert
	t.url, err = server.ReadURL(cfg.Data)
	switch {
	case err != nil && t.token != "" && cfg.Data == config.Default().Data:
		t.url = "http://" + cfg.Listen
	case errors.Is(err, fs.ErrNotExist):
		return target{}, fmt.Errorf("no server is running on %s\nStart one with \"trilha serve\", or set TRILHA_DATA to its folder, or set TRILHA_URL and TRILHA_TOKEN.\n"+
			"To read a stopped server's folder, verify and export take --data DIR", cfg.Data)
	case err != nil:
		return target{}, fmt.Errorf("%w; set TRILHA_URL and TRILHA_TOKEN instead", err)
	case t.token == "":
		token, err := os.ReadFile(filepath.Join(cfg.Data, server.OwnerTokenFile))
		if err != nil {
			return target{}, fmt.Errorf("%w; set TRILHA_TOKEN to a token of your own, or see \"trilha token create --help\" if the owner token is lost", err)
		}
		t.token = strings.TrimSpace(string(token))
	}
	return t, nil
}

// clientOptions are for a command that sets its own retries on the Go client.
func (a *app) clientOptions() (trilha.Options, error) {
	t, err := a.findTarget()
	if err != nil {
		return trilha.Options{}, err
	}
	opts := trilha.Options{URL: t.url, Token: t.token, PublicKey: a.getenv("TRILHA_PUBLIC_KEY")}
	if t.certFile != "" {
		trust, err := trustOnly(t.certFile)
		if err != nil {
			return trilha.Options{}, err
		}
		opts.Transport = &http.Transport{TLSClientConfig: trust, ForceAttemptHTTP2: true}
	}
	return opts, nil
}

func (a *app) connect() (*client, error) {
	opts, err := a.clientOptions()
	if err != nil {
		return nil, err
	}
	c, err := clientOf(opts)
	if err == nil {
		c.onZone = func(name string) { a.zone = zoneNamed(name) }
	}
	return c, err
}

// trustOnly accepts the server that holds the certificate in a file. The
// folder knows its server by an address, which the certificate rarely names.
func trustOnly(certFile string) (*tls.Config, error) {
	text, err := os.ReadFile(certFile)
	if err != nil {
		return nil, err
	}
	for block, rest := pem.Decode(text); block != nil; block, rest = pem.Decode(rest) {
		cert, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			continue // The key may share the file.
		}
		config := &tls.Config{RootCAs: x509.NewCertPool()}
		config.RootCAs.AddCert(cert)
		if len(cert.DNSNames) > 0 {
			config.ServerName = cert.DNSNames[0]
		} else if len(cert.IPAddresses) > 0 {
			config.ServerName = cert.IPAddresses[0].String()
		}
		return config, nil
	}
	return nil, fmt.Errorf("%s has no PEM certificate; check tls.cert", certFile)
}
