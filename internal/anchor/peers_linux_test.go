package anchor_test

import (
	"bytes"
	"crypto/ed25519"
	"crypto/sha256"
	"crypto/x509"
	"encoding/json/v2"
	"encoding/pem"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"github.com/trilha-audit/trilha/internal/anchor"
	"github.com/trilha-audit/trilha/internal/api"
	"github.com/trilha-audit/trilha/internal/findings"
	"github.com/trilha-audit/trilha/internal/pgtest"
	st "github.com/trilha-audit/trilha/internal/server/servertest"
	"github.com/trilha-audit/trilha/proof"
)

// A workshop is a folder in which other people's programs run.
type workshop struct {
	t   testing.TB
	dir string
}

func (w workshop) command(line string) *exec.Cmd {
	words := strings.Fields(line)
	cmd := exec.CommandContext(w.t.Context(), pgtest.Program(w.t, words[0]), words[1:]...)
	cmd.Dir = w.dir
	return cmd
}

func (w workshop) run(line string) string {
	w.t.Helper()
	output, err := w.command(line).CombinedOutput()
	if err != nil {
		w.t.Fatalf("%s: %v\n%s", line, err, output)
	}
	return string(output)
}

func (w workshop) start(line string) (pid int, log *st.Log) {
	cmd, log := w.command(line), new(st.Log)
	cmd.Stderr = log
	st.Check(w.t, cmd.Start())
	w.t.Cleanup(func() { _ = cmd.Wait() }) // The end of the test's context has killed it.
	return cmd.Process.Pid, log
}

func (w workshop) write(name string, data []byte) {
	st.Check(w.t, os.WriteFile(filepath.Join(w.dir, name), data, 0o600))
}

// litewitness has an Ed25519 key.
func litewitness(t testing.TB, trailKey string) peer {
	w := workshop{t, t.TempDir()}
	public, private, _ := ed25519.GenerateKey(nil)
	w.write("w.pem", pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(private))}))
	return w.startLitewitness(fmt.Sprintf("%x", sha256.Sum256(public)), trailKey)
}

func litewitnessWithMLDSA(t testing.TB, trailKey string) peer {
	w := workshop{t, t.TempDir()}
	return w.startLitewitness(regexp.MustCompile(`SHA256:[\w+/]+`).FindString(w.run("witnessctl gen-witness-key -name lite.example -key-file w.pem")), trailKey)
}

func (w workshop) startLitewitness(fingerprint, trailKey string) peer {
	origin, _, _ := strings.Cut(trailKey, "+")
	w.run("witnessctl add-log -origin " + origin)
	w.run("witnessctl add-key -origin " + origin + " -key " + trailKey)
	w.start("liteagent -key-file w.pem")
	eventually(w.t, "the agent listens", func() bool { _, err := os.Stat(filepath.Join(w.dir, "litewitness.sock")); return err == nil })
	pid, log := w.start("litewitness -name lite.example -listen 127.0.0.1:0 -key " + fingerprint)
	p := peer{party: new(party)}
	eventually(w.t, "litewitness listens", func() bool {
		p.url, p.publicKey = addressOf(pid), regexp.MustCompile(`lite\.example\+[\w+/=]+`).FindString(log.String())
		return p.url != "" && p.publicKey != ""
	})
	return p
}

// addressOf is for a program that does not say which port it was given.
func addressOf(pid int) string {
	files, _ := must(procfs.NewProc(pid)).FileDescriptorTargets()
	for _, socket := range must(must(procfs.NewDefaultFS()).NetTCP()) { //nolint:staticcheck // Netlink is for many sockets, and would be a dependency.
		if slices.Contains(files, fmt.Sprintf("socket:[%d]", socket.Inode)) {
			return fmt.Sprint("http://127.0.0.1:", socket.LocalPort)
		}
	}
	return ""
}

var witnesses = map[string]func(testing.TB, string) peer{"litewitness": litewitness, "ours": func(t testing.TB, key string) peer { return ourWitness(t, key) }}

func TestWitnessesCosignAsAQuorum(t *testing.T) {
	cfg := st.Config(t)
	key := create(t, cfg)
	lite, ours := litewitnessWithMLDSA(t, key), ourWitness(t, key)
	s := st.Start(t, with(cfg, lite.target(onRequest), ours.target(onRequest)))
	pay(s, "a", 3)
	publish(s)
	pay(s, "b", 3)
	both := proof.Options{Witnesses: must(proof.ParsePolicy(fmt.Sprintf("witness a %s\nwitness b %s\ngroup g all a b\nquorum g", lite.publicKey, ours.publicKey)))}
	if report := wantBundle(s, both, proof.Intact, "attested by witness lite.example and witness ours.example."); report.AttestedSize != report.Size {
		t.Errorf("the export's own checkpoint was not cosigned: %+v", report)
	}
	wantBundle(s, both, proof.Genuine, "attested by witness", "actor=ana")

	// What was kept goes into a bundle even when no witness is asked.
	s.Stop()
	wantBundle(st.Start(t, cfg), both, proof.Intact, "later ones rest on the operator's key alone")
}

