package api

func reconcileRoutes() []route { return nil }
