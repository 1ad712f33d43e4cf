package server

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"syscall"

	"github.com/trilha-audit/trilha/internal/config"
)

// ErrPlainHTTP is an address beyond this machine, with nothing to encrypt what crosses it.
var ErrPlainHTTP = errors.New("refusing to serve plain HTTP")

// Listen opens an address under the same rules as a server's.
func Listen(cfg config.Config) (_ net.Listener, url string, err error) {
	return listen(cfg, net.ListenTCP)
}

// listen returns the listener and the address at which this machine reaches it.
// bind is net.ListenTCP, but for a test that must open no port to the network.
func listen(cfg config.Config, bind func(network string, addr *net.TCPAddr) (*net.TCPListener, error)) (_ net.Listener, url string, err error) {
	addr, err := net.ResolveTCPAddr("tcp", cfg.Listen)
	if err != nil {
		return nil, "", fmt.Errorf("cannot listen on %s: %w", cfg.Listen, err)
	}
	var secure *tls.Config
	if cfg.TLSCert != "" {
		certificate, err := tls.LoadX509KeyPair(cfg.TLSCert, cfg.TLSKey)
		if err != nil {
			return nil, "", fmt.Errorf("cannot use tls.cert and tls.key: %w", err)
		}
		secure = &tls.Config{Certificates: []tls.Certificate{certificate}, NextProtos: []string{"h2", "http/1.1"}}
	} else if !addr.IP.IsLoopback() && !cfg.BehindTLSProxy {
		return nil, "", fmt.Errorf("%w on %s, where tokens and records would cross the network unencrypted; "+
			"set tls.cert and tls.key, or behind_tls_proxy: true if a proxy terminates TLS", ErrPlainHTTP, cfg.Listen)
	}

	listener, err := bind("tcp", addr)
	if errors.Is(err, syscall.EADDRINUSE) {
		return nil, "", fmt.Errorf("%s is already in use, perhaps by another Trilha server or gateway; stop it, or choose another address with --listen", cfg.Listen)
	}
	if err != nil {
		return nil, "", err
	}
	reached := *listener.Addr().(*net.TCPAddr)
	if reached.IP.IsUnspecified() {
		reached.IP = net.IPv4(127, 0, 0, 1)
	}
	if secure != nil {
		return tls.NewListener(listener, secure), "https://" + reached.String(), nil
	}
	return listener, "http://" + reached.String(), nil
}
