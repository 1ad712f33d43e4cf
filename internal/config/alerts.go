package config

import (
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/trilha-audit/trilha/internal/checks"
	"github.com/trilha-audit/trilha/internal/loopback"
)

var checksVariables = []string{"TRILHA_ALERTS_URL", "TRILHA_ALERTS_SECRET"}

func (c *Checks) alertsIn(dir string) setter {
	return func(key string, value *yaml.Node) error {
		err := section(map[string]setter{
			"url": text(&c.Webhook.URL), "secret": text(&c.Webhook.Secret), "secret_file": contentsIn(dir, &c.Webhook.Secret),
		})(key, value)
		if err != nil || key == "alerts" {
			return err // The environment may have the rest.
		}
		return errorAt(value, key, checkWebhook(c.Webhook))
	}
}

// contentsIn reads a secret from a file of its own.
func contentsIn(dir string, target *string) setter {
	return func(key string, value *yaml.Node) error {
		var path string
		if err := pathIn(dir, &path)(key, value); err != nil {
			return err
		}
		contents, err := os.ReadFile(path)
		*target = strings.TrimSpace(string(contents))
		return errorAt(value, key, err)
	}
}

func (c *Checks) applyEnvironment(env environment) error {
	c.Webhook.URL = cmp.Or(env["TRILHA_ALERTS_URL"], c.Webhook.URL)
	c.Webhook.Secret = cmp.Or(env["TRILHA_ALERTS_SECRET"], c.Webhook.Secret)
	if err := checkWebhook(c.Webhook); err != nil {
		return fmt.Errorf("alerts (TRILHA_ALERTS_URL and TRILHA_ALERTS_SECRET): %w", err)
	}
	return nil
}

// minSecretBytes is the least that Standard Webhooks allows.
const minSecretBytes = 24

// checkWebhook repeats neither value, since both may be credentials.
func checkWebhook(w checks.Webhook) error {
	if w == (checks.Webhook{}) {
		return nil
	}
	address, err := url.Parse(w.URL)
	if err != nil || address.Hostname() == "" || address.Scheme != "https" && address.Scheme != "http" {
		return errors.New("url must be the webhook's whole address, starting with https://")
	}
	if address.Scheme == "http" && !loopback.Is(address.Hostname()) {
		return errors.New("url must start with https://, unless it is on this machine")
	}
	if key, err := base64.StdEncoding.DecodeString(strings.TrimPrefix(w.Secret, "whsec_")); err != nil || len(key) < minSecretBytes {
		return fmt.Errorf("secret must be whsec_ and at least %d random bytes in base64; make one with: echo whsec_$(openssl rand -base64 32)", minSecretBytes)
	}
	return nil
}
