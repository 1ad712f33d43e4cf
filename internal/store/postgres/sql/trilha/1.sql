-- The log, its search index, and what servers need to take turns.
-- A server's role reads the tables, and changes them only through the SECURITY DEFINER functions.

CREATE TABLE records (
	trail    text COLLATE "C" NOT NULL,
	index    bigint NOT NULL,
	seal     bytea NOT NULL,
	record   bytea, -- Null once removed.
	trace    bytea, -- What stays of a removed record.
	subtrees bytea, -- The Merkle hashes that this entry completes.
	PRIMARY KEY (trail, index)
) PARTITION BY RANGE (index);
ALTER TABLE records ALTER record SET STORAGE EXTERNAL; -- pglz would cost more than the rest of an append.

CREATE TABLE heads (
	trail      text COLLATE "C" PRIMARY KEY,
	checkpoint bytea NOT NULL
);

-- Checkpoints that a server released, and then found the log not to extend.
CREATE TABLE lost (
	trail      text COLLATE "C",
	checkpoint bytea,
	PRIMARY KEY (trail, checkpoint)
);

-- Only the functions below name a table in trilha.changing, and only for one statement.
CREATE FUNCTION refuse_change() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
	IF TG_OP = 'UPDATE' AND current_setting('trilha.changing', true) = TG_TABLE_NAME THEN
		RETURN NULL;
	END IF;
	RAISE insufficient_privilege USING MESSAGE = format('%s of %s.%s is refused: the trail is append-only', TG_OP, TG_TABLE_SCHEMA, TG_TABLE_NAME);
END $$;

-- A statement's trigger fires even if no row matches, and costs an insert nothing. Partitions do not inherit it.
CREATE FUNCTION guard(target regclass) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
	EXECUTE format('CREATE TRIGGER append_only BEFORE UPDATE OR DELETE OR TRUNCATE ON %s FOR EACH STATEMENT EXECUTE FUNCTION trilha.refuse_change()', target);
	EXECUTE format('ALTER TABLE %s ENABLE ALWAYS TRIGGER append_only', target);
END $$;

-- Makes the partition for an index, unless it exists.
CREATE FUNCTION make_partition(at bigint) RETURNS void LANGUAGE plpgsql AS $$
DECLARE
	width CONSTANT bigint := 25000000;
	name CONSTANT text := 'records_' || at / width;
BEGIN
	IF to_regclass(name) IS NOT NULL THEN
		RETURN;
	END IF;
	-- Another trail may be at it too. This lock, like attaching, blocks no read or append.
	LOCK TABLE ONLY records IN SHARE UPDATE EXCLUSIVE MODE;
	IF to_regclass(name) IS NULL THEN
		EXECUTE format('CREATE TABLE %I (LIKE records INCLUDING STORAGE) WITH (toast_tuple_target = 8160,
			autovacuum_vacuum_threshold = 0, autovacuum_vacuum_scale_factor = 0)', name);
		PERFORM guard(name::regclass);
		EXECUTE format('ALTER TABLE records ATTACH PARTITION %I FOR VALUES FROM (%s) TO (%s)', name, at / width * width, (at / width + 1) * width);
	END IF;
END $$;

SELECT guard('records'), guard('heads'), make_partition(0);

CREATE FUNCTION log_size(of_trail text) RETURNS bigint LANGUAGE plpgsql STABLE AS $$
BEGIN
	RETURN coalesce((SELECT index + 1 FROM records WHERE trail = of_trail ORDER BY index DESC LIMIT 1), 0);
END $$;

CREATE FUNCTION append(to_trail text, first bigint, seals bytea[], bodies bytea[], traces bytea[], hashes bytea[], signed bytea)
RETURNS void LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
	last CONSTANT bigint := first + cardinality(seals) - 1;
	ignored text;
BEGIN
	IF first <> log_size(to_trail) OR last < first THEN
		RAISE SQLSTATE 'TR001' USING MESSAGE = 'an append must start at the end of the log';
	END IF;
	ignored := make_partition(last);
	INSERT INTO records SELECT to_trail, generate_series(first, last), unnest(seals), unnest(bodies), unnest(traces), unnest(hashes);
	ignored := set_config('trilha.changing', 'heads', true);
	INSERT INTO heads VALUES (to_trail, signed) ON CONFLICT (trail) DO UPDATE SET checkpoint = signed;
	ignored := set_config('trilha.changing', '', true);
END $$;

-- Writes to the WAL, so that the commit waits until the standby has all that came before.
CREATE FUNCTION confirm(of_trail text) RETURNS void LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
	PERFORM FROM heads WHERE trail = of_trail FOR UPDATE;
END $$;

