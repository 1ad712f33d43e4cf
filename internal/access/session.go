package access

import (
	"cmp"
	"context"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/record"
	"github.com/trilha-audit/trilha/internal/refusal"
	"github.com/trilha-audit/trilha/internal/search"
	"github.com/trilha-audit/trilha/internal/trail"
)

// A Session is one request by a known caller.
type Session struct {
	gate  *Gate
	token *Token
	// route says, in the record of a refusal, what was tried.
	route string
	// asked is what the request is about, so that a refusal can be found by it.
	asked   trilha.Ref
	isFresh atomic.Bool
	// auth says how a caller with no token signed in.
	auth string
	// isStillValid, if set, takes the place of looking at the token again.
	isStillValid func(context.Context) error
}

// Token returns the caller's.
func (s *Session) Token() Token { return *s.token }

// TrailName returns the name of the caller's trail.
func (s *Session) TrailName() string { return s.gate.Trail.Name() }

// TimeZone names the zone in which dates are read.
func (s *Session) TimeZone() string {
	return search.ZoneName(s.gate.Trail.Now().In(s.gate.settings.Zone))
}

func (s *Session) loadToken(ctx context.Context, hash string) error {
	set, err := s.gate.currentTokens(ctx)
	if err != nil {
		return err
	}
	token := set.byHash[hash]
	if token == nil {
		return ErrUnknownToken
	}
	s.token = token
	if err := token.checkRevocation(); err != nil {
		return s.deny(ctx, err)
	}
	if !token.ExpiresAt.IsZero() && !s.gate.Trail.Now().Before(token.ExpiresAt) {
		return s.deny(ctx, refusal.New(refusal.Unauthenticated, "the token expired at %s; ask an admin for another", token.ExpiresAt.Format(time.RFC3339)))
	}
	return nil
}

func (t *Token) checkRevocation() error {
	if t.RevokedAt.IsZero() {
		return nil
	}
	return refusal.New(refusal.Unauthenticated, "the token was revoked at %s; ask an admin for another", t.RevokedAt.Format(time.RFC3339))
}

// refresh takes in what other servers have recorded, which may be the token's revocation.
func (s *Session) refresh(ctx context.Context) error {
	if !s.gate.Trail.IsShared() || s.isFresh.Swap(true) {
		return nil
	}
	if err := s.gate.Trail.Refresh(ctx); err != nil {
		s.isFresh.Store(false)
		return err
	}
	return s.recheck(ctx)
}

// recheck is for work that may have outlasted the token.
func (s *Session) recheck(ctx context.Context) error {
	if s.isStillValid != nil {
		return s.isStillValid(ctx)
	}
	if s.token.hash == "" {
		return nil
	}
	return s.loadToken(ctx, s.token.hash)
}

// Require refuses a caller without p, and records the refusal.
func (s *Session) Require(ctx context.Context, p Permission) error {
	// An append does this as it commits.
	if p.verb != Append.verb {
		if err := s.refresh(ctx); err != nil {
			return err
		}
	}
	switch {
	case !s.token.holds(p):
		return s.deny(ctx, forbidden("this token may not %s; that needs the role %s", p.verb, p.Holders()))
	case p.isTrailWide && !s.token.mayTouch("*"):
		return s.deny(ctx, forbidden("this token is limited to some actions, so it may not %s", p.verb))
	case (p.verb == ManageTrails.verb || p.verb == BackUp.verb) && s.TrailName() != MainTrail:
		return s.deny(ctx, forbidden("this token may not %s; that needs an admin of the trail %s", p.verb, MainTrail))
	}
	return nil
}

func forbidden(format string, args ...any) *refusal.Error {
	return refusal.New(refusal.Forbidden, format, args...)
}

// Concerning notes the event, subject or story that the request names, if it names one.
func (s *Session) Concerning(eventID string, params url.Values) {
	for _, ref := range []trilha.Ref{{Type: "event", ID: eventID}, {Type: "subject", ID: params.Get("subject")}, {Type: "story", ID: params.Get("id")}} {
		if ref.ID != "" && len(ref.ID) <= trilha.MaxIDBytes {
			s.asked = ref
			return
		}
	}
}

// deny records refused, whose text holds nothing personal, and returns it.
func (s *Session) deny(ctx context.Context, refused error) error {
	act := trail.Act{Action: "trilha.denied", Metadata: map[string]string{"route": s.route, "cause": refused.Error()}}
	if s.asked.ID != "" {
		r := s.newRedactor(ctx)
		act.Subject = trilha.Ref{Type: s.asked.Type, ID: r.term(strings.ToValidUTF8(s.asked.ID, "\uFFFD"), false)}
		if act.Mentions = r.mentions; r.pseudonyms.Err != nil {
			return r.pseudonyms.Err
		}
	}
	if _, err := s.Record(ctx, act); err != nil {
		return err
	}
	return refused
}

// Record appends acts in the caller's name. A trail that is only being examined
// records nothing: the examination must not change it.
func (s *Session) Record(ctx context.Context, acts ...trail.Act) (trilha.Receipts, error) {
	t := s.gate.Trail
	if t.ReadOnly() {
		return trilha.Receipts{Checkpoint: string(t.Head().Signed)}, nil
	}
	for i := range acts {
		acts[i].Actor = s.actor()
	}
	return t.Record(ctx, acts...)
}

// actor is zero, which stands for the server, for whoever holds its folder.
func (s *Session) actor() trilha.Actor {
	if s.token.hash == "" && s.auth == "" {
		return trilha.Actor{}
	}
	return trilha.Actor{ID: s.token.Name, Role: strings.Join(s.token.Roles, ","), Auth: cmp.Or(s.auth, "token")}
}

// mayTouch reports whether the token's allowance covers an action.
func (t *Token) mayTouch(action string) bool {
	return len(t.Actions) == 0 || search.MatchAny(t.Actions, action)
}

// sees reports whether records with that action exist for the caller.
func (s *Session) sees(action string) bool {
	isRestricted := record.IsSystem(action) || s.gate.isConfidential(action)
	return s.token.mayTouch(action) && (!isRestricted || s.token.holds(ReadAll))
}
