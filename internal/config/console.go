package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/trilha-audit/trilha/internal/loopback"
)

// Console says how people sign in.
type Console struct {
	// URL is where browsers reach the server, if that is not where it listens.
	URL string
	// SessionLifetime is zero for the default.
	SessionLifetime time.Duration
	// AlwaysInvites gives every start a sign-in link, and not only the first. Only the demo sets it.
	AlwaysInvites bool
	// OIDC is off if it has no Issuer.
	OIDC OIDC
}

// OIDC is an identity provider, and what its groups may do.
type OIDC struct {
	Issuer, ClientID, ClientSecret string
	// The next four are empty for their defaults.
	Scopes                        []string
	NameClaim, GroupsClaim, Trail string
	// Groups has the roles of each.
	Groups map[string][]string
}

func (c *Console) keys(string) map[string]setter {
	o := &c.OIDC
	provider := section(map[string]setter{
		"issuer":        scalar(func(value string) error { o.Issuer = value; return checkWebAddress(value) }),
		"client_id":     text(&o.ClientID),
		"client_secret": text(&o.ClientSecret),
		"scopes":        words(func(scope string) { o.Scopes = append(o.Scopes, scope) }),
		"name_claim":    text(&o.NameClaim),
		"groups_claim":  text(&o.GroupsClaim),
		"trail":         text(&o.Trail),
		"groups": func(key string, value *yaml.Node) error {
			o.Groups = map[string][]string{}
			return eachMember(key, value, func(key string, group, roles *yaml.Node) error {
				return words(func(role string) { o.Groups[group.Value] = append(o.Groups[group.Value], role) })(key, roles)
			})
		},
	})
	return map[string]setter{"console": section(map[string]setter{
		"url":              scalar(c.setURL),
		"session_lifetime": scalar(c.setLifetime),
		"oidc": func(key string, value *yaml.Node) error {
			if err := provider(key, value); err != nil {
				return err
			}
			if o.Issuer == "" || o.ClientID == "" || len(o.Groups) == 0 {
				return errorAt(value, key, errors.New("needs issuer, client_id and groups, which gives each group's roles"))
			}
			return nil
		},
	})}
}

// words reads a list, or a single value as a list of one.
func words(add func(string)) setter {
	one := scalar(func(word string) error { add(word); return nil })
	return func(key string, value *yaml.Node) error {
		if value.Kind != yaml.SequenceNode {
			return one(key, value)
		}
		for _, item := range value.Content {
			if err := one(key, resolve(item)); err != nil {
				return err
			}
		}
		return nil
	}
}

func (c *Console) setURL(value string) error {
	c.URL = strings.TrimSuffix(strings.TrimSuffix(value, "/"), "/console")
	if u, err := url.Parse(c.URL); err == nil && u.Host != "" && (u.Path != "" || u.RawQuery != "") {
		return errors.New("must have no path; give the server a host name of its own, such as https://trilha.example.com")
	}
	return checkWebAddress(c.URL)
}

func (c *Console) setLifetime(value string) (err error) {
	if c.SessionLifetime, err = time.ParseDuration(value); err != nil || c.SessionLifetime < time.Minute || c.SessionLifetime > 7*24*time.Hour {
		return fmt.Errorf("%q is not a time from 1m to 168h; write it like 30m or 8h", value)
	}
	return nil
}

// checkWebAddress keeps sign-ins off an unencrypted network.
func checkWebAddress(address string) error {
	u, err := url.Parse(address)
	if err == nil && u.Host != "" && (u.Scheme == "https" || u.Scheme == "http" && loopback.Is(u.Hostname())) {
		return nil
	}
	return errors.New("must be an address that starts with https://, or with http:// if it is on this machine")
}

func (c *Console) applyEnvironment(env environment) error {
	c.OIDC.ClientSecret = cmp.Or(env["TRILHA_OIDC_CLIENT_SECRET"], c.OIDC.ClientSecret)
	if address := env["TRILHA_CONSOLE_URL"]; address != "" {
		if err := c.setURL(address); err != nil {
			return fmt.Errorf("TRILHA_CONSOLE_URL: %w", err)
		}
	}
	return nil
}

var consoleVariables = []string{"TRILHA_CONSOLE_URL", "TRILHA_OIDC_CLIENT_SECRET"}
