package cli

type storyCommands struct{}
