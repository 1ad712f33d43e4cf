package cli

type reconcileCommands struct{}
