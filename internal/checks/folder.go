package checks

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/findings"
	"github.com/trilha-audit/trilha/internal/index"
	"github.com/trilha-audit/trilha/internal/record"
	"github.com/trilha-audit/trilha/internal/refusal"
	"github.com/trilha-audit/trilha/internal/trail"
)

// A folder reconciles each statement that is put in it once, whatever its name.
type folder struct {
	*Runner
	Reconciliation
	job *job
	// dealtWith saves reading a file again at each tick. The trail says which were reconciled.
	dealtWith map[string]version
}

type version struct {
	size, modified int64
	mode           fs.FileMode
}

func versionOf(file fs.FileInfo) version {
	return version{file.Size(), file.ModTime().UnixNano(), file.Mode()}
}

func (f *folder) plan(ctx context.Context, _ bool) (work, error) {
	files, err := f.waiting()
	if err != nil {
		return nil, err
	}
	if len(files) > 0 {
		return func(ctx context.Context) error {
			for _, file := range files {
				if err := f.take(ctx, file.Name()); err != nil {
					return err
				}
				f.dealtWith[file.Name()] = versionOf(file)
			}
			return nil
		}, nil
	}

	last, err := f.Trail.Latest(ctx, progressAction(f.job.name))
	if err != nil {
		return nil, err
	}
	if last == nil {
		// The wait for a first statement must not start again with each server.
		return f.applying(findings.Change{With: []trail.Act{progress{}.act(f.job.name)}}), nil
	}
	if f.Trail.Now().Before(f.job.next(last.Seal.RecordedAt)) {
		return nil, nil
	}
	return f.ifNews(ctx, raising(findings.Problem{
		Key: f.key(""), Ref: f.job.name,
		Detail: fmt.Sprintf("No new statement has been reconciled since %s, which is more than %s.", f.moment(last.Seal.RecordedAt), span(f.MaxWait)),
	}))
}

// key is that of a file's failure, or without one of the wait for any.
func (f *folder) key(file string) findings.Key {
	return findings.Key{Kind: findings.CheckNotRun, Name: f.job.name + "/" + file}
}

// waiting returns the files that are new or changed, the oldest first.
func (f *folder) waiting() (files []fs.FileInfo, err error) {
	entries, err := os.ReadDir(f.Folder)
	if err != nil {
		return nil, unreadable("its folder", err)
	}
	present := map[string]bool{}
	for _, entry := range entries {
		name := entry.Name()
		if fits, _ := filepath.Match(strings.ToLower(f.Files), strings.ToLower(name)); !fits || isScratch(name) { // The pattern was checked.
			continue
		}
		file, err := os.Stat(filepath.Join(f.Folder, name))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		} else if err != nil {
			return nil, unreadable("a file in its folder", err)
		}
		isBeingWritten := time.Since(file.ModTime()).Abs() < min(f.job.every, time.Minute)
		if present[name] = true; file.Mode().IsRegular() && !isBeingWritten && f.dealtWith[name] != versionOf(file) {
			files = append(files, file)
		}
	}
	maps.DeleteFunc(f.dealtWith, func(name string, _ version) bool { return !present[name] })
	slices.SortStableFunc(files, func(a, b fs.FileInfo) int { return a.ModTime().Compare(b.ModTime()) })
	return files, nil
}

// isScratch is for what transfers, editors and file managers leave about.
func isScratch(name string) bool {
	name = strings.ToLower(name)
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "~$") || name == "thumbs.db" || name == "desktop.ini" ||
		slices.Contains([]string{".tmp", ".part", ".filepart", ".crdownload"}, filepath.Ext(name))
}

// unreadable leaves out the path, which may name somebody.
func unreadable(what string, err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err
	}
	return refusal.New(refusal.Invalid, "%s cannot be read: %v", what, err)
}

// take makes a finding of a file that cannot be reconciled, so that it holds up no other.
func (f *folder) take(ctx context.Context, name string) error {
	change, err := f.reconcile(ctx, name)
	switch refusal.KindOf(err) {
	case refusal.Malformed, refusal.Invalid, refusal.TooLarge:
		change = raising(findings.Problem{Key: f.key(name), Ref: f.job.name, Detail: fmt.Sprintf("The file %s was not reconciled: %s.", name, causeOf(err))})
	default:
		if err != nil {
			return err
		}
	}
	return f.applying(change)(ctx)
}

func (f *folder) reconcile(ctx context.Context, name string) (change findings.Change, err error) {
	file, err := os.Open(filepath.Join(f.Folder, name))
	if err != nil {
		return change, unreadable("it", err)
	}
	defer func() { _ = file.Close() }() // It was only read.
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return change, err
	}
	done := trail.Act{Action: progressAction(f.job.name), IsState: true, Subject: trilha.Ref{Type: "statement", ID: fmt.Sprintf("%x", hash.Sum(nil))}}
	earlier, err := f.Trail.Between(ctx, 0, index.Query{All: [][]index.Term{{record.Subject.Term(done.Subject.ID)}, {record.Action.Term(done.Action)}}}, 1)
	if change.Settle = []findings.Key{f.key(name)}; len(earlier) > 0 || err != nil {
		return change, err
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return change, err
	}
	reached, _, err := f.progressOf(ctx, f.job.name)
	if err != nil {
		return change, err
	}
	request := f.Request
	request.Name, request.After = name, reached.Until
	result, err := f.Reconcile(ctx, request, file)
	if err != nil {
		return change, err
	}
	// A day that is not over, or a scheduled payment's, is left for the next statement.
	if until := slices.MinFunc([]time.Time{result.Period.Until, f.Trail.Now().UTC()}, time.Time.Compare); until.After(reached.Until) {
		reached.Until = until
	}
	done.Metadata = reached
	change.Settle, change.With = append(change.Settle, f.key("")), []trail.Act{done}
	return change, nil
}
