package archive_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/minio/minio-go/v7"

	"github.com/trilha-audit/trilha"
	"github.com/trilha-audit/trilha/internal/archive"
	"github.com/trilha-audit/trilha/internal/retention"
	"github.com/trilha-audit/trilha/internal/s3test"
	"github.com/trilha-audit/trilha/internal/trail"
	tt "github.com/trilha-audit/trilha/internal/trail/trailtest"
	"github.com/trilha-audit/trilha/proof"
)

// A world is a trail and the bucket that it is archived to.
type world struct {
	*testing.T
	archive.Archiver
	s3     s3test.Bucket
	opts   trail.Options
	trail  *trail.Trail
	keeper *retention.Keeper
}

var officer = trilha.Actor{ID: "officer"}

func newWorld(t *testing.T) *world {
	t.Parallel()
	return worldOf(t, s3test.New(t, true), tt.Options(t), tt.Create)
}

func worldOf(t *testing.T, s3 s3test.Bucket, opts trail.Options, open func(testing.TB, trail.Options) *trail.Trail) *world {
	w := &world{T: t, s3: s3, opts: opts, trail: open(t, opts)}
	var err error
	w.keeper, err = retention.New(t.Context(), w.trail, retention.Options{})
	tt.Must(t, err)
	w.Bucket, err = archive.Open(s3.Settings)
	tt.Must(t, err)
	w.Keeps = w.keeper.Keeps
	return w
}

func event(id, action, actor string) string {
	return fmt.Sprintf(`{"event_id":%q,"action":%q,"actor":{"id":%q}}`, id, action, actor)
}

func (w *world) archive(events ...string) {
	w.Helper()
	if len(events) > 0 {
		tt.Append(w, w.trail, events...)
	}
	_, err := w.Publish(w.Context(), w.trail, w.trail.Head())
	tt.Must(w, err)
}

func (w *world) verify(want proof.Verdict, earlier []byte) proof.Report {
	w.Helper()
	key, err := proof.ParseKey(w.opts.Keys.Public)
	tt.Must(w, err)
	report, err := w.Bucket.Verify(w.Context(), proof.Options{Key: key, Earlier: earlier})
	if err != nil || report.Verdict != want {
		w.Fatalf("got %+v, %v; want %s", report, err, want)
	}
	return report
}

// wantWhole wants the bucket alone to give the trail's root.
func (w *world) wantWhole() proof.Report {
	w.Helper()
	report := w.verify(proof.Intact, w.trail.Head().Signed)
	if report.Size != w.trail.Head().Size {
		w.Fatalf("the archive has %d entries of %d", report.Size, w.trail.Head().Size)
	}
	return report
}

func (w *world) text(o minio.ObjectInfo) string {
	w.Helper()
	body, err := w.s3.GetObject(w.Context(), w.s3.Name, o.Key, minio.GetObjectOptions{VersionID: o.VersionID})
	tt.Must(w, err)
	r, err := gzip.NewReader(body)
	tt.Must(w, err)
	text, err := io.ReadAll(r)
	tt.Must(w, errors.Join(err, body.Close()))
	return string(text)
}

func (w *world) put(key, text string, opts minio.PutObjectOptions) {
	w.Helper()
	var data bytes.Buffer
	z := gzip.NewWriter(&data)
	_, err := z.Write([]byte(text))
	tt.Must(w, errors.Join(err, z.Close()))
	opts.SendContentMd5 = true
	_, err = w.s3.PutObject(w.Context(), w.s3.Name, key, &data, int64(data.Len()), opts)
	tt.Must(w, err)
}

// lockOf returns the lock of the one object that has text.
func (w *world) lockOf(text string) time.Time {
	w.Helper()
	found := slices.DeleteFunc(w.s3.Versions(w), func(o minio.ObjectInfo) bool { return !strings.Contains(w.text(o), text) })
	if len(found) != 1 {
		w.Fatalf("%d objects have %s", len(found), text)
	}
	mode, until, err := w.s3.GetObjectRetention(w.Context(), w.s3.Name, found[0].Key, found[0].VersionID)
	if tt.Must(w, err); *mode != minio.Compliance {
		w.Fatalf("%s is locked in mode %s", found[0].Key, *mode)
	}
	return *until
}

