package proof_test

import (
	"encoding/json/v2"
	"fmt"
	"slices"
	"strings"

	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/trilha-audit/trilha/proof"
)

// An outcome is what a verifier must report. The counts matter only in a pass.
type outcome struct {
	verdict  proof.Verdict
	index    int64 // or none
	removed  proof.Removals
	attested int64
}

const none = -1

var (
	intact     = outcome{verdict: proof.Intact, index: none}
	genuine    = outcome{verdict: proof.Genuine, index: none}
	unreadable = outcome{verdict: proof.Unreadable, index: none}
)

func altered(index int64) outcome    { return outcome{verdict: proof.Altered, index: index} }
func incomplete(index int64) outcome { return outcome{verdict: proof.Incomplete, index: index} }

func (o outcome) removing(expired, ordered int64) outcome {
	o.removed = proof.Removals{Expired: expired, Ordered: ordered}
	return o
}

func (o outcome) attesting(size int64) outcome {
	o.attested = size
	return o
}

func outcomeOf(r proof.Report) outcome {
	o := outcome{verdict: r.Verdict, index: none}
	if r.FirstBadIndex != nil {
		o.index = *r.FirstBadIndex
	}
	if r.Verdict.ExitCode() == 0 {
		o.removed, o.attested = r.Removed, r.AttestedSize
	}
	return o
}

type bundleCase struct {
	name, about string
	bundle      *bundle
	want        outcome
}

func earlier(size int64) string { return newLog(history(validOrder("[]"))).checkpoint(size) }

// removing is history and its removals, with the records at indexes gone.
func removing(indexes []int, removals ...event) *log {
	return newLog(history(removals...)).without(indexes...)
}

// resealed is history, signed after a change to one seal.
func resealed(at int, old, with string) *log {
	l := &log{editSeal: func(index int, seal string) string {
		if index != at {
			return seal
		}
		return strings.Replace(seal, old, with, 1)
	}}
	return l.append(history())
}

func signedBy(text string, signers ...note.Signer) string {
	return string(must(note.Sign(&note.Note{Text: text}, signers...)))
}

func checkpointText() string {
	text, _, _ := strings.Cut(good().files[checkpoint], "\n\n")
	return text + "\n"
}

