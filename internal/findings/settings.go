// Package findings keeps what a trail's checks have found, until each is settled.
package findings

// Settings say which checks run on a trail, and where its alerts go.
type Settings struct{}

// A Book is a trail's findings.
type Book struct{}
