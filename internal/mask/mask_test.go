package mask

import (
	"maps"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/jsontree"
)

// readable shows the normalised value where the pseudonym would be.
func readable(id Identifier) string { return id.Value }

func fieldPaths(t reflect.Type, prefix string) (paths []string) {
	for _, field := range reflect.VisibleFields(t) {
		if field.Anonymous {
			continue
		}
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		inner := field.Type
		if inner.Kind() == reflect.Slice {
			inner = inner.Elem()
		}
		if inner.Kind() == reflect.Struct && inner != reflect.TypeFor[time.Time]() {
			paths = append(paths, fieldPaths(inner, prefix+name+".")...)
		} else {
			paths = append(paths, prefix+name)
		}
	}
	return paths
}

func TestEveryFieldHasATreatment(t *testing.T) {
	want := slices.Sorted(slices.Values(fieldPaths(reflect.TypeFor[trilha.Event](), "")))
	if got := slices.Sorted(maps.Keys(treatments)); !slices.Equal(got, want) {
		t.Errorf("treatments has\n%v\nand the event has\n%v", got, want)
	}
}

func TestEvent(t *testing.T) {
	for _, c := range []struct {
		name, sent, record string
		// changes are "pointer original mentions".
		changes  []string
		mentions string
	}{
		{
			name:   "evidence is not scanned",
			sent:   `{"action":"a@example.com","model":"b@example.com","versions":{"senha":"1"},"execution":{"amount":"4532133164175562"}}`,
			record: `{"action":"a@example.com","execution":{"amount":"4532133164175562"},"model":"b@example.com","versions":{"senha":"1"}}`,
		},
		{
			name:   "vaulted fields keep mentions and lose credentials",
			sent:   `{"input":"51204032637","ip":"192.0.2.1","personal":{"a":"11972502069","senha":1},"execution":{"result_hash":"ab"}}`,
			record: `{"execution":{"result_hash":"[vault]"},"input":"[vault]","ip":"[vault]","personal":"[vault]"}`,
			changes: []string{`/execution/result_hash "ab" `, `/input "51204032637" 51204032637`, `/ip "192.0.2.1" `,
				`/personal {"a":"11972502069","senha":"[secret]"} +5511972502069`},
			mentions: "+5511972502069 51204032637",
		},
		{
			name:     "seen becomes mentions",
			sent:     `{"seen":["cli_8821"," cli_8821 ","838.848.029-41","83884802941","user:Ana@example.com","","[cpf:k3f9a27qm2xd4t8b]"]}`,
			record:   `{}`,
			mentions: "83884802941 ana@example.com cli_8821 user:Ana@example.com",
		},
		{
			name:   "a credential alone is no change",
			sent:   `{"metadata":{"password":"a@example.com","Bearer abc123def":1,"Bearer abc123deg":2}}`,
			record: `{"metadata":{"Bearer [secret]":1,"Bearer [secret]#2":2,"password":"[secret]"}}`,
		},
		{
			name:     "an original has no credential",
			sent:     `{"rationale":"a@example.com password=x1 ok","metadata":{"endereco":"Rua A, Bearer abc123def"}}`,
			record:   `{"metadata":{"endereco":"[personal]"},"rationale":"[email:a@example.com] password=[secret] ok"}`,
			changes:  []string{`/metadata/endereco "Rua A, Bearer [secret]" `, `/rationale "a@example.com password=[secret] ok" a@example.com`},
			mentions: "a@example.com",
		},
		{
			name:     "an object with a masked key is committed whole",
			sent:     `{"context":{"a/b":{"+442079460958":{"cpf":14204286089},"+44 20 7946 0958":2,"z":3}}}`,
			record:   `{"context":{"a/b":{"[phone:+442079460958]":2,"[phone:+442079460958]#2":{"cpf":"[cpf:14204286089]"},"z":3}}}`,
			changes:  []string{`/context/a~1b {"+44 20 7946 0958":2,"+442079460958":{"cpf":14204286089},"z":3} +442079460958 14204286089`},
			mentions: "+442079460958 14204286089",
		},
		{
			name:   "a caller's mask is no mention",
			sent:   `{"actor":{"id":"[cpf:k3f9a27qm2xd4t8b]"},"rationale":"[cpf:k3f9a27qm2xd4t8b]"}`,
			record: `{"actor":{"id":"[cpf:k3f9a27qm2xd4t8b]"},"rationale":"[cpf:k3f9a27qm2xd4t8b]"}`,
		},
		{
			name:   "a tool call's id survives its name",
			sent:   `{"proposal":{"id":"call_1","name":"change_password"}}`,
			record: `{"proposal":{"id":"call_1","name":"change_password"}}`,
		},
	} {
		t.Run(c.name, func(t *testing.T) {
			event := parse(t, c.sent)
			result := Event(event, readable)
			var changes []string
			for _, change := range result.Changes {
				changes = append(changes, change.Pointer+" "+string(change.Original)+" "+strings.Join(change.Mentions, " "))
			}
			if got := canonical(event); got != c.record {
				t.Errorf("record %s\nwant   %s", got, c.record)
			}
			if !slices.Equal(changes, c.changes) {
				t.Errorf("changes %q\nwant    %q", changes, c.changes)
			}
			if got := strings.Join(result.Mentions, " "); got != c.mentions {
				t.Errorf("mentions %q, want %q", got, c.mentions)
			}
			checkInvariants(t, nil, c.sent)
		})
	}
}