// publishedCases are the bundles in docs/vectors.
func publishedCases() []bundleCase {
	march := day("2026-03-01")
	witness, _ := newKey("a witness's key", "witness.example")
	return append([]bundleCase{
		{"full", "The whole log.", good(), intact},
		{"full-with-everything", "Originals and an anchor, checked against an earlier checkpoint.", good(revealing(pixOriginals...), anchoredAt(3)).against(earlier(5)), intact.attesting(5)},
		{"unknown-parts", "A member in a seal and in the manifest, a file, and a line and a signature in the checkpoint, all unknown.", unknownParts(witness), intact},
		{"removals", "Records 2 and 3 expired, and two people ordered record 5 removed.", removing([]int{2, 3, 5}, expiry(march, "[[2,3]]"), validOrder("[[5,5]]")).bundle(), intact.removing(2, 1)},
		{"selection", "Two records, with an anchor for the earlier checkpoint.", good(selecting(4, 6), anchoredAt(5)).against(earlier(5)), genuine.attesting(5)},

		{"record-changed", "One digit of record 4 was changed.", good().replace(records, 4, "2300", "2301"), altered(4)},
		{"seal-changed", "Seal 4 has a shorter retention.", good().replace(seals, 4, "2031", "2021"), altered(4)},
		{"link-changed", "Seal 4 has another prev_hash.", good().replace(seals, 4, prevHash(4), prevHash(3)), altered(4)},
		{"last-seal-changed", "Seal 6 has another time, and no later seal links to it.", good().replace(seals, 6, "2026", "2025"), altered(6)},
		{"entry-removed", "Seal and record 3 were taken out.", good().drop(3, 4, seals, records), altered(3)},
		{"entries-swapped", "Entries 2 and 5 changed places.", good().swap(2, 5, seals, records), altered(2)},
		{"entry-inserted", "A forged entry 4 stands before the real one.", good().insert(4), altered(4)},
		{"entry-appended", "A well-linked entry follows the last that was signed.", good().insert(7), altered(7)},
		{"checkpoint-changed", "The tail was dropped, and the checkpoint's size changed to match.", good().drop(6, 7, seals, records).replace(checkpoint, 1, "7", "6"), altered(none)},
		{"other-key", "A rewritten log, signed by another key of the same name.", forged(), altered(none)},
		{"resigned", "A rewritten log, signed by the real key, against an earlier checkpoint.", newLog(rewritten()).bundle().against(earlier(5)), altered(none)},
		{"anchor-inconsistent", "A rewritten log, with an anchor from the real one.", newLog(rewritten()).bundle(anchoredAt(5)).set("anchors/5.checkpoint", earlier(5)), altered(none)},
		{"original-changed", "An original of record 4 was changed.", good(revealing(pixOriginals...)).replace(originals, 0, "2.300", "23"), altered(4)},
		{"selection-bad-proof", "The proof of entry 6 is that of entry 4.", good(selecting(4, 6)).drop(1, 2, proofs).repeat(0, proofs).replace(proofs, 1, `"index":4`, `"index":6`), altered(6)},

		{"tail-dropped", "The last two entries are gone.", good().drop(5, 7, seals, records), incomplete(5)},
		{"tail-dropped-resigned", "A shorter log, signed by the real key, against an earlier checkpoint.", newLog(history()[:5]).bundle().against(earlier(7)), incomplete(5)},
		{"record-nulled", "Record 3 is gone, and no removal says so.", removing([]int{3}).bundle(), incomplete(3)},
		{"expired-early", "Record 4 was removed as expired, years too soon.", removing([]int{2, 3, 4}, expiry(march, "[[2,4]]")).bundle(), incomplete(4)},
		{"expired-by-forward-clock", "The server's clock was put forward to expire record 5.", removing([]int{5}, expiry(day("2200-01-01"), "[[5,5]]")).bundle(), incomplete(5)},
		{"ordered-by-one-person", "The same person proposed and approved the removal.", removing([]int{5}, order("privacy-1", "privacy-1", "Court order", "[[5,5]]")).bundle(), incomplete(5)},
		{"authority-removed", "Two people ordered the removal of a record that is kept for ever.", removing([]int{1}, validOrder("[[1,1]]")).bundle(), incomplete(1)},
		{"selection-unexpected", "A selection, where the whole log was expected.", good(selecting(4, 6)).expectingSelection(false), incomplete(none)},

		{"later-format", "The manifest is of version 2.", good().replace(manifest, 0, `"v":1`, `"v":2`), unreadable},
	}, publishedKeyCases()...)
}

func unknownParts(witness note.Signer) *bundle {
	b := resealed(2, `"v":1`, `"v":1,"zone":{"v":2}`).bundle()
	text, _, _ := strings.Cut(b.files[checkpoint], "\n\n")
	return b.set(checkpoint, signedBy(text+"\nan extension\n", signer, witness)).
		replace(manifest, 0, `"v"`, `"producer":"another","v"`).set("notes.txt", "Not part of the proof.\n")
}

func forged() *bundle {
	l := newLog(rewritten())
	return l.bundle().set(checkpoint, string(must(l.tree(l.size()).Sign(otherSigner))))
}

func prevHash(index int) string {
	return hexOf(must(proof.ParseSeal(newLog(history()).entries[index].Seal)).PrevHash)
}

func allCases() []bundleCase {
	return slices.Concat(publishedCases(), keyCases(), chainCases(), checkpointCases(), removalCases(), selectionCases(), originalCases(), unreadableCases())
}

