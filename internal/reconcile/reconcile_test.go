package reconcile_test

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/xuri/excelize/v2"
	"golang.org/x/text/encoding/charmap"

	"github.com/trilha-audit/trilha/internal/api"
	"github.com/trilha-audit/trilha/internal/findings"
	"github.com/trilha-audit/trilha/internal/reconcile"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
)

// event takes what differs from a payment of 12 January 2026, as key=value.
func event(id string, fields ...string) string {
	e := map[string]any{"event_id": id, "action": "pay", "occurred_at": "2026-01-12T14:00:00Z", "actor": map[string]string{"type": "user", "id": "cli_1"}}
	execution := map[string]string{}
	for field := range strings.FieldsSeq(strings.Join(fields, " ")) {
		switch key, value, _ := strings.Cut(field, "="); key {
		case "status", "amount", "currency", "job_id":
			execution[key] = value
		case "id":
			execution["external_id"] = value
		case "flow":
			e["correlation_id"] = value
		case "at":
			e["occurred_at"] = "2026-" + value + ":00Z"
		case "actor":
			e["actor"] = map[string]string{"type": value, "id": "bot"}
		default:
			e[key] = value
		}
	}
	if len(execution) > 0 {
		e["execution"] = execution
	}
	return st.JSON(e)
}

func paid(id, amount string, fields ...string) string {
	return event("e-"+id, append([]string{"status=ok", "id=" + id, "amount=" + amount}, fields...)...)
}

func start(t *testing.T) *st.Server {
	t.Parallel()
	cfg := st.Config(t)
	cfg.TimeZone, cfg.Confidential = time.UTC, []string{"coaf.*"}
	return st.Start(t, cfg)
}

func send(c st.Client, file string, params ...string) st.Answer {
	c.T.Helper()
	return c.Do(http.MethodPost, "/v1/reconcile?"+strings.TrimPrefix(st.Query(params...), "?"), file, "Content-Type", "application/octet-stream")
}

// run reconciles rows such as A=10 with the action pay.
func run(c st.Client, rows string, params ...string) reconcile.Result {
	c.T.Helper()
	file := "id;valor\n" + strings.NewReplacer(" ", "\n", "=", ";").Replace(rows) + "\n"
	return send(c, file, append(params, "action=pay", "id_column=id", "amount_column=valor")...).As[reconcile.Result]()
}

func want(t *testing.T, r reconcile.Result, summary string) {
	t.Helper()
	got := fmt.Sprint(r.Matched)
	for i, ids := range [][]string{r.WithoutEvent, r.WithoutExecution, r.Mismatched, r.Duplicated} {
		if len(ids) > 0 {
			got += fmt.Sprintf(" %s%v", []string{"without_event", "without_execution", "mismatched", "duplicated"}[i], slices.Sorted(slices.Values(ids)))
		}
	}
	if got != summary {
		t.Errorf("got  %s\nwant %s", got, summary)
	}
}

func spell(all []findings.Finding) string {
	var words []string
	for _, f := range all {
		words = append(words, string(f.Kind)+":"+f.Ref)
	}
	slices.Sort(words)
	return strings.Join(words, " ")
}

func wantFindings(c st.Client, summary string) {
	c.T.Helper()
	listing := c.Get("/v1/findings?kind=without_event&kind=without_execution&kind=mismatched&kind=duplicated&kind=unaccounted_job").As[findings.Listing]()
	if got := spell(listing.Findings); got != summary {
		c.T.Errorf("the findings are %q, want %q", got, summary)
	}
}

