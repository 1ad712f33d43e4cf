// Package loopback decides where a connection may go without TLS.
package loopback

import (
	"net/netip"
	"strings"
)

// Is reports whether a host's name or address can only mean this machine.
func Is(host string) bool {
	ip, err := netip.ParseAddr(host)
	return strings.EqualFold(host, "localhost") || err == nil && ip.IsLoopback()
}
