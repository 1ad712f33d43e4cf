package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestGatewayFileMistakes(t *testing.T) {
	for file, want := range map[string]string{
		"upstream: http://a/mcp":                  "line 1: upstream: expected lines",
		"upstream: {url: 'https://u:secret@a/'}":  "upstream.url: expected an address",
		"upstream: {token_header: 'X Key'}":       "not a header's name",
		"# nothing":                               "no settings",
		"data: here":                              `unknown key "data"`,
		"tls: {cert: a.pem}":                      "set both",
		"oidc: {audience: a}":                     "needs an issuer",
		"oidc: {issuer: 'http://example.com'}":    "use https://",
		"oidc: {scopes: [a b]}":                   "not one scope",
		"public_url: mcp.example.com":             "expected an address",
		"allowed_origins: ['https://a.example/']": "no path",
		"services: nightly":                       "expected a list",
		"tools: {a*b: {}}":                        "its start and a *",
		"tools: {a: {}, A: {}}":                   "letter case",
		"tools: {a: {allow_roles: []}}":           "tools.a.allow_roles: is empty",
		"tools:\n  a:\n    allow_roles:":          "line 3: tools.a.allow_roles: is empty",
		"tools: {a: {allow: [b]}}":                "allow_roles, allow_scopes, deny_roles, deny_scopes",
		"id_columns: [customer_id, '123']":        `"123" cannot be an id column`,
		"max_result_mb: 64MB":                     "a whole number",
		"retry_for: 5":                            "such as 5s",
	} {
		path := filepath.Join(t.TempDir(), "gateway.yaml")
		if err := os.WriteFile(path, []byte(file), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := LoadGateway(path); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "secret") {
			t.Errorf("%s: got %v, want %s", file, err, want)
		}
	}
}
