package outbox

import (
	"fmt"
	"reflect"
	"sync"
	"testing"

	"github.com/trilha-audit/trilha/internal/pgtest"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
)

func TestTheApplicationMayOnlyRecord(t *testing.T) {
	d := newBareDatabase(t)
	for _, objects := range []string{"TABLES", "SEQUENCES", "FUNCTIONS", "SCHEMAS"} {
		d.exec(d.owner, fmt.Sprintf("ALTER DEFAULT PRIVILEGES GRANT ALL ON %s TO %q, PUBLIC", objects, d.appRole))
	}
	d.install().write(payment("a"))

	rights := d.value[[]string](`SELECT ARRAY(
		SELECT relname::text FROM pg_class WHERE relnamespace = 'trilha_outbox'::regnamespace AND relkind <> 'i'
			AND has_table_privilege($1, oid, 'SELECT, INSERT, UPDATE, DELETE, TRUNCATE, REFERENCES, TRIGGER')
		UNION ALL SELECT proname FROM pg_proc WHERE pronamespace = 'trilha_outbox'::regnamespace AND has_function_privilege($1, oid, 'EXECUTE')
		UNION ALL SELECT 'create' WHERE has_schema_privilege($1, 'trilha_outbox', 'CREATE'))`, d.appRole)
	if fmt.Sprint(rights) != "[record]" {
		t.Errorf("the application has rights on %v", rights)
	}
	_, err := ReadStatus(t.Context(), d.app)
	wantError(t, err, "permission denied", "--relay ROLE")

	tx, err := d.relay.Begin(t.Context())
	st.Check(t, err)
	wantError(t, Record(t.Context(), tx, paid("b")), "permission denied", "--app ROLE")
	st.Check(t, tx.Rollback(t.Context()))
}

func TestInstallIsAllOrNothing(t *testing.T) {
	d := newBareDatabase(t)
	reader := d.Name + "_reader"
	pgtest.Exec(t, d.SuperuserURL, "CREATE ROLE "+reader+" NOINHERIT IN ROLE pg_read_all_data")
	for _, refused := range []struct {
		roles Roles
		want  string
	}{
		{Roles{Apps: []string{"nobody at all"}}, "there is no role"},
		{Roles{Relays: []string{"public"}}, "there is no role"},
		{Roles{Apps: []string{d.Name}}, "a role of its own"},
		{Roles{Apps: []string{reader}}, "a role of its own"},
		{Roles{Apps: []string{d.appRole}, Relays: []string{d.appRole}}, "a role of its own"},
	} {
		_, err := Install(t.Context(), d.owner, refused.roles)
		wantError(t, err, refused.want)
	}
	_, err := Install(t.Context(), d.app, Roles{})
	wantError(t, err, "may create a schema")
	_, err = ReadStatus(t.Context(), d.relay)
	wantError(t, err, "has no outbox")
	wantError(t, Record(t.Context(), d.begin(), paid("a")), "has no outbox")

	pgtest.Exec(t, d.SuperuserURL, fmt.Sprintf("CREATE DATABASE %[1]s_latin OWNER %[1]s ENCODING LATIN1 TEMPLATE template0", d.Name))
	_, err = Install(t.Context(), d.connect(d.URL+"&dbname="+d.Name+"_latin"), Roles{})
	wantError(t, err, "LATIN1")
}

func TestUpgradeKeepsRowsAndRoles(t *testing.T) {
	d := newBareDatabase(t)
	d.exec(d.owner, steps[0]+"INSERT INTO trilha_outbox.versions VALUES (1);"+forEach([]string{d.appRole}, grantApp))
	d.write(payment("a"))
	_, err := ReadStatus(t.Context(), d.owner)
	wantError(t, err, "is version 1", "upgrade it")

	var installs sync.WaitGroup
	for range 3 {
		installs.Go(func() {
			if roles, err := Install(t.Context(), d.owner, Roles{Relays: []string{d.relayRole}}); err != nil || !reflect.DeepEqual(roles, d.roles()) {
				t.Errorf("got %+v, %v", roles, err)
			}
		})
	}
	installs.Wait()
	d.write(payment("b"))
	d.wantStatus(Status{Waiting: 2})

	d.exec(d.owner, fmt.Sprintf("REVOKE EXECUTE ON FUNCTION trilha_outbox.record FROM %q", d.appRole))
	if roles, err := Install(t.Context(), d.owner, Roles{}); err != nil || len(roles.Apps) != 0 || len(roles.Relays) != 1 {
		t.Errorf("after a REVOKE, got %+v, %v", roles, err)
	}

	d.exec(d.owner, "INSERT INTO trilha_outbox.versions VALUES (99)")
	_, err = Install(t.Context(), d.owner, Roles{})
	wantError(t, err, "newer release")
	_, err = ReadStatus(t.Context(), d.relay)
	wantError(t, err, "newer release")
}
