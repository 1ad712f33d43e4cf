package config

// Console says how people sign in.
type Console struct{}

func (c *Console) keys(dir string) map[string]setter { return nil }

func (c *Console) applyEnvironment(env environment) error { return nil }

var consoleVariables []string
