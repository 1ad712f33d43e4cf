package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"
)

// excessRights lists what the role may do in a schema beyond reading, calling
// its functions, and adding to the search index. It counts the roles that it can become.
const excessRights = `
WITH mine AS (SELECT * FROM pg_roles WHERE pg_has_role(session_user, oid, 'MEMBER')),
	space AS (SELECT oid, nspowner FROM pg_namespace WHERE nspname = $1::text),
	tables AS (SELECT * FROM pg_class WHERE relnamespace = (SELECT oid FROM space) AND relkind IN ('r', 'p')),
	powers AS (
		SELECT bool_or(rolsuper) AS is_super, bool_or(rolcreaterole) AS makes_roles,
			bool_or(rolname IN ('pg_write_server_files', 'pg_execute_server_program')) AS writes_files,
			bool_or(oid = (SELECT datdba FROM pg_database WHERE datname = current_database())) AS owns_database,
			bool_or(oid IN (SELECT nspowner FROM space UNION SELECT relowner FROM tables
				UNION SELECT proowner FROM pg_proc WHERE pronamespace = (SELECT oid FROM space))) AS owns_schema,
			bool_or(has_schema_privilege(oid, $1::text, 'CREATE')) AS creates
		FROM mine)
SELECT format('The role %I %s.', session_user, can) FROM powers, LATERAL (
	SELECT 'is a superuser' WHERE is_super
	UNION ALL SELECT 'may create and grant roles' WHERE makes_roles AND NOT is_super
	UNION ALL SELECT 'may write files or run programs on the database''s machine' WHERE writes_files AND NOT is_super
	UNION ALL SELECT format('owns the database %I, and so may drop it', current_database()) WHERE owns_database AND NOT is_super
	UNION ALL SELECT format('owns schema %s or a part of it, and so may alter or drop that', $1) WHERE owns_schema AND NOT is_super
	UNION ALL SELECT format('may create objects in schema %s', $1) WHERE creates AND NOT owns_schema
	UNION ALL SELECT format('has %s on %s.%I', string_agg(privilege, ', ' ORDER BY privilege), $1, relname)
		FROM tables, unnest('{DELETE,INSERT,TRIGGER,TRUNCATE,UPDATE}'::text[]) privilege
		WHERE NOT owns_schema AND (relname, privilege) <> ('search', 'INSERT') AND EXISTS (SELECT FROM mine WHERE CASE
			WHEN privilege IN ('INSERT', 'UPDATE') THEN has_any_column_privilege(mine.oid, tables.oid, privilege)
			ELSE has_table_privilege(mine.oid, tables.oid, privilege) END)
		GROUP BY relname
) rights (can)`

// guardsOff lists what keeps a change from being refused, or a write from being kept.
// Type 58 is a trigger before each UPDATE, DELETE and TRUNCATE statement.
const guardsOff = `
WITH tables AS (SELECT c.*, format('%s.%I', $1::text, relname) AS name FROM pg_class c WHERE relnamespace = $1::text::regnamespace AND relkind IN ('r', 'p'))
SELECT format('The guard on %s is off, so its rows can be changed.', name) FROM tables
	WHERE relname ~ '^(heads|records(_[0-9]+)?)$' AND NOT EXISTS (SELECT FROM pg_trigger WHERE tgrelid = tables.oid AND tgenabled = 'A'
		AND tgtype = 58 AND tgqual IS NULL AND tgattr = '' AND tgfoid IN (SELECT oid FROM pg_proc WHERE proname = 'refuse_change' AND pronamespace = relnamespace))
UNION ALL SELECT format('%s has a rule, a policy or a trigger that Trilha did not make, which may drop or hide rows.', name) FROM tables
	WHERE relrowsecurity OR EXISTS (SELECT FROM pg_rewrite WHERE ev_class = tables.oid)
		OR EXISTS (SELECT FROM pg_trigger WHERE tgrelid = tables.oid AND NOT tgisinternal AND tgname <> 'append_only')
UNION ALL SELECT format('%s is unlogged, so a crash empties it.', name) FROM tables WHERE relpersistence <> 'p'
UNION ALL SELECT 'PostgreSQL runs with fsync off, so a crash of its machine can lose acknowledged records.' WHERE NOT current_setting('fsync')::boolean`

// Audit returns a sentence for each right that the roles hold beyond need, and for each guard that is off.
func (s *Store) Audit(ctx context.Context) (findings []string, err error) {
	for schema, db := range map[string]*database{logSchema: s.log, vaultSchema: s.vault} {
		migrations, common := scripts(schema)
		written := strings.Join(migrations, "") + common
		var finding, function, source string
		add := func() { findings = append(findings, finding) }
		err := db.run(ctx, query(excessRights, schema).each(add, &finding), query(guardsOff, schema).each(add, &finding),
			query("SELECT proname, prosrc FROM pg_proc WHERE pronamespace = $1::text::regnamespace", schema).each(func() {
				if !defines(written, function, source) {
					findings = append(findings, fmt.Sprintf("The function %s.%s is not as Trilha made it.", schema, function))
				}
			}, &function, &source))
		if err != nil {
			return nil, err
		}
	}
	slices.Sort(findings)
	return slices.Compact(findings), nil
}

// defines reports whether the last definition of a function in script has that source.
func defines(script, function, source string) bool {
	_, definition, found := strings.CutLast(script, " FUNCTION "+function+"(")
	_, body, _ := strings.Cut(definition, "$$")
	return found && strings.HasPrefix(body, source+"$$")
}