func TestPlantedFaultsInEveryFormat(t *testing.T) {
	s := start(t)
	s.Record(paid("A", "2300.00"), paid("B", "15.5"), paid("WRONG", "10.00"), paid("TWICE", "7"), paid("LOST", "1.00"), paid("OTHER", "1.00", "action=refund"))
	rows := [][3]string{{"A", "2300.00", "-R$ 2.300,00"}, {"TWICE", "7", "7,00"}, {"B", "-15.50", "15,50 D"}, {"WRONG", "10.01", "10,01"}, {"GHOST", "3", "3"}, {"TWICE", "7", "7"}}
	files := map[string]string{"csv": "transacao,valor\n", "bank": "Extrato\r\n\r\nTipo;TRANSAÇÃO;Valor\r\n"}
	book := excelize.NewFile()
	st.Check(t, book.SetSheetRow("Sheet1", "B2", &[]string{"Transação", "Valor"}))
	for i, row := range rows {
		files["csv"] += row[0] + "," + row[1] + "\n"
		files["bank"] += "Pix;" + row[0] + ";" + row[2] + "\r\n"
		files["jsonl"] += fmt.Sprintf(`{"transacao":%q,"valor":%s}`+"\n", row[0], row[1])
		st.Check(t, book.SetSheetRow("Sheet1", fmt.Sprint("B", i+3), &[]any{row[0], st.Decode[float64](t, []byte(row[1]))}))
	}
	files["json"] = `{"data":[` + strings.ReplaceAll(strings.TrimSpace(files["jsonl"]), "\n", ",") + "]}"
	buffer, err := book.WriteToBuffer()
	st.Check(t, err)
	files["xlsx"] = buffer.String()
	files["bank"], err = charmap.Windows1252.NewEncoder().String(files["bank"] + ";;\r\nTotal;;2.342,51\r\n")
	st.Check(t, err)

	for format, file := range files {
		t.Run(format, func(t *testing.T) {
			c := s.In(t)
			r := send(c, file, "action=pay", "id_column=transacao", "amount_column=valor").As[reconcile.Result]()
			want(t, r, "2 without_event[GHOST] without_execution[LOST] mismatched[WRONG] duplicated[TWICE]")
			wantFindings(c, "duplicated:TWICE mismatched:WRONG without_event:GHOST without_execution:LOST")
			runs := c.Find("action=trilha.reconciled", fmt.Sprintf("subject=%x", sha256.Sum256([]byte(file))), "where=metadata.matched=2", "where=metadata.mismatched=1")
			if len(runs) != 1 || runs[0].EventID != r.EventID || runs[0].Actor.ID != "owner" {
				t.Errorf("the run's records are %+v", runs)
			}
			d := r.Details[slices.IndexFunc(r.Details, func(d reconcile.Difference) bool { return d.Kind == reconcile.Mismatched })]
			if d.EventID != "e-WRONG" || d.StatementAmount != "10.01" || d.TrailAmount != "10.00" {
				t.Errorf("the mismatch is %+v", d)
			}
		})
	}
	want(t, run(s.Client, "A=2300 B=15,5 WRONG=10 TWICE=7 LOST=1"), "5")
	wantFindings(s.Client, "without_event:GHOST")
	s.Record(paid("GHOST", "3"))
	run(s.Client, "GHOST=3", "since=2020-01", "until=2020-02")
	wantFindings(s.Client, "")
	s.MustBeIntact()
}

func TestActsAreJudgedByTheirLastOutcome(t *testing.T) {
	s := start(t)
	const later = "at=01-12T15:00"
	for name, c := range map[string]struct {
		events, rows, want string
	}{
		"ended ok":              {"flow=f status=started id=A amount=1 | flow=f status=ok", "A=1", "1"},
		"recorded out of order": {"flow=f status=ok " + later + " | flow=f status=started id=A amount=1", "A=1", "1"},
		"ok twice in one act":   {"flow=f status=ok id=A amount=1 | flow=f status=ok id=A", "A=1", "1"},
		"settled elsewhere":     {"flow=f decision=approved | flow=f action=settle status=ok id=A amount=1", "Z=1", "0 without_event[Z] without_execution[A]"},
		"failed later":          {"flow=f status=ok id=A amount=1 | flow=f action=settle status=error " + later, "A=1", "0 mismatched[A]"},
		"failed, and not there": {"flow=f status=ok id=A amount=1 | flow=f status=error " + later + " | status=started id=B | status=denied id=C | id=D amount=1", "Z=1", "0 without_event[Z]"},
		"did not end ok":        {"status=started id=A amount=1 | status=denied id=B amount=1 | decision=rejected id=C amount=1 | status=unknown id=D amount=1", "A=1 B=1 C=1 D=1", "0 mismatched[A B C D]"},
		"a retry":               {"flow=f status=error id=A amount=1 | flow=f status=started | flow=f status=ok id=B amount=1", "B=1", "1"},
		"a payroll":             {"flow=f status=ok id=A amount=1 | flow=f status=started id=B amount=2 | flow=f status=error | flow=f status=ok id=C amount=3", "A=1 B=2", "1 without_execution[C] mismatched[B]"},
		"no flow":               {"status=ok id=A amount=1 | status=started id=A | status=ok id=B amount=1 | status=cancelled id=B at=03-01T00:00", "A=1", "1"},
		"two acts, one id":      {"status=ok id=A amount=1 | status=ok id=A amount=1 at=03-01T00:00", "A=1", "0 duplicated[A]"},
		"a corrected amount":    {"status=ok id=A amount=1 | corrects=0 action=fix amount=2", "A=2", "1"},
		"a corrected id":        {"status=ok id=A amount=1 | corrects=0 action=fix id=B", "A=1 B=1", "1 without_event[A]"},
		"no amount":             {"status=ok id=A | status=ok id=B amount=0", "A=1 B=", "0 mismatched[A B]"},
		"another action":        {"action=refund status=ok id=A amount=1", "A=1", "0 without_event[A]"},
		"a masked id":           {"status=ok id=ana@example.com amount=1", "ANA@example.com=1", "1"},
	} {
		t.Run(name, func(t *testing.T) {
			owner := s.In(t).NewTrail(strings.NewReplacer(" ", "-", ",", "").Replace(name))
			for i, fields := range strings.Split(c.events, "|") {
				owner.Record(event(fmt.Sprint(i), fields))
			}
			want(t, run(owner, c.rows), c.want)
			want(t, run(owner, c.rows, "since=2026-01", "until=2026-02"), c.want)
		})
	}
}

