// Package witness is a C2SP tlog-witness witness, for someone other than a
// trail's operator to run. It cosigns only a history that extends what it has seen.
package witness

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"

	"filippo.io/torchwood"
	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/trilha-audit/trilha/proof"
)

const (
	maxRequestBytes = 64 << 10
	maxProofLines   = 63
)

// A Witness is safe for concurrent use.
type Witness struct {
	folder *folder
	signer *torchwood.CosignatureSigner
	log    *slog.Logger
	// logs is by the hash of the origin, and never changes.
	logs map[string]*history
}

// A history is what the witness knows of one log.
type history struct {
	keys []note.Verifier
	// mu makes one step of checking a request and storing its checkpoint.
	mu sync.Mutex
}

// Open takes a folder for this process. name is needed only to create it.
// logKeys are the public keys of the logs to follow.
func Open(dir, name string, logKeys []note.Verifier, log *slog.Logger) (_ *Witness, err error) {
	w := &Witness{log: log, logs: map[string]*history{}}
	if w.folder, err = openFolder(dir); err != nil {
		return nil, err
	}
	w.signer, err = w.folder.signer(name)
	for _, key := range logKeys {
		id := originHash(key.Name())
		if w.logs[id] == nil && err == nil {
			w.logs[id] = new(history)
			_, _, err = w.folder.latest(id)
		}
		if h := w.logs[id]; err == nil && !slices.ContainsFunc(h.keys, func(other note.Verifier) bool { return other.KeyHash() == key.KeyHash() }) {
			h.keys = append(h.keys, key)
		}
	}
	if err != nil {
		return nil, errors.Join(err, w.Close())
	}
	return w, nil
}

func originHash(origin string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(origin))) }

// CheckpointPath is where a witness serves the latest checkpoint that it has cosigned of a log.
func CheckpointPath(origin string) string { return "/" + originHash(origin) + "/checkpoint" }

// PublicKey returns the note verifier key of its cosignatures.
func (w *Witness) PublicKey() string { return w.signer.Verifier().String() }

// Close lets another process use the folder.
func (w *Witness) Close() error { return w.folder.lock.Close() }

// Handler serves both the submission and the monitoring prefix.
func (w *Witness) Handler() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST /add-checkpoint", w.answering(w.add))
	mux.Handle("GET /{origin}/checkpoint", w.answering(w.latest))
	return http.MaxBytesHandler(mux, maxRequestBytes)
}

// A refusal's text is the body of its answer.
type refusal struct {
	status int
	text   string
}

func (r refusal) Error() string { return r.text }

var (
	errMalformed  = refusal{http.StatusBadRequest, "expected the line old SIZE, a consistency proof, an empty line and a checkpoint of at least that size"}
	errUnknownLog = refusal{http.StatusNotFound, "this witness does not know that log"}
	errUnsigned   = refusal{http.StatusForbidden, "the checkpoint is not signed by a key that this witness trusts for its log"}
	errOtherTree  = refusal{http.StatusUnprocessableEntity, "the checkpoint is not proved to extend the one that this witness has cosigned"}
)

func (w *Witness) answering(handle func(*http.Request) ([]byte, error)) http.HandlerFunc {
	return func(out http.ResponseWriter, r *http.Request) {
		answer, err := handle(r)
		out.Header().Set("Content-Type", "text/plain; charset=utf-8")
		out.Header().Set("Cache-Control", "no-store")
		if refused, ok := errors.AsType[refusal](err); ok {
			if refused.status == http.StatusConflict {
				out.Header().Set("Content-Type", "text/x.tlog.size")
			}
			out.WriteHeader(refused.status)
			answer = []byte(refused.text + "\n")
		} else if err != nil {
			w.log.Error("the witness's folder failed", "error", err)
			out.WriteHeader(http.StatusInternalServerError)
		}
		_, _ = out.Write(answer) // A caller that has gone will ask again.
	}
}

func (w *Witness) latest(r *http.Request) ([]byte, error) {
	id := r.PathValue("origin")
	if w.logs[id] == nil {
		return nil, errUnknownLog
	}
	_, signed, err := w.folder.latest(id)
	if err == nil && signed == nil {
		err = refusal{http.StatusNotFound, "this witness has cosigned nothing of that log yet"}
	}
	return signed, err
}

// A submission is the body of an add-checkpoint request.
type submission struct {
	proof.Checkpoint
	oldSize int64
	path    tlog.TreeProof
	signed  []byte
}

func parseSubmission(body []byte) (s submission, ok bool) {
	head, signed, _ := bytes.Cut(body, []byte("\n\n"))
	lines := strings.Split(string(head), "\n")
	s.oldSize, _ = strconv.ParseInt(strings.TrimPrefix(lines[0], "old "), 10, 64)
	for _, line := range lines[1:] {
		hash, err := tlog.ParseHash(line)
		if err != nil {
			return s, false
		}
		s.path = append(s.path, hash)
	}
	var err error
	s.signed = signed
	s.Checkpoint, err = proof.ParseCheckpoint(signed)
	return s, err == nil && lines[0] == fmt.Sprint("old ", s.oldSize) && 0 <= s.oldSize && s.oldSize <= s.Size && len(s.path) <= maxProofLines
}

// add returns the line of its cosignature.
func (w *Witness) add(r *http.Request) ([]byte, error) {
	body, err := io.ReadAll(r.Body)
	s, ok := parseSubmission(body)
	if err != nil || !ok {
		return nil, errMalformed
	}
	id := originHash(s.Origin)
	h := w.logs[id]
	if h == nil {
		return nil, errUnknownLog
	}
	opened, err := note.Open(s.signed, note.VerifierList(h.keys...))
	if err != nil {
		return nil, errUnsigned
	}
	opened.UnverifiedSigs = nil // Anyone can add those.
	if s.signed, err = note.Sign(opened); err != nil {
		return nil, err
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if err := w.check(id, s); err != nil {
		return nil, err
	}
	cosigned, err := note.Sign(opened, w.signer)
	if err != nil {
		return nil, errMalformed // It is not in the one form that may be cosigned.
	}
	if err := w.folder.setLatest(id, cosigned); err != nil {
		return nil, err
	}
	return cosigned[len(s.signed):], nil
}

// check refuses a signed checkpoint that does not extend the last one.
func (w *Witness) check(id string, s submission) error {
	last, cosigned, err := w.folder.latest(id)
	if err != nil {
		return err
	}
	extends := s.Extends(last, s.path) && (s.Size > 0 || s.Root == last.Root)
	if s.Size == last.Size && s.Root != last.Root {
		err = w.keep(id, forkKind, s, cosigned)
	} else if s.oldSize == last.Size && last.Size > 0 && s.Size > last.Size && !extends {
		err = w.keep(id, unprovedKind, s, cosigned)
	}
	switch {
	case err != nil:
		return err
	case s.oldSize != last.Size:
		if s.Size < last.Size {
			w.log.Warn("offered a shorter log than was cosigned: an old request, or a rollback", "origin", s.Origin, "size", s.Size, "cosigned", last.Size)
		}
		return refusal{http.StatusConflict, fmt.Sprint(last.Size)}
	case !extends:
		return errOtherTree
	}
	return nil
}

func (w *Witness) keep(id, kind string, s submission, cosigned []byte) error {
	path, err := w.folder.keepConflict(id, kind, s, cosigned)
	if path != "" {
		w.log.Error("refused a signed checkpoint that conflicts with the one cosigned", "origin", s.Origin, "size", s.Size, "evidence", path)
	}
	return err
}
