package api

func agentRoutes() []route { return nil }