func TestIDs(t *testing.T) {
	const key = "8fb2594d-2cc0-4704-b14b-701ba0ca587c"
	// An empty result means that the id stays.
	for _, c := range []struct{ kind, id, asSubject, asFlow string }{
		{"user", "cli_8821", "", ""},
		{"user", "83884802941", "[cpf:83884802941]", ""},
		{"user", "83884802940", "", ""},
		{"cpf", "83884802940", "[cpf:83884802940]", ""},
		{"order", "83884802941", "", ""},
		{"order", "838.848.029-41", "[cpf:83884802941]", "[cpf:83884802941]"},
		{"company", "Z0T51HH2000141", "[cnpj:Z0T51HH2000141]", ""},
		{"user", "user:Ana@example.com", "user:[email:ana@example.com]", "user:[email:ana@example.com]"},
		{"user", "cpf-83884802941", "cpf-[cpf:83884802941]", "cpf-[cpf:83884802941]"},
		{"user", "pix-83884802941", "", ""},
		{"user", "11972502069", "", ""},
		{"user", "11 97250-2069", "[phone:+5511972502069]", ""},
		{"phone", "11972502069", "[phone:+5511972502069]", ""},
		{"user", "whatsapp:+5511972502069", "whatsapp:[phone:+5511972502069]", "whatsapp:[phone:+5511972502069]"},
		{"payment", key, "", ""},
		{"pix_key", key, "[pix_key:" + key + "]", ""},
		{"payment", "4532133164175562", "", ""},
		{"card", "4532133164175562", "[card:4532133164175562]", ""},
		{"user", "4532 1331 6417 5562", "[card:4532133164175562]", "[card:4532133164175562]"},
		{"service", "api_key:billing", "", ""},
	} {
		event := parse(t, `{"about":[{"type":"`+c.kind+`","id":"`+c.id+`"}],"correlation_id":"`+c.id+`"}`)
		Event(event, readable)
		for pointer, want := range map[string]string{"/about/0/id": c.asSubject, "/correlation_id": c.asFlow} {
			if want == "" {
				want = c.id
			}
			if got := event.At(pointer).Text; got != want {
				t.Errorf("%s %s at %s became %s, want %s", c.kind, c.id, pointer, got, want)
			}
			if spellings := (*Rules)(nil).Spellings(c.id, readable); !slices.Contains(spellings, want) {
				t.Errorf("%s is not among %q", want, spellings)
			}
		}
		if _, got := Unmistakable(c.id); got != (c.asFlow != "") {
			t.Errorf("Unmistakable(%s) is %v", c.id, got)
		}
	}
}

