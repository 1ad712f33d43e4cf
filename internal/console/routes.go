package console

import (
	"net/http"

	"github.com/trilha-audit/trilha/internal/access"
)

// A route is served, and offered or hidden in pages, from these facts.
type route struct {
	method string
	// needs is nil for a route that answers before sign-in.
	needs  *access.Permission
	handle func(*call) error
	// retry, if set, shows the form again after a refusal.
	retry     func(*call) error
	takesFile bool
}

// routes returns them by their path under Root.
func routes() map[string]route {
	get := func(needs *access.Permission, handle, retry func(*call) error) route {
		return route{method: http.MethodGet, needs: needs, handle: handle, retry: retry}
	}
	post := func(needs *access.Permission, handle, retry func(*call) error) route {
		return route{method: http.MethodPost, needs: needs, handle: handle, retry: retry}
	}
	return map[string]route{
		"sign-in":       get(nil, blank("sign-in"), blank("sign-in")),
		"sign-in/token": post(nil, (*call).signInByToken, blank("sign-in")),
		"sign-in/link":  get(nil, (*call).signInByLink, blank("sign-in")),
		"sso":           get(nil, (*call).startSSO, blank("sign-in")),
		"sso/return":    get(nil, (*call).finishSSO, blank("sign-in")),
		"sign-out":      post(&access.Identify, (*call).signOut, nil),

		"":       get(&access.Identify, (*call).overview, nil),
		"verify": post(&access.Verify, (*call).verify, nil),
		"ask":    post(&access.Identify, (*call).ask, nil),

		"checkpoint": get(&access.ReadCheckpoint, (*call).checkpoint, nil),
		"search":     get(&access.Read, (*call).search, (*call).searchForm),
		"export":     post(&access.Export, (*call).export, nil),
		"event":      get(&access.Read, (*call).event, nil),
		"reveal":     post(&access.Reveal, (*call).reveal, (*call).event),

		"history":      get(&access.Read, (*call).history, blank("history")),
		"story":        get(&access.Read, (*call).story, blank("story")),
		"story/reveal": post(&access.Reveal, (*call).revealStory, (*call).story),
		"dossier":      post(&access.Export, (*call).dossier, (*call).story),
		"authority":    get(&access.ReadAuthority, (*call).authority, blank("authority")),

		"reconcile":        get(&access.Reconcile, blank("reconcile"), nil),
		"reconcile/run":    {method: http.MethodPost, needs: &access.Reconcile, handle: (*call).reconcile, retry: blank("reconcile"), takesFile: true},
		"findings":         get(&access.ReadFindings, (*call).findings, nil),
		"findings/resolve": post(&access.ResolveFindings, (*call).resolveFindings, (*call).findings),

		"agents":        get(&access.ReadAgents, (*call).agents, blank("agents")),
		"agents/reveal": post(&access.Reveal, (*call).revealAgents, (*call).agents),

		"person":          get(&access.ReportPerson, (*call).person, nil),
		"person/report":   post(&access.ReportPerson, (*call).reportPerson, blank("person")),
		"person/document": post(&access.ReportPerson, (*call).personDocument, blank("person")),
		"person/erase":    post(&access.ErasePerson, (*call).erasePerson, blank("person")),

		"holds":            get(&access.ReadHolds, (*call).holds, nil),
		"holds/place":      post(&access.ManageHolds, (*call).placeHold, (*call).holds),
		"holds/lift":       post(&access.ManageHolds, (*call).liftHold, (*call).holds),
		"removals":         get(&access.ReadHolds, (*call).removals, nil),
		"removals/propose": post(&access.OrderRemoval, (*call).proposeRemoval, (*call).removals),
		"removals/approve": post(&access.OrderRemoval, (*call).approveRemoval, (*call).removals),

		"tokens":        get(&access.ManageTokens, (*call).tokens, nil),
		"tokens/create": post(&access.ManageTokens, (*call).createToken, (*call).tokens),
		"tokens/revoke": post(&access.ManageTokens, (*call).revokeToken, (*call).tokens),
	}
}

// menu has the pages in the sidebar, by group.
var menu = []menuGroup{
	{"investigate", []string{"", "search", "story", "authority", "agents"}},
	{"controls", []string{"findings", "reconcile"}},
	{"privacy", []string{"person", "holds", "removals"}},
	{"administration", []string{"tokens"}},
}

// blank shows a page that has nothing but its form.
func blank(page string) func(*call) error {
	return func(c *call) error { return c.show(page, nil) }
}
