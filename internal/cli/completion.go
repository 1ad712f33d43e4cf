package cli

import (
	"io"
	"slices"

	"github.com/alecthomas/kong"
)

type completionCmd struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

func (completionCmd) Help() string {
	return `Load what it prints from the shell's start-up file.

Examples:

  trilha completion bash >> ~/.bashrc
  trilha completion zsh >> ~/.zshrc
  trilha completion fish > ~/.config/fish/completions/trilha.fish`
}

// completeCommand is how the scripts ask the installed version what may come next.
const completeCommand = "__complete"

var completionScripts = map[string]string{
	"bash": `_trilha() { COMPREPLY=($(compgen -W "$("$1" __complete "${COMP_WORDS[@]:1:COMP_CWORD-1}")" -- "$2")); }
complete -o default -F _trilha trilha
`,
	"zsh": `_trilha() { compadd -- ${(f)"$($words[1] __complete "${(@)words[2,CURRENT-1]}")"} || _files; }
(( $+functions[compdef] )) || { autoload -U compinit && compinit; }
compdef _trilha trilha
`,
	"fish": `complete -c trilha -a '(trilha __complete (commandline -opc)[2..])'
`,
}

func (c completionCmd) Run(a *app) error {
	_, err := io.WriteString(a.text, completionScripts[c.Shell])
	return err
}

// completions returns the commands and flags that may follow words.
func completions(node *kong.Node, words []string) (next []string) {
	for _, word := range words {
		if i := slices.IndexFunc(node.Children, func(child *kong.Node) bool { return child.Name == word }); i >= 0 {
			node = node.Children[i]
		}
	}
	for _, child := range node.Children {
		if !child.Hidden {
			next = append(next, child.Name)
		}
	}
	for _, flag := range slices.Concat(node.AllFlags(true)...) {
		if len(words) > 0 && words[len(words)-1] == "--"+flag.Name && !flag.IsBool() {
			return nil // Its value comes next.
		}
		next = append(next, "--"+flag.Name)
	}
	return next
}
