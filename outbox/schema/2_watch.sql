-- Each watched table and each of its partitions, as they were last seen.
CREATE TABLE trilha_outbox.watched (
    root     text,
    relation text,
    state    text NOT NULL,
    mark     text NOT NULL,
    PRIMARY KEY (root, relation)
);

-- Notes every statement that changes a watched table. Whether its transaction
-- has an event is for the relay to see, after the commit. So the order of the
-- two and any savepoint do not matter, there is no setting to forge, and a
-- serializable transaction reads nothing that could conflict.
--
-- The arguments are the watched table, and the key columns that are not personal.
CREATE FUNCTION trilha_outbox.note_change() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp SET plan_cache_mode = force_generic_plan AS $$
DECLARE
    key_members text;
    is_personal boolean;
    row_count   bigint := 0;
    keys        jsonb;
BEGIN
    IF TG_OP <> 'TRUNCATE' THEN
        -- Looked up each time, so that renaming a column breaks no write. A cast
        -- could run the table owner's code with this function's rights; format cannot.
        SELECT string_agg(format('%L, left(format(''%%s'', %1$I), 200)', a.attname), ', '), bool_or(a.attname <> ALL (TG_ARGV[1:]))
        INTO key_members, is_personal
        FROM pg_constraint c JOIN pg_attribute a ON a.attrelid = TG_RELID AND a.attnum = ANY (c.conkey)
        WHERE c.conrelid = TG_RELID AND c.contype = 'p';

        EXECUTE format('SELECT count(*), to_jsonb(ARRAY(SELECT jsonb_build_object(%s) FROM changed LIMIT %s)) FROM changed',
            key_members, CASE WHEN key_members IS NULL THEN 0 ELSE 100 END)
        INTO row_count, keys;
        IF row_count = 0 THEN
            RETURN NULL;
        END IF;
    END IF;
    INSERT INTO trilha_outbox.notes (kind, subject, cause, operation, row_count, keys, is_personal)
    VALUES ('change', TG_ARGV[0], trilha_outbox.database_user(), TG_OP, row_count, keys, is_personal IS TRUE);
    RETURN NULL;
END
$$;

-- A table and its partitions, with the state of their triggers now. The mark
-- changes whenever a trigger is touched, even if it is put back as it was.
CREATE FUNCTION trilha_outbox.coverage(root text) RETURNS TABLE (relation text, state text, mark text, is_new boolean)
LANGUAGE sql STABLE SET search_path = pg_catalog, pg_temp AS $$
    WITH RECURSIVE tree (oid, is_root) AS (
        SELECT c.oid, true FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace
        WHERE n.nspname = (parse_ident(root))[1]::name AND c.relname = (parse_ident(root))[2]::name
        UNION
        SELECT inhrelid, false FROM pg_inherits JOIN tree ON inhparent = tree.oid
    )
    SELECT tree.oid::regclass::text,
        CASE
            WHEN t.count < 4 THEN 'missing'
            WHEN t.is_disabled THEN 'disabled'
            WHEN t.is_weakened THEN 'weakened'
            WHEN is_root AND EXISTS (SELECT FROM pg_inherits WHERE inhrelid = tree.oid) THEN 'attached'
            ELSE 'on'
        END,
        coalesce(t.mark, ''),
        (SELECT age(xmin) <= 0 FROM pg_class WHERE oid = tree.oid)
    FROM tree, LATERAL (
        SELECT count(*), bool_or(tgenabled IN ('D', 'R')) AS is_disabled, bool_or(tgenabled = 'O') AS is_weakened,
            string_agg(oid || '.' || xmin, ' ' ORDER BY oid) AS mark
        FROM pg_trigger WHERE tgrelid = tree.oid AND tgfoid = to_regproc('trilha_outbox.note_change')
    ) t
$$;

-- What each watched relation was last seen as, beside what it is now.
CREATE VIEW trilha_outbox.triggers AS
SELECT root, relation, was.state AS last_state, was.mark AS last_mark,
    coalesce(now.state, 'gone') AS state, coalesce(now.mark, '') AS mark, now.is_new
