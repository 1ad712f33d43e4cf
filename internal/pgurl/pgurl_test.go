package pgurl

import (
	"strings"
	"testing"
)

func TestAnotherMachineNeedsAChoiceOfTLS(t *testing.T) {
	t.Setenv("PGSSLMODE", "")
	for url, isRefused := range map[string]bool{
		"postgres://u:hunter2@db.example.com/d":                  true,
		"postgres://db.example.com/d?sslmode=allow":              true,
		"postgres://localhost:5432,db.example.com:5432/d":        true,
		"postgres://db.example.com/d?sslmode=verify-full":        false,
		"postgres://db.example.com/d?sslmode=disable":            false,
		"postgres://localhost/d":                                 false,
		"postgres://[::1]:5432/d":                                false,
		"postgres:///d?host=/run/postgresql&sslmode=verify-full": false,
		"postgres:///d?host=/run/postgresql":                     false,
	} {
		_, err := Parse(url)
		if (err != nil) != isRefused || isRefused && (!strings.Contains(err.Error(), "sslmode=verify-full") || strings.Contains(err.Error(), "hunter2")) {
			t.Errorf("%s: %v", url, err)
		}
	}
	t.Setenv("PGSSLMODE", "verify-full")
	if _, err := Parse("postgres://db.example.com/d"); err != nil {
		t.Error(err)
	}
}
