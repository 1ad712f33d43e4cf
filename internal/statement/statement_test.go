package statement_test

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"time"
	"unicode/utf8"

	"github.com/xuri/excelize/v2"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"

	"github.com/trilha-audit/trilha/internal/money"
	"github.com/trilha-audit/trilha/internal/refusal"
	"github.com/trilha-audit/trilha/internal/statement"
)

var brazil = time.FixedZone("", -3*3600)

func read(file string, layout statement.Layout) (*statement.Statement, error) {
	return statement.Read(strings.NewReader(file), layout, brazil)
}

// rowsOf spells a statement as id=amount, with no trailing zeros.
func rowsOf(s *statement.Statement) string {
	var all []string
	for n := range s.IDs.Len() {
		for _, row := range s.AppendRows(nil, n) {
			if strings.Contains(row.Amount, ".") {
				row.Amount = strings.TrimSuffix(strings.TrimRight(row.Amount, "0"), ".")
			}
			all = append(all, s.IDs.At(n)+"="+row.Amount)
		}
	}
	return strings.Join(all, " ")
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func encoded(e encoding.Encoding, text string) string { return must(e.NewEncoder().String(text)) }

type sheet struct {
	name string
	rows [][]any
}

func workbook(sheets ...sheet) string {
	book := excelize.NewFile()
	for _, s := range sheets {
		must(book.NewSheet(s.name))
		for i, row := range s.rows {
			must(0, book.SetSheetRow(s.name, fmt.Sprint("A", i+1), &row))
		}
	}
	return must(book.WriteToBuffer()).String()
}

var columns = statement.Layout{IDColumn: "transacao", AmountColumn: "valor"}

func TestEverySpellingGivesTheSameRows(t *testing.T) {
	const brazilian = "Data;Transação;Histórico;Valor\n31/01/2026;A1;Pão;R$ 2.300,00\n31/01/2026;B2;Café;-15,50\n01/02/2026;C3;Água;1.200\n"
	const list = `[{"transacao":"A1","valor":2.3e3},{"valor":"-15.50","transacao":"B2"},{"transacao":"C3","valor":1200}]`
	for name, file := range map[string]string{
		"commas":             "transacao,valor\nA1,2300.00\nB2,15.5\nC3,1200",
		"quoted":             `"transacao","valor"` + "\r\n" + `"A1","2,300.00"` + "\r\n" + `"B2","(15.50)"` + "\r\n" + `"C3","1,200"` + "\r\n",
		"exponents":          "transacao;valor\nA1;2,3E+03\nB2;-1.55e1\nC3;1.200e3\n",
		"semicolons":         brazilian,
		"tabs":               strings.ReplaceAll(brazilian, ";", "\t"),
		"bars":               strings.ReplaceAll(brazilian, ";", " | "),
		"old Macintosh":      strings.ReplaceAll(brazilian, "\n", "\r"),
		"Windows-1252":       encoded(charmap.Windows1252, brazilian),
		"a BOM":              "\uFEFF" + brazilian,
		"UTF-16":             encoded(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM), brazilian),
		"decomposed accents": strings.Replace(brazilian, "Transação", " TRANSAC\u0327A\u0303O ", 1),
		"titles and totals":  "sep=;\n[Banco] Extrato, conta 1\nAgência;0001\n\n" + brazilian + ";;;\n;;SALDO DO DIA;9,00\nTotal;3;;3.484,50\n;;;3.484,50\nGerado em 01/02/2026",
		"balances with ids":  "nota;transacao;valor\nSaldo Anterior;0;9\nPix;A1;2300\n;B2;15,5\nS A L D O;000000;9\n;C3;1200\n---;---;---\nTotal;-;3515,5\n",
		"a total as the id":  "transacao;valor\nA1;2300\n\nB2;15,5\ntransacao;valor\nC3;1200\nTotal geral;3515,5\nFim do extrato\n",
		"ids kept as text":   "transacao,valor\n\"=\"\"A1\"\"\",2300\n'B2,15.5\n C3\u00a0,1200\n",
		"a stray quote":      "transacao,nota,valor\nA1,TV 32\" nova,2300\nB2,\"duas\nlinhas\",15.5\nC3,,1200,,\n",
		"a list":             list,
		"a list in a reply":  `{"ok":true,"tags":["a"],"result":{"accounts":[{"n":1}],"data":` + list + `},"has_more":false,"next":null}`,
		"lines":              "\uFEFF" + `{"itens":[{"transacao":"x"}],"Transação":"A1","VALOR":"2.300,00"}` + "\r\n\r\n" + `{"Transação":"B2","VALOR":15.5}` + "\n" + `{"Transação":"C3","VALOR":"1.200"}`,
		"JSON in 1252":       encoded(charmap.Windows1252, strings.ReplaceAll(list, "transacao", "transação")),
		"a workbook": workbook(sheet{"Resumo", [][]any{{"Conta", 1}}}, sheet{"Extrato", [][]any{
			{"Extrato"}, {}, {nil, "Transação", "Valor"}, {nil, "A1", "R$ 2.300,00"}, {nil, "B2", -15.500000000000002}, {}, {nil, "C3", 1200}, {"Total", nil, 3484.5},
		}}),
	} {
		t.Run(name, func(t *testing.T) {
			s, err := statement.Read(iotest.HalfReader(strings.NewReader(file)), columns, brazil)
			if err != nil {
				t.Fatal(err)
			}
			if got := rowsOf(s); got != "A1=2300 B2=15.5 C3=1200" {
				t.Errorf("got %s", got)
			}
			if want := fmt.Sprintf("%x", sha256.Sum256([]byte(file))); s.SHA256 != want {
				t.Errorf("the hash is %s, want %s", s.SHA256, want)
			}
		})
	}
}