func TestEverySpellingIsOneIdentifier(t *testing.T) {
	for want, spellings := range map[Identifier][]string{
		{CPF, "04848986982"}: {"048.489.869-82", "04848986982", "4848986982", " 048 489 869 82\n", "048489869-82",
			"048.489.869 - 82", "048%2E489%2E869%2D82", "０４８.４８９.８６９－８２", "048.489\u200b.869\u201182"},
		{CNPJ, "12ABC34501DE35"}:     {"12.ABC.345/01DE-35", "12abc34501de35", "12 ABC 345 01DE 35", "12.abc.345%2F01de-35"},
		{CNPJ, "07324741000177"}:     {"07.324.741/0001-77", "7324741000177", "07324741/0001-77", "07 324 741 0001 77"},
		{Email, "ana+x@example.com"}: {"Ana+X@Example.COM", "ana%2Bx%40example.com", "ana%252Bx%2540example.com"},
		{Phone, "+5511972502069"}: {"+55 11 97250-2069", "(11) 97250-2069", "11972502069", "5511972502069", "011 9 7250 2069",
			"0 21 11 97250-2069", "+55 (011) 97250.2069", "(+55) 11972502069", "%2B5511972502069", "0055 11 972 502 069"},
		{Phone, "+554131082101"}:                         {"(41) 3108-2101", "4131082101", "+55 41 3108 2101"},
		{Phone, "+442079460958"}:                         {"+44 20 7946 0958", "+44 (0)20 7946-0958", "+442079460958"},
		{Card, "4532133164175562"}:                       {"4532 1331 6417 5562", "4532133164175562", "4532.1331.6417.5562"},
		{IBAN, "DE84518658690138681943"}:                 {"de84 5186 5869 0138 6819 43", "DE84518658690138681943"},
		{PixKey, "89a4972f-b328-4e6d-86c0-c5fab0ffb831"}: {"89A4972F-B328-4E6D-86C0-C5FAB0FFB831"},
		{CPF, "29799006309"}: {"00020126330014br.gov.bcb.pix011129799006309520400005303986540558.005802BR" +
			"5914MARISA TOLVANE6008CURITIBA62070503***63042ABD"},
	} {
		for _, spelling := range spellings {
			if readings := Identify(spelling); !slices.Contains(readings, want) || readings[len(readings)-1].Kind != ID {
				t.Errorf("Identify(%q) = %v, want %v and an ID last", spelling, readings, want)
			}
			event := &jsontree.Node{Kind: jsontree.Object, Items: []jsontree.Node{{Kind: jsontree.Object, Key: "metadata"}}}
			event.Items[0].Set(string(want.Kind), jsontree.NewString(spelling))
			Event(event, readable)
			if got := strings.TrimSpace(event.TextAt("metadata", string(want.Kind))); got != maskOf(want.Kind, want.Value) {
				t.Errorf("%q became %q, want %v", spelling, got, want)
			}
		}
	}
}

func TestIdentify(t *testing.T) {
	for term, want := range map[string][]Identifier{
		"11984927914":           {{CPF, "11984927914"}, {Phone, "+5511984927914"}, {ID, "11984927914"}},
		" cli_8821 ":            {{ID, "cli_8821"}},
		"(11) 98492-7914":       {{Phone, "+5511984927914"}, {ID, "(11) 98492-7914"}},
		"Ana <ana@example.com>": {{Email, "ana@example.com"}, {ID, "Ana <ana@example.com>"}},
	} {
		if got := Identify(term); !slices.Equal(got, want) {
			t.Errorf("Identify(%q) = %v, want %v", term, got, want)
		}
	}
}

func TestWithoutAPseudonym(t *testing.T) {
	if got := Text("cpf 838.848.029-41, a@example.com", none); got != "cpf [cpf], [email]" {
		t.Errorf("Text gave %s", got)
	}
	if got := (*Rules)(nil).Spellings("user:a@example.com", none); !slices.Equal(got, []string{"user:a@example.com"}) {
		t.Errorf("Spellings gave %q", got)
	}
	if result := Event(parse(t, `{"rationale":"a@example.com"}`), none); len(result.Changes) != 1 || result.Mentions != nil {
		t.Errorf("Event gave %+v", result)
	}
}

