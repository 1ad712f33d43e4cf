package checks_test

import (
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	st "github.com/trilha-audit/trilha/internal/server/servertest"
)

func TestTheExampleRules(t *testing.T) {
	t.Parallel()
	const folder = "../../docs/prometheus/"
	metrics := st.Start(t, st.Config(t)).Get("/metrics").OK()
	for _, name := range regexp.MustCompile(`trilha_\w+`).FindAllString(st.ReadFile(t, folder+"rules.yaml"), -1) {
		if !strings.Contains(metrics, "\n"+name+"{") {
			t.Errorf("a new server has no %s", name)
		}
	}

	if _, err := exec.LookPath("promtool"); err != nil && os.Getenv("CI") != "true" {
		t.Skip("promtool is not on PATH; get it with: apt-get install prometheus")
	}
	for _, args := range []string{"check metrics", "check rules " + folder + "rules.yaml", "test rules " + folder + "rules_test.yaml"} {
		cmd := exec.CommandContext(t.Context(), "promtool", strings.Fields(args)...)
		cmd.Stdin = strings.NewReader(metrics)
		if output, err := cmd.CombinedOutput(); err != nil {
			t.Errorf("promtool %s: %v\n%s", args, err, output)
		}
	}
}