func TestAWitnessAloneExposesTheHolderOfTheKey(t *testing.T) {
	for name, start := range witnesses {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cfg := st.EmbeddedConfig(t)
			w := start(t, create(t, cfg))
			s := st.Start(t, with(cfg, w.target(onRequest)))
			publish(s)
			s.Stop()
			older := copyOf(t, cfg)
			s = st.Start(t, with(cfg, w.target(onRequest)))
			pay(s, "true", 10)
			s.Stop()

			wantRefused := func(says string) {
				t.Helper()
				if _, err := st.TryStart(t, with(older, w.target(onRequest))); !strings.Contains(fmt.Sprint(err), says) {
					t.Fatalf("the start gave %v, want %q", err, says)
				}
			}
			// Two hours on, the auditor checks a bundle that was made with the witness left out.
			auditor := proof.Options{Witnesses: w.policy(), Now: time.Now().Add(2 * time.Hour)}
			wantRefused("records, and the log has only")
			forged := st.Start(t, older)
			wantBundle(forged, auditor, proof.Incomplete, "still lack the cosignatures")
			pay(forged, "false", 30)
			wantBundle(forged, proof.Options{}, proof.Intact, "rests on the operator's key alone")
			wantBundle(forged, auditor, proof.Incomplete, "still lack the cosignatures")
			forged.Stop()
			wantRefused("are not those that witness")

			wantBundle(st.Start(t, with(cfg, w.target(onRequest))), auditor, proof.Intact, "attested by witness")
			if w.dir != "" && len(must(filepath.Glob(w.dir+"/conflicts/*/*/offered.checkpoint"))) != 1 {
				t.Error("the witness kept no evidence")
			}
		})
	}
}

func TestAWitnessThatWasDownAtTheStartExposesAnOlderCopy(t *testing.T) {
	cfg := st.EmbeddedConfig(t)
	w := ourWitness(t, create(t, cfg))
	older := copyOf(t, cfg)
	s := st.Start(t, with(cfg, w.target(onRequest)))
	pay(s, "true", 20)
	s.Stop()

	w.isHanging.Store(true)
	s = st.Start(t, with(older, w.target(100*time.Millisecond)))
	w.recover()
	eventually(t, "it is a finding", func() bool { return openFindings(s, findings.Integrity) == 1 })
	if report := s.Post("/v1/verify", "{}").As[proof.Report](); report.Verdict.ExitCode() != 1 || !strings.Contains(report.Detail, "witness ours.example knows") {
		t.Errorf("verify says %+v", report)
	}
}

// openSSL is a timestamp authority whose root is the file tsa.crt.
func openSSL(t *testing.T) (w workshop, url string, roots *x509.CertPool) {
	w = workshop{t, t.TempDir()}
	w.run("openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=tsa -keyout tsa.key -out tsa.crt -addext extendedKeyUsage=critical,timeStamping")
	w.write("tsa.cnf", []byte("[tsa]\ndefault_tsa=t\n[t]\nserial=serial\nsigner_cert=tsa.crt\nsigner_key=tsa.key\nsigner_digest=sha256\ndefault_policy=1.2.3.4\ndigests=sha256\n"))
	var one sync.Mutex
	p := startParty(t, http.HandlerFunc(func(out http.ResponseWriter, r *http.Request) {
		one.Lock()
		defer one.Unlock()
		query, _ := io.ReadAll(r.Body)
		w.write("query", query)
		response, _ := w.command("openssl ts -reply -config tsa.cnf -queryfile query").Output() // The server refuses an empty one.
		_, _ = out.Write(response)
	}))
	return w, p.url, must(proof.ParseRoots(st.ReadFile(t, w.dir, "tsa.crt")))
}