-- Returns a row for each index, until they pass a size.
CREATE FUNCTION read(of_trail text, indexes bigint[], max_bytes bigint, OUT seal bytea, OUT record bytea, OUT trace bytea, OUT subtrees bytea)
RETURNS SETOF record LANGUAGE plpgsql STABLE AS $$
BEGIN
	FOR seal, record, trace, subtrees IN
		SELECT r.seal, r.record, r.trace, r.subtrees FROM unnest(indexes) wanted
		LEFT JOIN LATERAL (SELECT * FROM records WHERE trail = of_trail AND index = wanted OFFSET 0) r ON true
	LOOP
		RETURN NEXT;
		max_bytes := max_bytes - coalesce(length(record), 0);
		EXIT WHEN max_bytes < 0;
	END LOOP;
END $$;

-- PostgreSQL's JSON has no room for a NUL.
CREATE FUNCTION parse(stored bytea) RETURNS json LANGUAGE sql IMMUTABLE AS $$
	SELECT replace(convert_from(stored, 'UTF8'), E'\\u0000', E'\\u0001')::json
$$;

-- The only way in which a record leaves the log. Its rules are the verifier's.
CREATE FUNCTION remove(of_trail text, announced_at bigint, indexes bigint[], traces bytea[]) RETURNS void LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
	notice json;
	cutoff text COLLATE "C";
	announced int8multirange;