func (w *world) wantLockDays(text string, least, most int) {
	w.Helper()
	if days := int(time.Until(w.lockOf(text)).Round(24*time.Hour).Hours() / 24); days < least || days > most {
		w.Errorf("%s is locked for %d days, want %d to %d", text, days, least, most)
	}
}

func TestDeletingAndOverwritingLoseNothing(t *testing.T) {
	w := newWorld(t)
	w.archive(`{"event_id":"a","action":"pay","actor":{"id":"ana@example.com"},"input":"her secret"}`)
	w.archive(event("b", "pay", "u"), event("c", "pay", "u"))
	written := w.s3.Versions(t)
	w.archive()
	if again := w.s3.Versions(t); len(again) != len(written) {
		t.Errorf("publishing the same head added %d objects", len(again)-len(written))
	}

	locked := minio.PutObjectOptions{Mode: minio.Compliance, RetainUntilDate: time.Now().AddDate(99, 0, 0)}
	for _, o := range written {
		text := w.text(o)
		if strings.Contains(text, "ana@") || strings.Contains(text, "her secret") {
			t.Errorf("%s has personal data", o.Key)
		}
		if w.s3.RemoveObject(t.Context(), w.s3.Name, o.Key, minio.RemoveObjectOptions{VersionID: o.VersionID, GovernanceBypass: true}) == nil {
			t.Errorf("%s could be deleted", o.Key)
		}
		w.put(o.Key, strings.NewReplacer(`"pay"`, `"buy"`, `"recorded_at":"2`, `"recorded_at":"1`).Replace(text), locked)
		tt.Must(t, w.s3.RemoveObject(t.Context(), w.s3.Name, o.Key, minio.RemoveObjectOptions{}))
	}
	// More than a search keeps in mind, in the names of the next segment and of later ones.
	prefix := "audit/" + w.trail.Head().Origin + "/"
	for end := range int64(70) {
		w.put(fmt.Sprintf("%s%016d-1.seals.gz", prefix, w.trail.Head().Size+1+end), "nonsense", minio.PutObjectOptions{})
	}
	w.wantWhole()
	w.archive(event("d", "pay", "u"))
	if report := w.wantWhole(); report.Records != 5 || !strings.Contains(report.Detail, "passed over: 72") {
		t.Errorf("got %+v", report)
	}
}

// A listing comes in pages of 1,000 versions, which may end amid those of one object.
func TestAPageOfDeleteMarkersHidesNothing(t *testing.T) {
	w := newWorld(t)
	for _, id := range []string{"a", "b", "c"} {
		w.archive(event(id, "pay", "u"))
	}
	written := w.s3.Versions(t)
	for i := range 1100 {
		tt.Must(t, w.s3.RemoveObject(t.Context(), w.s3.Name, written[i%5].Key, minio.RemoveObjectOptions{}))
	}
	if got := len(w.s3.Versions(t)); got != len(written)+1100 {
		t.Errorf("%d versions are listed, want %d", got, len(written)+1100)
	}
	w.wantWhole()
	w.archive(event("d", "pay", "u"))
	w.wantWhole()
}

func TestABacklogGoesInSeveralSegments(t *testing.T) {
	w := newWorld(t)
	for i := range 5 {
		tt.Append(t, w.trail, fmt.Sprintf(`{"event_id":"e%d","action":"a","actor":{"id":"u"},"metadata":%q}`, i, strings.Repeat("word ", 500_000)))
	}
	// The first try is cut short after one segment.
	keeps, calls := w.Keeps, 0
	w.Keeps = func(ctx context.Context) (retention.Keeps, error) {
		if calls++; calls == 2 {
			return retention.Keeps{}, io.ErrClosedPipe
		}
		return keeps(ctx)
	}
	if _, err := w.Publish(t.Context(), w.trail, w.trail.Head()); !errors.Is(err, io.ErrClosedPipe) {
		t.Fatal(err)
	}
	if report := w.verify(proof.Incomplete, nil); !strings.Contains(report.Detail, "not finished") {
		t.Errorf("got %+v", report)
	}
	w.archive(event("last", "a", "u"))
	w.wantWhole()
	if seals := slices.DeleteFunc(w.s3.Versions(t), func(o minio.ObjectInfo) bool { return !strings.Contains(o.Key, "seals") }); len(seals) != 3 {
		t.Errorf("got %d segments, want 3", len(seals))
	}
}

