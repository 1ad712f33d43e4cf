package server

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"os"
	"slices"

	"github.com/trilha-audit/trilha/internal/anchor"
	"github.com/trilha-audit/trilha/internal/backup"
	"github.com/trilha-audit/trilha/internal/config"
	"github.com/trilha-audit/trilha/internal/store/embedded"
	"github.com/trilha-audit/trilha/internal/store/transfer"
	"github.com/trilha-audit/trilha/internal/trail"
	"github.com/trilha-audit/trilha/internal/vault"
	"github.com/trilha-audit/trilha/proof"
)

// A RestoreOrder says what to restore from. The configuration has the archive, and where to.
type RestoreOrder struct {
	// File is nil to rebuild the logs from the archive alone.
	File *backup.File
	// Keys is a copy of a data folder's. Without a backup, a vault beside them is used too.
	Keys string
	// Checkpoints are known to have been published.
	Checkpoints []string
	// WithoutVault names the trails whose originals are given up.
	WithoutVault []string
	Progress     MigrationProgress
}

// A RestoredTrail has been verified where it now is.
type RestoredTrail struct {
	Name        string `json:"name"`
	Records     int64  `json:"records"`
	FromBackup  int64  `json:"from_backup"`
	FromArchive int64  `json:"from_archive"`
	Checkpoint  string `json:"checkpoint"`
	// VaultLost counts the records whose originals no backup held.
	VaultLost   int64 `json:"vault_lost"`
	NewVaultKey bool  `json:"new_vault_key,omitzero"`
	// HoldsToRenew cover every record, since their pseudonyms are lost.
	HoldsToRenew []string `json:"holds_to_renew,omitzero"`
	// LeftOut says what may exist and was not restored, and what to do.
	LeftOut []string `json:"left_out,omitzero"`
	// Refused says why no server may continue the trail.
	Refused string `json:"refused,omitzero"`

	lead vault.Lead
}

const (
	// restoringFile is in the data folder until everything has been verified.
	restoringFile = "restore.unfinished"
	// restoringDir has the trails on their way to PostgreSQL, which takes nothing back.
	restoringDir = "restoring"
)

// A restore is one in progress.
type restore struct {
	*trails
	RestoreOrder
	// staged is where the trails are put together, which without PostgreSQL is where they stay.
	staged *embedded.Store
}

// Restore fills an empty data folder, or after an error leaves it empty. It signs
// nothing, so a restore that is never served starts no second history.
func Restore(ctx context.Context, cfg config.Config, order RestoreOrder) (restored []RestoredTrail, err error) {
	r := &restore{trails: newTrails(cfg, slog.New(slog.DiscardHandler)), RestoreOrder: order}
	if r.File == nil && cfg.Archive.URL == "" {
		return nil, errors.New("there is nothing to restore from; name a backup, or an archive in TRILHA_ARCHIVE_URL or the configuration")
	}
	undo, err := r.folder.claim()
	if err != nil {
		return nil, err
	}
	if restored, err = r.run(ctx); err != nil {
		return nil, errors.Join(fmt.Errorf("%w\nNothing was restored to %s", err, r.folder), undo())
	}
	return restored, errors.Join(os.RemoveAll(r.folder.path(restoringDir)), os.Remove(r.folder.path(restoringFile)), syncDir(r.folder.path()))
}

// claim fills the folder in place, since it may be a mount point.
func (f folder) claim() (undo func() error, err error) {
	isOurs := func(entry fs.DirEntry) bool { return entry.Name() != "lost+found" }
	existed := f.has()
	if entries, _ := os.ReadDir(f.path()); slices.ContainsFunc(entries, isOurs) { // What cannot be read cannot be written either.
		return nil, cmp.Or(f.checkRestored(), fmt.Errorf("%s is not empty, and a restore replaces nothing; name a new folder with --data", f))
	}
	var marker *os.File
	if err = f.makeDir(); err == nil {
		marker, err = os.OpenFile(f.path(restoringFile), os.O_CREATE|os.O_EXCL, 0o644)
	}
	if err != nil {
		return nil, fmt.Errorf("%w; name a new folder that this user can write to with --data", err)
	}
	return func() error {
		entries, err := os.ReadDir(f.path())
		for _, entry := range entries {
			if isOurs(entry) && entry.Name() != restoringFile {
				err = errors.Join(err, os.RemoveAll(f.path(entry.Name())))
			}
		}
		if err == nil {
			err = os.Remove(f.path(restoringFile))
		}
		if err == nil && !existed {
			err = os.Remove(f.path())
		}
		return err
	}, errors.Join(marker.Close(), syncDir(f.path()))
}

