package proof_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/trilha-audit/trilha/internal/keychain"
	"github.com/trilha-audit/trilha/proof"
)

type keyPair struct {
	note.Signer
	public string
}

func pair(seed, name string) keyPair {
	signer, public := newKey(seed, name)
	return keyPair{signer, public}
}

var (
	first     = keyPair{signer, publicKey}
	second    = pair("the second key", origin)
	third     = pair("the third key", origin)
	forger    = pair("a forger's key", origin)
	successor = pair("the successor's key", "trilha/main/9d41b7e02c6a4f13b85e70a3c1f26d94")
)

// A lineage is a log that changes its key.
type lineage struct {
	*log
	key       keyPair
	handovers []keychain.Handover
}

func startingWith(events []event) *lineage { return &lineage{log: newLog(events), key: first} }

// handOver appends the record of a change of key, and one more.
func (l *lineage) handOver(next keyPair, lost int64, signers ...note.Signer) *lineage {
	h := keychain.Handover{Size: l.size(), Root: l.tree(l.size()).Root, Previous: l.key.public, Next: next.public, Published: l.size() + lost}
	h.Signed = must(h.Sign(signers...))
	action := proof.ActionKeyRotated
	if h.IsSuccession() {
		action = proof.ActionContinued
	}
	l.append([]event{
		{fmt.Sprintf(`{"action":%q,"actor":{"id":"trilha"},"metadata":{"handover":%q}}`, action, h.Signed), now, proof.Forever},
		{`{"action":"sign_in","actor":{"id":"cli_8821"}}`, now, day("2031-06-01")},
	})
	l.key, l.handovers = next, append(l.handovers, h)
	return l
}

func (l *lineage) rotate(next keyPair) *lineage { return l.handOver(next, 0, l.key, next) }

func (l *lineage) signedBy(key keyPair, size int64) string {
	c := l.tree(size)
	c.Origin = key.Name()
	return string(must(c.Sign(key)))
}

func (l *lineage) bundle(extras ...extra) *bundle {
	return l.log.bundle(append(extras, func(_ *log, c *proof.Contents) {
		c.Checkpoint = []byte(l.signedBy(l.key, l.size()))
		for _, h := range l.handovers {
			c.Handovers = append(c.Handovers, proof.Anchor{Checkpoint: h.Signed, Proof: must(tlog.ProveTree(l.size(), h.Size, l))})
		}
	})...)
}

func (b *bundle) holding(key keyPair) *bundle {
	b.key = key.public
	return b
}

// rotated has handovers at 7 and 9, and 11 entries.
func rotated() *lineage { return startingWith(history()).rotate(second).rotate(third) }

// succeeded has lost 2 records after its first 7, and has 9 entries.
func succeeded() *lineage { return startingWith(history()).handOver(successor, 2, successor) }

// rewrittenAfterRotation is what the holder of the second key alone can make.
func rewrittenAfterRotation() *lineage {
	l := startingWith(rewritten()).rotate(second)
	l.handovers = startingWith(history()).rotate(second).handovers
	return l
}

func publishedKeyCases() []bundleCase {
	return []bundleCase{
		{"rotated", "The key was rotated at records 7 and 9. The verifier has the first, and a checkpoint by the second.", rotated().bundle().against(rotated().signedBy(second, 9)), intact.attesting(9)},
		{"rotated-selection", "One record of that log.", rotated().bundle(selecting(4)), genuine},
		{"rotated-as-witnessed", "The verifier's checkpoint ends with the first rotation, and has only the old key's signature.", rotated().bundle().against(rotated().signedBy(first, 8)), intact.attesting(8)},
		{"rotation-forged", "Only the new key signed the handover.", startingWith(history()).handOver(forger, 0, forger).bundle(), altered(none)},
		{"rewritten-after-rotation", "The new key signed other entries than those that it was handed.", rewrittenAfterRotation().bundle(), altered(none)},
		{"successor", "A successor from record 7 on, with its own key and a checkpoint of its predecessor.", succeeded().bundle().holding(successor).against(earlier(5)), intact.attesting(5)},
		{"successor-with-old-key", "The same, with the predecessor's key.", succeeded().bundle(), altered(none)},
		{"successor-gap", "The same, against a checkpoint of records that were lost.", succeeded().bundle().holding(successor).against(earlier(8)), incomplete(7)},
	}
}

func withoutSignatures(signed string) string { return signed[:strings.Index(signed, "— ")] }