func chainCases() []bundleCase {
	rechained := func() *bundle { return newLog(rewritten()).bundle().set(checkpoint, earlier(7)) }
	return []bundleCase{
		{name: "no-final-newlines", bundle: good().replace(seals, 6, "\n", "").replace(records, 6, "\n", ""), want: intact},
		{name: "full-where-selection-expected", bundle: good().expectingSelection(true), want: intact},
		{name: "record-and-its-hash-changed", bundle: good().insert(4).drop(5, 6, seals, records), want: altered(4)},
		{name: "seals-changed-from-3-on", bundle: good().replace(seals, 3, "2025", "2021").replace(seals, 4, "2031", "2021").replace(seals, 5, "2126", "2021"), want: altered(3)},
		{name: "rechained-without-the-key", bundle: rechained(), want: altered(6)},
		{name: "record-line-removed", bundle: good().drop(3, 4, records), want: altered(3)},
		{name: "seal-line-removed", bundle: good().drop(3, 4, seals), want: altered(3)},
		{name: "first-entry-removed", bundle: good().drop(0, 1, seals, records), want: altered(0)},
		{name: "records-swapped", bundle: good().swap(2, 3, records), want: altered(2)},
		{name: "entry-repeated", bundle: good().repeat(3, seals, records), want: altered(4)},
		{name: "inserted-first", bundle: good().insert(0), want: altered(0)},
		{name: "inserted-before-last", bundle: good().insert(6), want: altered(6)},
		{name: "surplus-record", bundle: good().repeat(6, records), want: altered(7)},
		{name: "surplus-null", bundle: good().edit(records, suffixed("null\n")), want: altered(7)},
		{name: "surplus-seal", bundle: good().repeat(6, seals), want: altered(7)},
		{name: "seals-end-early", bundle: good().drop(5, 7, seals), want: altered(5)},
		{name: "records-end-early", bundle: good().drop(5, 7, records), want: incomplete(5)},
		{name: "no-entries", bundle: good().drop(0, 7, seals, records), want: incomplete(0)},
		{name: "empty-log", bundle: newLog(nil).bundle(), want: incomplete(0)},
		{name: "altered-outranks-dropped-tail", bundle: good().replace(records, 2, "sign", "Sign").drop(5, 7, seals, records), want: altered(2)},
		{name: "altered-outranks-nulled", bundle: removing([]int{5}).bundle().replace(records, 6, "ok", "no"), want: altered(6)},
		{name: "signed-with-broken-link", bundle: resealed(0, prevHash(0), prevHash(1)).bundle(), want: altered(0)},
		{name: "signed-with-gap", bundle: resealed(3, `"index":3`, `"index":4`).bundle(), want: altered(3)},
		{name: "seal-claims-later-format", bundle: good().replace(seals, 3, `"v":1`, `"v":2`), want: altered(3)},
		{name: "selection-called-full", bundle: good(selecting(0, 1, 4)).replace(manifest, 0, "selection", "full"), want: altered(2)},
	}
}