func TestLocksFollowRulesAndHolds(t *testing.T) {
	w := newWorld(t)
	setRules := func(pay string) {
		tt.Must(t, w.keeper.SetRules(t.Context(), officer, retention.Rules{Retention: []retention.Rule{{Action: "login", Keep: "40 days"}, {Action: "pay", Keep: pay}}}))
	}
	extend := func() {
		w.archive()
		tt.Must(t, w.ExtendLocks(t.Context(), w.trail))
	}
	setRules("400 days")
	w.archive(event("held", "login", "ana"), event("paid", "pay", "ana"), event("unruled", "other", "ana"))
	w.archive(event("free", "login", "rui"))
	extend()
	paid, err := w.trail.Find(t.Context(), "paid")
	if tt.Must(t, err); w.lockOf(`"paid"`).Before(paid.Seal.RetainUntil) {
		t.Error("the lock ends before retain_until")
	}
	w.wantLockDays(`"held"`, 40, 40)
	w.wantLockDays(`"paid"`, 400, 400)
	w.wantLockDays(`"unruled"`, 5*365, 5*366)
	w.wantLockDays(`"trilha.created"`, 99*365, 99*366)
	w.wantLockDays(`{"index":0,`, 99*365, 99*366)

	setRules("800 days")
	extend()
	w.wantLockDays(`"paid"`, 800, 800)
	w.wantLockDays(`"held"`, 40, 40)

	_, err = w.keeper.PlaceHold(t.Context(), officer, retention.Scope{On: retention.OnPerson}, []string{"ana"}, retention.Reason{Text: "case 12"})
	tt.Must(t, err)
	extend()
	w.archive(event("later", "login", "ana"))
	w.wantLockDays(`"held"`, 180, 180)
	w.wantLockDays(`"later"`, 180, 180)
	w.wantLockDays(`"free"`, 40, 40)
	w.wantLockDays(`"paid"`, 800, 800)

	size := w.trail.Head().Size
	if extend(); w.trail.Head().Size != size {
		t.Error("a pass was made although nothing had changed")
	}
}

func TestARemovedRecordStaysOnlyIfItWasArchived(t *testing.T) {
	w := newWorld(t)
	w.archive(event("early", "a", "u"))
	tt.Append(t, w.trail, event("late", "a", "u"))
	removal, err := w.keeper.ProposeRemoval(t.Context(), officer, []string{"early", "late"}, retention.Reason{Text: "order 3"})
	tt.Must(t, err)
	_, err = w.keeper.ApproveRemoval(t.Context(), trilha.Actor{ID: "second"}, removal.ID)
	tt.Must(t, err)
	w.archive()
	if report := w.wantWhole(); report.Removed.Ordered != 1 {
		t.Errorf("got %+v", report)
	}
	w.wantLockDays(`"event_id":"early"`, 5*365, 5*366)
}

// twin is what an administrator with the real key can make: the trail's origin, and other records.
func (w *world) twin(s3 s3test.Bucket, events ...string) *world {
	opts := tt.Options(w)
	opts.Keys = w.opts.Keys
	twin := worldOf(w.T, s3, opts, tt.Create)
	tt.Append(w, twin.trail, events...)
	return twin
}

func TestTheBucketAloneExposesARewrite(t *testing.T) {
	w := newWorld(t)
	w.archive(event("a", "pay", "ana"), event("b", "pay", "ana"))
	for name, events := range map[string][]string{
		"shorter": {event("a", "pay", "ana")},
		"as long": {event("a", "pay", "ana"), event("b", "pay", "rui")},
		"longer":  {event("a", "pay", "ana"), event("b", "pay", "rui"), event("c", "pay", "rui")},
	} {
		twin := w.twin(w.s3, events...)
		if _, err := twin.Publish(t.Context(), twin.trail, twin.trail.Head()); !errors.Is(err, trail.ErrOtherHistory) {
			t.Errorf("%s: archiving gave %v", name, err)
		}
		known, err := twin.Latest(t.Context(), twin.trail)
		tt.Must(t, err)
		if report, err := twin.trail.Verify(t.Context(), proof.Options{Earlier: known.Signed}); err != nil || report.Verdict.ExitCode() != 1 {
			t.Errorf("%s: got %+v, %v", name, report, err)
		}
	}
	w.wantWhole()

	// Its objects are put beside the true ones. Unlocked, they are nobody's word.
	twin := w.twin(s3test.New(t, true), event("a", "pay", "ana"), event("b", "pay", "rui"), event("c", "pay", "rui"))
	twin.archive()
	copyTwin := func(opts minio.PutObjectOptions) {
		for _, o := range twin.s3.Versions(t) {
			w.put(o.Key, twin.text(o), opts)
		}
	}
	copyTwin(minio.PutObjectOptions{})
	copyTwin(minio.PutObjectOptions{Mode: minio.Governance, RetainUntilDate: time.Now().AddDate(99, 0, 0)})
	copyTwin(minio.PutObjectOptions{Mode: minio.Compliance, RetainUntilDate: time.Now().AddDate(0, 0, 1)})
	w.wantWhole()
	copyTwin(minio.PutObjectOptions{Mode: minio.Compliance, RetainUntilDate: time.Now().AddDate(99, 0, 0)})
	if report := w.verify(proof.Altered, nil); !strings.Contains(report.Detail, "two different histories") {
		t.Errorf("got %+v", report)
	}
}

