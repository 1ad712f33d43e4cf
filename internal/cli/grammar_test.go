package cli

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"

	"github.com/trilha-audit/trilha/internal/search"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
)

func newTestParser(t *testing.T) (*kong.Kong, *commands) {
	grammar := new(commands)
	parser, err := newParser(grammar)
	st.Check(t, err)
	return parser, grammar
}

func TestFilterFlagsAreTheServersFilters(t *testing.T) {
	want := map[string]bool{}
	for _, filter := range search.Filters {
		want[strings.ReplaceAll(filter.Name, "_", "-")] = filter.Repeatable
	}
	parser, _ := newTestParser(t)
	got := map[string]map[string]bool{"search": {}, "export": {}}
	for _, command := range parser.Model.Leaves(false) {
		for _, flag := range command.Flags {
			if flag.Group != nil && flag.Group.Key == "filters" {
				got[command.Name][flag.Name] = flag.IsSlice()
			}
		}
	}
	for command, flags := range got {
		if !maps.Equal(flags, want) {
			t.Errorf("%s has the filters (true if repeatable) %v, want %v", command, flags, want)
		}
	}
}

func TestEachFlagBecomesItsParameter(t *testing.T) {
	for _, filter := range search.Filters {
		value := "a,b c"
		if filter.Name == "system" {
			value = "true"
		}
		for _, flag := range []string{filter.Name, strings.ReplaceAll(filter.Name, "_", "-")} {
			parser, grammar := newTestParser(t)
			_, err := parser.Parse([]string{"search", "--" + flag + "=" + value})
			if query := grammar.Search.Filters.query(); err != nil || len(query) != 1 || !slices.Equal(query[filter.Name], []string{value}) {
				t.Errorf("--%s gave %v, %v", flag, query, err)
			}
		}
	}
}

var (
	example   = regexp.MustCompile(`(?m)^  (?:.* )?trilha ((?:'[^']*'|[^'|>\n])*)`)
	shellWord = regexp.MustCompile(`'[^']*'|"[^"]*"|\S+`)
)

func argumentsOf(line string) (args []string) {
	for _, word := range shellWord.FindAllString(line, -1) {
		args = append(args, strings.Trim(word, `'"`))
	}
	return args
}

func TestEveryCommandHasExamplesThatParse(t *testing.T) {
	parser, _ := newTestParser(t)
	for _, command := range parser.Model.Leaves(false) {
		examples := example.FindAllStringSubmatch(command.Detail, -1)
		if len(examples) == 0 {
			t.Errorf("%s has no example", command.FullPath())
		}
		for _, match := range examples {
			fresh, _ := newTestParser(t)
			if _, err := fresh.Parse(argumentsOf(match[1])); err != nil {
				t.Errorf("trilha %s: %v", match[1], err)
			}
		}
	}
}
