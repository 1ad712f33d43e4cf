package config

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/trilha-audit/trilha/internal/event"
)

// environment maps variables to values. An empty value counts as unset.
type environment map[string]string

func parseEnviron(environ []string) environment {
	env := environment{}
	for _, entry := range environ {
		name, value, _ := strings.Cut(entry, "=")
		env[name] = value
	}
	return env
}

var variables = slices.Concat(archiveVariables, checksVariables, consoleVariables, strings.Fields(`TRILHA_POSTGRES_URL TRILHA_POSTGRES_VAULT_URL TRILHA_CONFIG TRILHA_DATA TRILHA_LISTEN TRILHA_TIME_ZONE TRILHA_TLS_CERT TRILHA_TLS_KEY
	TRILHA_BEHIND_TLS_PROXY TRILHA_CONFIDENTIAL_ACTIONS TRILHA_PUBLIC_KEY TRILHA_OUTBOX_URL TRILHA_URL TRILHA_TOKEN TRILHA_MCP_UPSTREAM_TOKEN`))

// slips are only warned of: Kubernetes sets variables that are named after a service.
func (env environment) slips() (warnings []string) {
	for _, name := range slices.Sorted(maps.Keys(env)) {
		if likely := event.Closest(name, variables); likely != "" && likely != name {
			warnings = append(warnings, fmt.Sprintf("%s is not a setting, and is ignored; did you mean %s?", name, likely))
		}
	}
	return warnings
}

func (c *Config) applyEnvironment(env environment) (err error) {
	c.Warnings = env.slips()
	c.Archive.applyEnvironment(env)
	c.Data = cmp.Or(env["TRILHA_DATA"], c.Data)
	c.Postgres = cmp.Or(env["TRILHA_POSTGRES_URL"], c.Postgres)
	c.PostgresVault = cmp.Or(env["TRILHA_POSTGRES_VAULT_URL"], c.PostgresVault)
	c.TLSCert = cmp.Or(env["TRILHA_TLS_CERT"], c.TLSCert)
	c.TLSKey = cmp.Or(env["TRILHA_TLS_KEY"], c.TLSKey)

	if addr := env["TRILHA_LISTEN"]; addr != "" {
		if err := CheckListen(addr); err != nil {
			return fmt.Errorf("TRILHA_LISTEN: %w", err)
		}
		c.Listen = addr
	}
	if name := env["TRILHA_TIME_ZONE"]; name != "" {
		if c.TimeZone, err = loadZone(name); err != nil {
			return fmt.Errorf("TRILHA_TIME_ZONE: %w", err)
		}
	}
	if value := env["TRILHA_BEHIND_TLS_PROXY"]; value != "" {
		if c.BehindTLSProxy, err = strconv.ParseBool(value); err != nil {
			return fmt.Errorf("TRILHA_BEHIND_TLS_PROXY: %q is neither true nor false", value)
		}
	}
	if list := env["TRILHA_CONFIDENTIAL_ACTIONS"]; list != "" {
		c.Confidential = nil
		for pattern := range strings.SplitSeq(list, ",") {
			pattern = strings.TrimSpace(pattern)
			if err := checkPattern(pattern); err != nil {
				return fmt.Errorf("TRILHA_CONFIDENTIAL_ACTIONS: %w", err)
			}
			c.Confidential = append(c.Confidential, pattern)
		}
	}
	return cmp.Or(c.Checks.applyEnvironment(env), c.Console.applyEnvironment(env))
}
