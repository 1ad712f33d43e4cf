-- Runs in each schema after its migrations.

-- A session on a standby would read the past.
CREATE OR REPLACE FUNCTION require_primary() RETURNS void LANGUAGE plpgsql AS $$
BEGIN
	IF current_setting('transaction_read_only')::boolean THEN
		RAISE read_only_sql_transaction USING MESSAGE = 'this database is not a writable primary';
	END IF;
END $$;

-- Sets up a transaction that writes. Nothing outlives it, so a pooler may share the session.
CREATE OR REPLACE FUNCTION begin_writing(lock_key bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
	ignored text; -- An assignment is much cheaper than PERFORM.
BEGIN
	ignored := require_primary();
	IF current_setting('synchronous_commit') <> 'remote_apply' THEN
		ignored := set_config('synchronous_commit', 'on', true);
	END IF;
	ignored := set_config('idle_in_transaction_session_timeout', '4s', true);
	ignored := set_config('lock_timeout', '1s', true);
	ignored := set_config('statement_timeout', '0', true);
	-- A commit that stops waiting for its standby says so only in a warning.
	ignored := set_config('client_min_messages', 'warning', true);
	ignored := pg_advisory_xact_lock(lock_key);
END $$;

-- A plan is made once for a session, perhaps while the tables are empty, so only index scans will do.
DO $do$
DECLARE
	f regprocedure;
BEGIN
	FOR f IN SELECT oid FROM pg_proc WHERE pronamespace = current_schema()::regnamespace LOOP
		EXECUTE format('ALTER FUNCTION %s SET search_path = %I, pg_temp SET plan_cache_mode = force_generic_plan
			SET enable_seqscan = off SET enable_bitmapscan = off SET jit = off', f, current_schema());
		EXECUTE format('REVOKE ALL ON FUNCTION %s FROM PUBLIC', f);
	END LOOP;
END $do$;
