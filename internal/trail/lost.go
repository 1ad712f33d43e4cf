package trail

import (
	"context"
	"encoding/json/v2"
	"fmt"
	"slices"

	"github.com/trilha-audit/trilha/internal/record"
)

// The actions of the records that follow a restore.
const (
	ActionRestored  = "trilha.restored"
	ActionVaultLost = "trilha.vault_lost"
)

// A restoreNote waits in the vault from a restore until a server may sign.
type restoreNote struct {
	ID          string        `json:"id"`
	Restoration Restoration   `json:"restoration"`
	Lost        record.Ranges `json:"lost"`
}

// A loss is the metadata of a trilha.vault_lost record.
type loss struct {
	// Ranges are the records whose originals and new pseudonyms no backup held.
	Ranges record.Ranges `json:"ranges"`
}

// readRestoreNote returns a zero one if there is none.
func (t *Trail) readRestoreNote(ctx context.Context) (note restoreNote, err error) {
	data, err := t.vault.RestoreNote(ctx)
	if err == nil && data != nil {
		err = json.Unmarshal(data, &note)
	}
	return note, err
}

// loadLosses is needed only once, since only a restore adds any.
func (t *Trail) loadLosses(ctx context.Context) error {
	if t.vault.IsLocked() {
		return nil
	}
	// The note is first: another server drops it only once the log has it.
	note, err := t.readRestoreNote(ctx)
	if err == nil {
		err = t.Refresh(ctx)
	}
	if err != nil {
		return err
	}
	t.losses = []record.Ranges{note.Lost}
	for r, err := range t.State(ctx, 0, t.Head().Size, ActionVaultLost) {
		var declared loss
		if err == nil {
			declared, err = r.Metadata[loss]()
		}
		if err != nil {
			return fmt.Errorf("read what the vault has lost: %w", err)
		}
		t.losses = append(t.losses, declared.Ranges)
	}
	return nil
}

// IsLost reports whether a restore found no backup of what the vault had for the record at an index.
func (t *Trail) IsLost(index int64) bool {
	return slices.ContainsFunc(t.losses, func(ranges record.Ranges) bool { return ranges.Has(index) })
}

// DeclareRestore records, once, that the trail was restored and what its vault has lost.
func (t *Trail) DeclareRestore(ctx context.Context) error {
	note, err := t.readRestoreNote(ctx)
	if err != nil || note.ID == "" {
		return err
	}
	acts := []Act{{ID: ActionRestored + ":" + note.ID, Action: ActionRestored, Metadata: note.Restoration, IsState: true}}
	if len(note.Lost) > 0 {
		acts = append(acts, Act{ID: ActionVaultLost + ":" + note.ID, Action: ActionVaultLost, Metadata: loss{note.Lost}, IsState: true})
	}
	if _, err := t.Record(ctx, acts...); err != nil {
		return err
	}
	return t.vault.DropRestoreNote(ctx)
}
