package server

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"

	"github.com/trilha-audit/trilha/internal/anchor"
	"github.com/trilha-audit/trilha/internal/archive"
	"github.com/trilha-audit/trilha/internal/backup"
	"github.com/trilha-audit/trilha/internal/index"
	"github.com/trilha-audit/trilha/internal/record"
	"github.com/trilha-audit/trilha/internal/store/embedded"
	"github.com/trilha-audit/trilha/internal/trail"
	"github.com/trilha-audit/trilha/internal/vault"
	"github.com/trilha-audit/trilha/proof"
)

// rebuild puts one trail together in the staged store, and verifies it.
func (r *restore) rebuild(ctx context.Context, done *RestoredTrail) error {
	storage := r.staged.Trail(done.Name)
	archived, err := r.fillLog(ctx, done, storage.Log)
	if err != nil {
		return err
	}
	from := trail.Restoration{FromBackup: done.FromBackup, FromArchive: done.FromArchive}
	if from.VaultSize, err = r.fillVault(ctx, done, storage.Vault); err != nil {
		return err
	}
	t, report, err := r.mend(ctx, done, storage, &from)
	if errors.Is(err, vault.ErrWrongKey) {
		return fmt.Errorf("%w; give the vault.key of the time when it was backed up. If that is lost, --without-vault %s gives up every original", err, done.Name)
	}
	if err != nil {
		return err
	}
	done.Checkpoint, done.VaultLost = string(t.Head().Signed), report.VaultLost
	if err := r.findLeftOut(ctx, done, t); err != nil {
		return err
	}
	return r.compare(ctx, done, t, archived)
}

// findLeftOut looks for what was started after the keys were copied.
func (r *restore) findLeftOut(ctx context.Context, done *RestoredTrail, t *trail.Trail) error {
	const laterKeys = "; restore again with a later copy of the keys"
	found, err := t.Having(ctx, []index.Term{record.Action.Term(actionTrailCreated)})
	if err != nil {
		return err
	}
	for created, err := range t.Records(ctx, slices.Values(found)) {
		if err != nil {
			return err
		}
		if name := created.Tree.TextAt("subject", "id"); created.Action() == actionTrailCreated && !r.folder.has(keysDir, name) {
			done.LeftOut = append(done.LeftOut, "the trail "+name+", whose creation this one records"+laterKeys)
		}
	}
	if r.bucket == nil {
		return nil
	}
	successors, err := r.bucket.Successors(ctx, t.Head().Origin)
	for _, origin := range successors {
		done.LeftOut = append(done.LeftOut, origin+", which is in the archive as its successor"+laterKeys)
	}
	return err
}

func (r *restore) inBackup(name string) (t backup.Trail) {
	if r.File != nil {
		if i := slices.IndexFunc(r.File.Trails, func(t backup.Trail) bool { return t.Name == name }); i >= 0 {
			return r.File.Trails[i]
		}
	}
	return t
}

// fillLog returns the archive's latest checkpoint, or nil.
func (r *restore) fillLog(ctx context.Context, done *RestoredTrail, log trail.Log) (archived []byte, err error) {
	refill, saved := &trail.Refill{Log: log}, r.inBackup(done.Name)
	var source *archive.Log
	var extent archive.Extent
	if r.bucket != nil {
		keys, _ := r.folder.readKeys(done.Name, true) // takeKeys has read both.
		key, _ := proof.ParseKey(keys.Public)
		source = r.bucket.Log(key)
		if extent, err = source.Extent(ctx, saved.Records); err != nil && (!errors.Is(err, archive.ErrEmpty) || saved.Name == "") {
			return nil, err
		} else if err != nil {
			done.LeftOut = append(done.LeftOut, "any event or erasure after the backup, since "+err.Error())
		}
	}
	progress := func() { r.Progress("Restoring", done.Name, refill.Size(), max(saved.Records, extent.Whole.Size)) }
	var checkpoint []byte
	if saved.Name != "" {
		if checkpoint, err = r.File.Refill(ctx, done.Name, refill, progress); err != nil {
			return nil, fmt.Errorf("the backup: %w", err)
		}
	}
	if done.FromBackup = refill.Size(); done.FromBackup < extent.Whole.Size {
		for e, err := range source.Entries(ctx, done.FromBackup, extent.Whole.Size) {
			if err == nil {
				err = refill.Add(ctx, e, nil)
			}
			if err != nil {
				return nil, fmt.Errorf("the archive, after %d records of the backup: %w", done.FromBackup, err)
			}
			progress()
		}
		checkpoint = extent.Whole.Signed
	}
	if done.Records, done.FromArchive = refill.Size(), refill.Size()-done.FromBackup; done.Records == 0 {
		return nil, fmt.Errorf("neither the backup nor an archive has it; give a later backup, or to go on without it, take %s away", folder(r.Keys).path(keysDir, done.Name))
	}
	return extent.Latest.Signed, refill.Commit(ctx, checkpoint)
}