func keyCases() []bundleCase {
	stolen := startingWith(history()).rotate(second)
	stolen.key = first
	hidden := startingWith(history()).rotate(second)
	hidden.key, hidden.handovers = first, nil
	endsWithRotation := startingWith(history()).rotate(second)
	endsWithRotation.key, endsWithRotation.entries = first, endsWithRotation.entries[:8]
	foreign := startingWith(history())
	foreign.key = forger
	twice := func() *bundle { return rotated().bundle() }
	return []bundleCase{
		{name: "rotated-from-the-middle-key", bundle: twice().holding(second), want: intact},
		{name: "rotated-from-the-last-key", bundle: twice().holding(third).against(earlier(5)), want: intact.attesting(5)},
		{name: "rotated-with-an-old-anchor", bundle: rotated().bundle(selecting(4), anchoredAt(5)).against(earlier(5)), want: genuine.attesting(5)},
		{name: "rotated-unrelated-key", bundle: twice().holding(forger), want: altered(none)},
		{name: "rotation-without-the-new-key", bundle: startingWith(history()).handOver(second, 0, first).bundle(), want: altered(none)},
		{name: "rotation-signed-by-a-third", bundle: startingWith(history()).handOver(second, 0, forger, second).bundle(), want: altered(none)},
		{name: "rotation-signatures-swapped", bundle: startingWith(history()).handOver(second, 0, second, first).bundle(), want: altered(none)},
		{name: "rotation-between-strangers", bundle: foreign.rotate(second).bundle(), want: altered(none)},
		{name: "rotation-is-a-cosigned-checkpoint", bundle: twice().set("keys/7.checkpoint", string(must(rotated().tree(7).Sign(first, second)))), want: altered(none)},
		{name: "first-handover-dropped", bundle: twice().remove("keys/7.checkpoint"), want: altered(none)},
		{name: "first-handover-dropped-unneeded", bundle: twice().remove("keys/7.checkpoint").holding(third), want: altered(7)},
		{name: "last-handover-dropped", bundle: twice().remove("keys/9.checkpoint"), want: altered(none)},
		{name: "handover-misnamed", bundle: twice().set("keys/8.checkpoint", twice().files["keys/7.checkpoint"]).remove("keys/7.checkpoint"), want: altered(none)},
		{name: "checkpoint-bare", bundle: good().edit("checkpoint", withoutSignatures), want: altered(none)},
		{name: "handover-bare", bundle: twice().edit("keys/7.checkpoint", withoutSignatures), want: altered(none)},
		{name: "handover-resaved", bundle: twice().edit("keys/7.checkpoint", crlf), want: altered(none)},
		{name: "handover-without-proof", bundle: twice().remove("keys/7.consistency"), want: altered(none)},
		{name: "retired-key-signs-on", bundle: stolen.bundle(), want: altered(none)},
		{name: "retired-key-hides-its-handover", bundle: hidden.bundle(), want: altered(7)},
		{name: "retired-key-signs-a-shorter-log", bundle: good().set("keys/7.checkpoint", twice().files["keys/7.checkpoint"]).holding(second), want: altered(none)},
		{name: "retired-key-alone-signs-its-rotation", bundle: endsWithRotation.bundle(), want: altered(none)},
		{name: "anchor-by-the-key-that-it-retires", bundle: rotated().bundle(selecting(4), anchoredAt(8)).against(rotated().signedBy(first, 8)), want: genuine.attesting(8)},
		{name: "earlier-by-a-retired-key", bundle: twice().against(rotated().signedBy(first, 9)), want: altered(none)},
		{name: "selection-rewritten-after-rotation", bundle: rewrittenAfterRotation().bundle(selecting(4)), want: altered(none)},
		{name: "keys-not-a-folder", bundle: good().set("keys", ""), want: unreadable},
		{name: "successor-selection", bundle: succeeded().bundle(selecting(4)).holding(successor), want: genuine},
		{name: "successor-rotated", bundle: succeeded().rotate(pair("another", successor.Name())).bundle().holding(successor), want: intact},
		{name: "successor-of-a-rotated-log", bundle: rotated().handOver(successor, 0, successor).bundle().holding(successor), want: intact},
		{name: "successor-of-a-rotated-log-with-old-key", bundle: rotated().handOver(successor, 0, successor).bundle(), want: altered(none)},
		{name: "successor-signed-by-both", bundle: startingWith(history()).rotate(successor).bundle(), want: altered(none)},
		{name: "successor-of-a-rewritten-log", bundle: startingWith(rewritten()).handOver(successor, 0, successor).bundle().holding(successor).against(earlier(5)), want: altered(none)},
		{name: "successor-with-a-negative-gap", bundle: startingWith(history()).handOver(successor, -1, successor).bundle().holding(successor), want: altered(none)},
	}
}

func (l *lineage) verify(key keyPair) proof.Report {
	opts := proof.Options{Key: must(proof.ParseKey(key.public)), Handovers: keychain.Chain(l.handovers).Notes(), Now: now}
	return must(proof.VerifyLog([]byte(l.signedBy(l.key, l.size())), each(l.entries), opts))
}

func TestALogIsFollowedFromKeyToKey(t *testing.T) {
	want := []proof.KeyChange{{Index: 7, PublicKey: second.public}, {Index: 9, PublicKey: third.public}, {Index: 11, PublicKey: successor.public, Continues: origin, Lost: 3}}
	if got := rotated().handOver(successor, 3, successor).verify(successor); got.Verdict != proof.Intact || !slices.Equal(got.KeyChanges, want) || !strings.Contains(got.Detail, "the loss of 3") {
		t.Errorf("got %+v", got)
	}
	if got := rewrittenAfterRotation().verify(first); got.Verdict != proof.Altered || !strings.Contains(got.Detail, "first 7 entries") {
		t.Errorf("a log rewritten by the new key gives %+v", got)
	}
	if got := succeeded().verify(first); got.Verdict != proof.Altered || !strings.Contains(got.Detail, "successor's key") {
		t.Errorf("a predecessor's key gives %+v", got)
	}
}

// FuzzFollowKeys checks that a handover has one spelling.
func FuzzFollowKeys(f *testing.F) {
	real := rotated().handovers[0].Signed
	f.Add(real)
	f.Add(succeeded().handovers[0].Signed)
	for at := range real {
		f.Add(slices.Concat(real[:at], []byte{real[at] ^ 1}, real[at+1:]))
	}
	f.Fuzz(func(t *testing.T, signed []byte) {
		if _, err := proof.FollowKeys(key, [][]byte{signed}); (err == nil) != slices.Equal(signed, real) {
			t.Errorf("%q gives %v", signed, err)
		}
	})
}
