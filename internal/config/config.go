// Package config reads a server's settings from one YAML file and the
// environment. The environment wins; the caller applies flags on top.
package config

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"time"
	_ "time/tzdata" // Small containers have no zone database.

	"github.com/trilha-audit/trilha/internal/anchor"
	"github.com/trilha-audit/trilha/internal/search"
)

// Config is everything that can be set on a server.
type Config struct {
	Data     string         // the data folder
	Listen   string         // host:port
	TimeZone *time.Location // the zone in which dates are read

	TLSCert, TLSKey string // PEM files
	BehindTLSProxy  bool

	// Postgres is a connection URL, or empty for the embedded engine. PostgresVault
	// is the vault's, if it has its own role or database.
	Postgres, PostgresVault string

	Console Console
	Checks  Checks
	Acts    Acts
	Anchors *anchor.Settings
	Archive Archive

	Confidential []string         // action patterns, for every trail
	Trails       map[string]Trail // by name

	// Now, if set, is the trails' clock. Only the demo sets it.
	Now func() time.Time

	// Warnings are for the server to log.
	Warnings []string
}

// Trail holds what one trail adds to the settings that all trails share.
type Trail struct {
	Confidential []string
	Checks       Checks
	Acts         Acts
	Anchors      *anchor.Settings
}

// Default returns the settings of a server with no file and no environment.
func Default() Config {
	return Config{Data: "./trilha-data", Listen: "127.0.0.1:7420", TimeZone: time.Local}
}

// Load reads the file at path, or else the one that TRILHA_CONFIG names, or
// none, and then applies environ, whose entries are as in [os.Environ].
func Load(path string, environ []string) (Config, error) {
	env := parseEnviron(environ)
	c := Default()
	if path = cmp.Or(path, env["TRILHA_CONFIG"]); path != "" {
		if err := c.applyFile(path); err != nil {
			return Config{}, fmt.Errorf("configuration file %s: %w", path, err)
		}
	}
	if err := c.applyEnvironment(env); err != nil {
		return Config{}, err
	}
	if (c.TLSCert == "") != (c.TLSKey == "") {
		return Config{}, errors.New("TLS needs a certificate and its key: set both tls.cert and tls.key (TRILHA_TLS_CERT and TRILHA_TLS_KEY), or neither")
	}
	return c, nil
}

// ConfidentialActions returns the patterns of the actions that only auditors
// and compliance may know of in a trail. A pattern may end in *.
func (c Config) ConfidentialActions(trail string) []string {
	return slices.Concat(c.Confidential, c.Trails[trail].Confidential)
}

// CheckListen reports whether addr can be the value of [Config.Listen].
func CheckListen(addr string) error {
	_, port, err := net.SplitHostPort(addr)
	if err == nil {
		_, err = strconv.ParseUint(port, 10, 16)
	}
	if err != nil {
		return fmt.Errorf("%q is not a host and a port; write it like 127.0.0.1:7420", addr)
	}
	return nil
}

func loadZone(name string) (*time.Location, error) {
	zone, err := time.LoadLocation(name)
	if err != nil {
		return nil, fmt.Errorf("%q is not a known time zone; use a name such as America/Sao_Paulo or UTC", name)
	}
	return zone, nil
}

// checkPattern refuses what was plainly meant to match something else: a
// pattern that matches nothing would leave confidential records in view.
func checkPattern(pattern string) error {
	if err := search.CheckPattern(pattern); err != nil {
		return fmt.Errorf("%q %w", pattern, err)
	}
	return nil
}
