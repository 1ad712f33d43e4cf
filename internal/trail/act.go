package trail

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"iter"
	"slices"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/index"
	"github.com/trilha-audit/trilha/internal/jsontree"
	"github.com/trilha-audit/trilha/internal/mask"
	"github.com/trilha-audit/trilha/internal/record"
	"github.com/trilha-audit/trilha/internal/vault"
	"github.com/trilha-audit/trilha/proof"
)

// ServerName is the recorded_by of Trilha's own records, and the actor of
// those that no token asked for.
const ServerName = "trilha"

// An Act is one of Trilha's own. It is recorded as it is given, so its caller
// must have masked whatever a user typed.
type Act struct {
	// ID, if set, makes the act one that can happen only once.
	ID       string
	Action   string
	Actor    trilha.Actor // the server, if zero
	Reviewer trilha.Party
	Subject  trilha.Ref
	Metadata any
	Mentions []string
	// IsState marks an act that the server's state is folded from. It is never removed.
	IsState bool
	// EndsCommit makes the checkpoint that comes back end with these acts.
	EndsCommit bool
}

// Record appends all of acts or none, as Append does.
func (t *Trail) Record(ctx context.Context, acts ...Act) (trilha.Receipts, error) {
	r, err := draftActs(ctx, nil, acts)
	if err != nil {
		return trilha.Receipts{}, err
	}
	return t.submit(r)
}

// RecordNaming records an act about ids, and creates the pseudonyms that they
// lack. The act must have them in its Mentions.
func (t *Trail) RecordNaming(ctx context.Context, ids []mask.Identifier, act func(pseudonyms []string) Act) (trilha.Receipts, error) {
	return t.withLease(ctx, func(lease *vault.Lease) (*request, error) {
		pseudonyms := make([]string, len(ids))
		for i, id := range ids {
			pseudonyms[i] = lease.Pseudonym(ctx, id)
		}
		if err := lease.Err(); err != nil {
			return nil, err
		}
		return draftActs(ctx, lease, []Act{act(pseudonyms)})
	})
}

func draftActs(ctx context.Context, lease *vault.Lease, acts []Act) (*request, error) {
	r := &request{drafts: make([]draft, len(acts)), lease: lease}
	if ctx.Value(holdsLock{}) != nil {
		r.held = ctx
	}
	for i, act := range acts {
		var err error
		if r.drafts[i], err = act.draft(); err != nil {
			return nil, fmt.Errorf("record %s: %w", act.Action, err)
		}
		r.bytes += len(r.drafts[i].record)
		r.endsCommit = r.endsCommit || act.EndsCommit
	}
	return r, nil
}

func (act Act) draft() (draft, error) {
	e := trilha.Event{EventID: act.ID, Action: act.Action, Actor: act.Actor, Reviewer: trilha.Reviewer{Party: act.Reviewer}, Subject: act.Subject}
	if e.Actor.ID == "" {
		e.Actor = trilha.Actor{Type: "service", ID: ServerName}
	}
	if act.Metadata != nil {
		var err error
		if e.Metadata, err = json.Marshal(act.Metadata); err != nil {
			return draft{}, err
		}
	}
	data, err := json.Marshal(e)
	if err != nil {
		return draft{}, err
	}
	tree, err := jsontree.Parse(data)
	if err != nil {
		return draft{}, err
	}
	d := startDraft(&tree)
	d.isState, d.isPermanent = act.IsState, act.IsState
	return d, d.finish(&tree, ServerName, slices.Compact(slices.Sorted(slices.Values(act.Mentions))))
}

// StateEnd returns an index that no state record has reached. It is cheap.
func (t *Trail) StateEnd() int64 { return t.stateEnd.Load() }

// State yields, in order, the records from first up to end that have one of
// actions. Each is proved to be in the signed log, so that whoever can write
// to the store cannot slip in a token.
func (t *Trail) State(ctx context.Context, first, end int64, actions ...string) iter.Seq2[*Stored, error] {
	return func(yield func(*Stored, error) bool) {
		if first >= end {
			return
		}
		terms := make([]index.Term, len(actions))
		for i, action := range actions {
			terms[i] = record.Action.Term(action)
		}
		found, err := t.Having(ctx, terms)
		if err != nil {
			yield(nil, err)
			return
		}
		indexes := slices.DeleteFunc(found, func(i int64) bool { return i < first || i >= end })
		head := t.Head()
		prove := t.Prover(ctx, head.Size)
		for e, err := range t.log.Read(ctx, slices.Values(indexes)) {
			var r *Stored
			if err == nil {
				r, err = parse(e) // Unlike Records, it does not pass over a removed one.
			}
			if err == nil {
				err = checkInclusion(head, r, prove)
			}
			if err != nil {
				yield(nil, err)
				return
			}
			if slices.Contains(actions, r.Action()) && !yield(r, nil) {
				return
			}
		}
	}
}

func checkInclusion(head Head, r *Stored, prove func(int64) (tlog.RecordProof, error)) error {
	path, err := prove(r.Entry.Index)
	if err == nil && tlog.CheckRecord(path, head.Size, head.Root, r.Entry.Index, proof.EntryHash(r.Entry.Seal)) != nil {
		err = fmt.Errorf("%w: see entry %d", ErrAltered, r.Entry.Index)
	}
	return err
}