func TestCurrenciesAreComparedWhereBothSidesStateOne(t *testing.T) {
	s := start(t)
	s.Record(paid("A", "10.00", "currency=BRL"), paid("B", "10.00", "currency=BRL"), paid("C", "10.00", "currency=USD"), paid("D", "10.00"))
	r := run(s.Client, "A=R$10,00 B=US$10,00 C=10,00 D=€10,00")
	if r.Matched != 3 || fmt.Sprint(r.Mismatched) != "[B]" || r.Details[0].Cause != "currency" {
		t.Errorf("got %s, want only B to differ, by its currency", st.JSON(r))
	}
}

func TestPeriod(t *testing.T) {
	s := start(t)
	s.Record(paid("OLD", "1", "at=01-02T10:00"), paid("DAY", "1"), paid("LOST", "1", "at=01-12T23:59"), paid("LATE", "1", "at=01-13T00:01"), paid("NEXT", "1", "at=01-13T10:00"))

	whole := run(s.Client, "DAY=1")
	want(t, whole, "1 without_execution[LATE LOST NEXT OLD]")
	if whole.Period.From != "whole_trail" || !strings.Contains(whole.Notes[0], "--since") {
		t.Errorf("the answer does not explain its period: %+v", whole)
	}
	wantFindings(s.Client, "without_execution:LOST")

	// The bank booked LATE before midnight.
	dated := send(s.Client, "dia;id\n12/01/2026;DAY\n12/01/2026;LATE\n", "action=pay", "id_column=id", "date_column=dia", "date_order=dmy").As[reconcile.Result]()
	want(t, dated, "2 without_execution[LOST]")
	if got := st.JSON(dated.Period); got != `{"since":"2026-01-12T00:00:00Z","until":"2026-01-13T00:00:00Z","from":"statement","time_zone":"UTC"}` {
		t.Errorf("the period is %s", got)
	}
	// And LOST after it.
	want(t, run(s.Client, "LOST=1 NEXT=1", "since=2026-01-13", "until=2026-01-14"), "2")
	wantFindings(s.Client, "")
	want(t, run(s.Client, "LOST=1 NEXT=1 DAY=1", "since=2026-01-12", "until=2026-01-14"), "3 without_execution[LATE]")

	send(s.Client, "id\nA\n", "action=pay", "id_column=id", "since=2026-01-12", "until=2026-01-12").Refused(http.StatusUnprocessableEntity)
}

func TestARunWithoutAmountsSettlesNoAmount(t *testing.T) {
	s := start(t)
	s.Record(paid("A", "1"))
	run(s.Client, "A=2")
	want(t, send(s.Client, "id\nA\n", "action=pay", "id_column=id").As[reconcile.Result](), "1")
	wantFindings(s.Client, "mismatched:A")
}

func TestARefusedStatementRecordsNothing(t *testing.T) {
	s := start(t)
	for _, file := range []string{"", "id;valor\n", "id;x;valor\nA;x;1\nB", "id;valor\nA;1.234\n", `[{"id":"A","valor":1}`} {
		send(s.Client, file, "action=pay", "id_column=id", "amount_column=valor").Refused(http.StatusUnprocessableEntity)
	}
	send(s.Client, "id\nA\n", "id_column=id").Refused(http.StatusUnprocessableEntity)
	send(s.Client, "", "action=pay", "database=postgres://127.0.0.1:1/db", "query=SELECT 1").Refused(http.StatusBadRequest)

	conn := s.Dial()
	conn.Send("POST /v1/reconcile?action=pay&id_column=id HTTP/1.1\r\nHost: trilha\r\nAuthorization: Bearer " + s.Token + "\r\nContent-Length: 100\r\n\r\nid\nA\n")
	st.Check(t, conn.Conn.(*net.TCPConn).CloseWrite())
	conn.Answer().Refused(http.StatusBadRequest)
	if runs := s.Find("action=trilha.reconciled"); len(runs) > 0 {
		t.Errorf("recorded %+v", runs)
	}
}

