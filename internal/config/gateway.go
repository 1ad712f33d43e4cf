package config

import (
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/trilha-audit/trilha/internal/loopback"
	"github.com/trilha-audit/trilha/internal/mcprecord"
)

// Gateway is everything that can be set on "trilha mcp". It has a file of its
// own, since it runs apart from the server.
type Gateway struct {
	Listen          string
	TLSCert, TLSKey string
	BehindTLSProxy  bool
	// PublicURL is the endpoint as clients know it.
	PublicURL      string
	AllowedOrigins []string

	Upstream string
	// UpstreamTokenFile holds the gateway's own credential. It is sent as a bearer
	// token, or as it is in UpstreamTokenHeader.
	UpstreamTokenFile, UpstreamTokenHeader string

	OIDC GatewayOIDC
	// AgentUserTokens accepts Trilha's tokens beside those of OIDC.
	AgentUserTokens bool
	// Roles lists the people who have each role, beside those in their tokens.
	Roles map[string][]string

	Records        mcprecord.Settings
	MaxResultBytes int
	// RetryFor is how long a call waits for a trail that is away.
	RetryFor time.Duration
}

// GatewayOIDC says whose access tokens the gateway accepts.
type GatewayOIDC struct {
	Issuer, Audience string
	// Scopes are needed by every caller.
	Scopes []string
	Claims mcprecord.Claims
}

// LoadGateway reads the file at path, or returns the defaults if path is empty.
func LoadGateway(path string) (Gateway, error) {
	g := Gateway{
		Listen: "127.0.0.1:7421", MaxResultBytes: 64 << 20, RetryFor: 5 * time.Second,
		OIDC:    GatewayOIDC{Claims: mcprecord.Claims{Person: "email", Roles: "roles"}},
		Roles:   map[string][]string{},
		Records: mcprecord.Settings{Tools: map[string]mcprecord.Access{}, QueryArguments: map[string]string{}},
	}
	if path == "" {
		return g, nil
	}
	isEmpty := true
	err := walkFile(path, func(key string, value *yaml.Node) error {
		isEmpty = len(value.Content) == 0
		return g.keys(filepath.Dir(path))(key, value)
	})
	switch {
	case err != nil:
	case isEmpty:
		err = errors.New("it has no settings, and so would allow every tool; restore it, or leave out --config")
	case (g.TLSCert == "") != (g.TLSKey == ""):
		err = errors.New("TLS needs a certificate and its key: set both tls.cert and tls.key, or neither")
	case g.OIDC.Issuer == "" && (g.OIDC.Audience != "" || g.OIDC.Scopes != nil):
		err = errors.New("oidc needs an issuer, such as https://login.example.com")
	}
	if err != nil {
		return Gateway{}, fmt.Errorf("configuration file %s: %w", path, err)
	}
	return g, nil
}

var (
	headerName = regexp.MustCompile(`^[A-Za-z0-9-]+$`)
	// scopeName is RFC 6749's, and so is safe in a header.
	scopeName  = regexp.MustCompile(`^[!#-\[\]-~]+$`)
	originName = regexp.MustCompile(`^[a-z][a-z0-9+.-]*://[^/\s]+$`)
)

func matching(pattern *regexp.Regexp, advice string) func(string) error {
	return func(value string) error {
		if !pattern.MatchString(value) {
			return fmt.Errorf("%q is not %s", value, advice)
		}
		return nil
	}
}

var checkScope = matching(scopeName, "one scope; write several as [a, b]")

