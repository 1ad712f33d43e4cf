// Package story tells what happened in an act, from the records that prove it.
package story

import "github.com/trilha-audit/trilha/internal/act"

// Settings say what each action needs.
type Settings struct{ Actions act.Rules }
