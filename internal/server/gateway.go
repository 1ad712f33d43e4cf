package server

import (
	"net"

	"github.com/trilha-audit/trilha/internal/config"
)

// ListenGateway opens the MCP gateway's address under the same rules as a server's,
// and returns the URL at which this machine reaches it.
func ListenGateway(g config.Gateway) (_ net.Listener, url string, err error) {
	return listen(config.Config{Listen: g.Listen, TLSCert: g.TLSCert, TLSKey: g.TLSKey, BehindTLSProxy: g.BehindTLSProxy}, net.ListenTCP)
}
