package story

import "github.com/trilha-audit/trilha/internal/act"

// Settings say what each action needs.
type Settings struct{ Actions act.Rules }