BEGIN
	SELECT parse(record), parse(seal) ->> 'recorded_at' INTO notice, cutoff FROM records
	WHERE trail = of_trail AND index = announced_at AND parse(seal) ->> 'record_hash' = encode(sha256(record), 'hex');
	IF notice #>> '{metadata,cause}' = 'ordered' AND notice #>> '{actor,id}' NOT IN ('', notice #>> '{reviewer,id}')
		AND notice #>> '{reviewer,id}' <> '' AND notice #>> '{metadata,reason}' <> '' THEN
		cutoff := '9999-12-31T23:59:59.999999Z'; -- The retain_until of what is never removed.
	ELSIF notice #>> '{metadata,cause}' IS DISTINCT FROM 'expired' THEN
		cutoff := NULL;
	END IF;
	IF cutoff IS NULL OR notice ->> 'action' IS DISTINCT FROM 'trilha.removed' THEN
		RAISE insufficient_privilege USING MESSAGE = format('record %s is not a valid trilha.removed announcement', announced_at);
	END IF;
	SELECT range_agg(int8range((pair ->> 0)::bigint, (pair ->> 1)::bigint, '[]')) INTO announced FROM json_array_elements(notice #> '{metadata,ranges}') pair;

	PERFORM set_config('trilha.changing', 'records', true);
	FOR i IN 1 .. cardinality(indexes) LOOP
		UPDATE records SET record = NULL, trace = traces[i]
		WHERE trail = of_trail AND index = indexes[i] AND index < announced_at AND announced @> index AND parse(seal) ->> 'retain_until' < cutoff;
		IF NOT FOUND THEN
			RAISE insufficient_privilege USING MESSAGE = format('record %s does not allow the removal of record %s', announced_at, indexes[i]);
		END IF;
	END LOOP;
	PERFORM set_config('trilha.changing', '', true);
END $$;

CREATE FUNCTION report_lost(of_trail text, signed bytea) RETURNS void LANGUAGE sql SECURITY DEFINER AS $$
	INSERT INTO lost VALUES (of_trail, signed) ON CONFLICT DO NOTHING
$$;

-- The search index, which verification rebuilds from the log and compares.
-- A key is 't', a field's number, a hash and a segment's number. Every append looks up event ids, so they have a partition of their own.
CREATE TABLE search (
	trail text COLLATE "C" NOT NULL,
	key   bytea NOT NULL,
	value bytea NOT NULL,
	PRIMARY KEY (trail, key)
) PARTITION BY RANGE (key);
ALTER TABLE search ALTER value SET STORAGE EXTERNAL;
CREATE TABLE search_times PARTITION OF search FOR VALUES FROM (MINVALUE) TO (E'\\x74');
CREATE TABLE search_event_ids PARTITION OF search FOR VALUES FROM (E'\\x74') TO (E'\\x7402');
CREATE TABLE search_parties PARTITION OF search FOR VALUES FROM (E'\\x7402') TO (E'\\x7409');
CREATE TABLE search_flows PARTITION OF search FOR VALUES FROM (E'\\x7409') TO (E'\\x740c');
CREATE TABLE search_others PARTITION OF search FOR VALUES FROM (E'\\x740c') TO (MAXVALUE);

CREATE TABLE search_versions (
	trail    text COLLATE "C" PRIMARY KEY,
	version  bigint NOT NULL,
	segments bigint NOT NULL -- No stored key has a segment number this high.
);

-- Deletes the keys that an ingest is about to replace.
CREATE FUNCTION start_ingest(of_trail text, replaced bytea[], new_segments bigint) RETURNS void LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
	old bytea;
BEGIN
	FOREACH old IN ARRAY coalesce(replaced, '{}') LOOP
		DELETE FROM search WHERE trail = of_trail AND key = old;
	END LOOP;
	INSERT INTO search_versions AS v VALUES (of_trail, 1, new_segments)
	ON CONFLICT (trail) DO UPDATE SET version = v.version + 1, segments = greatest(v.segments, new_segments);
END $$;

CREATE FUNCTION search_from(of_trail text, lows bytea[], highs bytea[], max_rows bigint) RETURNS TABLE (key bytea, value bytea) LANGUAGE plpgsql STABLE AS $$
BEGIN
	RETURN QUERY SELECT found.* FROM unnest(lows, highs) wanted (low, high), LATERAL (
		SELECT s.key, s.value FROM search s WHERE s.trail = of_trail AND s.key >= low AND s.key < high ORDER BY s.key LIMIT max_rows) found;
END $$;

CREATE FUNCTION search_before(of_trail text, high bytea, max_rows bigint) RETURNS TABLE (key bytea, value bytea) LANGUAGE plpgsql STABLE AS $$
BEGIN
	RETURN QUERY SELECT s.key, s.value FROM search s WHERE s.trail = of_trail AND s.key < high ORDER BY s.key DESC LIMIT max_rows;
END $$;

-- Named locks. A write under one keeps its row FOR KEY SHARE, which holds off a successor but not a heartbeat.
CREATE TABLE leases (
	trail   text COLLATE "C",
	name    text COLLATE "C",
	token   text COLLATE "C" NOT NULL UNIQUE,
	expires timestamptz NOT NULL,
	PRIMARY KEY (trail, name)
);

CREATE FUNCTION take_lease(of_trail text, wanted text, new_token text, term interval) RETURNS boolean LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
	PERFORM clear_leases(of_trail);
	INSERT INTO leases VALUES (of_trail, wanted, new_token, clock_timestamp() + term) ON CONFLICT DO NOTHING;
	RETURN FOUND;
END $$;

CREATE FUNCTION clear_leases(of_trail text) RETURNS void LANGUAGE plpgsql AS $$
BEGIN
	DELETE FROM leases WHERE token = ANY (ARRAY(SELECT token FROM leases WHERE trail = of_trail AND expires <= clock_timestamp() FOR UPDATE SKIP LOCKED));
END $$;

-- A lease that has expired stays so, since others may have acted on that. A term of zero ends it.
CREATE FUNCTION renew_lease(of_trail text, held text, term interval) RETURNS void LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
	-- Losing this write only ends the lease at another time.
	PERFORM set_config('synchronous_commit', 'off', true);
	UPDATE leases SET expires = clock_timestamp() + term WHERE token = held AND expires > clock_timestamp();
	PERFORM clear_leases(of_trail);
END $$;

CREATE FUNCTION keep_leases(tokens text[]) RETURNS boolean LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
	RETURN cardinality(tokens) = (SELECT count(*) FROM (SELECT FROM leases WHERE token = ANY (tokens) AND expires > clock_timestamp() FOR KEY SHARE) held);
END $$;

-- Which start of which machine is the primary, and when a server first saw that.
-- Unlike the timeline, this also changes when a snapshot is restored.
CREATE TABLE primary_seen (
	is_only boolean PRIMARY KEY DEFAULT true CHECK (is_only),
	started timestamptz NOT NULL,
	noticed timestamptz NOT NULL
);
INSERT INTO primary_seen VALUES (true, pg_postmaster_start_time(), 'epoch');

CREATE FUNCTION notice_primary() RETURNS void LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
	-- A new primary may have no standby yet, and losing this write only repeats the pause.
	PERFORM set_config('synchronous_commit', 'off', true);
	INSERT INTO primary_seen AS p VALUES (true, pg_postmaster_start_time(), clock_timestamp())
	ON CONFLICT (is_only) DO UPDATE SET started = excluded.started, noticed = excluded.noticed WHERE p.started <> excluded.started;
END $$;

CREATE FUNCTION marks(of_trail text, OUT size bigint, OUT signed bytea, OUT search_version bigint, OUT lost_checkpoints bytea[], OUT primary_age double precision)
LANGUAGE plpgsql STABLE AS $$
BEGIN
	SELECT log_size(of_trail),
		(SELECT checkpoint FROM heads WHERE trail = of_trail),
		coalesce((SELECT version FROM search_versions WHERE trail = of_trail), 0),
		(SELECT array_agg(checkpoint) FROM lost WHERE trail = of_trail),
		(SELECT abs(date_part('epoch', clock_timestamp() - noticed)) FROM primary_seen WHERE is_only AND started = pg_postmaster_start_time())
	INTO size, signed, search_version, lost_checkpoints, primary_age;
END $$;
