package proof_test

import (
	"crypto"
	"crypto/ed25519"
	"crypto/sha256"
	"crypto/x509"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"filippo.io/torchwood"
	"github.com/digitorus/timestamp"
	"golang.org/x/mod/sumdb/note"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/trilha-audit/trilha/internal/anchor/anchortest"
	"github.com/trilha-audit/trilha/proof"
)

func newWitness(name, seed string) *torchwood.CosignatureSigner {
	sum := sha256.Sum256([]byte(seed))
	return must(torchwood.NewCosignatureSigner(name, ed25519.NewKeyFromSeed(sum[:])))
}

var (
	witnessA, witnessB, witnessC = newWitness("a", "a"), newWitness("b", "b"), newWitness("c", "c")

	threeWitnesses = fmt.Sprintf("witness A %s\nwitness B %s https://b.example\nwitness C %s\n", witnessA.Verifier(), witnessB.Verifier(), witnessC.Verifier())
	twoOfThree     = threeWitnesses + "group most 2 A B C # a comment\nquorum most\n"

	authority = anchortest.NewAuthority(x509.ExtKeyUsageTimeStamping)
)

func cosignedAt(size int64, by note.Signer) extra {
	return func(l *log, c *proof.Contents) {
		anchoredAt(size)(l, c)
		text, _, _ := strings.Cut(l.checkpoint(size), "\n\n")
		c.Anchors[len(c.Anchors)-1].Checkpoint = must(note.Sign(&note.Note{Text: text + "\n"}, signer, by))
	}
}

func TestAPolicyCountsEachKeyOnce(t *testing.T) {
	for policy, want := range map[string]string{
		twoOfThree: "",
		"\ufeff" + crlf("log anything\n"+twoOfThree):                                                               "",
		threeWitnesses + "group g 2 A A\nquorum g":                                                                 "line 4 repeats a member of line 4",
		threeWitnesses + "group g any A B\ngroup h any A C\ngroup i all g h\nquorum i":                             "line 5 repeats a member of line 4",
		threeWitnesses + fmt.Sprintf("witness D %s\ngroup g 2 A D\nquorum g", newWitness("other", "a").Verifier()): "line 4 repeats a key of line 1",
		threeWitnesses + "quorum none":                                                                             "line 4: expected",
		threeWitnesses + "quorum A B":                                                                              "line 4: expected",
		threeWitnesses + "group g 0 A B\nquorum g":                                                                 "line 4: invalid group threshold",
		threeWitnesses:                     "no quorum",
		"":                                 "no quorum",
		"witness A PRIVATE+KEY+a+secret\n": "line 1: not a witness's public key",
		"PRIVATE+KEY+a secret\n":           "line 1: expected",
	} {
		_, err := proof.ParsePolicy(policy)
		if got := fmt.Sprint(err); (err == nil) != (want == "") || !strings.Contains(got, want) || strings.Contains(got, "secret") {
			t.Errorf("%q: got %v, want %q", policy, err, want)
		}
	}
}

