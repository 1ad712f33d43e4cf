package config

import (
	"github.com/trilha-audit/trilha/internal/checks"
	"github.com/trilha-audit/trilha/internal/findings"
)

// Checks are the scheduled checks and alerts, of all trails or of one.
type Checks struct{}

func (c *Checks) keys(dir string) map[string]setter { return nil }

func (c *Checks) applyEnvironment(env environment) error { return nil }

var checksVariables []string

// Findings returns the settings of a trail's checks.
func (c Config) Findings(trail string) findings.Settings { return findings.Settings{} }

// ChecksOf returns the settings of a trail's checks.
func (c Config) ChecksOf(trail string) checks.Settings { return checks.Settings{} }
