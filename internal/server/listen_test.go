package server

import (
	"errors"
	"net"
	"strings"
	"testing"

	"github.com/trilha-audit/trilha/internal/config"
)

func TestPlainHTTPStaysOnThisMachine(t *testing.T) {
	errWouldBind := errors.New("it would have bound the address")
	bind := func(string, *net.TCPAddr) (*net.TCPListener, error) { return nil, errWouldBind }
	for addr, isLoopback := range map[string]bool{
		"127.0.0.1:7420": true, "127.0.0.2:7420": true, "[::1]:7420": true, "localhost:7420": true,
		":7420": false, "0.0.0.0:7420": false, "[::]:7420": false, "192.0.2.1:7420": false, "[2001:db8::1]:7420": false,
	} {
		_, _, err := listen(config.Config{Listen: addr}, bind)
		if errors.Is(err, errWouldBind) != isLoopback || !isLoopback && !strings.Contains(err.Error(), "behind_tls_proxy") {
			t.Errorf("%s: %v", addr, err)
		}
		if _, _, err := listen(config.Config{Listen: addr, BehindTLSProxy: true}, bind); !errors.Is(err, errWouldBind) {
			t.Errorf("%s behind a proxy: %v", addr, err)
		}
	}
}