func checkpointCases() []bundleCase {
	otherTrail, _ := newKey("the trail's key", "trilha/other/00")
	elsewhere := strings.Replace(checkpointText(), origin, otherTrail.Name(), 1)
	anchored := func() *bundle { return good(anchoredAt(3), anchoredAt(7)) }
	return []bundleCase{
		{name: "checkpoint-empty", bundle: good().set(checkpoint, ""), want: altered(none)},
		{name: "checkpoint-unsigned", bundle: good().set(checkpoint, checkpointText()), want: altered(none)},
		{name: "checkpoint-of-another-trail", bundle: good().set(checkpoint, signedBy(elsewhere, otherTrail)), want: altered(none)},
		{name: "checkpoint-names-another-origin", bundle: good().set(checkpoint, signedBy(elsewhere, signer)), want: altered(none)},
		{name: "checkpoint-signed-second", bundle: good().set(checkpoint, signedBy(checkpointText(), otherSigner, signer)), want: intact},
		{name: "checkpoint-of-huge-size", bundle: good(selecting(4)).set(checkpoint, signedBy(strings.Replace(checkpointText(), "\n7\n", "\n9223372036854775807\n", 1), signer)), want: altered(none)},
		{name: "earlier-is-the-same", bundle: good().against(earlier(7)), want: intact.attesting(7)},
		{name: "earlier-of-size-0", bundle: good().against(earlier(0)), want: intact},
		{name: "earlier-saved-by-an-editor", bundle: good().against("\ufeff" + crlf(earlier(5)+"\n")), want: intact.attesting(5)},
		{name: "earlier-by-another-key", bundle: good().against(forged().files[checkpoint]), want: altered(none)},
		{name: "resigned-alone", bundle: newLog(rewritten()).bundle(), want: intact},
		{name: "resigned-after-the-earlier", bundle: newLog(rewritten()).bundle().against(earlier(4)), want: intact.attesting(4)},
		{name: "resigned-at-the-same-size", bundle: newLog(rewritten()).bundle().against(earlier(7)), want: altered(none)},
		{name: "resigned-and-tail-dropped", bundle: newLog(rewritten()).bundle().drop(6, 7, seals, records).against(earlier(5)), want: altered(none)},
		{name: "anchors-attest-nothing", bundle: anchored(), want: intact},
		{name: "anchor-of-size-0", bundle: good().set("anchors/0.checkpoint", earlier(0)), want: intact},
		{name: "anchor-with-unknown-file", bundle: anchored().set("anchors/3.timestamp", "?"), want: intact},
		{name: "anchor-without-proof", bundle: anchored().remove("anchors/3.consistency"), want: altered(none)},
		{name: "anchor-proof-reordered", bundle: anchored().swap(0, 1, "anchors/3.consistency"), want: altered(none)},
		{name: "anchor-misnamed", bundle: good().set("anchors/6.checkpoint", earlier(7)), want: altered(none)},
		{name: "anchor-by-another-key", bundle: good().set("anchors/7.checkpoint", forged().files[checkpoint]), want: altered(none)},
		{name: "anchor-beyond-the-log", bundle: good().set("anchors/8.checkpoint", earlier(8)), want: incomplete(7)},
	}
}

func removalCases() []bundleCase {
	march := day("2026-03-01")
	gone := func(index int, removals ...event) *bundle { return removing([]int{index}, removals...).bundle() }
	reworded := func(e event, old, with string) event {
		e.record = strings.Replace(e.record, old, with, 1)
		return e
	}
	mortal := history()
	mortal[0].retainUntil = day("2021-01-01")
	shortLived := validOrder("[[5,5]]")
	shortLived.retainUntil = march
	return []bundleCase{
		{name: "announced-but-still-there", bundle: gone(2, expiry(march, "[[2,3]]")), want: intact.removing(1, 0)},
		{name: "ranges-overlap-out-of-order", bundle: removing([]int{2, 3, 5}, validOrder("[[3,9007199254740991],[2,5],[3,3]]")).bundle(), want: intact.removing(0, 3)},
		{name: "first-removal-counts", bundle: gone(2, validOrder("[[2,2]]"), expiry(march, "[[2,2]]")), want: intact.removing(0, 1)},
		{name: "second-removal-is-valid", bundle: gone(5, expiry(march, "[[5,5]]"), validOrder("[[5,5]]")), want: intact.removing(0, 1)},
		{name: "expired-that-instant", bundle: gone(2, expiry(day("2025-01-03"), "[[2,2]]")), want: intact.removing(1, 0)},
		{name: "expired-a-microsecond-early", bundle: gone(2, expiry(day("2025-01-03").Add(-1000), "[[2,2]]")), want: incomplete(2)},
		{name: "outside-the-ranges", bundle: removing([]int{2, 3}, expiry(march, "[[2,2]]")).bundle(), want: incomplete(3)},
		{name: "removal-comes-first", bundle: gone(8, validOrder("[[8,8]]"), history()[6]), want: incomplete(8)},
		{name: "removal-itself-removed", bundle: removing([]int{5, 7}, shortLived, validOrder("[[7,7]]")).bundle(), want: incomplete(5)},
		{name: "removal-in-dropped-tail", bundle: gone(5, validOrder("[[5,5]]")).drop(7, 8, seals, records), want: incomplete(5)},
		{name: "removal-widened", bundle: removing([]int{4, 5}, validOrder("[[5,5]]")).bundle().replace(records, 7, "[[5", "[[4"), want: altered(7)},
		{name: "record-0-removed", bundle: newLog(append(mortal, expiry(march, "[[0,0]]"))).without(0).bundle(), want: incomplete(0)},
		{name: "order-without-reason", bundle: gone(5, order("privacy-1", "legal-2", "", "[[5,5]]")), want: incomplete(5)},
		{name: "order-without-reviewer", bundle: gone(5, order("privacy-1", "", "Court order", "[[5,5]]")), want: incomplete(5)},
		{name: "order-without-actor", bundle: gone(5, order("", "legal-2", "Court order", "[[5,5]]")), want: incomplete(5)},
		{name: "unknown-cause", bundle: gone(2, reworded(validOrder("[[2,2]]"), "ordered", "tidied")), want: incomplete(2)},
		{name: "application-poses-as-removal", bundle: gone(2, reworded(validOrder("[[2,2]]"), `"action"`, `"action":"pay","Action"`)), want: incomplete(2)},
		{name: "range-backwards", bundle: gone(2, validOrder("[[2,2],[3,2]]")), want: incomplete(2)},
		{name: "range-of-three", bundle: gone(2, validOrder("[[2,2,2]]")), want: incomplete(2)},
		{name: "range-from-null", bundle: gone(2, validOrder("[[null,2]]")), want: incomplete(2)},
	}
}

