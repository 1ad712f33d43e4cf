package server

import (
	"errors"
	"fmt"
	"slices"
	"syscall"

	"github.com/trilha-audit/trilha/internal/anchor"
	"github.com/trilha-audit/trilha/internal/index"
	"github.com/trilha-audit/trilha/internal/store/embedded"
	"github.com/trilha-audit/trilha/internal/trail"
	"github.com/trilha-audit/trilha/internal/vault"
)

// explain says what to do about a folder, a database or a trail that cannot be used.
func (ts *trails) explain(name string, err error) error {
	if err == nil {
		return nil
	}
	is := func(causes ...error) bool {
		return slices.ContainsFunc(causes, func(cause error) bool { return errors.Is(err, cause) })
	}
	where, advice := string(ts.folder), folderAdvice(ts.folder, name, is)
	if ts.isShared() {
		where, advice = "PostgreSQL with the keys in "+where, databaseAdvice(ts.folder, name, is)
	}
	if _, ok := errors.AsType[*anchor.AheadError](err); ok {
		advice = "this is an older or a changed copy, and one origin never signs two histories. Put the latest copy back, or see docs/backup.md"
	}
	if is(trail.ErrSucceeded) {
		advice = "if that was intended, start this server again"
	} else if is(trail.ErrOtherHistory, vault.ErrAhead) {
		advice += ". If no copy has those records, the way on is trilha successor"
	} else if is(errNoKeys, trail.ErrWrongKey) && name != "" && ts.folder.has(keysDir, name, vaultKeyFile) {
		advice += ". If the signing key is lost for good, the way on is trilha successor"
	}
	if name != "" {
		where += ", trail " + name
	}
	if advice == "" {
		return fmt.Errorf("cannot use %s: %w", where, err)
	}
	return fmt.Errorf("cannot use %s: %w; %s", where, err, advice)
}

func folderAdvice(f folder, name string, is func(...error) bool) string {
	switch {
	case is(embedded.ErrInUse):
		return "stop that one first, or call it over its API"
	case is(errVaultAlone):
		return "give --postgres too"
	case is(errNoKeys, trail.ErrWrongKey, vault.ErrWrongKey):
		return "put the keys that this log was written with back in " + f.path(keysDir, name) + ". Trilha never starts afresh beside an existing log"
	case is(errNoHead):
		return "put " + f.path(keysDir, name, headFile) + " back, or save there the latest checkpoint that you have of this trail (a bundle has one: trilha export --data)"
	case is(syscall.ENOSPC):
		return "free some space on its disk, then start again"
	case is(trail.ErrEmpty, vault.ErrAhead):
		return "put " + f.path("log") + " back as it last was, or use another folder for a new trail. If the log is in PostgreSQL, give its URL"
	case is(vault.ErrMissing, vault.ErrBehind):
		return "put " + f.path(embedded.VaultDir) + " back as it last was"
	case is(trail.ErrOtherHistory):
		return "the log is behind, or differs from, the head that the server last noted; put the latest " + f.path("log") + " back"
	case is(index.ErrDamaged):
		return "delete " + f.path(embedded.IndexDir) + ", and the next start rebuilds it"
	case is(trail.ErrAltered, trail.ErrCorrupt, vault.ErrDamaged):
		return "keep the folder as evidence, and see trilha verify --data"
	}
	return ""
}

func databaseAdvice(f folder, name string, is func(...error) bool) string {
	switch {
	case is(errEmbeddedLog):
		return "move it with trilha migrate, or use another folder"
	case is(trail.ErrAltered, trail.ErrCorrupt, vault.ErrDamaged, index.ErrDamaged):
		return "keep a copy of the database as evidence, and see trilha verify --data, with TRILHA_POSTGRES_URL set"
	case is(errNoKeys, trail.ErrWrongKey, vault.ErrWrongKey):
		return "every server on a database needs the same " + f.path(keysDir) + ". Trilha never starts afresh beside an existing log"
	case is(errNoHead):
		return folderAdvice(f, name, is)
	case is(trail.ErrEmpty):
		return "check that the URL names the database that these keys were used with, or use another folder for a new trail"
	case is(trail.ErrOtherHistory, vault.ErrAhead):
		return "the database has lost records that were acknowledged, as a failover to an asynchronous replica or a restore can. " +
			"Trilha never signs a second history: bring back the copy of the database that has them"
	case is(vault.ErrMissing, vault.ErrBehind):
		return "check the vault's URL. If its database has lost writes, as a failover to an asynchronous replica or a restore can, bring back the copy that has them"
	}
	return ""
}