func (g *Gateway) keys(dir string) setter {
	return section(map[string]setter{
		"name":             text(&g.Records.Server),
		"listen":           checkedText(&g.Listen, CheckListen),
		"tls":              section(map[string]setter{"cert": pathIn(dir, &g.TLSCert), "key": pathIn(dir, &g.TLSKey)}),
		"behind_tls_proxy": boolean(&g.BehindTLSProxy),
		"public_url":       checkedText(&g.PublicURL, checkEncrypted),
		"allowed_origins":  checkedList(&g.AllowedOrigins, matching(originName, "an origin; write it like https://chat.example.com, with no path")),
		"upstream": section(map[string]setter{
			"url":          checkedText(&g.Upstream, CheckEndpoint),
			"token_file":   pathIn(dir, &g.UpstreamTokenFile),
			"token_header": checkedText(&g.UpstreamTokenHeader, matching(headerName, "a header's name, such as X-API-Key")),
		}),
		"oidc": section(map[string]setter{
			"issuer":       checkedText(&g.OIDC.Issuer, checkEncrypted),
			"audience":     text(&g.OIDC.Audience),
			"scopes":       checkedList(&g.OIDC.Scopes, checkScope),
			"person_claim": text(&g.OIDC.Claims.Person),
			"roles_claim":  text(&g.OIDC.Claims.Roles),
		}),
		"agent_user_tokens": boolean(&g.AgentUserTokens),
		"services":          checkedList(&g.Records.Services, nil),
		"roles":             entriesOf(g.Roles, func(people *[]string) setter { return checkedList(people, nil) }),
		"tools":             g.tools,
		"query_arguments":   entriesOf(g.Records.QueryArguments, text),
		"id_columns": checkedList(&g.Records.IDColumns, func(string) error {
			_, err := mcprecord.CompileIDColumns(g.Records.IDColumns)
			return err
		}),
		"max_result_mb": scalar(func(value string) error {
			mb, err := strconv.Atoi(value)
			if g.MaxResultBytes = mb << 20; err != nil || mb < 1 || mb > 1024 {
				return errors.New("expected a whole number from 1 to 1024")
			}
			return nil
		}),
		"retry_for": scalar(func(value string) (err error) {
			if g.RetryFor, err = time.ParseDuration(value); err != nil || g.RetryFor < 0 {
				return errors.New("expected a time such as 5s, or 0 for one try")
			}
			return nil
		}),
	})
}

func (g *Gateway) tools(key string, value *yaml.Node) error {
	return eachMember(key, value, func(key string, name, value *yaml.Node) error {
		pattern := strings.ToLower(name.Value)
		if _, isRepeated := g.Records.Tools[pattern]; isRepeated {
			return errorAt(name, key, errors.New("differs from another entry only in letter case, which does not count; keep only one"))
		}
		if pattern != strings.TrimSpace(pattern) || strings.Contains(strings.TrimSuffix(pattern, "*"), "*") {
			return errorAt(name, key, errors.New("write a tool's name, or its start and a *, as in drop_*"))
		}
		var access mcprecord.Access
		lists := map[string]*[]string{
			"allow_roles": &access.AllowRoles, "allow_scopes": &access.AllowScopes,
			"deny_roles": &access.DenyRoles, "deny_scopes": &access.DenyScopes,
		}
		known := map[string]setter{}
		for name, list := range lists {
			known[name] = checkedList(list, nil)
		}
		known["allow_scopes"] = checkedList(&access.AllowScopes, checkScope)
		if err := section(known)(key, value); err != nil {
			return err
		}
		g.Records.Tools[pattern] = access
		// An empty allow_roles reads as nobody, and would mean everybody.
		return eachMember(key, value, func(key string, name, _ *yaml.Node) error {
			if len(*lists[name.Value]) == 0 {
				return errorAt(name, key, errors.New(`is empty; remove it, or write deny_roles: ["*"] to deny everyone`))
			}
			return nil
		})
	})
}

// CheckEndpoint reports whether address can be an MCP server's. It does not quote
// address, which may hold a credential.
func CheckEndpoint(address string) error {
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Hostname() == "" || u.User != nil {
		return errors.New("expected an address like https://mcp.example.com/mcp, with no user or password")
	}
	return nil
}

// checkEncrypted is for an address that tokens or keys travel to or from.
func checkEncrypted(address string) error {
	if err := CheckEndpoint(address); err != nil {
		return err
	}
	if u, _ := url.Parse(address); u.Scheme == "http" && !loopback.Is(u.Hostname()) {
		return errors.New("plain HTTP is only for this machine; use https://")
	}
	return nil
}

func checkedText(target *string, check func(string) error) setter {
	return scalar(func(value string) error {
		*target = value
		return check(value)
	})
}

// checkedList appends each item before it checks it. check may be nil.
func checkedList(target *[]string, check func(string) error) setter {
	add := scalar(func(item string) error {
		if *target = append(*target, item); check == nil {
			return nil
		}
		return check(item)
	})
	return func(key string, value *yaml.Node) error {
		if value.Kind != yaml.SequenceNode {
			return errorAt(value, key, errors.New("expected a list, such as [a, b]"))
		}
		for _, item := range value.Content {
			if err := add(key, resolve(item)); err != nil {
				return err
			}
		}
		return nil
	}
}

// entriesOf reads a mapping whose keys are the user's own.
func entriesOf[T any](target map[string]T, read func(*T) setter) setter {
	return func(key string, value *yaml.Node) error {
		return eachMember(key, value, func(key string, name, value *yaml.Node) error {
			var entry T
			err := read(&entry)(key, value)
			target[name.Value] = entry
			return err
		})
	}
}
