package config

import "github.com/trilha-audit/trilha/internal/story"

// Acts say what each action needs, in all trails or in one.
type Acts struct{}

func (a *Acts) keys() map[string]setter { return nil }

// Story returns the settings of a trail's stories.
func (c Config) Story(trail string) story.Settings { return story.Settings{} }
