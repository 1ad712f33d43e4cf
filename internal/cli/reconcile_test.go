package cli

import (
	"bytes"
	"strings"
	"testing"

	"github.com/trilha-audit/trilha/internal/pgtest"
	"github.com/trilha-audit/trilha/internal/server/servertest"
)

func TestReconcileAQuery(t *testing.T) {
	t.Parallel()
	db, s := pgtest.New(t), servertest.Start(t, servertest.Config(t))
	s.Record(servertest.Pix)
	const paid = "SELECT 'E00000000202601121432a1b2c3d4e5f' id, -2300.0 amount"
	for _, c := range []struct {
		sql, want string
		code      int
	}{
		{paid, "1 matched, 0 without an event", 0},
		{paid + " UNION SELECT 'E2', 1.234", "1 matched, 1 without an event", 1},
		{paid + " WHERE false", "has no rows", 2},
		{"SELECT n id, 1 / (90000 - n) amount FROM generate_series(1, 90000) n", "nothing was compared: the query failed with SQLSTATE 22012", 2},
	} {
		var output bytes.Buffer
		args := []string{"trilha", "reconcile", "--query", c.sql, "--action", "schedule_pix", "--id-column", "id", "--amount-column", "amount"}
		environ := []string{"TRILHA_URL=" + s.URL, "TRILHA_TOKEN=" + s.Token, "TRILHA_RECONCILE_DATABASE=" + db.URL}
		if code := run(t.Context(), args, environ, nil, &output, &output); code != c.code || !strings.Contains(output.String(), c.want) {
			t.Errorf("%s: exit %d, and %s", c.sql, code, &output)
		}
	}
	if runs := s.Find("action=trilha.reconciled"); len(runs) != 2 {
		t.Errorf("%d runs were recorded, and two were whole", len(runs))
	}
}