// fillVault returns how many records the vault covers.
func (r *restore) fillVault(ctx context.Context, done *RestoredTrail, store vault.Store) (size int64, err error) {
	switch {
	case slices.Contains(r.WithoutVault, done.Name):
	case r.inBackup(done.Name).HasVault:
		return done.FromBackup, vault.Fill(ctx, store, r.File.Vault(done.Name))
	case r.File == nil && folder(r.Keys).has(embedded.VaultDir):
		old, err := embedded.Open(r.Keys, embedded.Options{ReadOnly: true})
		if err != nil {
			return 0, fmt.Errorf("the vault in %s: %w; move a damaged log aside first", r.Keys, err)
		}
		surviving := old.Trail(done.Name).Vault
		if done.lead, err = vault.LeadOf(ctx, surviving, done.Records); err == nil {
			err = vault.Fill(ctx, store, vault.Surviving(ctx, surviving, done.Records))
		}
		return done.Records, errors.Join(err, old.Close())
	}
	keys, err := r.folder.readKeys(done.Name, true)
	if done.NewVaultKey = len(keys.Vault) != vault.KeySize; err == nil && done.NewVaultKey {
		key := make([]byte, vault.KeySize)
		rand.Read(key)
		err = r.folder.writeVaultKeys(done.Name, key)
	}
	return 0, err
}

func (r *restore) mend(ctx context.Context, done *RestoredTrail, storage trail.Storage, from *trail.Restoration) (t *trail.Trail, report proof.Report, err error) {
	name := done.Name
	keys, err := r.folder.readKeys(name, true)
	if err == nil && keys.Vault == nil {
		err = vault.ErrWrongKey
	}
	if err != nil {
		return nil, report, err
	}
	opts := r.options(name, keys)
	opts.Storage = storage
	r.Progress("Indexing", name, 0, 0)
	if t, err = trail.Mend(ctx, opts, from); err == nil && done.lead.HasDestroyed() {
		opts.ReadOnly, opts.Keys.Vault = true, nil
		t, err = trail.Open(ctx, opts)
	}
	if err != nil {
		return nil, report, err
	}
	report, err = t.Verify(ctx, proof.Options{Progress: func(n, total int64) { r.Progress("Verifying", name, n, total) }})
	if err == nil && report.Verdict != proof.Intact {
		err = fmt.Errorf("it would be %s: %s Try another backup", report.Verdict, report.Detail)
	}
	return t, report, err
}

// compare asks everyone who may know of a later log. The note of the head becomes
// the latest that any knows, so that no server starts on a log behind it.
func (r *restore) compare(ctx context.Context, done *RestoredTrail, t *trail.Trail, archived []byte) error {
	noted, err := r.folder.readHead(done.Name)
	if err != nil {
		return err
	}
	ahead, unasked := anchor.Check(ctx, t, r.cfg.AnchorsOf(done.Name).Targets)
	if unasked != nil && ahead == nil {
		return fmt.Errorf("cannot tell whether this log is the latest: %w; try again, or take an anchor that is gone out of the configuration", unasked)
	}
	known := []anchor.AheadError{{Name: "the head noted with the keys", Known: anchor.Known{Signed: noted}}, {Name: "the archive", Known: anchor.Known{Signed: archived}}}
	for _, signed := range r.Checkpoints {
		known = append(known, anchor.AheadError{Name: "the checkpoint that was given", Known: anchor.Known{Signed: []byte(signed)}})
	}
	for _, k := range known {
		c, _ := proof.ParseCheckpoint(k.Signed) // One that is absent has no origin.
		if k.Size, k.LogSize = c.Size, done.Records; c.Origin != t.Head().Origin {
			continue
		}
		if _, err := t.ProveExtends(ctx, t.Head().Checkpoint, c); err != nil && !errors.Is(err, trail.ErrOtherHistory) {
			return err
		} else if err != nil && (ahead == nil || k.Size >= ahead.Size) {
			ahead = &k
		}
	}
	head := done.Checkpoint
	if ahead != nil {
		done.Refused, head = ahead.Error(), cmp.Or(string(ahead.Signed), string(noted), head)
	}
	return r.folder.write(head, 0o600, keysDir, done.Name, headFile)
}
