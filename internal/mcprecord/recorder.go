package mcprecord

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/mask"
)

// How many of each a Recorder remembers. Beyond that it forgets the oldest.
const (
	maxTasks     = 100_000
	maxQuestions = 10_000
)

// Settings say what is recorded of one MCP server, and who may call it.
type Settings struct {
	// Server is its name in the records.
	Server string
	// Tools are by name, or by a pattern that ends in *.
	Tools map[string]Access
	// QueryArguments name, by tool, the argument that is its query.
	QueryArguments map[string]string
	// IDColumns are the keys and columns whose values in a result are seen.
	IDColumns []string
	// Services are the service identities that may call.
	Services []string
}

// A Recorder writes the records of one MCP server. It is safe for concurrent use.
type Recorder struct {
	client   *trilha.Client
	settings Settings
	log      *slog.Logger
	rules    *mask.Rules

	tasks     *lru.Cache[string, *call]
	questions *lru.Cache[questionKey, awaited]

	mu sync.Mutex
	// unended are the calls that have their first record and not their second.
	unended map[*call]struct{}
}

// NewRecorder records through client, and logs what it cannot record.
func NewRecorder(client *trilha.Client, settings Settings, log *slog.Logger) (*Recorder, error) {
	rules, err := CompileIDColumns(settings.IDColumns)
	tasks, tasksErr := lru.New[string, *call](maxTasks)
	questions, questionsErr := lru.New[questionKey, awaited](maxQuestions)
	return &Recorder{
		client: client, settings: settings, log: log, rules: rules,
		tasks: tasks, questions: questions, unended: map[*call]struct{}{},
	}, errors.Join(err, tasksErr, questionsErr)
}

// CompileIDColumns returns the rules that find the values of those columns.
func CompileIDColumns(columns []string) (*mask.Rules, error) {
	var rules []mask.Rule
	for _, column := range columns {
		rules = append(rules, mask.Rule{Key: column, As: "id"})
		if _, err := mask.Compile(rules); err != nil {
			return nil, fmt.Errorf("%q cannot be an id column; give a name such as customer_id, and at most %d of them", column, mask.MaxRules)
		}
	}
	return mask.Compile(rules)
}

// record outlasts its request: a client that hangs up must not lose a record by it.
func (r *Recorder) record(ctx context.Context, events ...trilha.Event) error {
	_, err := r.client.RecordAll(context.WithoutCancel(ctx), events...)
	if err != nil {
		last := events[len(events)-1]
		r.log.Error("a record could not be written", "action", last.Action, "call", last.CorrelationID, "error", err)
	}
	return err
}

func (r *Recorder) track(c *call, isUnended bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if isUnended {
		r.unended[c] = struct{}{}
	} else {
		delete(r.unended, c)
	}
}

// Close records the outcome of every call that has none as unknown.
func (r *Recorder) Close(ctx context.Context, why string) {
	r.mu.Lock()
	calls := slices.Collect(maps.Keys(r.unended))
	r.mu.Unlock()
	var ending sync.WaitGroup
	for _, c := range calls {
		ending.Go(func() { c.abandon(ctx, StatusUnknown, why) })
	}
	ending.Wait()
}
