package postgres

import (
	"cmp"
	"context"
	"errors"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/trilha-audit/trilha/internal/pgurl"
)

const (
	defaultPoolSize = 8
	connectTimeout  = 3 * time.Second
	// deadPeerTimeout is how long a machine may be silent before its connections are dropped.
	deadPeerTimeout = 6 * time.Second
)

func parseURL(url string) (*pgxpool.Config, error) {
	config, err := pgurl.Parse(url)
	if err != nil {
		return nil, err
	}
	if !strings.Contains(url, "pool_max_conns") {
		config.MaxConns = defaultPoolSize
	}
	config.PingTimeout = connectTimeout
	config.BeforeConnect = neverCancel

	conn := config.ConnConfig
	// Unnamed statements leave nothing in the session. The functions that they call keep their own plans.
	conn.DefaultQueryExecMode, conn.StatementCacheCapacity = pgx.QueryExecModeCacheDescribe, 0
	conn.RuntimeParams["application_name"] = cmp.Or(conn.RuntimeParams["application_name"], "trilha")
	conn.ValidateConnect = pgconn.ValidateConnectTargetSessionAttrsReadWrite
	conn.ConnectTimeout = cmp.Or(conn.ConnectTimeout, connectTimeout)
	conn.OnNotice = noteUnconfirmedCommit
	conn.DialFunc = (&net.Dialer{
		Timeout: conn.ConnectTimeout, Control: limitRetransmission,
		KeepAliveConfig: net.KeepAliveConfig{Enable: true, Idle: deadPeerTimeout / 3, Interval: deadPeerTimeout / 6, Count: 4},
	}).DialContext
	return config, nil
}

// neverCancel keeps pgx from sending a cancel request when it gives up on a
// connection. That would make a commit visible before its standby has it.
func neverCancel(_ context.Context, config *pgx.ConnConfig) error {
	var isConnected atomic.Bool
	dial := config.DialFunc
	config.AfterConnect = func(context.Context, *pgconn.PgConn) error {
		isConnected.Store(true)
		return nil
	}
	config.DialFunc = func(ctx context.Context, network, addr string) (net.Conn, error) {
		if isConnected.Load() {
			return nil, errors.ErrUnsupported
		}
		return dial(ctx, network, addr)
	}
	return nil
}

const unconfirmedKey = "unconfirmed"

// noteUnconfirmedCommit catches somebody else's cancel, after which COMMIT still reports success.
func noteUnconfirmedCommit(conn *pgconn.PgConn, notice *pgconn.Notice) {
	if notice.Routine == "SyncRepWaitForLSN" {
		conn.CustomData()[unconfirmedKey] = true
	}
}
