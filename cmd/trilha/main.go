// Trilha is an audit trail for decisions made by people and AI agents. This is
// its server and its command line; "trilha --help" lists the commands.
package main

import (
	"os"

	"github.com/trilha-audit/trilha/internal/cli"
)

func main() { os.Exit(cli.Main()) }
