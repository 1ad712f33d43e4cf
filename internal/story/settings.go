// Package story tells what happened in an act, from the records that prove it.
package story

// Settings say what each action needs.
type Settings struct{}
