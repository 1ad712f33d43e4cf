package mask

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
)

// Limits on custom rules.
const (
	MaxRules     = 100
	MaxRuleBytes = 512
	// maxPatternSteps bounds a pattern with its repetitions written out.
	maxPatternSteps = 1000
)

// A Rule masks something that the built-in rules do not. It has exactly one of
// Path, Key and Pattern.
type Rule struct {
	Path    string `json:"path,omitzero" doc:"A place in the event, as in proposal.customer.doc. * is any one key, and lists are looked through."`
	Key     string `json:"key,omitzero" doc:"A key at any depth in content, compared by its words."`
	Pattern string `json:"pattern,omitzero" doc:"A regular expression (RE2). If it has groups, only the first is masked."`
	As      string `json:"as,omitzero" doc:"personal (the default), secret, id or, with a path, vault."`
}

// Rules are custom rules, ready to apply on top of the built-in ones. A nil
// *Rules is the built-in rules alone. They are safe for concurrent use.
type Rules struct {
	paths    []*pathStep
	keys     []keyRule
	patterns []patternRule
}

var effects = map[string]context{
	"": asPersonal, "personal": asPersonal, "secret": asSecret, "id": asID, "vault": asVault,
}

// Compile checks rules and prepares them. With none it returns nil. An error
// never quotes a rule, which may itself hold personal data.
func Compile(rules []Rule) (*Rules, error) {
	if len(rules) == 0 {
		return nil, nil
	}
	if len(rules) > MaxRules {
		return nil, fmt.Errorf("there are %d masking rules, and the limit is %d; join some with * in a path or | in a pattern", len(rules), MaxRules)
	}
	compiled := &Rules{}
	for i, rule := range rules {
		if err := compiled.add(rule); err != nil {
			return nil, fmt.Errorf("masking rule %d: %w", i+1, err)
		}
	}
	return compiled, nil
}

func (r *Rules) add(rule Rule) error {
	rule.As = strings.ToLower(strings.TrimSpace(rule.As))
	effect := effects[rule.As]
	given := slices.DeleteFunc([]string{rule.Path, rule.Key, rule.Pattern}, func(text string) bool { return text == "" })
	switch {
	case len(given) != 1:
		return errors.New("give exactly one of path, key and pattern")
	case len(given[0]) > MaxRuleBytes:
		return fmt.Errorf("it is longer than %d bytes; split it into several rules", MaxRuleBytes)
	case effect == 0:
		return errors.New("as must be personal, secret, id or vault")
	case rule.Path != "":
		return r.addPath(rule.Path, rule.As)
	case effect == asVault:
		return errors.New("as: vault needs a path; with a key or pattern, use personal, which also keeps the original in the vault")
	case rule.Key != "":
		return r.addKey(rule.Key, effect)
	}
	return r.addPattern(rule.Pattern, effect)
}

// A keyRule has, for each of its words, the forms that it may take.
type keyRule struct {
	words [][]string
	// joined is its words run together.
	joined string
	effect context
}

func (r *Rules) addKey(name string, effect context) error {
	words := wordsOf(name)
	if len(words) == 0 {
		return fmt.Errorf("a key must have a word in Latin letters, and at most %d bytes; name any other with a path", maxKeyBytes)
	}
	for path, how := range treatments {
		names := strings.Split(path, ".")
		if how != verbatim {
			names = names[:len(names)-1]
		}
		for _, evidence := range names {
			if slices.Equal(wordsOf(evidence), words) {
				return fmt.Errorf("the key %s names evidence; to mask it in one place, give a path such as metadata.%[1]s", evidence)
			}
		}
	}
	rule := keyRule{joined: strings.Join(words, ""), effect: effect}
	for _, word := range words {
		rule.words = append(rule.words, append(plurals(word), word))
	}
	r.keys = append(r.keys, rule)
	return nil
}

var linkingWords = setOf("de da do das dos of the")

// wordsOf splits a key as readKey does.
func wordsOf(name string) (words []string) {
	for i := 0; i < len(name) && len(name) <= maxKeyBytes; {
		var buffer [maxKeyBytes]byte
		var word []byte
		if word, i = nextWord(buffer[:0], name, i); len(word) > 0 && !linkingWords[string(word)] {
			words = append(words, string(word))
		}
	}
	return words
}

// forKey returns the effects of the rules whose words stand together in name.
func (r *Rules) forKey(name string) (effect context) {
	if r == nil || len(r.keys) == 0 {
		return 0
	}
	sameWord := func(forms []string, word string) bool {
		return slices.Contains(forms, word) || word[0] == forms[0][0] && slices.Contains(plurals(word), forms[len(forms)-1])
	}
	for words := wordsOf(name); len(words) > 0; words = words[1:] {
		for _, rule := range r.keys {
			if words[0] == rule.joined || slices.EqualFunc(rule.words, words[:min(len(words), len(rule.words))], sameWord) {
				effect |= rule.effect
			}
		}
	}
	return effect
}

type patternRule struct {
	*regexp.Regexp
	effect context
}

func (r *Rules) addPattern(pattern string, effect context) error {
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if cause, ok := errors.AsType[*syntax.Error](err); ok {
		return fmt.Errorf("the pattern is not in RE2 syntax, which has no lookaround or backreferences: %s", cause.Code)
	} else if err != nil {
		return err
	}
	if canBeEmpty(parsed) {
		return errors.New("the pattern matches the empty string; make it need a character, as with + in place of *")
	}
	program, err := syntax.Compile(parsed.Simplify())
	if err != nil {
		return err
	}
	if len(program.Inst) > maxPatternSteps {
		return fmt.Errorf("the pattern takes more than %d steps with its repetitions written out; use + in place of a large count", maxPatternSteps)
	}
	compiled, err := regexp.Compile(pattern)
	if err != nil {
		return err
	}
	r.patterns = append(r.patterns, patternRule{compiled, effect})
	return nil
}

// canBeEmpty also knows of matches, such as that of \b, that are empty only
// inside a longer text.
func canBeEmpty(re *syntax.Regexp) bool {
	switch re.Op {
	case syntax.OpLiteral, syntax.OpCharClass, syntax.OpAnyChar, syntax.OpAnyCharNotNL, syntax.OpNoMatch:
		return false
	case syntax.OpAlternate, syntax.OpCapture, syntax.OpPlus:
		return slices.ContainsFunc(re.Sub, canBeEmpty)
	case syntax.OpRepeat:
		return re.Min == 0 || canBeEmpty(re.Sub[0])
	case syntax.OpConcat:
		return !slices.ContainsFunc(re.Sub, func(part *syntax.Regexp) bool { return !canBeEmpty(part) })
	}
	return true
}
