package proof

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"iter"
)

// VerifyLog checks a whole log, given in order from index 0, against a signed
// checkpoint. It ranges over entries once, on the caller's goroutine and a few
// megabytes ahead of its checks, and may stop early at an altered entry. It
// returns an error only when entries yields one.
//
// Memory does not grow with the log, but for a few bytes for each run of
// removed records that waits for the record that explains it.
func VerifyLog(checkpoint []byte, entries iter.Seq2[Entry, error], opts Options) (Report, error) {
	v, ok := newVerifier(checkpoint, opts)
	if ok {
		if err := v.checkLog(entries); err != nil {
			return Report{Verdict: Unreadable, Detail: "The log could not be read to its end."}, err
		}
	}
	return v.finalReport(), nil
}

// A chain follows a whole log, seal by seal.
type chain struct {
	*verifier
	tree        Tree
	head        Hash // what the next seal's PrevHash must be
	beforeHead  Hash // the last seal's PrevHash
	earlierRoot Hash // the tree's root when it had the earlier checkpoint's size
	doubt       *doubt
	handovers   handoverRoots
}

// A doubt is a fault with two explanations, which the signed root tells apart.
// While there is one, the remaining seals are only hashed.
type doubt struct{ ifRootMatches, otherwise fault }

type fault struct {
	verdict Verdict
	index   int64
	detail  string
}

func (v *verifier) checkLog(entries iter.Seq2[Entry, error]) error {
	c := &chain{verifier: v, head: FirstPrevHash(v.keys.FirstOrigin()), earlierRoot: emptyRoot}
	for entry, err := range digests(entries) {
		if err != nil {
			return err
		}
		if c.doubt == nil {
			if !c.checkEntry(entry) {
				return nil
			}
		} else if c.tree.Size() < c.checkpoint.Size {
			c.extend(entry.entryHash)
		} else {
			break
		}
	}
	c.finish()
	return nil
}

// checkEntry reports whether the pass should go on.
func (c *chain) checkEntry(e *digest) bool {
	c.noticeResaving(e.Entry)
	at, seal, err := c.tree.Size(), e.seal, e.sealErr
	if at == c.checkpoint.Size {
		if c.checkRoot() {
			c.flag(Altered, at, "There are more seals or records than the %d that the checkpoint covers.", at)
		}
		return false
	}
	switch {
	case errors.Is(err, errLaterSeal):
		c.doubt = &doubt{
			fault{Unreadable, noIndex, laterFormatDetail},
			fault{Altered, at, fmt.Sprintf("Seal %d claims a later format, but the checkpoint does not confirm it.", at)},
		}
		c.extend(e.entryHash)
		return true
	case err != nil:
		c.flag(Altered, at, "Seal %d is missing or malformed.", at)
		return false
	case seal.Index == at-1 && seal.PrevHash == c.beforeHead && e.entryHash != c.head:
		c.flag(Altered, at-1, "Two different seals claim index %d: one of them was inserted.", at-1)
		return false
	case seal.Index != at:
		c.flag(Altered, at, "Seal %d stands where seal %d belongs: entries were removed, inserted, reordered or renumbered.", seal.Index, at)
		return false
	case seal.PrevHash != c.head && at == 0:
		c.flag(Altered, 0, "Seal 0 does not start this trail's chain.")
		return false
	case seal.PrevHash != c.head:
		// Either end of the link may have changed. Mend this one and see.
		c.doubt = &doubt{
			fault{Altered, at, fmt.Sprintf("Seal %d was changed: it does not link to the seal before it.", at)},
			fault{Altered, at - 1, fmt.Sprintf("Seal %d is not the one that seal %d links to.", at-1, at)},
		}
		c.extend(EntryHash(bytes.Replace(e.Seal, hex.AppendEncode(nil, seal.PrevHash[:]), hex.AppendEncode(nil, c.head[:]), 1)))
		return true
	}
	c.extend(e.entryHash)
	return c.checkRecord(e)
}

func (c *chain) extend(entryHash Hash) {
	c.beforeHead, c.head = c.head, entryHash
	c.tree.Append(c.head)
	c.handovers.observe(c.keys.chain, &c.tree)
	if c.earlier != nil && c.earlier.Size == c.tree.Size() {
		c.earlierRoot = c.tree.Root()
	}
}

// checkRoot judges a chain that links up and has the checkpoint's size. Its last
// seal commits to all the others, so if any of them differs, that one does.
func (c *chain) checkRoot() bool {
	if c.tree.Root() == c.checkpoint.Root {
		return true
	}
	c.flag(Altered, c.tree.Size()-1, "The last seal is not the one that was signed: either it was changed, or the chain was rewritten from some earlier point on.")
	return false
}

func (c *chain) finish() {
	size := c.tree.Size()
	if c.doubt != nil {
		f := c.doubt.otherwise
		if size == c.checkpoint.Size && c.tree.Root() == c.checkpoint.Root {
			f = c.doubt.ifRootMatches
		}
		c.report.Flag(f.verdict, f.index, f.detail)
		return
	}
	if size == c.checkpoint.Size && !c.checkRoot() {
		return
	}
	if size == c.checkpoint.Size && c.handovers.rewrittenAt > 0 {
		c.flag(Altered, noIndex, rewrittenBeforeHandover, c.handovers.rewrittenAt)
		return
	}
	if c.earlier != nil && c.earlier.Size <= size && !c.compareEarlier(c.earlierRoot) {
		return
	}
	switch {
	case size < c.checkpoint.Size:
		c.flag(Incomplete, size, "The checkpoint covers %d entries but only %d are there, so its signature cannot confirm even those.", c.checkpoint.Size, size)
	case c.earlier != nil && size < c.earlier.Size:
		c.flag(Incomplete, size, shorterDetail, c.earlier.Size, size)
	case size == 0:
		c.flag(Incomplete, 0, "The log is empty, but every trail starts with record 0.")
	}
	c.checkLeftovers()

	finding := fmt.Sprintf("Every record up to the checkpoint (%d in all) is there, unchanged", size)
	if removed := c.report.Removed; removed != (Removals{}) {
		finding += fmt.Sprintf(", but for %d that expired and %d removed by order", removed.Expired, removed.Ordered)
	}
	c.pass(Intact, finding)
}
