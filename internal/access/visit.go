package access

import (
	"context"
	"crypto/rand"
	"time"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/index"
	"github.com/trilha-audit/trilha/internal/record"
	"github.com/trilha-audit/trilha/internal/refusal"
	"github.com/trilha-audit/trilha/internal/trail"
)

const (
	signedIn  = "trilha.signed_in"
	signedOut = "trilha.signed_out"
)

// A Visit is the time between signing in and out. Whoever holds one is believed,
// so it must be kept where its holder cannot change it.
type Visit struct {
	ID    string    `json:"id"`
	Trail string    `json:"trail"`
	Ends  time.Time `json:"ends"`
	// A visit is a token's, or else that of the person of that Name.
	TokenHash string   `json:"token,omitzero"`
	Name      string   `json:"name,omitzero"`
	Roles     []string `json:"-"`
}

var (
	errVisitOver  = refusal.New(refusal.Unauthenticated, "the session has ended; sign in again")
	errInvitation = refusal.New(refusal.Unauthenticated, "the link has been used or has expired; sign in with the token in the file owner.token")
)

// Invite returns a visit of the caller's that Accept can start once, within life.
func (s *Session) Invite(life time.Duration) Visit {
	v := Visit{ID: rand.Text(), Trail: s.TrailName(), Ends: s.gate.Trail.Now().Add(life).UTC().Truncate(time.Second), TokenHash: s.token.hash}
	if v.TokenHash == "" {
		v.Name, v.Roles = s.token.Name, s.token.Roles
	}
	return v
}

// SignIn records the start of a visit that lasts for life.
func (s *Session) SignIn(ctx context.Context, life time.Duration) (Visit, error) {
	v := s.Invite(life)
	_, err := s.Record(ctx, v.act(signedIn))
	return v, err
}

// Accept starts the visit that Invite returned, unless any server has done so.
func (g *Gate) Accept(ctx context.Context, invited Visit, life time.Duration, route string) (Visit, error) {
	if !g.Trail.Now().Before(invited.Ends) {
		return Visit{}, errInvitation
	}
	s, err := g.Resume(ctx, invited, route)
	if err != nil {
		return Visit{}, err
	}
	v := s.Invite(life)
	// The id is the invitation's and the subject is new, so a second try conflicts or,
	// if the first one's record has been removed, passes for a resend.
	act := v.act(signedIn)
	act.ID = invited.act(signedIn).ID
	answer, err := s.Record(ctx, act)
	if refusal.KindOf(err) == refusal.Conflict || err == nil && answer.Receipts[0].Duplicate {
		err = s.deny(ctx, errInvitation)
	}
	return v, err
}

func (v Visit) act(action string) trail.Act {
	return trail.Act{ID: action + ":" + v.ID, Action: action, Subject: trilha.Ref{Type: "session", ID: v.ID}, Metadata: map[string]time.Time{"expires_at": v.Ends}}
}

// Resume returns the session of a visit, for one request from route.
func (g *Gate) Resume(ctx context.Context, v Visit, route string) (*Session, error) {
	if err := g.Trail.Refresh(ctx); err != nil {
		return nil, err
	}
	s := &Session{gate: g, route: route}
	if v.TokenHash == "" {
		s = g.personSession(v.Name, v.Roles, route)
	}
	s.isFresh.Store(true)
	s.isStillValid = func(ctx context.Context) error { return s.checkVisit(ctx, v) }
	return s, s.recheck(ctx)
}

func (s *Session) checkVisit(ctx context.Context, v Visit) error {
	t := s.gate.Trail
	if !t.Now().Before(v.Ends) || len(v.Roles) == 0 && v.TokenHash == "" {
		return errVisitOver
	}
	// The index has an event id even after its record is removed.
	ended, err := t.Having(ctx, []index.Term{record.EventID.Term(v.act(signedOut).ID)})
	switch {
	case err != nil:
		return err
	case len(ended) > 0:
		return errVisitOver
	case v.TokenHash != "":
		return s.loadToken(ctx, v.TokenHash)
	}
	return nil
}

// SignOut ends a visit on every server, and for every copy of it.
func (s *Session) SignOut(ctx context.Context, v Visit) error {
	_, err := s.Record(ctx, v.act(signedOut))
	return err
}

// May reports whether Require would let the caller pass. It records nothing, and
// is for deciding what to offer.
func (s *Session) May(p Permission) bool {
	return s.token.holds(p) && (!p.isTrailWide || s.token.mayTouch("*"))
}
