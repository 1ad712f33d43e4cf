package config

import (
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/trilha-audit/trilha/internal/checks"
	"github.com/trilha-audit/trilha/internal/reconcile"
	"github.com/trilha-audit/trilha/internal/search"
)

var checkName = regexp.MustCompile(`^[a-z][a-z0-9_-]{0,39}$`)

func (c *Checks) reconciliationsIn(dir string) setter {
	return func(key string, value *yaml.Node) error {
		return eachMember(key, value, func(key string, name, value *yaml.Node) error {
			if !checkName.MatchString(name.Value) {
				return errorAt(name, key, errors.New("a check's name is a lower-case letter and up to 39 more letters, digits, hyphens and underscores"))
			}
			r, params := checks.Reconciliation{Name: name.Value}, url.Values{}
			err := section(requestKeys(params), map[string]setter{
				"folder": pathIn(dir, &r.Folder), "files": text(&r.Files), "max_wait": duration(&r.MaxWait),
				"postgres": text(&r.URL), "postgres_file": contentsIn(dir, &r.URL), "query": text(&r.Query), "at": timeOfDay(&r.At), "every": duration(&r.Every),
			})(key, value)
			if err != nil {
				return err
			}
			if err = checkSource(r); err == nil {
				r.Request, err = reconcile.ParseRequest(params)
			}
			if err == nil {
				err = checkPeriod(r.Request)
			}
			if err != nil {
				return errorAt(name, key, errors.New(checks.FlagsAsKeys(err.Error())))
			}
			c.Reconciliations = append(c.Reconciliations, r)
			return nil
		})
	}
}

// requestKeys are the parameters of a reconciliation over HTTP.
func requestKeys(params url.Values) map[string]setter {
	keys := map[string]setter{}
	for _, p := range reconcile.Parameters {
		add := scalar(func(value string) error {
			params.Add(p.Name, value)
			return nil
		})
		keys[p.Name] = func(key string, value *yaml.Node) error {
			if value.Kind != yaml.SequenceNode || !p.Repeatable {
				return add(key, value)
			}
			for _, item := range value.Content {
				if err := add(key, resolve(item)); err != nil {
					return err
				}
			}
			return nil
		}
	}
	delete(keys, "name")
	return keys
}

func checkPeriod(r reconcile.Request) error {
	if r.IDColumn != "" && r.DateColumn+r.Since == "" {
		return errors.New("give date_column or since; without a period, every act of another day would be missing from each statement")
	}
	for key, text := range map[string]string{"since": r.Since, "until": r.Until} {
		if _, err := search.ParseTime(text, time.Now()); text != "" && err != nil {
			return fmt.Errorf("%s %w", key, err)
		}
	}
	return nil
}

func checkSource(r checks.Reconciliation) error {
	_, badPattern := filepath.Match(r.Files, "")
	switch {
	case (r.Folder == "") == (r.Query == ""):
		return errors.New("give either folder, or postgres and query")
	case r.Folder != "" && (r.URL != "" || r.At != nil || r.Every != 0):
		return errors.New("postgres, at and every go with query; a folder is looked at all the time")
	case badPattern != nil || strings.Contains(r.Files, "/"):
		return errors.New("files must be a pattern for the names in the folder, such as *.csv")
	case r.Query != "" && r.URL == "":
		return errors.New("query needs postgres, the URL of its database, or postgres_file")
	case r.Query != "" && (r.Files != "" || r.MaxWait != 0):
		return errors.New("files and max_wait go with folder")
	case r.At != nil && r.Every != 0:
		return errors.New("give either at or every")
	}
	return nil
}
