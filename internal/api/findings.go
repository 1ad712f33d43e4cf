package api

func findingRoutes() []route { return nil }
