package peer

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"fmt"
	"net/http"
	"strconv"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgxpool"
)

// Recipe is what a team would build instead of Trilha: a hash-chained table in
// PostgreSQL (see Schema) behind a minimal handler. It takes one event or JSON
// Lines. It does not mask, sign, or record reads.
func Recipe(pool *pgxpool.Pool) http.Handler {
	mux := http.NewServeMux()
	handle := func(pattern string, answer func(*http.Request) ([]byte, error)) {
		mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
			body, err := answer(r)
			if err != nil {
				http.Error(w, err.Error(), http.StatusInternalServerError)
				return
			}
			w.Header().Set("Content-Type", "application/json")
			w.Header().Set("Content-Length", strconv.Itoa(len(body)))
			_, _ = w.Write(body) // The client notices a lost answer.
		})
	}
	handle("GET /readyz", func(r *http.Request) ([]byte, error) { return nil, pool.Ping(r.Context()) })
	handle("POST /v1/events", func(r *http.Request) ([]byte, error) { return appendEvents(pool, r) })
	handle("GET /v1/events", func(r *http.Request) ([]byte, error) {
		query := r.URL.Query()
		limit, err := strconv.ParseUint(query.Get("limit"), 10, 10)
		if err != nil {
			return nil, err
		}
		return lastEvents(r.Context(), pool, query.Get("actor"), int(limit))
	})
	return mux
}

func appendEvents(pool *pgxpool.Pool, r *http.Request) ([]byte, error) {
	body := bytes.NewBuffer(make([]byte, 0, min(r.ContentLength, 32<<20)+bytes.MinRead))
	if _, err := body.ReadFrom(r.Body); err != nil {
		return nil, err
	}
	var rows []row
	for line := range bytes.Lines(body.Bytes()) {
		parsed, err := parse(line)
		if err != nil {
			return nil, fmt.Errorf("event %d: %w", len(rows), err)
		}
		rows = append(rows, parsed)
	}
	var h head
	var err error
	if len(rows) == 1 {
		h, err = insert(r.Context(), pool, rows[0])
	} else {
		h, err = copyIn(r.Context(), pool, rows)
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(h)
}

// parse canonicalises event in place.
func parse(event jsontext.Value) (row, error) {
	// Numbers keep their spelling, as evidence must.
	if err := event.Canonicalize(jsontext.CanonicalizeRawInts(false), jsontext.CanonicalizeRawFloats(false)); err != nil {
		return row{}, err
	}
	r := row{record: event, digest: sha256.Sum256(event)}
	// Canonicalize has already refused duplicate names.
	if err := json.Unmarshal(event, &r, jsontext.AllowDuplicateNames(true)); err != nil {
		return row{}, err
	}
	if r.EventID == "" || r.Action == "" || r.Actor.ID == "" {
		return row{}, errors.New("event_id, action and actor.id are required")
	}
	return r, nil
}

// lastEvents splices the stored records into the answer without parsing them again.
func lastEvents(ctx context.Context, pool *pgxpool.Pool, actor string, limit int) ([]byte, error) {
	rows, err := pool.Query(ctx,
		`SELECT seq, hash, record FROM audit_log WHERE actor = $1 ORDER BY occurred_at DESC LIMIT $2`, actor, limit)
	if err != nil {
		return nil, err
	}
	var seq int64
	var hash []byte
	page := append(make([]byte, 0, limit*2500), `{"events":[`...)
	// A nil destination skips the record, which is copied once, from the wire.
	_, err = pgx.ForEachRow(rows, []any{&seq, &hash, nil}, func() error {
		page = fmt.Appendf(page, `{"index":%d,"hash":"%x","record":`, seq, hash)
		page = append(append(page, rows.RawValues()[2]...), "},"...)
		return nil
	})
	return append(bytes.TrimSuffix(page, []byte(",")), "]}"...), err
}