func TestWhatABucketLacksIsIncomplete(t *testing.T) {
	w := newWorld(t)
	for _, id := range []string{"a", "b", "c"} {
		w.archive(event(id, "pay", "u"))
	}
	for _, left := range []string{"3-1.seals", "3-1.records"} {
		partial := w.twin(s3test.New(t, true), event("x", "x", "x"))
		for _, o := range w.s3.Versions(t) {
			if !strings.Contains(o.Key, left) {
				partial.put(o.Key, w.text(o), minio.PutObjectOptions{Mode: minio.Compliance, RetainUntilDate: time.Now().AddDate(99, 0, 0)})
			}
		}
		if report := partial.verify(proof.Incomplete, nil); *report.FirstBadIndex != 2 {
			t.Errorf("without %s: got %+v", left, report)
		}
	}
}

func TestALaterFormatIsRefusedAndNotTakenForTheEnd(t *testing.T) {
	w := newWorld(t)
	w.archive(event("a", "pay", "u"))
	tt.Append(t, w.trail, event("b", "pay", "u"), event("c", "pay", "u"))
	head := w.trail.Head()
	w.put(fmt.Sprintf("audit/%s/%016d-1.seals.gz", head.Origin, head.Size), fmt.Sprintf("{\"v\":2,\"checkpoint\":%q,\"proof\":7}\nnew", head.Signed),
		minio.PutObjectOptions{Mode: minio.Compliance, RetainUntilDate: time.Now().AddDate(99, 0, 0)})
	key, err := proof.ParseKey(w.opts.Keys.Public)
	tt.Must(t, err)
	if _, err := w.Bucket.Verify(t.Context(), proof.Options{Key: key}); !errors.Is(err, archive.ErrLaterFormat) {
		t.Errorf("got %v", err)
	}
	if known, err := w.Latest(t.Context(), w.trail); err != nil || known.Size != head.Size {
		t.Errorf("a start would be told %+v, %v", known, err)
	}
	// It does no harm once this format has those entries too.
	w.archive()
	w.wantWhole()
}

func TestABucketWithoutLockIsRefused(t *testing.T) {
	t.Parallel()
	s3 := s3test.New(t, false)
	w := worldOf(t, s3, tt.Options(t), tt.Create)
	if _, err := w.Publish(t.Context(), w.trail, w.trail.Head()); !errors.Is(err, archive.ErrNoLock) || len(s3.Versions(t)) > 0 {
		t.Errorf("got %v, and %d objects", err, len(s3.Versions(t)))
	}
}

func TestSettingsAreCheckedWithoutBeingRepeated(t *testing.T) {
	for _, s := range []archive.Settings{
		{URL: "s3://hunter2", AccessKey: "a", SecretKey: "b"},
		{URL: "https://s3.example.com", AccessKey: "a", SecretKey: "b"},
		{URL: "https://a:hunter2@s3.example.com/bucket", AccessKey: "a", SecretKey: "b"},
		{URL: "http://s3.example.com/hunter2", AccessKey: "a", SecretKey: "b"},
		{URL: "https:///hunter2", AccessKey: "a", SecretKey: "b"},
		{URL: "http://127.0.0.1:1/hunter2"}, // No credentials are looked for elsewhere.
	} {
		if _, err := archive.Open(s); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s: got %v", s.URL, err)
		}
	}
}
