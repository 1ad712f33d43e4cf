package cli

type postgresCommands struct{}
