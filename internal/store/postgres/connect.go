package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgxpool"
)

const (
	defaultPoolSize = 8
	connectTimeout  = 3 * time.Second
	// deadPeerTimeout is how long a machine may be silent before its connections are dropped.
	deadPeerTimeout = 6 * time.Second
)

// parseURL never repeats any of url: a mistyped one can have its password anywhere.
func parseURL(url string) (*pgxpool.Config, error) {
	config, err := pgxpool.ParseConfig(url)
	if file, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, fmt.Errorf("the PostgreSQL URL names a file that cannot be read: %w", file)
	}
	// Anything else would be read as keywords, and a mistyped scheme sent to the default host as a setting.
	isURL := strings.HasPrefix(url, "postgres://") || strings.HasPrefix(url, "postgresql://")
	if err != nil || !isURL || strings.Contains(config.ConnConfig.Host+config.ConnConfig.Database, "@") {
		return nil, errors.New("the PostgreSQL URL is not valid; write postgres://USER:PASSWORD@HOST:PORT/DATABASE, and percent-encode any of @ : / ? # % in the password")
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
