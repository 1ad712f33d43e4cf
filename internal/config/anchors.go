package config

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"slices"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/trilha-audit/trilha/internal/anchor"
	"github.com/trilha-audit/trilha/proof"
)

// AnchorsOf returns a trail's witnesses and timestamp authority: its own, or
// else those that all trails share.
func (c Config) AnchorsOf(trail string) anchor.Settings {
	return *cmp.Or(c.Trails[trail].Anchors, c.Anchors, new(anchor.Settings))
}

func anchorsIn(dir string, target **anchor.Settings) setter {
	return func(key string, value *yaml.Node) error {
		s := new(anchor.Settings)
		*target = s
		return section(map[string]setter{
			"late_after": duration(&s.LateAfter), "witnesses": witnesses(s), "timestamps": authorityIn(dir, s),
		})(key, value)
	}
}

func witnesses(s *anchor.Settings) setter {
	return func(key string, list *yaml.Node) error {
		if list.Kind != yaml.SequenceNode {
			return errorAt(list, key, errors.New("expected a list, in which each witness has a url and a key"))
		}
		for _, item := range list.Content {
			var address, publicKey string
			var every time.Duration
			if err := section(map[string]setter{"url": text(&address), "key": text(&publicKey), "every": duration(&every)})(key, resolve(item)); err != nil {
				return err
			}
			witness, err := anchor.NewWitness(address, publicKey, every)
			switch {
			// Its word that it knows more records is not signed, and stops a start.
			case checkEncrypted(address) != nil:
				err = errors.New("url must be the witness's address, with no password, and start with https:// unless it is on this machine")
			case slices.ContainsFunc(s.Targets, func(other anchor.Target) bool { return other.Name == witness.Name }):
				err = errors.New("another witness in the list has this name; keep only one")
			}
			if err != nil {
				return errorAt(item, key, err)
			}
			s.Targets = append(s.Targets, witness)
		}
		return nil
	}
}

func authorityIn(dir string, s *anchor.Settings) setter {
	return func(key string, value *yaml.Node) error {
		var address, pem string
		var every time.Duration
		if err := section(map[string]setter{"url": text(&address), "roots": contentsIn(dir, &pem), "every": duration(&every)})(key, value); err != nil {
			return err
		}
		// Plain HTTP is usual: a hash goes out, and the answer is signed.
		if u, err := url.Parse(address); err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" {
			return errorAt(value, key, errors.New("url must be the authority's whole address, starting with https:// or http://"))
		}
		roots, err := proof.ParseRoots(pem)
		if err != nil {
			return errorAt(value, key, fmt.Errorf("roots must name a file with the authority's root certificate: %w", err))
		}
		s.Targets = append(s.Targets, anchor.NewAuthority(address, roots, every))
		return nil
	}
}