func selectionCases() []bundleCase {
	two := func() *bundle { return good(selecting(4, 6)) }
	return []bundleCase{
		{name: "selection-empty", bundle: good(selecting()), want: genuine},
		{name: "selection-of-all", bundle: good(selecting(0, 1, 2, 3, 4, 5, 6)), want: genuine},
		{name: "selection-of-a-log-of-one", bundle: newLog(history()[:1]).bundle(selecting(0)), want: genuine},
		{name: "selection-with-removal", bundle: removing([]int{5}, validOrder("[[5,5]]")).bundle(selecting(5, 7)), want: genuine.removing(0, 1)},
		{name: "selection-without-its-removal", bundle: removing([]int{5}, validOrder("[[5,5]]")).bundle(selecting(5)), want: incomplete(5)},
		{name: "selection-record-changed", bundle: two().replace(records, 1, "ok", "no"), want: altered(6)},
		{name: "selection-seal-renumbered", bundle: two().replace(seals, 0, `"index":4`, `"index":3`), want: altered(4)},
		{name: "selection-swapped", bundle: two().swap(0, 1, seals, records, proofs), want: altered(4)},
		{name: "selection-repeated", bundle: two().repeat(1, seals, records, proofs), want: altered(6)},
		{name: "selection-without-proofs", bundle: two().remove(proofs), want: altered(4)},
		{name: "selection-proof-beyond-the-log", bundle: two().replace(proofs, 1, `"index":6`, `"index":7`), want: altered(7)},
		{name: "selection-surplus-record", bundle: two().repeat(1, records), want: altered(none)},
		{name: "selection-surplus-proof", bundle: two().drop(1, 2, seals, records), want: incomplete(6)},
		{name: "selection-signed-with-gap", bundle: selectedByHand(resealed(3, `"index":3`, `"index":4`), 3), want: altered(3)},
		{name: "selection-altered-and-unexpected", bundle: two().replace(records, 1, "ok", "no").expectingSelection(false), want: altered(6)},
		{name: "selection-earlier-is-the-same", bundle: two().against(earlier(7)), want: genuine.attesting(7)},
		{name: "selection-lacks-the-anchor", bundle: good(selecting(4), anchoredAt(3)).against(earlier(5)), want: incomplete(none)},
		{name: "selection-behind-the-earlier", bundle: two().against(earlier(8)), want: incomplete(7)},
		{name: "selection-resigned", bundle: newLog(rewritten()).bundle(selecting(4), anchoredAt(5)).against(earlier(5)), want: altered(none)},
	}
}

