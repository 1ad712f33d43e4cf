package cli

import (
	"context"
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"io"
	"net/http"

	"github.com/trilha-audit/trilha/internal/api"
	"github.com/trilha-audit/trilha/internal/cli/eventfile"
)

// maxSampleBytes leaves room for the rules in the one request that carries both.
const maxSampleBytes = 7 << 20

type rulesTryCmd struct {
	Sample string `arg:"" help:"Events, as record takes them; - for standard input."`
	Rules  string `placeholder:"FILE" help:"Try this file's masking rules instead of the trail's."`
}

func (rulesTryCmd) Help() string {
	return `Masks are shown without their pseudonyms. Whatever is still readable would stay in the log, where erasure cannot reach it. It needs the engineer, compliance or privacy role.

Examples:

  trilha rules try sample.jsonl
  head -20 events.jsonl | trilha rules try - --rules rules.yaml`
}

func (cmd rulesTryCmd) Validate() error {
	if cmd.Sample == "-" && cmd.Rules == "-" {
		return errors.New("only one of the sample and --rules can be standard input; put the other in a file")
	}
	return nil
}

func (cmd rulesTryCmd) Run(ctx context.Context, a *app) (err error) {
	var req api.TryRequest
	if cmd.Rules != "" {
		file, err := a.readRules(ctx, cmd.Rules)
		if err != nil {
			return err
		}
		req.Masking = &file.Masking
	}
	var positions []eventfile.Position
	if req.Events, positions, err = cmd.readSample(ctx, a); err != nil {
		return err
	}
	err = ask(ctx, a, request{method: http.MethodPost, path: "/v1/rules/try", body: req}, func(answer api.TryAnswer) error {
		for i, sample := range answer.Samples {
			event, err := parseAnswer(sample.Event)
			if err != nil {
				return err
			}
			a.printf("=== %d of %d ===\n", i+1, len(answer.Samples))
			a.printEvent(event, a.zone)
			a.printf("\nWould go to the vault: %s\n", count(len(sample.Vaulted), "value"))
			for _, pointer := range sample.Vaulted {
				a.printf("  %s\n", pointer)
			}
			a.printf("\n")
		}
		a.printf("Nothing was recorded.\n")
		return nil
	})
	if err != nil {
		return errors.New(cause(err, positions))
	}
	return nil
}

func (cmd rulesTryCmd) readSample(ctx context.Context, a *app) (events []jsontext.Value, positions []eventfile.Position, err error) {
	input, closeInput, err := a.open(cmd.Sample, "events")
	if err != nil {
		return nil, nil, err
	}
	defer closeInput()
	reader := eventfile.NewReader(interruptible(ctx, input))
	for size := 0; size <= maxSampleBytes; {
		event, err := reader.Next()
		switch {
		case errors.Is(err, io.EOF) && len(events) == 0:
			return nil, nil, errNoEvents
		case errors.Is(err, io.EOF):
			return events, positions, nil
		case err != nil:
			return nil, nil, err
		case !event.JSON.IsValid():
			return nil, nil, fmt.Errorf("%s has the same key twice in one object; keep one of them", event.Position)
		}
		events, positions, size = append(events, event.JSON), append(positions, event.Position), size+len(event.JSON)+len(",")
	}
	return nil, nil, fmt.Errorf("the sample is larger than %d MiB; try its first %s", maxSampleBytes>>20, count(len(events)-1, "event"))
}
