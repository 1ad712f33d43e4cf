package cli

import (
	"context"
	"errors"

	"github.com/trilha-audit/trilha/internal/api"
	"github.com/trilha-audit/trilha/internal/archive"
	"github.com/trilha-audit/trilha/proof"
)

var errArchiveNeedsKey = errors.New("--archive URL goes with --key FILE: the trail's trail.pub, from a source that you trust")

// openArchive takes the credentials from the environment or the configuration.
func (a *app) openArchive(url string) (*archive.Bucket, error) {
	cfg, err := a.config("")
	if err != nil {
		return nil, err
	}
	cfg.Archive.URL = url
	return archive.Open(cfg.Archive.Settings)
}

func (cmd verifyCmd) checkArchive(ctx context.Context, a *app, evidence api.VerifyRequest) (proof.Report, error) {
	bucket, err := a.openArchive(cmd.Archive)
	if err != nil {
		return proof.Report{}, err
	}
	bar := a.progress("Verifying", "records", false)
	defer bar.Stop()
	opts := proof.Options{Progress: bar.Set}
	if opts.Key, err = proof.ParseKey(*evidence.Key); err != nil {
		return proof.Report{}, err
	}
	if evidence.Checkpoint != nil {
		opts.Earlier = []byte(*evidence.Checkpoint)
	}
	report, err := bucket.Verify(ctx, opts)
	if err != nil {
		return proof.Report{Verdict: proof.Unreadable, Detail: err.Error()}, nil //nolint:nilerr // It is a verdict.
	}
	return report, nil
}

// readArchived returns the latest checkpoint in the bucket.
func (cmd checkpointCmd) readArchived(ctx context.Context, a *app) ([]byte, error) {
	if cmd.Archive == "" || cmd.Key == "" {
		return nil, errArchiveNeedsKey
	}
	text, err := readKey(cmd.Key)
	if err != nil {
		return nil, err
	}
	key, err := proof.ParseKey(*text)
	if err != nil {
		return nil, err
	}
	bucket, err := a.openArchive(cmd.Archive)
	if err != nil {
		return nil, err
	}
	extent, err := bucket.Log(key).Extent(ctx, 0)
	return extent.Latest.Signed, err
}
