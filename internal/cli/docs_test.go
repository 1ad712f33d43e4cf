package cli

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
	"go.yaml.in/yaml/v4"

	"github.com/trilha-audit/trilha/internal/cli/rulesfile"
	"github.com/trilha-audit/trilha/internal/config"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
)

// A page is one file of the manual.
type page struct {
	name, prose string
	blocks      []block
}

// A block is fenced text. Its info is what follows the opening fence, such as "sh run".
type block struct{ place, info, text string }

var fence = regexp.MustCompile("(?ms)^ *```([^\n]*)\n(.*?)^ *```$")

func manual(t *testing.T) (pages []page) {
	for _, pattern := range []string{"*.md", "docs/*.md", "examples/*.md"} {
		paths, err := filepath.Glob("../../" + pattern)
		if err != nil || len(paths) == 0 {
			t.Fatalf("no page is %s: %v", pattern, err)
		}
		for _, path := range paths {
			text := st.ReadFile(t, path)
			p := page{name: strings.TrimPrefix(path, "../../"), prose: fence.ReplaceAllString(text, "")}
			for _, at := range fence.FindAllStringSubmatchIndex(text, -1) {
				place := fmt.Sprintf("%s:%d", p.name, 1+strings.Count(text[:at[0]], "\n"))
				p.blocks = append(p.blocks, block{place, text[at[2]:at[3]], text[at[4]:at[5]]})
			}
			pages = append(pages, p)
		}
	}
	return pages
}

var oneCommandALine = strings.NewReplacer("\\\n", "", "$(", "\n", ")", "\n")

// commandInShell finds trilha where a command can start, and takes its arguments.
var commandInShell = regexp.MustCompile(`(?m)(?:^|\||&&|go run|compose exec trilha) *(?:\w+=\S* +)*(?:\./(?:cmd/)?)?trilha +((?:'[^']*'|"[^"]*"|[^'"|&>#\n])+)`)

// With -v, it lists each command, and says whether TestDocsRun runs it too.
func TestDocsCommandsParse(t *testing.T) {
	counts := map[string]int{}
	for _, p := range manual(t) {
		for _, b := range p.blocks {
			how, isShell := map[string]string{"sh": "parsed", "sh run": "run"}[b.info]
			if !isShell {
				continue
			}
			for _, match := range commandInShell.FindAllStringSubmatch(oneCommandALine.Replace(b.text), -1) {
				counts[how]++
				t.Logf("%-6s %s: trilha %s", how, b.place, match[1])
				parser, _ := newTestParser(t)
				parsed, err := parser.Parse(argumentsOf(match[1]))
				if err == nil {
					err = checkValues(parsed)
				}
				if err != nil {
					t.Errorf("%s: trilha %s: %v", b.place, match[1], err)
				}
			}
		}
	}
	if t.Log(counts); counts["run"] == 0 || counts["parsed"] == 0 {
		t.Error("the commands are no longer found")
	}
}

var commandInProse = regexp.MustCompile("`trilha ([^`]+)`")

// Prose leaves out required arguments and has placeholders, so only its names are checked.
func TestDocsNameOnlyCommandsAndFlagsThatExist(t *testing.T) {
	parser, _ := newTestParser(t)
	for _, p := range manual(t) {
		for _, match := range commandInProse.FindAllStringSubmatch(p.prose, -1) {
			if word := unknownWord(parser.Model.Node, strings.Fields(match[1])); word != "" {
				t.Errorf("%s: %s: there is no %s", p.name, match[0], word)
			}
		}
	}
}

func unknownWord(node *kong.Node, words []string) string {
	for _, word := range words {
		name, isFlag := strings.CutPrefix(strings.Trim(word, "[]"), "--")
		switch child := slices.IndexFunc(node.Children, func(n *kong.Node) bool { return n.Name == word }); {
		case word == "--":
			return ""
		case child >= 0:
			node = node.Children[child]
		case isFlag:
			if node.DefaultCmd != nil {
				node = node.DefaultCmd
			}
			if !slices.ContainsFunc(slices.Concat(node.AllFlags(false)...), func(f *kong.Flag) bool { return f.Name == name }) {
				return word
			}
		case len(node.Children) > 0 && word == strings.ToLower(word) && word != "…":
			return word
		}
	}
	return ""
}

func TestDocsYAMLLoads(t *testing.T) {
	dir := t.TempDir()
	file, secret := filepath.Join(dir, "settings.yaml"), filepath.Join(dir, "secret")
	st.Check(t, os.WriteFile(secret, []byte("whsec_"+strings.Repeat("A", 32)), 0o600))
	st.Check(t, os.WriteFile(filepath.Join(dir, "tsa.pem"), []byte(st.ReadFile(t, "../config/testdata/tsa.pem")), 0o600))
	for _, p := range manual(t) {
		for _, b := range p.blocks {
			if b.info != "yaml" {
				continue
			}
			text := regexp.MustCompile(`/run/secrets/\S+`).ReplaceAllLiteralString(b.text, secret)
			st.Check(t, os.WriteFile(file, []byte(text), 0o600))
			var err error
			switch firstKey, _, _ := strings.Cut(text, ":"); {
			case firstKey == "retention" || firstKey == "masking":
				_, err = rulesfile.Read(strings.NewReader(text))
			case firstKey == "scrape_configs": // It is Prometheus's.
				err = yaml.Unmarshal([]byte(text), new(any))
			case p.name == "docs/mcp.md":
				_, err = config.LoadGateway(file)
			default:
				_, err = config.Load(file, nil)
			}
			if err != nil {
				t.Errorf("%s: %v", b.place, err)
			}
		}
	}
}