FROM trilha_outbox.watched was FULL JOIN (
    SELECT w.root, c.* FROM trilha_outbox.watched w, trilha_outbox.coverage(w.root) c WHERE w.relation = w.root
) now USING (root, relation);

-- Notes, once, each thing that has happened to a trigger.
CREATE FUNCTION trilha_outbox.check_triggers() RETURNS void
LANGUAGE sql SET search_path = pg_catalog, pg_temp AS $$
    LOCK TABLE trilha_outbox.watched IN SHARE ROW EXCLUSIVE MODE;
    WITH differing AS (
        SELECT * FROM trilha_outbox.triggers
        WHERE (state, mark) IS DISTINCT FROM (last_state, last_mark)
            -- A new partition is for adopt_partitions.
            AND (last_state IS NOT NULL OR state <> 'missing')
    ), noted AS (
        INSERT INTO trilha_outbox.notes (kind, subject, cause, keys)
        SELECT 'trigger', root, CASE state WHEN 'on' THEN 'altered' ELSE state END, jsonb_build_array(relation)
        FROM differing WHERE state <> 'on' OR last_state = 'on'
    ), forgotten AS (
        DELETE FROM trilha_outbox.watched w USING differing d
        WHERE (w.root, w.relation) = (d.root, d.relation) AND d.state = 'gone' AND d.relation <> d.root
    )
    INSERT INTO trilha_outbox.watched
    SELECT root, relation, state, mark FROM differing WHERE state <> 'gone' OR relation = root
    ON CONFLICT (root, relation) DO UPDATE SET state = excluded.state, mark = excluded.mark;
$$;

