package vault

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"iter"
	"slices"
	"strings"

	"github.com/trilha-audit/trilha/proof"
)

// SaltSize is the size of an Item's salt.
const SaltSize = 16

// An Entry is what the vault keeps for a record that masking changed.
type Entry struct {
	// Fingerprint is zero once anything about the record has been erased.
	Fingerprint Fingerprint
	// Seen are the pseudonyms of those whose data the act read.
	Seen  []string
	Items []Item
}

// IsErased reports whether anything about the record has been erased, or there was never anything to.
func (e *Entry) IsErased() bool { return e.Fingerprint == Fingerprint{} }

// An Item is a value as it was before masking.
type Item struct {
	Pointer  string
	Salt     []byte
	Original []byte // canonical JSON
	Mentions []string
	// ErasedBy is the index of the record that erased all but Pointer, or 0.
	ErasedBy int64
}

// IsErased reports whether the original is gone.
func (i Item) IsErased() bool { return i.ErasedBy != 0 }

// A Fingerprint tells a resend from another event with the same id. It could
// confirm a guess at the event, so it is only ever stored encrypted.
type Fingerprint [16]byte

// NewFingerprint takes the content of an event as it was sent.
func NewFingerprint(event []byte) Fingerprint {
	sum := sha256.Sum256(event)
	return Fingerprint(sum[:])
}

// Sealed is an encrypted Entry.
type Sealed []byte

// Seal encrypts the entry of the record with that hash.
func (v *Vault) Seal(record proof.Hash, e Entry) Sealed {
	plain := append(make([]byte, 0, 256), e.Fingerprint[:]...)
	add := func(parts ...[]byte) {
		for _, part := range parts {
			plain = append(binary.AppendUvarint(plain, uint64(len(part))), part...)
		}
	}
	add([]byte(strings.Join(e.Seen, " ")))
	for _, item := range e.Items {
		plain = binary.AppendUvarint(plain, uint64(item.ErasedBy))
		add([]byte(item.Pointer), item.Salt, item.Original, []byte(strings.Join(item.Mentions, " ")))
	}
	return v.keys.Load().seal(record[:], plain)
}

// Unseal returns ErrDamaged unless Seal made sealed for that record.
func (v *Vault) Unseal(record proof.Hash, sealed Sealed) (*Entry, error) {
	plain, err := v.keys.Load().open(record[:], sealed)
	if err != nil {
		return nil, err
	}
	// It is authentic, so it is well formed.
	e := &Entry{Fingerprint: Fingerprint(plain)}
	plain = plain[len(e.Fingerprint):]
	number := func() uint64 {
		n, width := binary.Uvarint(plain)
		plain = plain[width:]
		return n
	}
	next := func() (part []byte) {
		size := number()
		part, plain = slices.Clip(plain[:size]), plain[size:]
		return part
	}
	e.Seen = strings.Fields(string(next()))
	for len(plain) > 0 {
		erasedBy := int64(number())
		e.Items = append(e.Items, Item{string(next()), next(), next(), strings.Fields(string(next())), erasedBy})
	}
	return e, nil
}

// Entry returns the entry of a record, or nil if it has none.
func (v *Vault) Entry(ctx context.Context, index int64, record proof.Hash) (*Entry, error) {
	sealed, err := v.store.Get(ctx, entryKey(index))
	if err != nil || sealed == nil {
		return nil, err
	}
	return v.Unseal(record, sealed)
}

// Has reports whether a record has an entry.
func (v *Vault) Has(ctx context.Context, index int64) (bool, error) {
	sealed, err := v.store.Get(ctx, entryKey(index))
	return sealed != nil, err
}

// A Placed entry belongs to the record at Index.
type Placed struct {
	Index  int64
	Sealed Sealed
}

// Entries yields the entries of the records from first on, in order. Each is
// valid only until the next.
func (v *Vault) Entries(ctx context.Context, first int64) iter.Seq2[Placed, error] {
	return func(yield func(Placed, error) bool) {
		for pair, err := range v.store.Scan(ctx, entryKey(first), []byte{entrySpace + 1}) {
			if err == nil && len(pair.Key) != len(entryKey(0)) {
				err = ErrDamaged
			}
			if err != nil {
				yield(Placed{}, err)
				return
			}
			if !yield(Placed{int64(binary.BigEndian.Uint64(pair.Key[1:])), pair.Value}, nil) {
				return
			}
		}
	}
}