func pixPage(page, pages, total int, ids ...string) string {
	var rows []string
	for _, id := range ids {
		rows = append(rows, `{"endToEndId":"`+id+`","valor":"10.00","horario":"2026-01-12T13:00:00.5Z","devolucoes":[{"id":"1","valor":"1.00"}]}`)
	}
	return fmt.Sprintf(`{"parametros":{"inicio":"2026-01-12T00:00:00Z","fim":"2026-01-12T23:59:59Z","paginacao":{"paginaAtual":%d,"itensPorPagina":2,"quantidadeDePaginas":%d,"quantidadeTotalDeItens":%d}},"pix":[%s]}`,
		page, pages, total, strings.Join(rows, ","))
}

func with(change func(*statement.Layout)) statement.Layout {
	layout := columns
	change(&layout)
	return layout
}

func TestWhatIsAmbiguousIsRefusedUntilAFlagSettlesIt(t *testing.T) {
	twoSheets := workbook(sheet{"Jan", [][]any{{"transacao", "valor"}, {"A", 1}}}, sheet{"Fev", [][]any{{"transacao", "valor"}, {"B", 2}}})
	for name, c := range map[string]struct {
		file, flag string
		settle     func(*statement.Layout)
		want       string
	}{
		"thousands":          {"transacao;valor\nA;1.234\nB;5\n", "--decimal", func(l *statement.Layout) { l.Decimal = "comma" }, "A=1234 B=5"},
		"decimals":           {"transacao;valor\nA;1.234\n", "--decimal", func(l *statement.Layout) { l.Decimal = "point" }, "A=1.234"},
		"both marks":         {"transacao;valor\nA;1,234\nB;1,5\nC;1.5\n", "--decimal", func(l *statement.Layout) { l.Decimal = "point" }, "A=1234 B=1.5 C=1.5"},
		"text among numbers": {workbook(sheet{"A", [][]any{{"transacao", "valor"}, {"A", "2.300"}, {"B", 1.5}}}), "--decimal", func(l *statement.Layout) { l.Decimal = "comma" }, "A=2300 B=1.5"},
		"two spellings":      {"transacao;Valor;VALOR\nA;1;2\n", "--amount-column", func(l *statement.Layout) { l.AmountColumn = "VALOR" }, "A=2"},
		"one name twice":     {"transacao;valor;valor\nA;1;2\n", "--amount-column", func(l *statement.Layout) { l.AmountColumn = "valor#2" }, "A=2"},
		"two keys":           {`[{"transacao":"A","Valor":1,"VALOR":2}]`, "--amount-column", func(l *statement.Layout) { l.AmountColumn = "Valor" }, "A=1"},
		"a nested amount":    {`[{"transacao":"A","valor":{"original":"1.50"}}]`, "--amount-column", func(l *statement.Layout) { l.AmountColumn = "valor.original" }, "A=1.5"},
		"two sheets":         {twoSheets, "--sheet", func(l *statement.Layout) { l.Sheet = "fev" }, "B=2"},
		"two lists":          {`{"in":[{"transacao":"A","valor":1}],"out":[{"transacao":"B","valor":2}]}`, "--sheet", func(l *statement.Layout) { l.Sheet = "out" }, "B=2"},
		"a row or a reply":   {`{"transacao":"X","valor":9,"itens":[{"transacao":"A","valor":1}]}`, "--sheet", func(l *statement.Layout) { l.Sheet = "itens" }, "A=1"},
		"a fee":              {"nota;transacao;valor\nTarifa;;1\nPix;A;2\n", "--row 'transacao!='", func(l *statement.Layout) { l.Rows = []string{"transacao!="} }, "A=2"},
		"an amount alone":    {"transacao;valor\n;1\nA;2\n", "--row 'transacao!='", func(l *statement.Layout) { l.Rows = []string{"transacao!="} }, "A=2"},
	} {
		t.Run(name, func(t *testing.T) {
			if _, err := read(c.file, columns); refusal.KindOf(err) != refusal.Invalid || !strings.Contains(err.Error(), c.flag) {
				t.Errorf("got %v, want a refusal that names %s", err, c.flag)
			}
			if s, err := read(c.file, with(c.settle)); err != nil {
				t.Error(err)
			} else if got := rowsOf(s); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

func TestBadFilesAreRefusedWithoutTheirCells(t *testing.T) {
	book := workbook(sheet{"A", [][]any{{"transacao", "valor"}, {"A", 1}}})
	for file, want := range map[string]string{
		"":                                      "no rows",
		"\uFEFF \r\n":                           "no rows",
		"transacao;valor\n":                     "no rows",
		"transacao;valor\nTotal;0":              "no rows",
		"[]":                                    "no rows",
		`{"pix":[]}`:                            "no rows",
		"transacao;nota;valor\nA;x;1\nB;Maria":  "middle of line 3",
		"nota;transacao;valor\nx;A;1\nMaria da": "middle of line 3",
		"transacao;valor;nota\nA;1;\"Maria":     "never closed",
		"transacao;valor;nota\nA;1;\"Maria\nB;2;x\n":                   "never closed",
		"transacao;valor;nota\nA;1;\"Maria\" Ltda\nB;2;x\nC;3;\"y\"\n": "hides the rows",
		"transacao,valor\nA,2300,50\n":                                 "must be in quotes",
		"transacao;valor\nA;Maria\n":                                   "amount in line 2",
		"transacao;valor\n1,23457E+17;1\n":                             "rounded",
		"transacao;valor\n" + strings.Repeat("x", 513) + ";1\n":        "longer than 512",
		"Extrato de Maria\nid;valor\nA;1\n":                            "no column transacao, which --id-column names; its columns are id, valor",
		"transacao;total\nA;1\n":                                       "no column valor, which --amount-column names",
		"A;Maria;1,00\n":                                               "must name the columns",
		`[{"transacao":"A","valor":1},{"transacao":"Maria`:             "cut off",
		`[{"transacao":"A","valor":1}`:                                 "cut off",
		`[{"transacao":"A","valor":1},`:                                "cut off",
		`{"data":[{"transacao":"A","valor":1}]`:                        "cut off",
		`{"transacao":"A","valor":1}` + "\n" + `{"transacao"`:          "cut off",
		`[{"transacao":"A","valor":1} Maria]`:                          "not valid JSON",
		`[{"transacao":"A","valor":1,"valor":2}]`:                      "same key twice",
		`[{"transacao":"A","valor":1e999}]`:                            "not an amount",
		`{"id":"Maria","valor":1}`:                                     "no column transacao, which --id-column names; its columns are id, valor",
		`{"id":"A","tags":[]}{"id":"B","tags":[]}`:                     "its columns are id, tags",
		`{"id":"A","tags":["Maria"]}`:                                  "its columns are id, tags",
		`[{"transacao":"A"}]`:                                          "no column valor",
		`[{"valor":1},{"transacao":"A","valor":1}]`:                    "row 1 has no id",
		`[{"transacao":"A","valor":1},["B",2]]`:                        "row 2 has no id",
		`{"data":[{"transacao":"A","valor":1}],"has_more":true}`:       "next page",
		strings.Repeat(`{"a":`, 200):                                   "levels deep",
		book[:len(book)-30]:                                            "cut off",
		"// Maria\n[\n {\"transacao\": \"A\"}]":                        "text before its JSON",
		"\x1f\x8b\x08\x00":                                             "compressed",
		"%PDF-1.7":                                                     "is not CSV",
		"\xD0\xCF\x11\xE0":                                             "old Excel",
	} {
		_, err := read(file, columns)
		if refusal.KindOf(err) != refusal.Invalid || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "Maria") {
			t.Errorf("%.70q: got %v, want %q", file, err, want)
		}
	}
}

func TestASourceThatFailsIsNotAShortFile(t *testing.T) {
	failure := errors.New("the disk failed")
	for _, file := range []string{"transacao;valor\nA;1\n", `{"transacao":"A","valor":1}` + "\n", workbook(sheet{"A", [][]any{{"transacao", "valor"}, {"A", 1}}})} {
		if _, err := statement.Read(io.MultiReader(strings.NewReader(file), iotest.ErrReader(failure)), columns, brazil); !errors.Is(err, failure) {
			t.Errorf("%.20q: got %v", file, err)
		}
	}
}

func TestAnEndlessRowIsRefusedEarly(t *testing.T) {
	for _, start := range []string{"transacao;valor\n\"", `[{"transacao":"`} {
		source := strings.NewReader(start + strings.Repeat("x", 32<<20))
		if _, err := statement.Read(source, columns, brazil); refusal.KindOf(err) != refusal.TooLarge || source.Len() == 0 {
			t.Errorf("%q: got %v, with %d bytes unread", start, err, source.Len())
		}
	}
}

func TestRowTests(t *testing.T) {
	const file = "transacao;Tipo;Sinal;valor\nA;Pix enviado;-;-1,00\nB;PIX Recebido;+;2,00\nC;Depósito;+;3,00\nD;TED;-;4,00 D\nE;;;0,00\n"
	for tests, want := range map[string]string{
		"tipo=deposito|ted": "C=3 D=4", "Tipo!=TED & Tipo!=": "A=1 B=2 C=3", "Tipo~pix": "A=1 B=2", "Tipo!~pix": "C=3 D=4 E=0",
		"valor<0": "A=1 D=4", "valor > 0 & Tipo~pix": "B=2", "Sinal=-": "A=1 D=4",
	} {
		s, err := read(file, with(func(l *statement.Layout) { l.Rows = strings.Split(tests, " & ") }))
		if err != nil || rowsOf(s) != want || s.Rows+s.LeftOut != 5 {
			t.Errorf("%s: got %+v, %v; want %s", tests, s, err, want)
		}
	}
	for test, want := range map[string]string{"Tipo=boleto": "no rows", "Kind=x": "no column Kind", "valor>5": "--row must be", "Tipo": "--row must be", "Tipo<0": "sign"} {
		if _, err := read(file, with(func(l *statement.Layout) { l.Rows = []string{test} })); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", test, err, want)
		}
	}
}

func TestPeriodOfADateColumn(t *testing.T) {
	const period = "2026-01-31 2026-02-03"
	for _, c := range []struct{ first, last, order, want string }{
		{"31/01/2026", "02/02/2026 23:59", "", period},
		{"1/31/26", "2/2/26", "", period},
		{"31.01.2026", "20260202", "", period},
		{"2026-02-01T02:59:00Z", "2026-02-03 01:00:00.5 UTC", "", period},
		{"2026-01-31 23:00:00", "2026-02-02 23:00:00-03", "", period},
		{"31 de janeiro de 2026", "Feb 2, 2026", "", period},
		{"31-Jan-26", "02/fev/2026", "", period},
		{"02/02/2026", "", "", "2026-02-02 2026-02-03"},
		{"01/02/2026", "03/02/2026", "", "--date-order"},
		{"01/02/2026", "03/02/2026", "dmy", "2026-02-01 2026-02-04"},
		{"01/02/2026", "03/02/2026", "mdy", "2026-01-02 2026-03-03"},
		{"31/01/2026", "", "mdy", "cannot be read"},
		{"31/01/2026", "01/31/2026", "", "others the month"},
		{"30/02/2026", "", "", "date in line 2"},
		{"", "", "", "is empty"},
	} {
		s, err := read("id;dia\nA;"+c.first+"\nB;"+c.last+"\n", statement.Layout{IDColumn: "id", DateColumn: "dia", DateOrder: c.order})
		if err == nil && s.Since+" "+s.Until != c.want || err != nil && (c.want[0] == '2' || !strings.Contains(err.Error(), c.want)) {
			t.Errorf("%v: got %+v, %v", c, s, err)
		}
	}
	book := workbook(sheet{"A", [][]any{{"id", "dia"}, {"A", time.Date(2026, 1, 31, 0, 0, 0, 0, time.UTC)}, {"B", time.Date(2026, 2, 2, 23, 0, 0, 0, time.UTC)}}})
	if s := must(read(book, statement.Layout{IDColumn: "id", DateColumn: "dia"})); s.Since+" "+s.Until != period {
		t.Errorf("a workbook's period is %s to %s", s.Since, s.Until)
	}
}

func TestPixReplies(t *testing.T) {
	first, second := pixPage(0, 2, 3, "E1", "E2"), pixPage(1, 2, 3, "E3")
	for _, file := range []string{first + "\n" + second, "[" + first + "," + second + "]", pixPage(0, 1, 3, "E1", "E2", "E3")} {
		s := must(read(file, statement.Layout{}))
		if got := rowsOf(s) + " " + s.Since + " " + s.Until; got != "E1=10 E2=10 E3=10 2026-01-12T00:00:00Z 2026-01-13T00:00:00Z" {
			t.Errorf("got %s", got)
		}
	}
	for file, want := range map[string]string{first: "1 of the 2 pages", second: "1 of the 2 pages", first + first: "1 of the 2 pages", pixPage(0, 1, 3, "E1"): "1 of the 3 rows"} {
		if _, err := read(file, statement.Layout{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	if s := must(read(strings.Replace(pixPage(0, 1, 1, "E1"), "12T13", "20T13", 1), statement.Layout{})); s.Since != "" {
		t.Errorf("a period that its own row contradicts was taken: %s", s.Since)
	}
}

func TestPixCharges(t *testing.T) {
	const charge = `{"calendario":{"expiracao":3600},"txid":"T1","status":"ATIVA","valor":{"original":"37.00"}}`
	for _, file := range []string{charge, `{"parametros":{},"cobs":[` + charge + `]}`} {
		for _, layout := range []statement.Layout{{}, {IDColumn: "txid", AmountColumn: "valor"}, {IDColumn: "txid", AmountColumn: "valor.original"}} {
			if s, err := read(file, layout); err != nil || rowsOf(s) != "T1=37" {
				t.Errorf("%s, %+v: got %+v, %v", file, layout, s, err)
			}
		}
	}
	paid := strings.Replace(charge, `"status":"ATIVA"`, `"pix":[{"endToEndId":"E1","txid":"T1","valor":"38.00"}]`, 1)
	if _, err := read(paid, statement.Layout{}); err == nil || !strings.Contains(err.Error(), "--sheet pix") {
		t.Errorf("a charge with its payment could be either: %v", err)
	}
	if got := rowsOf(must(read(paid, statement.Layout{Sheet: "pix"}))); got != "E1=38" {
		t.Errorf("its payment is %s", got)
	}
}

func TestBigQueryJobs(t *testing.T) {
	const tables = `[{"project_id":"p","dataset_id":"d","table_id":"t"}]`
	quoted := func(text string) string { return `"` + strings.ReplaceAll(text, `"`, `""`) + `"` }
	for _, file := range []string{
		`[{"job_id":"part","parent_job_id":"script","user_email":"bot@p.iam.gserviceaccount.com","total_bytes_billed":"30","labels":[],"referenced_tables":` + tables + `},
		  {"job_id":"script","parent_job_id":null,"user_email":"bot@p.iam.gserviceaccount.com","total_bytes_billed":30,"labels":[{"key":"team","value":"x"},{"key":"trilha_call","value":"c1"}]},
		  {"job_id":"own","user_email":"ana@example.com","total_bytes_billed":null,"error_result":{"reason":"invalidQuery"}}]`,
		"job_id,parent_job_id,user_email,total_bytes_billed,labels,referenced_tables,error_result\n" +
			"part,script,bot@p.iam.gserviceaccount.com,30,[]," + quoted(tables) + ",null\n" +
			"script,,bot@p.iam.gserviceaccount.com,30," + quoted("{\n \"labels\": [{\"key\":\"trilha_call\",\"value\":\"c1\"}]}") + ",,\n" +
			"own,,ana@example.com,,,," + quoted(`{"reason":"invalidQuery"}`) + "\n",
	} {
		var got []string
		for _, job := range must(read(file, statement.Layout{})).Jobs {
			got = append(got, fmt.Sprintf("%s %d %d %v %v %v", job.Call, job.Script, job.BytesBilled, job.NeedsEvent, job.HasFailed, job.Tables()))
		}
		if want := []string{"c1 1 30 true false [p.d.t]", "c1 1 0 true false []", " 2 0 false true []"}; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
	hundred := "job_id,total_bytes_billed\n" + strings.Repeat("j,1\n", 100)
	if _, err := read(hundred, statement.Layout{}); err == nil || !strings.Contains(err.Error(), "--max_rows") {
		t.Errorf("an export that stops where bq does: %v", err)
	}
	must(read(hundred, statement.Layout{ExpectRows: 100}))
	if _, err := read(hundred, statement.Layout{ExpectRows: 101}); err == nil {
		t.Error("a row was missing, and nothing said so")
	}
}

func TestSetNumbersAsAMapWould(t *testing.T) {
	var set statement.Set
	numbers := map[string]int{}
	for i := range 5000 {
		text := strings.Repeat(fmt.Sprint(i*i%1999), i%3)
		want, had := numbers[text]
		if _, ok := set.Find(text); ok != had {
			t.Fatalf("Find(%q) is %v", text, ok)
		}
		if !had {
			want = len(numbers)
			numbers[text] = want
		}
		if n, isNew := set.Add(text); n != want || isNew == had || set.At(n) != text {
			t.Fatalf("Add(%q) is %d, %v", text, n, isNew)
		}
	}
}

// FuzzRead wants any bytes to give a refusal, or rows that are whole.
func FuzzRead(f *testing.F) {
	for _, seed := range []string{
		"x\nid;valor;dia\nA;R$ 1.234,50;31/01/2026\n\"B\";-2;2026-01-02T10:00:00Z\nTotal;;\n", `{"a":{"b":[{"id":1,"valor":1e2,"dia":"1 jan 2026"}]}}`, pixPage(0, 1, 1, "E1"),
		`{"job_id":"j","parent_job_id":"j","labels":[{"key":"trilha_call","value":"c"}],"total_bytes_billed":"1"}`, workbook(sheet{"A", [][]any{{"id", "valor", "dia"}, {"A", 1.5, 46000}}}),
	} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		for _, layout := range []statement.Layout{{}, {IDColumn: "id", AmountColumn: "valor", DateColumn: "dia", Rows: []string{"id!=x"}}} {
			s, err := statement.Read(bytes.NewReader(file), layout, brazil)
			if err != nil {
				if refusal.KindOf(err) == 0 {
					t.Fatalf("not a refusal: %v", err)
				}
				continue
			}
			var rows []statement.Row
			for n := range s.IDs.Len() {
				if rows = s.AppendRows(rows, n); s.IDs.At(n) == "" || !utf8.ValidString(s.IDs.At(n)) {
					t.Fatalf("the id %q", s.IDs.At(n))
				}
			}
			for _, row := range rows {
				if w, err := money.Read(row.Amount); row.Amount != "" && (err != nil || w.Plain('.') != row.Amount) {
					t.Fatalf("the amount %q", row.Amount)
				}
			}
			if len(rows) == 0 || len(rows) != s.Rows {
				t.Fatalf("%d rows, counted as %d", len(rows), s.Rows)
			}
		}
	})
}