-- A statement's trigger fires only on the table that it names, so each partition needs its own.
CREATE FUNCTION trilha_outbox.put_triggers(part regclass, arguments text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    operation text;
BEGIN
    IF (SELECT relkind NOT IN ('r', 'p') FROM pg_class WHERE oid = part) THEN
        RAISE invalid_parameter_value USING MESSAGE = format('trilha: %s is not a table of this database; watch the table that holds its rows', part);
    END IF;
    FOREACH operation IN ARRAY '{insert,update,delete,truncate}'::text[] LOOP
        EXECUTE format('CREATE OR REPLACE TRIGGER trilha_watch_%s AFTER %1$s ON %s %s FOR EACH STATEMENT EXECUTE FUNCTION trilha_outbox.note_change(%s)',
            operation, part,
            CASE operation WHEN 'insert' THEN 'REFERENCING NEW TABLE changed' WHEN 'truncate' THEN '' ELSE 'REFERENCING OLD TABLE changed' END,
            arguments);
        -- Or session_replication_role would turn it off.
        EXECUTE format('ALTER TABLE ONLY %s ENABLE ALWAYS TRIGGER trilha_watch_%s', part, operation);
    END LOOP;
END
$$;

-- Gives each new partition the triggers of its watched table, and notes one that
-- may have been changed before it had them. It trusts the table's own trigger and
-- not the list, which a relay could lengthen.
CREATE FUNCTION trilha_outbox.adopt_partitions(about_to_watch text DEFAULT '') RETURNS void
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    part      record;
    arguments text;
    trouble   text;
    patience  text := current_setting('lock_timeout');
BEGIN
    LOCK TABLE trilha_outbox.watched IN SHARE ROW EXCLUSIVE MODE;
    -- The partition's writers queue behind the wait for its lock.
    SET LOCAL lock_timeout = '200ms';
    FOR part IN
        SELECT root, relation, relation::regclass AS id FROM trilha_outbox.triggers
        -- A partition made in this transaction has had no time without triggers.
        WHERE last_state IS NULL AND state = 'missing' AND NOT (root = about_to_watch AND is_new)
    LOOP
        BEGIN
            SELECT string_agg(quote_literal(convert_from(decode(argument[1], 'hex'), 'UTF8')), ', ' ORDER BY place) INTO arguments
            FROM pg_trigger, regexp_matches(encode(tgargs, 'hex'), '((?:..)*?)00', 'g') WITH ORDINALITY AS given (argument, place)
            WHERE tgrelid::regclass::text = part.root AND tgname = 'trilha_watch_insert' AND tgfoid = to_regproc('trilha_outbox.note_change');
            IF arguments IS NULL THEN
                RAISE undefined_object;
            END IF;
            PERFORM trilha_outbox.put_triggers(part.id, arguments);
            -- A row leaves a page behind, and TRUNCATE a new file.
            trouble := CASE WHEN pg_relation_size(part.id) > 0 OR pg_relation_filenode(part.id) <> part.id THEN 'late' END;
        EXCEPTION
            WHEN lock_not_available THEN
                -- A relay tries again. The repair that is under way would hide it from that try.
                CONTINUE WHEN part.root <> about_to_watch;
                RAISE;
            WHEN OTHERS THEN trouble := 'missing';
        END;
        INSERT INTO trilha_outbox.notes (kind, subject, cause, keys)
        SELECT 'trigger', part.root, trouble, jsonb_build_array(part.relation) WHERE trouble IS NOT NULL;
        INSERT INTO trilha_outbox.watched
        SELECT part.root, relation, state, mark FROM trilha_outbox.coverage(part.root) WHERE relation = part.relation;
    END LOOP;
    PERFORM set_config('lock_timeout', patience, true);
END
$$;

-- Installs or repairs the triggers of a table and its partitions, and returns its full name.
CREATE FUNCTION trilha_outbox.watch(target regclass, plain_keys boolean DEFAULT false) RETURNS text
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    arguments text;
    part      regclass;
BEGIN
    IF (SELECT relnamespace = 'trilha_outbox'::regnamespace OR relpersistence = 't' FROM pg_class WHERE oid = target) THEN
        RAISE invalid_parameter_value USING MESSAGE = format('trilha: %s is temporary or part of the outbox; name a table of the application', target);
    END IF;
    SELECT inhparent INTO part FROM pg_inherits WHERE inhrelid = target;
    IF FOUND THEN
        RAISE invalid_parameter_value USING MESSAGE = format('trilha: %s can be changed through %s; watch that table instead', target, part);
    END IF;
    -- A repair must not hide what it repairs.
    PERFORM trilha_outbox.adopt_partitions(target::text);
    PERFORM trilha_outbox.check_triggers();

    -- A key that the database or a clock made up says nothing about a person. Any other might.
    SELECT concat_ws(', ', quote_literal(target), string_agg(quote_literal(a.attname), ', ')) INTO arguments
    FROM pg_constraint c JOIN pg_attribute a ON a.attrelid = target AND a.attnum = ANY (c.conkey)
    WHERE c.conrelid = target AND c.contype = 'p' AND (plain_keys
        OR a.atttypid IN ('uuid'::regtype, 'timestamptz'::regtype, 'timestamp'::regtype)
        OR pg_get_serial_sequence(target::text, a.attname) IS NOT NULL);

    PERFORM trilha_outbox.put_triggers(relation::regclass, arguments) FROM trilha_outbox.coverage(target::text);

    DELETE FROM trilha_outbox.watched WHERE root = target::text;
    INSERT INTO trilha_outbox.watched SELECT target::text, relation, state, mark FROM trilha_outbox.coverage(target::text);
    RETURN target::text;
END
$$;

-- Removes what watch installed under a full name, wherever it is now.
CREATE FUNCTION trilha_outbox.unwatch(full_name text) RETURNS void
LANGUAGE plpgsql SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    installed pg_trigger;
BEGIN
    PERFORM trilha_outbox.check_triggers();
    DELETE FROM trilha_outbox.watched WHERE root = full_name;
    IF NOT FOUND THEN
        RAISE invalid_parameter_value USING MESSAGE = format('trilha: %s is not watched; "trilha watch list" has the full names of those that are', full_name);
    END IF;
    FOR installed IN
        SELECT * FROM pg_trigger WHERE tgfoid = to_regproc('trilha_outbox.note_change')
            AND position(convert_to(full_name, 'UTF8') || decode('00', 'hex') IN tgargs) = 1
    LOOP
        EXECUTE format('DROP TRIGGER %I ON %s', installed.tgname, installed.tgrelid::regclass);
    END LOOP;
    INSERT INTO trilha_outbox.notes (kind, subject, cause) VALUES ('unwatched', full_name, trilha_outbox.database_user());
END
$$;
