package api

import (
	"time"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/proof"
)

// RevealRequest is the body of POST /v1/events/{event_id}/reveal.
type RevealRequest struct {
	Reason string `json:"reason" doc:"Why the originals are needed. It is recorded."`
}

// Identity answers GET /v1/whoami.
type Identity = trilha.Identity

// TokenRequest is the body of POST /v1/tokens.
type TokenRequest struct {
	Name      string    `json:"name" doc:"A handle that was never used in this trail. Not an e-mail or CPF."`
	Roles     []string  `json:"roles"`
	Actions   []string  `json:"actions,omitzero" doc:"Limits the token to these actions; a trailing * is allowed. Writing authority.* needs a pattern that starts with authority."`
	ExpiresAt time.Time `json:"expires_at,omitzero"`
}

// TokenInfo describes a token without its secret.
type TokenInfo struct {
	TokenRequest
	CreatedAt time.Time `json:"created_at"`
	CreatedBy string    `json:"created_by"`
	RevokedAt time.Time `json:"revoked_at,omitzero"`
}

// NewToken answers POST /v1/tokens.
type NewToken struct {
	TokenInfo
	Token string `json:"token" doc:"Shown only this once."`
}

// TokenList answers GET /v1/tokens.
type TokenList struct {
	Tokens []TokenInfo `json:"tokens"`
}

// TrailRequest is the body of POST /v1/trails.
type TrailRequest struct {
	Name string `json:"name" doc:"Lower-case letters, digits and hyphens."`
}

// TrailInfo describes a trail.
type TrailInfo struct {
	Name      string `json:"name"`
	Origin    string `json:"origin"`
	PublicKey string `json:"public_key" doc:"The note verifier key."`
}

// NewTrail answers POST /v1/trails.
type NewTrail struct {
	TrailInfo
	OwnerToken string `json:"owner_token" doc:"Has every role in the new trail. Shown only this once."`
}

// TrailList answers GET /v1/trails.
type TrailList struct {
	Trails []TrailInfo `json:"trails"`
}

// BundleRequest is the body of POST /v1/bundle.
type BundleRequest struct {
	Checkpoint *string `json:"checkpoint,omitzero" doc:"An earlier checkpoint, to put in anchors/ with its consistency proof."`
	Reveal     bool    `json:"reveal,omitzero" doc:"Add the originals with their salts. Needs the compliance role and a reason."`
	Reason     string  `json:"reason,omitzero" doc:"Why it is needed. It is recorded."`
}

// VerifyRequest is the body of POST /v1/verify.
type VerifyRequest struct {
	Key        *string `json:"key,omitzero" doc:"The verifier key that the caller trusts. By default, the server's own."`
	Checkpoint *string `json:"checkpoint,omitzero" doc:"An earlier checkpoint that the trail must extend."`
}

// A Verification is the answer of POST /v1/verify.
type Verification = proof.Report

// RecordCountHeader says how many records a bundle holds, before it is streamed.
const RecordCountHeader = "Trilha-Record-Count"

// WindowHeader has the JSON of the trilha.Window that an export's filters were read as.
const WindowHeader = "Trilha-Window"

// TimeZoneHeader names the zone in which the server reads dates, so that a client can show times in it.
const TimeZoneHeader = "Trilha-Time-Zone"
