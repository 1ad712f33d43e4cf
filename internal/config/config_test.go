package config

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

const everyKey = `data: data
listen: 0.0.0.0:8443
time_zone: America/Sao_Paulo
tls:
  cert: tls/cert.pem
  key: /etc/trilha/key.pem
behind_tls_proxy: true
confidential_actions: [aml.*]
trails:
  cards:
    confidential_actions:
      - block_card
`

func writeFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "trilha.yaml")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func mustLoad(t *testing.T, path string, environ ...string) Config {
	t.Helper()
	c, err := Load(path, environ)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

func TestNothingSetGivesTheDefaults(t *testing.T) {
	paths := []string{"", writeFile(t, ""), writeFile(t, "# later\n"), writeFile(t, "---\n"), writeFile(t, "data:\ntls:\n")}
	for _, path := range paths {
		if got := mustLoad(t, path, "TRILHA_DATA=", "HOME=/"); !reflect.DeepEqual(got, Default()) {
			t.Errorf("got %+v, want the defaults", got)
		}
	}
}

func TestFileAsPeopleSaveIt(t *testing.T) {
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(everyKey)
	if err != nil {
		t.Fatal(err)
	}
	for name, text := range map[string]string{
		"plain": everyKey, "BOM": "\ufeff" + everyKey, "CRLF": strings.ReplaceAll(everyKey, "\n", "\r\n"), "UTF-16": utf16,
	} {
		t.Run(name, func(t *testing.T) {
			path := writeFile(t, text)
			got := mustLoad(t, path)
			if zone := got.TimeZone.String(); zone != "America/Sao_Paulo" {
				t.Errorf("time zone is %s", zone)
			}
			dir := filepath.Dir(path)
			want := Config{
				Data: filepath.Join(dir, "data"), Listen: "0.0.0.0:8443", TimeZone: got.TimeZone,
				TLSCert: filepath.Join(dir, "tls/cert.pem"), TLSKey: "/etc/trilha/key.pem", BehindTLSProxy: true,
				Confidential: []string{"aml.*"}, Trails: map[string]Trail{"cards": {Confidential: []string{"block_card"}}},
			}
			if !reflect.DeepEqual(got, want) {
				t.Errorf("got  %+v\nwant %+v", got, want)
			}
		})
	}
}

func TestEnvironmentBeatsFile(t *testing.T) {
	got := mustLoad(t, "", "TRILHA_CONFIG="+writeFile(t, everyKey),
		"TRILHA_DATA=elsewhere", "TRILHA_LISTEN=[::1]:9", "TRILHA_TIME_ZONE=UTC", "TRILHA_TLS_CERT=c", "TRILHA_TLS_KEY=k",
		"TRILHA_BEHIND_TLS_PROXY=false", "TRILHA_CONFIDENTIAL_ACTIONS=a, b.*")
	if got.Data != "elsewhere" || got.Listen != "[::1]:9" || got.TimeZone.String() != "UTC" ||
		got.TLSCert != "c" || got.TLSKey != "k" || got.BehindTLSProxy {
		t.Errorf("got %+v", got)
	}
	for trail, want := range map[string][]string{"main": {"a", "b.*"}, "cards": {"a", "b.*", "block_card"}} {
		if actions := got.ConfidentialActions(trail); !slices.Equal(actions, want) {
			t.Errorf("confidential in %s: got %q, want %q", trail, actions, want)
		}
	}
}

func TestPathBeatsTrilhaConfig(t *testing.T) {
	if got := mustLoad(t, writeFile(t, "listen: :1"), "TRILHA_CONFIG=absent.yaml"); got.Listen != ":1" {
		t.Errorf("listen is %q", got.Listen)
	}
}

func TestRefusals(t *testing.T) {
	for _, test := range []struct{ file, env, want string }{
		{file: "data: d\n\nlisen: :1", want: `line 3: unknown key "lisen"; the keys here are actions, alerts, anchors, archive,`},
		{file: "tls:\n  certificate: c", want: `line 2: unknown key "tls.certificate"; the keys here are cert, key`},
		{file: "trails:\n  a:\n    listen: :1", want: `line 3: unknown key "trails.a.listen"`},
		{file: "trails:\n  Main: {}", want: "line 2: trails.Main: a trail's name"},
		{file: "data: a\ndata: b", want: "line 2: data: already set on line 1"},
		{file: "data: a\n---\ndata: b", want: "line 2: a second YAML document"},
		{file: "data: ~/trilha", want: "line 1: data: only a shell expands ~"},
		{file: "data: [a]", want: "line 1: data: expected one value"},
		{file: "data=a", want: "line 1: expected lines of the form key: value"},
		{file: "data: 'a", want: "not valid YAML"},
		{file: "listen: 7420", want: `line 1: listen: "7420" is not a host and a port`},
		{file: "time_zone: Brasilia", want: `line 1: time_zone: "Brasilia" is not a known time zone`},
		{file: "behind_tls_proxy: maybe", want: "line 1: behind_tls_proxy: expected true or false"},
		{file: "confidential_actions: a, b", want: "line 1: confidential_actions: expected a list"},
		{file: "confidential_actions:\n- a\n- a*b", want: `line 3: confidential_actions: "a*b" must be one action, which may end in *`},
		{file: "confidential_actions:\n- aml.report, aml.freeze", want: `"aml.report, aml.freeze" must be one action`},
		{file: "tls: {cert: c}", want: "set both tls.cert and tls.key"},
		{env: "TRILHA_LISTEN=http://localhost:1", want: "TRILHA_LISTEN: "},
		{env: "TRILHA_TIME_ZONE=-03:00", want: "TRILHA_TIME_ZONE: "},
		{env: "TRILHA_BEHIND_TLS_PROXY=sim", want: "neither true nor false"},
		{env: "TRILHA_CONFIDENTIAL_ACTIONS=a,,b", want: "must be one action"},
	} {
		_, err := Load(writeFile(t, test.file), []string{test.env})
		if err == nil || !strings.Contains(err.Error(), test.want) {
			t.Errorf("%q %s: got %v, want %s", test.file, test.env, err, test.want)
		}
	}
	if _, err := Load("absent.yaml", nil); err == nil || !strings.Contains(err.Error(), "absent.yaml") {
		t.Errorf("a missing file: got %v", err)
	}
}

func TestAMisspeltVariableIsWarnedOf(t *testing.T) {
	c, err := Load("", []string{"TRILHA_CONFIDENTIAL_ACTION=aml.*", "TRILHA_SERVICE_HOST=x", "TRILHA_DATA=d", "HOME=h"})
	if err != nil || len(c.Warnings) != 1 || !strings.Contains(c.Warnings[0], "did you mean TRILHA_CONFIDENTIAL_ACTIONS?") {
		t.Errorf("got %q, %v", c.Warnings, err)
	}
}
