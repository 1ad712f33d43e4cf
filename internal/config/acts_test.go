package config

import (
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/trilha-audit/trilha/internal/act"
)

func loadActs(t *testing.T, text string) (Config, error) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "trilha.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return Load(path, nil)
}

func TestActions(t *testing.T) {
	c, err := loadActs(t, `
actions:
  pix.*:
    permission: pix:approve
    proposed_amount: proposal.amount_brl
    shown_amount: shown_to_human.amount
    self_approval: false
    requires: [policy_version, job_id]
trails:
  retail:
    actions:
      pix.*: {self_approval: true}
`)
	shared := act.Rule{
		Action: "pix.*", Permission: "pix:approve", ProposedAmount: "proposal.amount_brl", ShownAmount: "shown_to_human.amount",
		SelfApproval: new(false), Requires: []string{"policy_version", "job_id"},
	}
	if got := c.ActionsOf("main"); err != nil || !reflect.DeepEqual(got, act.Rules{shared}) {
		t.Errorf("main has %+v, %v", got, err)
	}
	if got := c.ActionsOf("retail"); !reflect.DeepEqual(got, act.Rules{{Action: "pix.*", SelfApproval: new(true)}, shared}) {
		t.Errorf("retail has %+v", got)
	}
	for rule, want := range map[string]string{
		"pix: {requires: [shown]}":            `line 2: actions.pix.requires: "shown" is not a field`,
		"pix: {requires: {a: b}}":             "expected a list",
		"pix: {proposed_amount: amount}":      "give its whole path",
		"pix: {self_approval: forbidden}":     "expected true or false",
		"pix: {permissions: pix:approve}":     "unknown key",
		"'*.pix': {permission: 'pix:create'}": "must be one action",
	} {
		if _, err := loadActs(t, "actions:\n  "+rule); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v", rule, err)
		}
	}
}
