//go:build unix

package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/trilha-audit/trilha/internal/pgtest"
)

// runExample runs an example's script, and wants each of its sections to match one pattern, in order.
func runExample(t *testing.T, name, database string, patterns ...string) {
	script := exec.CommandContext(t.Context(), filepath.Join("..", "examples", name, "run.sh"))
	script.Env = append(os.Environ(), "PATH="+filepath.Dir(binary)+":"+os.Getenv("PATH"), "TMPDIR="+t.TempDir(), "DATABASE_URL="+database)
	output, err := script.CombinedOutput()
	t.Logf("%s", output)
	sections := strings.Split(string(output), "\n== ")[1:]
	if err != nil || len(sections) != len(patterns) {
		t.Fatalf("it ended with %v, after %d of %d sections", err, len(sections), len(patterns))
	}
	for i, pattern := range patterns {
		if !regexp.MustCompile("(?s)" + pattern).MatchString(sections[i]) {
			t.Errorf("section %d does not match %s", i+1, pattern)
		}
	}
}

func TestExamplePayments(t *testing.T) {
	runExample(t, "payments", pgtest.New(t).URL,
		`Delivered 10 events`,
		`ran, for BRL 2,300.00.*approved it, authenticated by biometrics.*is the one that was shown.*Wrote trilha-dossier.zip`,
		`genuine: .*Originals checked: 3`,
		`2 matched, 1 without an event, 0 without an execution, 0 mismatched.*about +E2E999.*1 finding in all`)
}

func TestExampleBackOffice(t *testing.T) {
	runExample(t, "backoffice", "",
		`Recorded 8 events`,
		`approve_refund +sup_12 +1042 +approved +ana.*\n1 event`,
		`place_order.*change_address.*approve_refund.*trilha.searched +auditor`,
		`ana +refund:approve +manager +50000.00 BRL.*\n1 holder`,
		`change_address +sup_12 +cli_8821.*\n1 event`,
		`Contradiction +The act was for BRL 7,500.00.*only up to BRL 5,000.00`,
		`place_order: 1 event.*change_address: 1 event.*Wrote resposta.html`,
		`Erased: 2 values in 2 events, and 2 pseudonyms`,
		`No events match.*intact: `)
}

func TestExampleWarehouse(t *testing.T) {
	runExample(t, "warehouse", pgtest.New(t).URL,
		`cli_8821.*cli_5150.*Source: \w`,
		`ana \(person\).*through analyst-agent.*query: SELECT customer_id, cpf FROM debts.*rows: 2.*has 4 personal identifiers`,
		`mcp.tool_call +ana +run_sql +ok.*\n1 event`,
		`No events match`,
		`ana +run_sql +1 +0 +0 +0 +2 `)
}
