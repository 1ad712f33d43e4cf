//go:build !linux

package postgres

import "syscall"

// limitRetransmission leaves a dead peer to callTimeout.
func limitRetransmission(string, string, syscall.RawConn) error { return nil }
