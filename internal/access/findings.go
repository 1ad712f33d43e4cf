package access

import "context"

func (g *Gate) openFindings(ctx context.Context) error { return nil }
