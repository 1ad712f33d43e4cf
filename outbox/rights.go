package outbox

import (
	"context"
	"fmt"

	"github.com/jackc/pgx/v5"
)

// grants lists the rights that roles other than the owner have in the outbox.
const grants = `WITH grants AS (
	SELECT object, privilege_type, pg_get_userbyid(grantee)::text AS role
	FROM pg_namespace n, LATERAL (
		SELECT n.nspname, n.nspacl, n.nspowner
		UNION ALL SELECT relname, relacl, relowner FROM pg_class WHERE relnamespace = n.oid
		UNION ALL SELECT proname, proacl, proowner FROM pg_proc WHERE pronamespace = n.oid
	) o (object, acl, owner), aclexplode(acl)
	WHERE n.nspname = 'trilha_outbox' AND grantee NOT IN (0, owner)
) `

const (
	revokeAll = `REVOKE ALL ON SCHEMA trilha_outbox FROM %[1]s CASCADE;
		REVOKE ALL ON ALL TABLES IN SCHEMA trilha_outbox FROM %[1]s CASCADE;
		REVOKE ALL ON ALL SEQUENCES IN SCHEMA trilha_outbox FROM %[1]s CASCADE;
		REVOKE ALL ON ALL FUNCTIONS IN SCHEMA trilha_outbox FROM %[1]s CASCADE;`
	grantApp = `GRANT USAGE ON SCHEMA trilha_outbox TO %[1]s;
		GRANT EXECUTE ON FUNCTION trilha_outbox.record TO %[1]s;`
	grantRelay = `GRANT USAGE ON SCHEMA trilha_outbox TO %[1]s;
		GRANT SELECT ON trilha_outbox.versions, trilha_outbox.triggers TO %[1]s;
		GRANT SELECT, UPDATE, DELETE ON trilha_outbox.events TO %[1]s;
		GRANT SELECT, INSERT, UPDATE, DELETE ON trilha_outbox.notes, trilha_outbox.troubles, trilha_outbox.reports, trilha_outbox.watched TO %[1]s;
		GRANT EXECUTE ON FUNCTION trilha_outbox.database_user, trilha_outbox.coverage, trilha_outbox.check_triggers, trilha_outbox.adopt_partitions TO %[1]s;`
)

// grantedRoles reads them from PostgreSQL's own grants, so that a REVOKE lasts.
func grantedRoles(ctx context.Context, tx pgx.Tx) (roles Roles, err error) {
	err = tx.QueryRow(ctx, grants+`SELECT
		ARRAY(SELECT role FROM grants WHERE object = 'record'),
		ARRAY(SELECT role FROM grants WHERE object = 'events' AND privilege_type = 'DELETE')`).Scan(&roles.Apps, &roles.Relays)
	return roles, err
}

// grant leaves exactly the rights of roles. PostgreSQL lets anyone call a new
// function, and default privileges may have opened the tables to the application.
func grant(ctx context.Context, tx pgx.Tx, roles Roles) error {
	var holders, unknown []string
	err := tx.QueryRow(ctx, grants+`SELECT ARRAY(SELECT DISTINCT role FROM grants), ARRAY(SELECT unnest($1::text[]) EXCEPT SELECT rolname FROM pg_roles)`,
		union(roles.Apps, roles.Relays)).Scan(&holders, &unknown)
	if err != nil {
		return err
	}
	if len(unknown) > 0 {
		return fmt.Errorf("there is no role %q; check its letter case, or create it first", unknown[0])
	}
	script := fmt.Sprintf(revokeAll, "PUBLIC") + forEach(holders, revokeAll) + forEach(roles.Apps, grantApp) + forEach(roles.Relays, grantRelay)
	if _, err := tx.Exec(ctx, script); err != nil {
		return err
	}

	// Membership counts even without inheritance, since a member can SET ROLE.
	var trusted []string
	err = tx.QueryRow(ctx, `SELECT ARRAY(SELECT app FROM unnest($1::text[]) app, pg_roles r WHERE pg_has_role(app, r.oid, 'MEMBER')
		AND has_table_privilege(r.oid, 'trilha_outbox.events', 'SELECT, INSERT, UPDATE, DELETE, TRUNCATE'))`, roles.Apps).Scan(&trusted)
	if err == nil && len(trusted) > 0 {
		err = fmt.Errorf("the application's role %q could read or delete recorded events, as the outbox's owner, a relay, a superuser, "+
			"or a member of one of those or of pg_read_all_data or pg_write_all_data; give the application a role of its own", trusted[0])
	}
	return err
}

func forEach(roles []string, statements string) (script string) {
	for _, role := range roles {
		script += fmt.Sprintf(statements, pgx.Identifier{role}.Sanitize())
	}
	return script
}
