package statement

import "hash/maphash"

// A Set numbers texts from 0, in the order in which they are added. It spends
// about 12 bytes on each beside the text, a fifth of what a map would, and has
// no pointers for the collector to follow. The zero value is empty.
type Set struct {
	text []byte
	ends []uint32
	// slots is a hash table, with linear probing, of numbers plus one.
	slots []uint32
}

var seed = maphash.MakeSeed()

// Len returns how many texts there are.
func (s *Set) Len() int { return len(s.ends) }

// At returns the nth text.
func (s *Set) At(n int) string { return string(s.bytes(n)) }

func (s *Set) bytes(n int) []byte {
	if n == 0 {
		return s.text[:s.ends[0]]
	}
	return s.text[s.ends[n-1]:s.ends[n]]
}

// Find returns the number of text, if it has one.
func (s *Set) Find(text string) (n int, ok bool) {
	if len(s.slots) == 0 {
		return 0, false
	}
	n = int(*s.slot(text)) - 1
	return n, n >= 0
}

// Add returns the number of text, and whether it is new.
func (s *Set) Add(text string) (n int, isNew bool) {
	if 2*len(s.ends) >= len(s.slots) {
		s.slots = make([]uint32, max(2*len(s.slots), 16))
		for n := range s.ends {
			*s.slot(s.At(n)) = uint32(n + 1)
		}
	}
	slot := s.slot(text)
	if isNew = *slot == 0; isNew {
		s.text = append(s.text, text...)
		s.ends = append(s.ends, uint32(len(s.text)))
		*slot = uint32(len(s.ends))
	}
	return int(*slot) - 1, isNew
}

// slot returns the one that has text, or else the empty one where it belongs.
func (s *Set) slot(text string) *uint32 {
	for at := maphash.String(seed, text); ; at++ {
		slot := &s.slots[at&uint64(len(s.slots)-1)]
		if *slot == 0 || string(s.bytes(int(*slot)-1)) == text {
			return slot
		}
	}
}
