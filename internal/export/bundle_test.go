package export_test

import (
	"encoding/hex"
	"encoding/json/jsontext"
	"io/fs"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/api"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
	"github.com/trilha-audit/trilha/proof"
)

func verifySelection(s *st.Server, bundle fs.FS) proof.Report {
	trust := s.Trust()
	trust.Selection = true
	return proof.VerifyBundle(bundle, trust)
}

func contents(t *testing.T, bundle fs.FS) (all string) {
	t.Helper()
	st.Check(t, fs.WalkDir(bundle, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		data, err := fs.ReadFile(bundle, path)
		all += string(data)
		return err
	}))
	return all
}

func TestBundlesVerify(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Config(t))
	s.Record(st.Pix)
	earlier, earlierSize := s.Get("/v1/checkpoint").OK(), s.Size()
	s.Record(st.Event("unrelated", "login", "cli_1", `"ip":"203.0.113.7"`), st.Event("later", "login", "cli_8821"))

	for name, c := range map[string]struct {
		request   api.BundleRequest
		selection bool
		originals int64
	}{
		"full":                     {},
		"full, anchored":           {request: api.BundleRequest{Checkpoint: &earlier}},
		"full with originals":      {request: api.BundleRequest{Reveal: true, Reason: "case 12"}, originals: 3},
		"selection":                {selection: true},
		"selection, anchored":      {request: api.BundleRequest{Checkpoint: &earlier}, selection: true},
		"selection with originals": {request: api.BundleRequest{Reveal: true, Reason: "case 12"}, selection: true, originals: 2},
	} {
		t.Run(name, func(t *testing.T) {
			trust := s.Trust()
			want := proof.Report{Verdict: proof.Intact, Origin: trust.Key.Name(), Size: s.Size() + 1, Originals: c.originals}
			want.Records = want.Size
			var filters []string
			if trust.Selection = c.selection; c.selection {
				filters, want.Verdict, want.Records = []string{"actor=cli_8821"}, proof.Genuine, 2
			}
			if c.request.Checkpoint != nil {
				trust.Earlier, want.AttestedSize = []byte(earlier), earlierSize
			}
			bundle := s.In(t).Bundle(c.request, filters...)
			got := proof.VerifyBundle(bundle, trust)
			if want.Detail = got.Detail; !reflect.DeepEqual(got, want) {
				t.Errorf("got %+v, want %+v", got, want)
			}

			all := contents(t, bundle)
			for text, isWanted := range map[string]bool{
				"pix-88123": true, "unrelated": !c.selection, "12.ABC.345/01DE-35": c.request.Reveal, "Paga 2.300": c.request.Reveal,
				"203.0.113.7": c.request.Reveal && !c.selection,
			} {
				if strings.Contains(all, text) != isWanted {
					t.Errorf("having %q is %v", text, !isWanted)
				}
			}
			if verdict := proof.VerifyBundle(bundle, s.Trust()).Verdict; c.selection && verdict != proof.Incomplete {
				t.Errorf("taken for the whole log, it is %s", verdict)
			}
		})
	}

	if count := s.Post("/v1/bundle?action=login", "").Header.Get(api.RecordCountHeader); count != "2" {
		t.Errorf("the count is %q", count)
	}
	s.Post("/v1/bundle?action=nothing", "").Refused(http.StatusNotFound)
	if report := s.Post("/v1/verify", st.JSON(api.VerifyRequest{Checkpoint: &earlier})).As[proof.Report](); report.Verdict != proof.Intact || report.AttestedSize != earlierSize {
		t.Errorf("the live trail is %+v", report)
	}
}

func canonical(t *testing.T, text string) string {
	value := jsontext.Value(text)
	st.Check(t, value.Canonicalize(jsontext.CanonicalizeRawInts(false), jsontext.CanonicalizeRawFloats(false)))
	return string(value)
}

func TestRevealGivesBackTheEventAsSent(t *testing.T) {
	t.Parallel()
	s := st.Start(t, st.Config(t))
	for _, sent := range []string{
		st.Pix,
		st.Event("plain", "a", "x", `"proposal":{"big":9007199254740993,"price":2300.10,"html":"<a>&\u2028"}`),
		st.Event("keys", "a", "529.982.247-25", `"metadata":{"ana@example.com":{"a/b~c":"+55 11 98765-4321"},"ANA@example.com":1}`),
		st.Event("shapes", "a", "x", `"context":{"cpf":52998224725,"a/b":["bia@example.com",{"nome":"Bia Lima"}],"":"529.982.247-25"}`,
			`"personal":[1,null,{"a":true}]`, `"ip":"203.0.113.7"`, `"execution":{"result_hash":"ab12"}`, `"about":[{"id":"ana@example.com"}]`),
	} {
		path := "/v1/events/" + s.Record(sent)[0].EventID
		revealed := s.Post(path+"/reveal", `{"reason":"case 12"}`).As[trilha.Revealed]()
		if want := canonical(t, sent); string(revealed.Event) != want || len(revealed.Erased) > 0 {
			t.Errorf("got  %s\nwant %s", revealed.Event, want)
		}

		commitments := st.Decode[struct {
			Vault map[string]string `json:"vault"`
		}](t, s.Get(path).As[trilha.Entry]().Record).Vault
		for _, original := range revealed.Originals {
			salt, err := hex.DecodeString(original.Salt)
			if err != nil || proof.Commitment(salt, original.Value) != commitments[original.Pointer] {
				t.Errorf("%s does not open the record's commitment", original.Pointer)
			}
		}
		if len(revealed.Originals) != len(commitments) {
			t.Errorf("got %d originals for %d commitments", len(revealed.Originals), len(commitments))
		}
	}

	s.Record(st.Event("lossy", "a", "x", `"seen":["cli_9"]`, `"input":{"password":"hunter2","text":"hello"}`))
	want := canonical(t, st.Event("lossy", "a", "x", `"input":{"password":"[secret]","text":"hello"}`))
	if got := s.Post("/v1/events/lossy/reveal", `{"reason":"case 12"}`).As[trilha.Revealed]().Event; string(got) != want {
		t.Errorf("credentials and seen must stay gone: %s", got)
	}
}
