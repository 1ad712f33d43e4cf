package proof_test

import (
	"bytes"
	"crypto/ed25519"
	"strings"
	"testing"

	"filippo.io/torchwood"
	"golang.org/x/mod/sumdb/note"
	"golang.org/x/text/encoding/unicode"

	"github.com/trilha-audit/trilha/proof"
)

func TestCheckpointsAgreeWithTorchwood(t *testing.T) {
	ours := newLog(history()).tree(7)
	policy := torchwood.ThresholdPolicy(2, torchwood.OriginPolicy(origin), torchwood.SingleVerifierPolicy(must(torchwood.NewLogVerifier(publicKey))))
	theirs, _, err := torchwood.VerifyCheckpoint(must(ours.Sign(signer)), policy)
	if err != nil || theirs.Origin != ours.Origin || theirs.N != ours.Size || theirs.Hash != ours.Root || theirs.Extension != "" {
		t.Fatalf("torchwood read %+v, %v", theirs, err)
	}

	witness := must(torchwood.NewCosignatureSigner("witness.example", ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))))
	if got, err := proof.OpenCheckpoint([]byte(signedBy(theirs.String(), witness, signer)), key); got != ours {
		t.Errorf("torchwood's cosigned checkpoint was read as %+v, %v", got, err)
	}
}

func TestSignRefusesAnotherOrigin(t *testing.T) {
	if _, err := (proof.Checkpoint{Origin: "trilha/other/00"}).Sign(signer); err == nil {
		t.Error("it was signed")
	}
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	utf16 := func(text string) string {
		return must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf(text)))
	}
	l := newLog(history())
	for how, save := range map[string]func(string) string{
		"CRLF":             crlf,
		"byte order mark":  prefixed("\ufeff"),
		"UTF-16":           utf16,
		"blank lines":      func(s string) string { return "\n" + s + "\n \n" },
		"no final newline": strings.TrimSpace,
	} {
		t.Run(how, func(t *testing.T) {
			savedKey, err := proof.ParseKey(save(publicKey + "\n"))
			ok(t, err)
			saved := []byte(save(l.checkpoint(5)))
			if got, err := proof.OpenCheckpoint(saved, savedKey); got != l.tree(5) {
				t.Errorf("got %+v, %v", got, err)
			}
			c := l.contents(selecting(4), anchoredAt(5))
			c.Anchors[0].Checkpoint = saved
			check(t, proof.VerifyBundle(unzipped(zipped(c)), proof.Options{Key: savedKey, Earlier: saved, Selection: true}), genuine.attesting(5))
		})
	}
}

func TestWrongKeyFilesNameTheCause(t *testing.T) {
	private, _, err := note.GenerateKey(bytes.NewReader(make([]byte, ed25519.SeedSize)), origin)
	ok(t, err)
	for text, want := range map[string]string{
		private:                      "private key",
		"":                           "trail.pub",
		publicKey[:len(publicKey)-4]: "trail.pub",
		earlier(5):                   "trail.pub",
	} {
		_, err := proof.ParseKey(text)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), origin) {
			t.Errorf("got %v, want it to mention %q and not to repeat the file", err, want)
		}
	}
}
