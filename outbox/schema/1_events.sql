CREATE SCHEMA trilha_outbox;

-- The first version's id names this outbox to the server.
CREATE TABLE trilha_outbox.versions (version integer PRIMARY KEY, id uuid NOT NULL DEFAULT gen_random_uuid());

-- Events on their way to the trail, unmasked. They are text because jsonb
-- would respell numbers and drop a duplicate key in silence.
CREATE TABLE trilha_outbox.events (
    id         bigint      GENERATED ALWAYS AS IDENTITY,
    xid        xid8        NOT NULL DEFAULT pg_current_xact_id(),
    written_at timestamptz NOT NULL,
    event_id   text        NOT NULL,
    action     text        NOT NULL,
    event      text        NOT NULL,
    set_aside  boolean     NOT NULL DEFAULT false,
    failures   integer     NOT NULL DEFAULT 0,
    retry_at   timestamptz NOT NULL DEFAULT '-infinity',
    cause      text,
    -- In this order, a relay never walks over what was set aside.
    PRIMARY KEY (set_aside, id)
) WITH (
    -- A delivered row stays on the disk until it is vacuumed.
    autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 0,
    -- Giving pages back takes a lock that the application would wait for.
    vacuum_truncate = false
);

-- What may become a finding. Notes with one kind, subject and cause are one problem.
CREATE TABLE trilha_outbox.notes (
    id          bigint      GENERATED ALWAYS AS IDENTITY,
    xid         xid8        NOT NULL DEFAULT pg_current_xact_id(),
    noted_at    timestamptz NOT NULL DEFAULT clock_timestamp(),
    kind        text        NOT NULL,
    subject     text        NOT NULL,
    cause       text        NOT NULL,
    operation   text,
    row_count   bigint      NOT NULL DEFAULT 0,
    keys        jsonb,
    is_personal boolean     NOT NULL DEFAULT false,
    PRIMARY KEY (xid, id)
) WITH (autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 0, vacuum_truncate = false);

-- The rows of events that were noted, until they are delivered or discarded. One
-- that is deleted in any other way stays here, and keeps its finding open.
CREATE TABLE trilha_outbox.troubles (
    row_id     bigint,
    cause_hash bigint,
    noted_at   timestamptz NOT NULL DEFAULT clock_timestamp(),
    PRIMARY KEY (row_id, cause_hash)
);
CREATE INDEX ON trilha_outbox.troubles (noted_at);

-- A problem's notes, summed up before they are sent so that a resend is the
-- same finding. A sent report stays for a day, without its keys, to pace the
-- next, and for as long as its finding is to be settled.
CREATE TABLE trilha_outbox.reports (
    id          uuid        PRIMARY KEY DEFAULT gen_random_uuid(),
    made_at     timestamptz NOT NULL DEFAULT now(),
    is_sent     boolean     NOT NULL DEFAULT false,
    will_settle boolean     NOT NULL DEFAULT false,
    kind        text        NOT NULL,
    subject     text        NOT NULL,
    cause       text        NOT NULL,
    first_at    timestamptz NOT NULL,
    last_at     timestamptz NOT NULL,
    commits     bigint      NOT NULL,
    operations  text[],
    row_count   bigint      NOT NULL,
    keys        jsonb,
    is_personal boolean     NOT NULL
);

-- Who logged in, and as which role if they have set one.
CREATE FUNCTION trilha_outbox.database_user() RETURNS text
LANGUAGE sql STABLE
RETURN session_user || coalesce(' as ' || nullif(current_setting('role'), 'none'), '');

-- The one way in. It returns the event's id.
CREATE FUNCTION trilha_outbox.record(event text) RETURNS text
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
DECLARE
    written_at timestamptz := clock_timestamp();
    given_id   json;
    action     json;
    actor      json;
    event_id   text;
BEGIN
    -- 4 MiB, less room for the two stamps.
    IF octet_length(event) > 4194204 THEN
        RAISE program_limit_exceeded USING MESSAGE = 'trilha: the event is larger than 4 MiB; keep the large part elsewhere and name it in input_ref';
    END IF;
    BEGIN
        -- \u0000 is valid JSON, but PostgreSQL cannot read past it. Only this copy is changed.
        SELECT e.event_id, e.action, e.actor INTO given_id, action, actor
        FROM json_to_record(replace(event, E'\\u0000', E'\\u0001')::json) AS e (event_id json, action json, actor json);
    EXCEPTION WHEN data_exception OR statement_too_complex THEN
        -- PostgreSQL's own message would quote the event, in the server's log too.
        RAISE invalid_parameter_value USING MESSAGE = 'trilha: the event is not valid JSON, or not one object; pass the output of a JSON encoder as text';
    END;
    IF (json_typeof(action) = 'string' AND action #>> '{}' ~ '[^[:space:]]' AND octet_length(action #>> '{}') <= 512) IS NOT TRUE THEN
        RAISE invalid_parameter_value USING MESSAGE = 'trilha: action is required, as a string of up to 512 bytes';
    END IF;
    IF (json_typeof(actor -> 'id') = 'string' AND actor ->> 'id' ~ '[^[:space:]]') IS NOT TRUE THEN
        RAISE invalid_parameter_value USING MESSAGE = 'trilha: actor.id is required, as a string';
    END IF;

    -- A UUIDv7, which PostgreSQL makes itself only from version 18.
    event_id := coalesce(nullif(left(given_id #>> '{}', 512), ''), (
        lpad(to_hex(floor(extract(epoch FROM written_at) * 1000)::bigint), 12, '0') || '7' ||
        right(replace(gen_random_uuid()::text, '-', ''), 19)
    )::uuid::text);

    -- The stamps are kept beside the event. The relay puts in those that it lacks.
    INSERT INTO trilha_outbox.events (written_at, event_id, action, event)
    VALUES (written_at, event_id, action #>> '{}', event);
    RETURN event_id;
END
$$;