func (f folder) checkRestored() error {
	if _, err := os.Stat(f.path(restoringFile)); err == nil {
		return fmt.Errorf("cannot use %s: a restore into it is running, or was cut short; in that case empty it, and restore again", f)
	}
	return nil
}

func (r *restore) run(ctx context.Context) (restored []RestoredTrail, err error) {
	names, err := r.takeKeys()
	if err == nil {
		err = r.makeFolders()
	}
	if err == nil {
		err = r.openStore(ctx, false)
	}
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, r.Close()) }()
	if r.staged = r.files; r.isShared() {
		if stored, err := r.store.Trails(ctx); err != nil || len(stored) > 0 {
			return nil, cmp.Or(err, errors.New("the database already has trails, and a restore replaces nothing; give an empty one"))
		}
		if r.staged, err = embedded.Open(r.folder.path(restoringDir), embedded.Options{}); err != nil {
			return nil, err
		}
		defer func() { err = errors.Join(err, r.staged.Close()) }()
	}
	restored = make([]RestoredTrail, len(names))
	for _, step := range []func(context.Context, *RestoredTrail) error{r.rebuild, r.moveToDatabase, r.passLead, r.tryOpening} {
		for i, name := range names {
			restored[i].Name = name
			if err := step(ctx, &restored[i]); err != nil {
				return nil, fmt.Errorf("trail %s: %w", name, err)
			}
		}
	}
	return restored, nil
}

// takeKeys returns the names of all the trails, once it is sure that the order fits them.
func (r *restore) takeKeys() ([]string, error) {
	names, err := CopyKeys(r.Keys, string(r.folder))
	if err != nil {
		return nil, err
	}
	if r.File != nil {
		for _, t := range r.File.Trails {
			if !trailName.MatchString(t.Name) {
				return nil, fmt.Errorf("the backup: %w", backup.ErrDamaged)
			}
			if !slices.Contains(names, t.Name) {
				return nil, fmt.Errorf("the backup has the trail %s, and %s has no keys for it; give a later copy of the keys", t.Name, r.Keys)
			}
		}
	}
	if slices.ContainsFunc(r.WithoutVault, func(name string) bool { return !slices.Contains(names, name) }) {
		return nil, fmt.Errorf("--without-vault names no trail of %s", r.Keys)
	}
	var origins []string
	for _, name := range names {
		keys, err := r.folder.readKeys(name, true)
		key, keyErr := proof.ParseKey(keys.Public)
		if err := cmp.Or(err, keyErr); err != nil {
			return nil, fmt.Errorf("%s: %w", folder(r.Keys).path(keysDir, name), err)
		}
		origins = append(origins, key.Name())
	}
	for _, signed := range r.Checkpoints {
		if c, _ := proof.ParseCheckpoint([]byte(signed)); !slices.Contains(origins, c.Origin) { // A malformed one has no origin.
			return nil, fmt.Errorf("a checkpoint belongs to none of the trails in %s; leave it out, or give their keys", r.Keys)
		}
	}
	return names, nil
}

func (r *restore) moveToDatabase(ctx context.Context, done *RestoredTrail) error {
	if !r.isShared() {
		return nil
	}
	to := r.store.Trail(done.Name)
	_, err := transfer.Copy(ctx, to, r.staged.Trail(done.Name), func(n, total int64) { r.Progress("Copying", done.Name, n, total) })
	if err == nil {
		_, _, err = r.mend(ctx, done, to, nil)
	}
	if err != nil {
		return fmt.Errorf("%w; the database may hold a part, so give another empty one", err)
	}
	return nil
}

func (r *restore) passLead(ctx context.Context, done *RestoredTrail) error {
	if done.lead.Known > 0 && done.Refused == "" {
		done.Refused = (&anchor.AheadError{Name: "the vault", Known: anchor.Known{Size: done.lead.Known}, LogSize: done.Records}).Error()
	}
	if done.lead.HasDestroyed() {
		done.Refused += "; its vault has erasures from among those, and can be verified only once a successor has announced them again"
	}
	return done.lead.Pass(ctx, r.store.Trail(done.Name).Vault)
}

// tryOpening finds out what a start would say.
func (r *restore) tryOpening(ctx context.Context, done *RestoredTrail) error {
	if done.Refused != "" {
		return nil
	}
	err := r.open(ctx, done.Name, false)
	if errors.Is(err, errNoKeys) || errors.Is(err, trail.ErrWrongKey) {
		done.Refused = "its current signing key is not in " + r.Keys
		return nil
	}
	if err != nil {
		return err
	}
	holds, err := r.gate(done.Name).Keeper.Holds(ctx)
	for _, hold := range holds {
		if hold.CoversAll && hold.LiftedAt.IsZero() {
			done.HoldsToRenew = append(done.HoldsToRenew, hold.ID)
		}
	}
	return err
}
