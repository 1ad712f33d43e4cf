package config

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// A setter reads the value of the key at a dotted path, such as tls.cert.
// The file is walked as nodes, so that every error has its key and its line.
type setter func(key string, value *yaml.Node) error

var trailName = regexp.MustCompile(`^[a-z0-9-]+$`)

func (c *Config) applyFile(path string) error { return walkFile(path, c.keys(filepath.Dir(path))) }

func walkFile(path string, schema setter) error {
	text, err := os.ReadFile(path)
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	if err != nil {
		return err
	}
	var documents []yaml.Node
	if err := yaml.Load(text, &documents, yaml.WithAllDocuments()); err != nil {
		return fmt.Errorf("not valid YAML: %w", err)
	}
	switch len(documents) {
	case 0:
		return nil
	case 1:
		return schema("", documents[0].Content[0])
	default:
		return fmt.Errorf("line %d: a second YAML document starts here; remove the --- line", documents[1].Line)
	}
}

// keys is the schema of a file in the folder dir.
func (c *Config) keys(dir string) setter {
	return section(map[string]setter{
		"data": pathIn(dir, &c.Data),
		"listen": scalar(func(addr string) error {
			c.Listen = addr
			return CheckListen(addr)
		}),
		"time_zone": scalar(func(name string) (err error) {
			c.TimeZone, err = loadZone(name)
			return err
		}),
		"tls": section(map[string]setter{
			"cert": pathIn(dir, &c.TLSCert),
			"key":  pathIn(dir, &c.TLSKey),
		}),
		"behind_tls_proxy":     boolean(&c.BehindTLSProxy),
		"confidential_actions": patterns(&c.Confidential),
		"anchors":              anchorsIn(dir, &c.Anchors),
		"trails":               c.trailsIn(dir),
		"postgres": section(map[string]setter{
			"url":       text(&c.Postgres),
			"vault_url": text(&c.PostgresVault),
		}),
	}, c.Archive.keys(dir), c.Console.keys(dir), c.Checks.keys(dir), c.Acts.keys())
}

func (c *Config) trailsIn(dir string) setter {
	return func(key string, value *yaml.Node) error {
		c.Trails = map[string]Trail{}
		return eachMember(key, value, func(key string, name, value *yaml.Node) error {
			if !trailName.MatchString(name.Value) {
				return errorAt(name, key, errors.New("a trail's name has only lower-case letters, digits and hyphens"))
			}
			var trail Trail
			err := section(map[string]setter{"confidential_actions": patterns(&trail.Confidential), "anchors": anchorsIn(dir, &trail.Anchors)}, trail.Checks.keys(dir), trail.Acts.keys())(key, value)
			c.Trails[name.Value] = trail
			return err
		})
	}
}

func section(groups ...map[string]setter) setter {
	known := map[string]setter{}
	for _, group := range groups {
		maps.Copy(known, group)
	}
	return func(key string, value *yaml.Node) error {
		return eachMember(key, value, func(key string, name, value *yaml.Node) error {
			set, ok := known[name.Value]
			if !ok {
				return fmt.Errorf("line %d: unknown key %q; the keys here are %s",
					name.Line, key, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
			}
			if isNull(value) {
				return nil
			}
			return set(key, value)
		})
	}
}

func eachMember(parent string, mapping *yaml.Node, visit func(key string, name, value *yaml.Node) error) error {
	if isNull(mapping) {
		return nil
	}
	if mapping.Kind != yaml.MappingNode {
		return errorAt(mapping, parent, errors.New("expected lines of the form key: value"))
	}
	lines := map[string]int{}
	for member := range slices.Chunk(mapping.Content, 2) {
		name := member[0]
		key := strings.TrimPrefix(parent+"."+name.Value, ".")
		if first, repeated := lines[key]; repeated {
			return errorAt(name, key, fmt.Errorf("already set on line %d; keep only one", first))
		}
		lines[key] = name.Line
		if err := visit(key, name, resolve(member[1])); err != nil {
			return err
		}
	}
	return nil
}

func scalar(set func(string) error) setter {
	return func(key string, value *yaml.Node) error {
		if value.Kind != yaml.ScalarNode || value.Value == "" {
			return errorAt(value, key, errors.New("expected one value that is not empty; put it in quotes if it has brackets"))
		}
		return errorAt(value, key, set(value.Value))
	}
}

func text(target *string) setter {
	return scalar(func(value string) error {
		*target = value
		return nil
	})
}

func pathIn(dir string, target *string) setter {
	return scalar(func(path string) error {
		if strings.HasPrefix(path, "~") {
			return errors.New("only a shell expands ~; write the full path")
		}
		if !filepath.IsAbs(path) {
			path = filepath.Join(dir, path)
		}
		*target = path
		return nil
	})
}

func boolean(target *bool) setter {
	return func(key string, value *yaml.Node) error {
		if value.Load(target) != nil {
			return errorAt(value, key, errors.New("expected true or false, without quotes"))
		}
		return nil
	}
}

func patterns(target *[]string) setter {
	add := scalar(func(pattern string) error {
		*target = append(*target, pattern)
		return checkPattern(pattern)
	})
	return func(key string, value *yaml.Node) error {
		if value.Kind != yaml.SequenceNode {
			return errorAt(value, key, errors.New("expected a list, such as [aml.*, freeze_account]"))
		}
		for _, item := range value.Content {
			if err := add(key, resolve(item)); err != nil {
				return err
			}
		}
		return nil
	}
}

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func isNull(n *yaml.Node) bool { return n.ShortTag() == "!!null" }

func errorAt(n *yaml.Node, key string, err error) error {
	switch {
	case err == nil:
		return nil
	case key == "":
		return fmt.Errorf("line %d: %w", n.Line, err)
	default:
		return fmt.Errorf("line %d: %s: %w", n.Line, key, err)
	}
}
