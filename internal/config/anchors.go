package config

import "github.com/trilha-audit/trilha/internal/anchor"

// AnchorsOf returns a trail's witnesses and timestamp authority.
func (c Config) AnchorsOf(string) anchor.Settings { return c.Anchors }
