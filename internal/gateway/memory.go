package gateway

import (
	"crypto/sha256"
	"errors"
	"fmt"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/mcprecord"
)

// maxRemembered bounds each table. What was least recently used is forgotten, and
// whatever the gateway has forgotten it refuses.
const maxRemembered = 100_000

// memory is what the gateway knows between requests.
type memory struct {
	sessions *lru.Cache[string, ownedSession]
	// streams are by caller, session and the id of an event that the caller was sent.
	streams *lru.Cache[digest, *mcprecord.Stream]
	// agents are by caller and User-Agent, for a server that has initialize but no sessions.
	agents *lru.Cache[digest, trilha.Agent]
}

type ownedSession struct {
	*mcprecord.Session
	owner string
}

// A digest stands for texts of any length.
type digest [sha256.Size]byte

func digestOf(parts ...string) digest { return sha256.Sum256(fmt.Appendf(nil, "%q", parts)) }

func newMemory() (*memory, error) {
	sessions, sessionsErr := lru.New[string, ownedSession](maxRemembered)
	streams, streamsErr := lru.New[digest, *mcprecord.Stream](maxRemembered)
	agents, agentsErr := lru.New[digest, trilha.Agent](maxRemembered)
	return &memory{sessions, streams, agents}, errors.Join(sessionsErr, streamsErr, agentsErr)
}
