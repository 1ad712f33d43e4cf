package search

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"maps"
	"net/url"

	"github.com/trilha-audit/trilha/internal/index"
)

// A cursor pins the log's size and the time that ages count from, so that
// pages neither skip nor repeat while events arrive. It grants nothing.
type cursor struct {
	Size, Now int64
	After     index.Hit // Index is -1 at the start
	Filters   uint16
}

// hashFilters is too short to give a personal search term away, and long enough
// to catch a cursor that is used with other filters, or in another trail.
func hashFilters(trail string, params url.Values) uint16 {
	filters := maps.Clone(params)
	for _, f := range Paging {
		filters.Del(f.Name)
	}
	sum := sha256.Sum256([]byte(trail + "?" + filters.Encode()))
	return binary.BigEndian.Uint16(sum[:])
}

func (c cursor) String() string {
	data, _ := binary.Append(nil, binary.BigEndian, c) // Every field has a fixed size.
	return base64.RawURLEncoding.EncodeToString(data)
}

// parseCursor reads a cursor for the search that would begin at start.
func parseCursor(text string, start cursor) (c cursor, err error) {
	data, err := base64.RawURLEncoding.DecodeString(text)
	if err == nil {
		_, err = binary.Decode(data, binary.BigEndian, &c)
	}
	if err != nil || c.String() != text || c.Size > start.Size || c.Now < 0 || c.After.Index < 0 || c.After.Index >= c.Size {
		return cursor{}, invalid("cursor", "is not one that this trail gave; pass next_cursor as it came, or search again without it")
	}
	if c.Filters != start.Filters {
		return cursor{}, invalid("cursor", "belongs to a search with other filters; repeat the same ones, or search again without it")
	}
	return c, nil
}