func TestOpenSSLIssuesOurTimestampsAndVerifiesThem(t *testing.T) {
	w, url, roots := openSSL(t)
	s := st.Start(t, with(st.Config(t), anchor.NewAuthority(url, roots, onRequest)))
	for _, prefix := range []string{"a", "b"} {
		pay(s, prefix, 2)
		publish(s)
	}
	report := wantBundle(s, proof.Options{TimestampRoots: roots}, proof.Intact, "attested by a timestamp.")
	if spans := report.Outside.ExistedBy; len(spans) < 3 || spans[len(spans)-1].Last != report.Size-1 {
		t.Errorf("the records existed by %+v", spans)
	}
	wantBundle(s, proof.Options{TimestampRoots: authority.Roots}, proof.Altered, "not one that the given roots certify")
	s.Record(st.Event("alone", "pay", "bia"))
	if report = wantBundle(s, proof.Options{TimestampRoots: roots}, proof.Genuine, "", "actor=bia"); len(report.Outside.ExistedBy) != 1 {
		t.Errorf("a selection of one record has the timestamps %+v", report.Outside.ExistedBy)
	}

	checked := 0
	for text := range bytes.Lines(must(fs.ReadFile(s.Bundle(api.BundleRequest{}), "anchors/timestamps.jsonl"))) {
		var line struct {
			Checkpoint string `json:"checkpoint"`
			Response   []byte `json:"response"`
		}
		st.Check(t, json.Unmarshal(text, &line))
		w.write("checkpoint", []byte(line.Checkpoint))
		w.write("response", line.Response)
		checked += strings.Count(w.run("openssl ts -verify -data checkpoint -in response -CAfile tsa.crt"), "Verification: OK")
	}
	if checked < 3 {
		t.Errorf("OpenSSL verified %d timestamps", checked)
	}
}

func TestATimestampAloneExposesARewrite(t *testing.T) {
	_, url, roots := openSSL(t)
	// To pass for the true history, the new one needs its dates.
	cfg, backdated := st.Config(t), new(clock)
	cfg.Now = backdated.now
	backdated.pass(-3 * time.Hour)
	s := st.Start(t, cfg)
	pay(s, "false", 3)
	s.Stop()
	backdated.pass(3 * time.Hour)
	s = st.Start(t, with(cfg, anchor.NewAuthority(url, roots, onRequest)))
	wantBundle(s, proof.Options{}, proof.Intact, "")
	wantBundle(s, proof.Options{TimestampRoots: roots}, proof.Incomplete, "went without a timestamp")
	wantBundle(s, proof.Options{TimestampRoots: roots}, proof.Incomplete, "went without a timestamp", "actor=ana")
}

func TestTheAuditorsPageChecksEvidenceWithStockTools(t *testing.T) {
	pgtest.Program(t, "jq")
	pgtest.Program(t, "xxd")
	cfg := st.Config(t)
	lite := litewitness(t, create(t, cfg))
	w, url, roots := openSSL(t)
	s := st.Start(t, with(cfg, lite.target(onRequest), anchor.NewAuthority(url, roots, onRequest)))
	for i := range 3 {
		pay(s, fmt.Sprint(i, "-"), i)
		publish(s)
	}
	bundle := s.Bundle(api.BundleRequest{})
	st.Check(t, os.CopyFS(w.dir, bundle))
	_, script, _ := strings.Cut(st.ReadFile(t, "../../docs/auditing.md"), "```bash\n")
	script, _, _ = strings.Cut(script, "```")
	w.write("script", []byte(script))
	w.write("witness.pub", []byte(lite.publicKey))

	printed := w.run("env WITNESS=witness.pub ROOTS=tsa.crt bash script")
	size := must(proof.ParseCheckpoint(must(fs.ReadFile(bundle, "checkpoint")))).Size
	for _, want := range []string{"were witnessed at", "existed by"} {
		if strings.Count(printed, want) < 2 || !strings.Contains(printed, fmt.Sprintf("The first %d records %s", size, want)) {
			t.Errorf("it printed\n%s", printed)
		}
	}
	wantFailure := func(settings, says string) {
		t.Helper()
		if output, err := w.command("env " + settings + " bash script").CombinedOutput(); err == nil || !strings.Contains(string(output), says) {
			t.Errorf("%s: got %v and %s, want %q", settings, err, output, says)
		}
	}
	w.write("other.pub", []byte("lite.example+"+strings.SplitN(ourWitness(t, s.Get("/v1/trails").As[api.TrailList]().Trails[0].PublicKey).publicKey, "+", 2)[1]))
	wantFailure("WITNESS=other.pub", "FAILED: the cosignature")
	w.write("absent.pub", []byte(ourWitness(t).publicKey))
	wantFailure("WITNESS=absent.pub", "FAILED: this witness has cosigned nothing")
	other, _, _ := openSSL(t)
	wantFailure("ROOTS="+other.dir+"/tsa.crt", "FAILED: a timestamp")
	w.write("checkpoint", fmt.Appendf(nil, "%s\n%d\n%s\n", s.Trust().Key.Name(), size, proof.Hash{}))
	wantFailure("WITNESS=witness.pub", "FAILED: the log does not extend")
	wantFailure("ROOTS=tsa.crt", "FAILED: the log does not extend")
}
