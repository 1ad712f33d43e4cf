-- The vault. Every value is encrypted, or else an index or a keyed hash.

CREATE TABLE pairs (
	trail text COLLATE "C" NOT NULL,
	key   bytea NOT NULL,
	value bytea NOT NULL,
	PRIMARY KEY (trail, key)
) PARTITION BY RANGE (key);
ALTER TABLE pairs ALTER value SET STORAGE EXTERNAL; -- Ciphertext does not compress.

-- One dead row is enough for autovacuum, since it may be an erased one. The journal, which every commit rewrites, is kept apart.
CREATE TABLE entries PARTITION OF pairs FOR VALUES FROM (MINVALUE) TO ('i')
	WITH (toast_tuple_target = 8160, autovacuum_vacuum_threshold = 0, autovacuum_vacuum_scale_factor = 0);
CREATE TABLE identifiers PARTITION OF pairs FOR VALUES FROM ('i') TO ('j')
	WITH (autovacuum_vacuum_threshold = 0, autovacuum_vacuum_scale_factor = 0, vacuum_index_cleanup = on);
CREATE TABLE journals PARTITION OF pairs FOR VALUES FROM ('j') TO ('p')
	WITH (toast_tuple_target = 8160, autovacuum_vacuum_threshold = 0, autovacuum_vacuum_scale_factor = 0);
CREATE TABLE pseudonyms PARTITION OF pairs FOR VALUES FROM ('p') TO (MAXVALUE)
	WITH (autovacuum_vacuum_threshold = 0, autovacuum_vacuum_scale_factor = 0);

CREATE TABLE states (
	trail   text COLLATE "C" PRIMARY KEY,
	version bigint NOT NULL DEFAULT 0,
	-- The size that the log was to reach with the last write, if the two commit apart.
	expects bigint NOT NULL DEFAULT 0
);

CREATE FUNCTION marks(of_trail text, OUT vault_version bigint, OUT expected_size bigint) LANGUAGE plpgsql STABLE AS $$
BEGIN
	SELECT coalesce(max(version), 0), coalesce(max(expects), 0) INTO vault_version, expected_size FROM states WHERE trail = of_trail;
END $$;

CREATE FUNCTION expect(of_trail text, log_size bigint) RETURNS void LANGUAGE plpgsql SECURITY DEFINER AS $$
BEGIN
	INSERT INTO states (trail, expects) VALUES (of_trail, log_size) ON CONFLICT (trail) DO UPDATE SET expects = log_size;
END $$;

CREATE FUNCTION apply(to_trail text, keys bytea[], new_values bytea[], deleted bytea[], destroys boolean) RETURNS void LANGUAGE plpgsql SECURITY DEFINER AS $$
DECLARE
	old bytea;
BEGIN
	INSERT INTO pairs SELECT to_trail, unnest(keys), unnest(new_values) ON CONFLICT (trail, key) DO UPDATE SET value = excluded.value;
	FOREACH old IN ARRAY coalesce(deleted, '{}') LOOP
		DELETE FROM pairs WHERE trail = to_trail AND key = old;
	END LOOP;
	IF destroys THEN
		INSERT INTO states AS s (trail, version) VALUES (to_trail, 1) ON CONFLICT (trail) DO UPDATE SET version = s.version + 1;
	END IF;
END $$;

CREATE FUNCTION get(of_trail text, keys bytea[]) RETURNS SETOF bytea LANGUAGE plpgsql STABLE AS $$
BEGIN
	RETURN QUERY SELECT (SELECT value FROM pairs WHERE trail = of_trail AND key = wanted) FROM unnest(keys) wanted;
END $$;

-- Returns the pairs from low up to high, until they pass a size.
CREATE FUNCTION scan(of_trail text, low bytea, high bytea, max_bytes bigint) RETURNS TABLE (key bytea, value bytea) LANGUAGE plpgsql STABLE AS $$
BEGIN
	FOR key, value IN SELECT p.key, p.value FROM pairs p WHERE p.trail = of_trail AND p.key >= low AND p.key < high ORDER BY p.key LOOP
		RETURN NEXT;
		max_bytes := max_bytes - length(key) - length(value);
		EXIT WHEN max_bytes < 0;
	END LOOP;
END $$;
