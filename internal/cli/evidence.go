package cli

import (
	"fmt"
	"io"
	"os"
	"regexp"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/trilha-audit/trilha/proof"
)

// maxEvidenceBytes is far more than a key or a checkpoint takes, and less than the API accepts.
const maxEvidenceBytes = 32 << 10

// lineEnd takes in the spaces that copying from a terminal or a mail adds.
var lineEnd = regexp.MustCompile(`[ \t]*(\r\n?|\n)`)

// readCheckpoint returns the text of --checkpoint, or nil if there is none.
func readCheckpoint(path string) (*string, error) {
	return readEvidence("--checkpoint", path, `give a file that "trilha checkpoint" wrote, without --json`, func(text string) error {
		_, err := proof.ParseCheckpoint([]byte(text))
		return err
	})
}

// readKey returns the text of --key, or nil if there is none.
func readKey(path string) (*string, error) {
	return readEvidence("--key", path, "the server writes that file in its data folder", func(text string) error {
		_, err := proof.ParseKey(text)
		return err
	})
}

// readEvidence checks a file before it is used, so that a private key given by
// mistake is never sent to a server.
func readEvidence(flag, path, advice string, check func(text string) error) (*string, error) {
	return readEvidenceUpTo(maxEvidenceBytes, flag, path, advice, check)
}

func readEvidenceUpTo(limit int64, flag, path, advice string, check func(text string) error) (*string, error) {
	if path == "" {
		return nil, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("%s: cannot read that file: %w; check its path", flag, withoutPath(err))
	}
	defer func() { _ = file.Close() }()
	data, err := io.ReadAll(transform.NewReader(io.LimitReader(file, limit), unicode.BOMOverride(unicode.UTF8.NewDecoder())))
	text := lineEnd.ReplaceAllString(string(data), "\n")
	if err == nil {
		err = check(text)
	}
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w; %s", flag, path, withoutPath(err), advice)
	}
	return &text, nil
}
