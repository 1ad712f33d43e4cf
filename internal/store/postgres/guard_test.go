package postgres

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/trilha-audit/trilha/internal/pgtest"
	"github.com/trilha-audit/trilha/internal/store/storetest"
	"github.com/trilha-audit/trilha/internal/trail"
	"github.com/trilha-audit/trilha/internal/vault"
	"github.com/trilha-audit/trilha/proof"
)

func wantRefused(t *testing.T, url string, statements ...string) {
	t.Helper()
	conn := pgtest.Connect(t, url)
	for _, statement := range statements {
		if _, err := conn.Exec(t.Context(), statement); codeOf(err) != codeForbidden {
			t.Errorf("%s gives %v", statement, err)
		}
	}
}

// wantFindings takes a part of each sentence, in order.
func wantFindings(t *testing.T, s *Store, parts ...string) {
	t.Helper()
	findings, err := s.Audit(t.Context())
	if err != nil || !slices.EqualFunc(findings, parts, strings.Contains) {
		t.Errorf("the audit gives %q, %v; want %q", findings, err, parts)
	}
}

func changesTo(t *testing.T, db pgtest.Database, tables string) []string {
	changes := value[[]string](t, db.SuperuserURL, `SELECT array_agg(format(change, attrelid::regclass, attname)) FROM pg_attribute JOIN pg_class c ON c.oid = attrelid,
		unnest(ARRAY['UPDATE %s SET %2$I = %2$I', 'UPDATE %s SET %2$I = %2$I WHERE false', 'DELETE FROM %s', 'DELETE FROM %s WHERE false', 'TRUNCATE %s']) change
		WHERE attnum = 1 AND relkind IN ('r', 'p') AND c.oid::regclass::text ~ '`+tables+`'`)
	if len(changes) < 15 {
		t.Fatalf("only %q were found", changes)
	}
	return changes
}

func TestEveryChangeIsRefused(t *testing.T) {
	t.Parallel()
	db := pgtest.New(t)
	opts := production(t, db)
	must(t, open(t, opts).Trail("a").Log.Commit(t.Context(), entry(0), []byte("one")))
	wantRefused(t, opts.URL, changesTo(t, db, `^trilha`)...)
	wantRefused(t, opts.URL, "SET trilha.changing = records; UPDATE trilha.records SET record = NULL", "INSERT INTO trilha.records VALUES ('a', 7, '')",
		"ALTER TABLE trilha.records DISABLE TRIGGER append_only", "DROP TABLE trilha.records_0", "DROP SCHEMA trilha CASCADE",
		"ALTER TABLE trilha.records DETACH PARTITION trilha.records_0", "SELECT trilha.make_partition(1e9::bigint)", "SET ROLE "+db.Name+"_owner")
	wantRefused(t, db.URL, "TABLE trilha.records", "TABLE trilha_vault.pairs", "SELECT trilha.confirm('a')")

	guarded := changesTo(t, db, `^trilha\.(records|heads)`)
	wantRefused(t, db.SuperuserURL, guarded...)
	wantRefused(t, db.SuperuserURL+"&session_replication_role=replica", guarded...)
	wantRefused(t, db.SuperuserURL, "SELECT trilha.append('a', 1, '{seal}', NULL, NULL, NULL, 'two'); UPDATE trilha.heads SET checkpoint = ''")
}

func TestARemovalNeedsItsAnnouncement(t *testing.T) {
	t.Parallel()
	s := open(t, production(t, pgtest.New(t)))
	announce := func(actor, reviewer, metadata string) string {
		return fmt.Sprintf(`{"action":"trilha.removed","actor":{"id":%q},"metadata":{%s},"reviewer":{"id":%q}}`, actor, metadata, reviewer)
	}
	const all, ordered = `,"ranges":[[0,9]]`, `"cause":"ordered","reason":"órdem \u0000 \\u0000"`
	past, future := storetest.Now.Add(-time.Microsecond), storetest.Now
	for name, c := range map[string]struct {
		notice      string
		retainUntil time.Time
		isAllowed   bool
	}{
		"expired":        {announce("s", "", `"cause":"expired"`+all), past, true},
		"ordered":        {announce("a", "b", ordered+all), future, true},
		"not-yet":        {announce("s", "", `"cause":"expired"`+all), future, false},
		"kept-for-ever":  {announce("a", "b", ordered+all), proof.Forever, false},
		"one-person":     {announce("a", "a", ordered+all), past, false},
		"no-reviewer":    {announce("a", "", ordered+all), past, false},
		"no-actor":       {announce("", "b", ordered+all), past, false},
		"no-reason":      {announce("a", "b", `"cause":"ordered"`+all), past, false},
		"other-cause":    {announce("a", "b", `"cause":"tidying","reason":"r"`+all), past, false},
		"partly-covered": {announce("a", "b", ordered+`,"ranges":[[0,0]]`), past, false},
		"no-ranges":      {announce("a", "b", ordered), past, false},
		"other-action":   {strings.Replace(announce("a", "b", ordered+all), "removed", "erased", 1), past, false},
		"off-its-seal":   {announce("a", "b", ordered+all), past, false},
	} {
		log := s.Trail(name).Log
		entries := []trail.Entry{storetest.Sealed(0, "{}", past), storetest.Sealed(1, "{}", c.retainUntil), storetest.Sealed(2, c.notice, proof.Forever), storetest.Sealed(3, "{}", past)}
		if name == "off-its-seal" {
			entries[2].Record = append(entries[2].Record, ' ')
		}
		must(t, log.Commit(t.Context(), entries, []byte("four")))
		remove := func(announcement int64, indexes ...int64) error {
			var removed []trail.Entry
			for _, index := range indexes {
				removed = append(removed, trail.Entry{Index: index, Trace: []byte("trace")})
			}
			return log.Remove(t.Context(), announcement, removed)
		}
		if codeOf(remove(2, 3)) != codeForbidden || codeOf(remove(9, 0)) != codeForbidden {
			t.Errorf("%s: a later record, or one with no announcement, was not refused", name)
		}
		if err := remove(2, 0, 1); c.isAllowed && err != nil || !c.isAllowed && codeOf(err) != codeForbidden {
			t.Errorf("%s: the removal gives %v", name, err)
		}
		for e, err := range log.Read(t.Context(), slices.Values([]int64{0, 1})) {
			if err != nil || (e.Record == nil) != c.isAllowed {
				t.Errorf("%s: record %d is %q, %v", name, e.Index, e.Record, err)
			}
		}
	}
}