func TestAQuorumAttestsWhatEnoughWitnessesHaveSeen(t *testing.T) {
	const never = 100 * 365 * 24 * time.Hour
	for name, c := range map[string]struct {
		bundle   *bundle
		maxDelay time.Duration
		verdict  proof.Verdict
		attested int64
		says     string
	}{
		"one checkpoint":   {good(cosignedAt(7, witnessA), cosignedAt(7, witnessC)), 0, proof.Intact, 7, "Records up to 6 are attested by witness a and witness c."},
		"several":          {good(cosignedAt(7, witnessA), cosignedAt(5, witnessB), cosignedAt(2, witnessC)), never, proof.Intact, 5, "up to 4 are attested by witness a and witness b; later ones rest"},
		"a selection":      {good(selecting(1, 3), cosignedAt(4, witnessA), cosignedAt(5, witnessB)).expectingSelection(true), 0, proof.Genuine, 4, "up to 3"},
		"an old tail":      {good(cosignedAt(7, witnessA), cosignedAt(5, witnessB)), 0, proof.Incomplete, 5, "from 5 on still lack the cosignatures that the policy asks for after more than 1h:"},
		"one witness":      {good(cosignedAt(7, witnessA), cosignedAt(6, witnessA)), never, proof.Incomplete, 0, "No checkpoint"},
		"another's key":    {good(cosignedAt(7, witnessA), cosignedAt(7, newWitness("b", "forger"))), never, proof.Incomplete, 0, "No checkpoint"},
		"none":             {good(), never, proof.Incomplete, 0, "No checkpoint"},
		"moved to another": {moveCosignature(newLog(rewritten()).bundle(cosignedAt(7, witnessA))), never, proof.Altered, 0, "does not match a witness's cosignature"},
	} {
		opts := c.bundle.options()
		opts.Witnesses, opts.MaxDelay = must(proof.ParsePolicy(twoOfThree)), c.maxDelay
		if got := proof.VerifyBundle(c.bundle.fs(), opts); got.Verdict != c.verdict || got.AttestedSize != c.attested || !strings.Contains(got.Detail, c.says) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestOldEvidenceIsSaidToBeOld(t *testing.T) {
	b := good(cosignedAt(7, witnessA), cosignedAt(7, witnessB))
	for age, isOld := range map[time.Duration]bool{0: false, 2 * time.Hour: true} {
		opts := b.options()
		opts.Witnesses, opts.Now = must(proof.ParsePolicy(twoOfThree)), time.Now().Add(age)
		if got := proof.VerifyBundle(b.fs(), opts); got.Verdict != proof.Intact || strings.Contains(got.Detail, "has not grown since") != isOld {
			t.Errorf("after %s: got %+v", age, got)
		}
	}
}

func TestAPredecessorsCosignaturesCountOnlyForIt(t *testing.T) {
	b := succeeded().bundle(cosignedAt(7, witnessA), cosignedAt(7, witnessB)).holding(successor)
	opts := b.options()
	opts.Witnesses = must(proof.ParsePolicy(twoOfThree))
	if got := proof.VerifyBundle(b.fs(), opts); got.Verdict != proof.Incomplete || got.AttestedSize != 0 {
		t.Errorf("got %+v", got)
	}
}

// moveCosignature adds to b the line that a witness gave the true history.
func moveCosignature(b *bundle) *bundle {
	const name = "anchors/7.checkpoint"
	_, line, _ := strings.CutLast(good(cosignedAt(7, witnessB)).files[name], "— ")
	return b.edit(name, suffixed("— "+line))
}

// dated has a timestamp at each size, made by date.
func dated(date func(l *log, size int64) (checkpoint string, response []byte), sizes ...int64) extra {
	return func(l *log, c *proof.Contents) {
		var stamps []proof.Timestamp
		for _, size := range sizes {
			checkpoint, response := date(l, size)
			stamps = append(stamps, proof.Timestamp{Anchor: proof.Anchor{Checkpoint: []byte(checkpoint), Proof: must(tlog.ProveTree(l.size(), size, l))}, Response: response})
		}
		c.Timestamps = each(stamps)
	}
}

// sealedAt is when the last of size records was recorded, to the next second.
func (l *log) sealedAt(size int64) time.Time {
	return must(proof.ParseSeal(l.entries[size-1].Seal)).RecordedAt.Truncate(time.Second).Add(time.Second)
}

func by(a *anchortest.Authority, delay time.Duration) func(*log, int64) (string, []byte) {
	return func(l *log, size int64) (string, []byte) {
		return l.checkpoint(size), a.Date(l.checkpoint(size), l.sealedAt(size).Add(delay))
	}
}

func TestTimestamps(t *testing.T) {
	truth := newLog(history())
	life := truth.sealedAt(7).Sub(truth.sealedAt(1)) + time.Hour
	ofAnother := func(l *log, size int64) (string, []byte) {
		return l.checkpoint(size), authority.Date(l.checkpoint(size-1), l.sealedAt(size))
	}
	ofTheTruth := func(_ *log, size int64) (string, []byte) { return by(authority, 0)(truth, size) }
	withNoCertificate := func(l *log, size int64) (string, []byte) {
		sum := sha256.Sum256([]byte(l.checkpoint(size)))
		return l.checkpoint(size), authority.Answer(&timestamp.Request{HashAlgorithm: crypto.SHA256, HashedMessage: sum[:]}, l.sealedAt(size))
	}
	forAnyUse := anchortest.NewAuthority()
	for name, c := range map[string]struct {
		bundle  *bundle
		roots   *x509.CertPool
		verdict proof.Verdict
		says    string
	}{
		"in time":                {good(dated(by(authority, 0), 3, 7)), authority.Roots, proof.Intact, "Records up to 6 are attested by a timestamp."},
		"a selection":            {good(selecting(1), dated(by(authority, 0), 3)).expectingSelection(true), authority.Roots, proof.Genuine, "up to 2"},
		"late":                   {good(dated(by(authority, 2*life), 7)), authority.Roots, proof.Incomplete, "Records 0 to 6 went without a timestamp"},
		"an old tail":            {good(dated(by(authority, 0), 3)), authority.Roots, proof.Incomplete, "from 3 on still lack a timestamp"},
		"none":                   {good(), authority.Roots, proof.Incomplete, "No checkpoint of this log has a timestamp"},
		"untrusted":              {good(dated(by(authority, 0), 7)), forAnyUse.Roots, proof.Altered, "not one that the given roots certify"},
		"before its certificate": {good(dated(by(authority, -20*365*24*time.Hour), 7)), authority.Roots, proof.Altered, "not one that the given roots certify"},
		"not for timestamps":     {good(dated(by(forAnyUse, 0), 7)), forAnyUse.Roots, proof.Altered, "no timestamp authority's certificate"},
		"no certificate":         {good(dated(withNoCertificate, 7)), authority.Roots, proof.Altered, "no timestamp authority's certificate"},
		"another checkpoint's":   {good(dated(ofAnother, 7)), authority.Roots, proof.Altered, "it is for another checkpoint"},
		"another history's":      {newLog(rewritten()).bundle(dated(ofTheTruth, 7)), authority.Roots, proof.Altered, "its history rewritten"},
		"out of order":           {good(dated(by(authority, 0), 7, 3)), authority.Roots, proof.Altered, "line 2"},
		"not JSON":               {good().set("anchors/timestamps.jsonl", "\n"), authority.Roots, proof.Altered, "malformed"},
	} {
		opts := c.bundle.options()
		opts.TimestampRoots, opts.MaxDelay, opts.Now = c.roots, life, truth.sealedAt(7).Add(10*life)
		if got := proof.VerifyBundle(c.bundle.fs(), opts); got.Verdict != c.verdict || !strings.Contains(got.Detail, c.says) {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestAGapIsAcceptedOnlyByItsEnd(t *testing.T) {
	l := newLog(history())
	life := l.sealedAt(7).Sub(l.sealedAt(1)) + time.Hour
	b := l.bundle(dated(func(l *log, size int64) (string, []byte) { return by(authority, time.Duration(size/7)*2*life)(l, size) }, 3, 7))
	end := l.sealedAt(7).Add(2 * life)
	opts := b.options()
	opts.TimestampRoots, opts.MaxDelay = authority.Roots, life
	for accepted, want := range map[time.Time]proof.Verdict{end: proof.Intact, end.Add(-time.Second): proof.Incomplete} {
		opts.AcceptedGaps = []time.Time{accepted}
		got := proof.VerifyBundle(b.fs(), opts)
		spans := []proof.Span{{First: 0, Last: 2, By: l.sealedAt(3)}, {First: 3, Last: 6, By: end}}
		if got.Verdict != want || !slices.Equal(got.Outside.ExistedBy, spans) || len(got.Outside.Gaps) != 1 || got.Outside.Gaps[0].Span != spans[1] {
			t.Errorf("accepting %s: got %+v with %+v", accepted, got, got.Outside)
		}
	}
}

func FuzzParsePolicy(f *testing.F) {
	f.Add(twoOfThree)
	unsigned := good()
	f.Fuzz(func(t *testing.T, text string) {
		opts := unsigned.options()
		if opts.Witnesses, _ = proof.ParsePolicy(text); opts.Witnesses != nil && proof.VerifyBundle(unsigned.fs(), opts).Verdict != proof.Incomplete {
			t.Error("the policy is met with no cosignature")
		}
	})
}

func FuzzOpenTimestamp(f *testing.F) {
	at := day("2026-01-12").Truncate(time.Second)
	f.Add(authority.Date("data", at))
	f.Fuzz(func(t *testing.T, response []byte) {
		if dating, err := proof.OpenTimestamp(response, []byte("data"), authority.Roots); err == nil && !dating.Time.Equal(at) {
			t.Errorf("a changed response is accepted, with the time %s", dating.Time)
		}
	})
}