// selectedByHand selects an entry whose seal WriteBundle would not understand.
func selectedByHand(l *log, index int64) *bundle {
	hashes := must(json.Marshal(must(tlog.ProveRecord(l.size(), index, l))))
	return l.bundle(selecting()).set(proofs, fmt.Sprintf(`{"hashes":%s,"index":%d}`, hashes, index)).
		set(seals, string(l.entries[index].Seal)).set(records, string(l.entries[index].Record))
}

func originalCases() []bundleCase {
	revealed := func() *bundle { return good(revealing(pixOriginals...)) }
	committing := func(value string) (*log, proof.Original) {
		o := proof.Original{Index: 7, Pointer: "/amount", Salt: salt("amount"), Value: []byte(value)}
		return newLog(history(event{`{"vault":{"/amount":"` + proof.Commitment(o.Salt, o.Value) + `"}}`, now, now})), o
	}
	withNull, null := committing("null")
	withAmount, amount := committing("92300")
	shifted := amount
	shifted.Salt, shifted.Value = append(slices.Clone(amount.Salt), '9'), []byte("2300")
	return []bundleCase{
		{name: "originals-in-a-selection", bundle: good(selecting(4), revealing(pixOriginals...)), want: genuine},
		{name: "original-withheld", bundle: revealed().drop(0, 1, originals), want: intact},
		{name: "original-is-null", bundle: withNull.bundle(revealing(null)), want: intact},
		{name: "original-respelled", bundle: revealed().replace(originals, 1, "9100.50", "9100.5"), want: altered(4)},
		{name: "original-at-another-pointer", bundle: revealed().replace(originals, 0, "/input", "/ip"), want: altered(4)},
		{name: "original-of-another-record", bundle: revealed().replace(originals, 1, `"index":4`, `"index":5`), want: altered(5)},
		{name: "original-repeated", bundle: revealed().repeat(0, originals), want: altered(4)},
		{name: "original-out-of-order", bundle: withAmount.bundle(revealing(amount, pixOriginals[0])), want: altered(4)},
		{name: "original-digit-moved-into-salt", bundle: withAmount.bundle(revealing(shifted)), want: altered(none)},
		{name: "original-without-its-record", bundle: good(selecting(6), revealing(pixOriginals...)), want: incomplete(4)},
		{name: "original-after-the-last-record", bundle: good(selecting(2), revealing(pixOriginals...)), want: incomplete(4)},
	}
}

func unreadableCases() []bundleCase {
	later := resealed(3, `"v":1`, `"v":2`)
	return []bundleCase{
		{name: "no-manifest", bundle: good().remove(manifest), want: unreadable},
		{name: "no-checkpoint", bundle: good().remove(checkpoint), want: unreadable},
		{name: "no-seals", bundle: good().remove(seals), want: unreadable},
		{name: "no-records", bundle: good().remove(records), want: unreadable},
		{name: "manifest-not-json", bundle: good().set(manifest, "<html>"), want: unreadable},
		{name: "manifest-of-unknown-kind", bundle: good().replace(manifest, 0, "full", "partial"), want: unreadable},
		{name: "later-format-outranks-altered", bundle: forged().set(manifest, `{"kind":{"new":1},"v":2}`), want: unreadable},
		{name: "later-seal", bundle: later.bundle(), want: unreadable},
		{name: "later-seal-in-a-selection", bundle: selectedByHand(later, 3), want: unreadable},
		{name: "earlier-empty", bundle: good().against(""), want: unreadable},
		{name: "earlier-is-the-key", bundle: forged().against(publicKey), want: unreadable},
		{name: "anchors-not-a-folder", bundle: good().set("anchors", ""), want: unreadable},
		{name: "seal-too-long", bundle: good().replace(seals, 3, "{", "{"+strings.Repeat(" ", 64<<10)), want: unreadable},
		{name: "manifest-too-long", bundle: good().edit(manifest, suffixed(strings.Repeat(" ", 1<<20))), want: unreadable},
	}
}