func TestTheAuditNamesEachWeakness(t *testing.T) {
	t.Parallel()
	db := pgtest.New(t)
	s := open(t, production(t, db))
	wantFindings(t, s)
	wantFindings(t, open(t, Options{URL: db.SuperuserURL}), "is a superuser")
	for _, c := range [][3]string{
		{"guard on trilha.records_0", "ALTER TABLE trilha.records_0 DISABLE TRIGGER ALL", "ALTER TABLE trilha.records_0 ENABLE ALWAYS TRIGGER append_only"},
		{"guard on trilha.heads", "DROP TRIGGER append_only ON trilha.heads", "SELECT trilha.guard('trilha.heads')"},
		{"has DELETE, UPDATE on trilha.records.", "GRANT UPDATE (record), DELETE ON trilha.records TO SERVER", "REVOKE UPDATE, DELETE ON trilha.records FROM SERVER"},
		{"has TRUNCATE on trilha_vault.entries", "GRANT TRUNCATE ON trilha_vault.entries TO PUBLIC", "REVOKE TRUNCATE ON trilha_vault.entries FROM PUBLIC"},
		{"may create objects", "GRANT CREATE ON SCHEMA trilha TO SERVER", "REVOKE CREATE ON SCHEMA trilha FROM SERVER"},
		{"may create and grant roles", "ALTER ROLE SERVER CREATEROLE", "ALTER ROLE SERVER NOCREATEROLE"},
		{"owns the database", "GRANT " + db.Name + " TO SERVER", "REVOKE " + db.Name + " FROM SERVER"},
		{"trilha.lost has a rule", "CREATE RULE r AS ON INSERT TO trilha.lost DO INSTEAD NOTHING", "DROP RULE r ON trilha.lost"},
		{"trilha.heads is unlogged", "ALTER TABLE trilha.heads SET UNLOGGED", "ALTER TABLE trilha.heads SET LOGGED"},
		{"trilha.refuse_change is not as", "CREATE OR REPLACE FUNCTION trilha.refuse_change() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END'", "SELECT"},
	} {
		pgtest.Exec(t, db.SuperuserURL, strings.ReplaceAll(c[1], "SERVER", db.Name+"_server"))
		wantFindings(t, s, c[0])
		pgtest.Exec(t, db.SuperuserURL, strings.ReplaceAll(c[2], "SERVER", db.Name+"_server"))
	}
}

func TestSetupTakesOverFromAServerWithoutASuperuser(t *testing.T) {
	t.Parallel()
	db := pgtest.New(t)
	first := open(t, Options{URL: db.URL})
	must(t, first.Trail("a").Log.Commit(t.Context(), entry(0), []byte("one")))
	wantFindings(t, first, "owns schema trilha ", "owns schema trilha_vault", "owns the database")

	setup := Setup{URL: db.URL, Prefix: db.Name}
	if _, err := setup.Run(t.Context()); err == nil || !strings.Contains(err.Error(), "CREATEROLE") {
		t.Errorf("without the right to create roles, setup gives %v", err)
	}
	pgtest.Exec(t, db.SuperuserURL, "ALTER ROLE "+db.Name+" CREATEROLE")
	joined, err := setup.Run(t.Context())
	must(t, err)
	wantFindings(t, open(t, Options{URL: joined.Server.URL}))

	setup.VaultURL = db.URL
	apart, err := setup.Run(t.Context())
	must(t, err)
	if !joined.Server.IsNew || apart.Server.IsNew || !apart.Vault.IsNew {
		t.Errorf("the logins are %v, then %v and %v", joined.Server, apart.Server, apart.Vault)
	}
	elsewhere := pgtest.New(t)
	_, err = Setup{URL: elsewhere.SuperuserURL, VaultURL: pgtest.New(t).SuperuserURL, Prefix: elsewhere.Name}.Run(t.Context())
	must(t, err)
	for says, forgetful := range map[string]Setup{"a login of its own": {URL: db.URL, Prefix: db.Name}, "is in another": {URL: elsewhere.SuperuserURL, Prefix: elsewhere.Name}} {
		if _, err := forgetful.Run(t.Context()); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("without the vault's URL, setup gives %v", err)
		}
	}
	s := open(t, Options{URL: joined.Server.URL, VaultURL: apart.Vault.URL})
	wantFindings(t, s)
	must(t, s.Trail("a").Vault.Apply(t.Context(), []vault.Pair{{Key: []byte("k"), Value: []byte("v")}}))
	must(t, s.Trail("a").Log.Commit(t.Context(), entry(1), []byte("two")))
	wantRefused(t, joined.Server.URL, "TABLE trilha_vault.pairs")
	wantRefused(t, apart.Vault.URL, "TABLE trilha.records")
}