func TestACallersKeyIsNeverRenamed(t *testing.T) {
	event := parse(t, `{"context":{"A@example.com":1,"a@example.com":2,"[email]":3,"[email]#2":4}}`)
	Event(event, none)
	if got, want := canonical(event), `{"context":{"[email]":3,"[email]#2":4,"[email]#3":1,"[email]#4":2}}`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestParseMask(t *testing.T) {
	for term, want := range map[string]string{
		"[cpf:k3f9a27qm2xd4t8b]": "k3f9a27qm2xd4t8b", " [pix_key:k3f9a27qm2xd4t8b] ": "k3f9a27qm2xd4t8b",
		"[cpf]": "", "[cpf:short]": "", "[nome:k3f9a27qm2xd4t8b]": "", "cpf:k3f9a27qm2xd4t8b": "", "[cpf:K3F9A27QM2XD4T8B]": "",
	} {
		if got, ok := ParseMask(term); got != want || ok != (want != "") {
			t.Errorf("ParseMask(%q) = %q, %v", term, got, ok)
		}
	}
}

// The credentials are put together here so that no scanner takes them for real.
func TestCredentialsByShape(t *testing.T) {
	const body = "EXAMPLE0fake0EXAMPLE0fake0EXAMPLE0fa"
	pem := func(edge string) string { return "-----" + edge + " RSA PRIVATE" + " KEY-----" }
	credentials := []string{"AKIA" + "EXAMPLEFAKEEXAMP", "ASIA" + "0EXAMPLE0FAKE000", "$aact_" + body + "==",
		"trilha_" + "bank-2_EXAMPLE2FAKE2EXAMPLE2FAKE2", "xoxb-" + "12-34-" + body, "sk-ant-" + "api03-" + body, "APP_USR-" + "4532133164175562-010527-" + body,
		pem("BEGIN") + "\n" + body + "\n" + pem("END"), pem("BEGIN") + `\n` + body + `\n` + pem("END")}
	for prefix := range strings.FieldsSeq("ghp_ gho_ ghs_ github_pat_ glpat- AIza xoxp- sk_live_ rk_live_ sk-proj-") {
		credentials = append(credentials, prefix+body)
	}
	for _, credential := range credentials {
		for _, around := range []string{"§", "used § twice", `{"k":"§"}`, "k=§&v=1", "key_§"} {
			got := Text(strings.Replace(around, "§", credential, 1), hashed)
			if want := strings.Replace(around, "§", secretMask, 1); got != want {
				t.Errorf("%s gave %s, want %s", credential, got, want)
			}
		}
	}
	if got := Text("key: "+pem("BEGIN")+"\n"+body, hashed); got != "key: [secret]" {
		t.Errorf("a key that was cut short gave %s", got)
	}
	if public := "-----BEGIN PUBLIC KEY-----\n" + body; Text(public, hashed) != public {
		t.Error("a public key was masked")
	}
}

func TestPointersStayInProportion(t *testing.T) {
	list := func(item string, n int) string { return "[" + strings.Repeat(item+",", n-1) + item + "]" }
	for name, c := range map[string]struct {
		proposal string
		changes  int
	}{
		"a list of people":  {list(`{"cpf":"838.848.029-41"}`, 1000), 1000},
		"very many people":  {list(`"838.848.029-41"`, 50_000), 1},
		"many small values": {`{"nome":` + list("1", 1000) + `}`, 1},
		"a long key":        {`{"` + strings.Repeat("k", 100_000) + `":` + list(`"a@example.com"`, 1000) + `}`, 1},
	} {
		sent := `{"proposal":` + c.proposal + `}`
		if got := len(Event(parse(t, sent), hashed).Changes); got != c.changes {
			t.Errorf("%s: %d changes, want %d", name, got, c.changes)
		}
		checkInvariants(t, nil, sent)
	}
}
