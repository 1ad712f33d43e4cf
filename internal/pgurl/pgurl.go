// Package pgurl reads the URL of any PostgreSQL database that Trilha connects to.
package pgurl

import (
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/trilha-audit/trilha/internal/loopback"
)

// Parse never repeats any of url: a mistyped one can have its password anywhere.
func Parse(url string) (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(url)
	if file, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("the PostgreSQL URL names a file that cannot be read: %w", file)
	}
	// Anything else would be read as keywords, and a mistyped scheme sent to the default host as a setting.
	isURL := strings.HasPrefix(url, "postgres://") || strings.HasPrefix(url, "postgresql://")
	if err != nil || !isURL || strings.Contains(config.ConnConfig.Host+config.ConnConfig.Database, "@") {
		return nil, errors.New("the PostgreSQL URL is not valid; write postgres://USER:PASSWORD@HOST:PORT/DATABASE, and percent-encode any of @ : / ? # % in the password")
	}
	if mayDropTLS(&config.ConnConfig.Config) {
		return nil, errors.New("the PostgreSQL URL names another machine, and would let the connection go unencrypted in silence; " +
			"add ?sslmode=verify-full, or sslmode=disable on a network that is private by other means")
	}
	return config, nil
}

// mayDropTLS finds libpq's default, sslmode=prefer, beyond this machine. That mode
// tries each host both with TLS and without.
func mayDropTLS(config *pgconn.Config) bool {
	tries := append([]*pgconn.FallbackConfig{{Host: config.Host, TLSConfig: config.TLSConfig}}, config.Fallbacks...)
	return slices.ContainsFunc(tries, func(plain *pgconn.FallbackConfig) bool {
		return plain.TLSConfig == nil && !loopback.Is(plain.Host) &&
			slices.ContainsFunc(tries, func(other *pgconn.FallbackConfig) bool { return other.Host == plain.Host && other.TLSConfig != nil })
	})
}
