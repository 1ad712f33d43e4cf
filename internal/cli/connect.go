package cli

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"strings"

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

// check refuses a target before anything is sent to it. Its errors do not
// quote the settings, in case a secret was put in the wrong one.
func (t target) check() error {
	u, err := url.Parse(t.url)
	switch {
	case err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil || strings.ContainsAny(t.url, "?#"):
		return errors.New("TRILHA_URL is not a server's address; write it like https://trilha.example.com:7420, with no user or query")
	case u.Scheme == "http" && !isLoopback(u.Hostname()):
		return fmt.Errorf("refusing to send a token to %s over plain HTTP; set TRILHA_URL to the server's https:// address", u.Host)
	case strings.ContainsFunc(t.token, func(r rune) bool { return r <= ' ' || r > '~' }):
		return errors.New(`the token has spaces or characters that no token has; copy it again, without "Bearer"`)
	}
	return nil
}

func isLoopback(host string) bool {
	ip, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && ip.IsLoopback()
}

func (a *app) connect() (*client, error) {
	t, err := a.findTarget()
	if err != nil {
		return nil, err
	}
	if err := t.check(); err != nil {
		return nil, err
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	if u, _ := url.Parse(t.url); u.Scheme == "http" {
		transport.Proxy = nil // A proxy would see the token.
	} else if t.certFile != "" {
		if transport.TLSClientConfig, err = trustOnly(t.certFile); err != nil {
			return nil, err
		}
	}
	return newClient(t.url, t.token, transport), nil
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
