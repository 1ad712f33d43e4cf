package trail

import (
	"bytes"
	"context"
	"encoding/hex"
	"runtime"
	"sync"
	"uuid"

	"github.com/trilha-audit/trilha/internal/event"
	"github.com/trilha-audit/trilha/internal/jsontree"
	"github.com/trilha-audit/trilha/internal/mask"
	"github.com/trilha-audit/trilha/internal/record"
	"github.com/trilha-audit/trilha/internal/refusal"
	"github.com/trilha-audit/trilha/internal/vault"
	"github.com/trilha-audit/trilha/proof"
)

// maxRecordBytes bounds what masking may make of one event.
const maxRecordBytes = 32 << 20

// Events wait for a core before they are parsed. A large one can take 60 times its
// size as a tree, and small ones would crowd out the goroutines that commit. Each
// size has its own queue, so that a small event never waits for a large one.
const largeEventBytes = 64 << 10

var largeEvents, smallEvents = make(chan struct{}, runtime.GOMAXPROCS(0)), make(chan struct{}, runtime.GOMAXPROCS(0))

// A draft is a record with all the work done that does not depend on its index.
type draft struct {
	id string
	// mayBeResend is false for an id that was made up here.
	mayBeResend bool
	fingerprint vault.Fingerprint
	isState     bool
	// isPermanent is for records that later ones depend on for their meaning.
	isPermanent bool

	record  []byte
	hash    proof.Hash
	summary record.Summary

	sealed   vault.Sealed // nil if masking changed nothing
	mentions []string
}

func (t *Trail) draftEvent(ctx context.Context, r *request, data []byte) (draft, error) {
	if len(data) > largeEventBytes {
		largeEvents <- struct{}{}
		defer func() { <-largeEvents }()
	} else if t.shared == nil { // On a database, a draft also waits for its pseudonyms.
		smallEvents <- struct{}{}
		defer func() { <-smallEvents }()
	}
	parser := parsers.Get().(*jsontree.Parser)
	defer parsers.Put(parser)
	tree, err := event.ParseWith(parser, data)
	if err != nil {
		return draft{}, err
	}
	if err := r.sender.MayAppend(&tree); err != nil {
		return draft{}, err
	}
	d := startDraft(&tree)
	d.isPermanent = event.HasPrefixFold(tree.TextAt("action"), event.AuthorityPrefix)
	masked := r.policy.Masking.Event(&tree, func(id mask.Identifier) string { return r.lease.Pseudonym(ctx, id) })

	entry := vault.Entry{Fingerprint: d.fingerprint, Seen: masked.Seen, Items: make([]vault.Item, len(masked.Changes))}
	commitments := jsontree.Node{Kind: jsontree.Object, Items: make([]jsontree.Node, len(masked.Changes))}
	for i, change := range masked.Changes {
		salt := random(vault.SaltSize)
		entry.Items[i] = vault.Item{Pointer: change.Pointer, Salt: salt, Original: change.Original, Mentions: change.Mentions}
		commitments.Items[i] = jsontree.Node{Kind: jsontree.String, Key: change.Pointer, Text: proof.Commitment(salt, change.Original)}
	}
	if len(masked.Changes) > 0 {
		commitments.SortMembers()
		tree.Set("vault", commitments)
	}
	if err := d.finish(&tree, r.sender.Name(), masked.Mentions); err != nil {
		return draft{}, err
	}
	if masked.Changed {
		d.sealed = t.vault.Seal(d.hash, entry)
	}
	return d, nil
}

// startDraft gives an event an id if it has none, and takes its fingerprint.
func startDraft(tree *jsontree.Node) draft {
	d := draft{id: tree.TextAt("event_id"), mayBeResend: true}
	if d.id == "" {
		d.id, d.mayBeResend = uuid.NewV7().String(), false
		tree.Set("event_id", jsontree.NewString(d.id))
	}
	d.fingerprint = fingerprint(tree)
	return d
}

// finish adds the server's own fields to a masked event.
func (d *draft) finish(tree *jsontree.Node, recordedBy string, mentions []string) error {
	if d.mentions = mentions; len(mentions) > 0 {
		list := jsontree.Node{Kind: jsontree.Array, Items: make([]jsontree.Node, len(mentions))}
		for i, pseudonym := range mentions {
			list.Items[i] = jsontree.NewString(pseudonym)
		}
		tree.Set("mentions", list)
	}
	tree.Set("nonce", jsontree.NewString(hex.EncodeToString(random(16))))
	tree.Set("recorded_by", jsontree.NewString(recordedBy))

	if d.record = useBytes(tree.AppendCanonical, bytes.Clone); len(d.record) > maxRecordBytes {
		return refusal.New(refusal.TooLarge, "the event would take more than %d MiB once masked; move the bulk of its personal data to input or personal", maxRecordBytes>>20)
	}
	d.hash, d.summary = proof.RecordHash(d.record), record.Summarise(tree)
	return nil
}

func fingerprint(event *jsontree.Node) vault.Fingerprint {
	return useBytes(event.AppendShape, vault.NewFingerprint)
}

var (
	parsers = sync.Pool{New: func() any { return new(jsontree.Parser) }}
	scratch = sync.Pool{New: func() any { return new([]byte) }}
)

// useBytes lends use what appendTo appends.
func useBytes[T any](appendTo func([]byte) []byte, use func([]byte) T) T {
	buffer := scratch.Get().(*[]byte)
	defer scratch.Put(buffer)
	*buffer = appendTo((*buffer)[:0])
	return use(*buffer)
}
