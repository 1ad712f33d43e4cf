package cli

type findingCommands struct{}
