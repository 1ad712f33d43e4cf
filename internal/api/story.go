package api

func storyRoutes() []route { return nil }
