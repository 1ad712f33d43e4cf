package config

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

func TestConsoleSettings(t *testing.T) {
	loadConsole := func(settings string, environ ...string) (Console, error) {
		file := filepath.Join(t.TempDir(), "trilha.yaml")
		if err := os.WriteFile(file, []byte("console: {"+settings+"}"), 0o600); err != nil {
			t.Fatal(err)
		}
		c, err := Load(file, environ)
		return c.Console, err
	}
	c, err := loadConsole(`url: "https://old.example", session_lifetime: 30m`, "TRILHA_CONSOLE_URL=https://trilha.example/console/")
	if err != nil || c.URL != "https://trilha.example" || c.SessionLifetime != 30*time.Minute {
		t.Errorf("got %+v, %v", c, err)
	}
	for settings, want := range map[string]string{
		`url: trilha.example`:                    "starts with https://",
		`url: "https://example.com/trilha"`:      "must have no path",
		`session_lifetime: 8`:                    "write it like 30m or 8h",
		`oidc: {issuer: "http://id.example"}`:    "console.oidc.issuer: must be an address that starts with https://",
		`oidc: {issuer: "https://id.example"}`:   "needs issuer, client_id and groups",
		`oidc: {groups: {legal: {role: admin}}}`: "console.oidc.groups.legal: expected one value",
	} {
		if _, err := loadConsole(settings); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", settings, err, want)
		}
	}
}
