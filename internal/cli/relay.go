package cli

type outboxCommands struct{}
