package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/trilha-audit/trilha/internal/checks"
)

// Checks are the scheduled checks and alerts, of all trails or of one.
type Checks struct {
	checks.Settings
	// given has the keys under checks that the file has.
	given map[string]bool
}

// ChecksOf returns a trail's settings. Each key that it has replaces the one
// that all trails share, and a reconciliation at the top is main's alone.
func (c Config) ChecksOf(trail string) checks.Settings {
	s, own := c.Checks.Settings, c.Trails[trail].Checks
	if trail != "main" {
		s.Reconciliations = nil
	}
	for key := range own.given {
		switch key {
		case "every":
			s.Every = own.Every
		case "integrity":
			s.Integrity = own.Integrity
		case "silent_source":
			s.SilentSource = own.SilentSource
		case "reconcile":
			s.Reconciliations = own.Reconciliations
		default:
			*rulesOf(&s)[key] = *rulesOf(&own.Settings)[key]
		}
	}
	s.Webhook = cmp.Or(own.Webhook, s.Webhook)
	return s
}

func rulesOf(s *checks.Settings) map[string]*checks.Rule {
	return map[string]*checks.Rule{
		"incomplete": &s.Incomplete, "never_ended": &s.NeverEnded, "recorded_late": &s.RecordedLate, "future_dated": &s.FutureDated, "stopped_relay": &s.StoppedRelay,
	}
}

func (c *Checks) keys(dir string) map[string]setter {
	silence := &c.SilentSource
	known := map[string]setter{
		"every":     duration(&c.Every),
		"integrity": switchable(&c.Integrity.IsOff, map[string]setter{"at": timeOfDay(&c.Integrity.At)}),
		"silent_source": switchable(&silence.IsOff, map[string]setter{
			"except": patterns(&silence.Except),
			"after": func(key string, value *yaml.Node) error {
				silence.After = map[string]time.Duration{}
				return eachMember(key, value, func(key string, source, value *yaml.Node) error {
					var after time.Duration
					err := duration(&after)(key, value)
					silence.After[source.Value] = after
					return err
				})
			},
		}),
		"reconcile": c.reconciliationsIn(dir),
	}
	for name, rule := range rulesOf(&c.Settings) {
		known[name] = switchable(&rule.IsOff, map[string]setter{"after": duration(&rule.After), "except": patterns(&rule.Except)})
	}
	// A relay speaks once a minute, and would be missed in between.
	relay := &c.StoppedRelay
	known["stopped_relay"] = switchable(&relay.IsOff, map[string]setter{"after": durationFrom(5*time.Minute, &relay.After), "except": patterns(&relay.Except)})
	for name, set := range maps.Clone(known) {
		known[name] = func(key string, value *yaml.Node) error {
			if c.given == nil {
				c.given = map[string]bool{}
			}
			c.given[name] = true
			return set(key, value)
		}
	}
	return map[string]setter{"checks": section(known), "alerts": c.alertsIn(dir)}
}

// switchable is a section that may also be true, for its defaults, or false.
func switchable(isOff *bool, keys map[string]setter) setter {
	return func(key string, value *yaml.Node) error {
		if value.Kind != yaml.ScalarNode {
			return section(keys)(key, value)
		}
		var isOn bool
		err := boolean(&isOn)(key, value)
		*isOff = !isOn
		return err
	}
}

func duration(target *time.Duration) setter { return durationFrom(time.Second, target) }

func durationFrom(least time.Duration, target *time.Duration) setter {
	return scalar(func(text string) (err error) {
		if days, ok := strings.CutSuffix(text, "d"); ok {
			var n uint64
			n, err = strconv.ParseUint(days, 10, 16)
			*target = time.Duration(n) * 24 * time.Hour
		} else {
			*target, err = time.ParseDuration(text)
		}
		if err != nil || *target < time.Second {
			return fmt.Errorf("%q is not a length of time of a second or more; write it like 30s, 10m, 26h or 3d", text)
		}
		if *target < least {
			return fmt.Errorf("%q is too short; give %v or more", text, least)
		}
		return nil
	})
}

func timeOfDay(target **checks.TimeOfDay) setter {
	return scalar(func(text string) error {
		at, err := time.Parse("15:04", text)
		if err != nil {
			return errors.New("expected a time of day on the 24-hour clock, such as 03:00")
		}
		*target = &checks.TimeOfDay{Hour: at.Hour(), Minute: at.Minute()}
		return nil
	})
}