func TestNothingPersonalIsRecorded(t *testing.T) {
	s := start(t)
	s.Record(paid("A", "1", "rationale=ana@example.com"))
	file := "CPF;Nome;E-mail\n52998224725;Maria Souza;ana@example.com\n11144477735;Maria Souza;ana@example.com\n"
	for _, column := range []string{"CPF", "E-mail", "Nome"} {
		r := send(s.Client, file, "action=pay", "id_column="+column, "row=Nome=Maria Souza", "row=CPF=52998224725|11144477735", "name=ana@example.com 529.982.247-25.csv").As[reconcile.Result]()
		if r.Findings.Raised+r.Findings.Known == 0 {
			t.Errorf("%s raised nothing", column)
		}
	}
	log := s.Get("/v1/export?format=jsonl&action=trilha.*").OK()
	for _, personal := range []string{"52998224725", "529.982", "11144477735", "Maria", "ana@", "[email:"} {
		if strings.Contains(log, personal) {
			t.Errorf("the log has %s", personal)
		}
	}
}

func TestAllowancesAndConfidentialActions(t *testing.T) {
	s := start(t)
	s.Record(paid("A", "1", "flow=f"), event("report", "flow=f action=coaf.report"), paid("SECRET", "5", "action=coaf.report"))
	limited := s.Mint(api.TokenRequest{Name: "limited", Roles: []string{"compliance"}, Actions: []string{"pay"}})
	for _, action := range []string{"*", "pay*", "coaf.report"} {
		send(limited, "id\nA\n", "action="+action, "id_column=id").Refused(http.StatusForbidden)
	}
	r := run(limited, "A=2 SECRET=5")
	want(t, r, "0 without_event[SECRET] mismatched[A]")
	if text := st.JSON(r); strings.Contains(text, "coaf") || strings.Contains(text, "other_action") {
		t.Errorf("the answer gives away an event that the token cannot see: %s", text)
	}
	if reads := s.Find("action=trilha.reconciliation_read", "actor=limited"); len(reads) != 1 {
		t.Errorf("%d records say what the token was shown", len(reads))
	}
	run(limited, "A=1")
	wantFindings(s.Client, "mismatched:A without_event:SECRET")
	want(t, send(s.As("compliance"), "id\nA\n", "action=*", "id_column=id").As[reconcile.Result](), "1 without_execution[SECRET]")
}

func TestActsAcrossBatches(t *testing.T) {
	s := start(t)
	const count = 2500
	var starts, ends, rows []string
	for i := range count {
		flow := fmt.Sprint("flow=f", max(i, count/2)) // The first half are one payroll.
		starts = append(starts, event(fmt.Sprint("s", i), flow, fmt.Sprintf("status=started id=P%d amount=%d", i, i)))
		ends, rows = append(ends, event(fmt.Sprint("e", i), flow, fmt.Sprint("status=ok id=P", i))), append(rows, fmt.Sprintf("P%d=%d", i, i))
	}
	s.Record(append(starts, ends...)...)
	want(t, run(s.Client, strings.Join(rows[1:], " ")), fmt.Sprint(count-1, " without_execution[P0]"))
	if r := run(s.Client, rows[0]); len(r.WithoutExecution) != count-1 || len(r.Details) != reconcile.MaxDetails {
		t.Errorf("%d ids and %d details", len(r.WithoutExecution), len(r.Details))
	}
}

var pixSamples = flag.String("pix", "", "a folder with the examples of github.com/bacen/pix-api as JSON: getPix1 as pix-list.json, and the webhook's as webhook.json")

func TestThePixSpecificationsOwnExamples(t *testing.T) {
	if *pixSamples == "" {
		t.Skip("give -pix DIR")
	}
	s := start(t)
	const first, second = "E12345678202009091221abcdef12345", "E12345678202009091221ghijk78901234"
	s.Record(paid(first, "100"), paid(second, "200.01"), paid("E12345678202009091221kkkkkkkkkkk", "110"))
	for name, summary := range map[string]string{
		"pix-list.json": "1 without_event[E88631478202009091221ghijk78901234] without_execution[E12345678202009091221kkkkkkkkkkk] mismatched[" + second + "]",
		"webhook.json":  "1 without_event[E87654321202009091221dfghi123456] without_execution[" + first + " " + second + "]",
	} {
		want(t, send(s.Client, st.ReadFile(t, *pixSamples, name), "action=pay").As[reconcile.Result](), summary)
	}
}
