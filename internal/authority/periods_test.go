package authority

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/trilha-audit/trilha"
)

func day(n int) time.Time { return time.Date(2026, time.January, n, 0, 0, 0, 0, time.UTC) }

// entriesOf reads lines such as "grant 1 p=a,b role=r from=2 until=9", whose numbers are days.
func entriesOf(lines ...string) (entries []*entry) {
	for i, line := range lines {
		words, values := strings.Fields(line), map[string]string{}
		for _, word := range words[2:] {
			key, value, _ := strings.Cut(word, "=")
			values[key] = value
		}
		date := func(text string) (t time.Time) {
			if n, err := strconv.Atoi(text); err == nil {
				t = day(n)
			}
			return t
		}
		entries = append(entries, &entry{
			Citation: trilha.Citation{Index: int64(i), EventID: strconv.Itoa(i)}, isRevocation: words[0] == "revoke", holder: "ana" + values["other"],
			at: date(words[1]), recordedAt: date(words[1]), corrects: values["corrects"],
			grant: trilha.Grant{Role: values["role"], Permissions: strings.FieldsFunc(values["p"], func(r rune) bool { return r == ',' }), ValidFrom: date(values["from"]), ValidUntil: date(values["until"])},
		})
	}
	return entries
}

func TestPeriods(t *testing.T) {
	for _, c := range []struct{ name, lines, want string }{
		{"open", "grant 1 p=a", "a:1-"},
		{"dated", "grant 1 p=a from=3 until=9; revoke 12 p=a", "a:3-9"},
		{"one of two permissions", "grant 1 p=a,b until=9; revoke 5 p=b", "a:1-9 b:1-5r"},
		{"by role", "grant 1 p=a role=x; grant 2 p=a role=y; revoke 5 role=x", "a:1-5r a:2-"},
		{"a role alone", "grant 1 role=x; revoke 3 p=a; revoke 5 role=x", ":1-5r"},
		{"everything", "grant 1 p=a; grant 2 role=x; revoke 5", "a:1-5r :2-5r"},
		{"somebody else's revocation", "grant 1 p=a; revoke 5 p=a other=2", "a:1-"},
		{"again", "grant 1 p=a; revoke 5 p=a; grant 7 p=a", "a:1-5r a:7-"},
		{"recorded out of order", "revoke 5 p=a; grant 1 p=a", "a:1-5r"},
		{"a revocation that repeats the grant's dates", "grant 1 p=a from=1; revoke 5 p=a from=1 until=9", "a:1-5r"},
		{"backdated", "revoke 5 p=a; grant 9 p=a from=2", "a:2-5r*"},
		{"revoked before it began", "grant 1 p=a from=8; revoke 5 p=a", ""},
		{"handover, revocation first", "grant 1 p=a; revoke 5 p=a; grant 5 p=a", "a:1-5r a:5-"},
		{"handover, grant first", "grant 1 p=a; grant 5 p=a; revoke 5 p=a", "a:1-5r a:5-"},
		{"handover announced earlier", "grant 1 p=a; grant 2 p=a from=5; revoke 5 p=a", "a:1-5r a:5-"},
		{"taken back at once", "grant 5 p=a; revoke 5 p=a", ""},
		{"ends before it begins", "grant 5 p=a until=4", ""},
		{"corrected", "grant 1 p=a until=9; grant 4 p=b corrects=0", "b:1-9*"},
		{"corrected twice", "grant 1 p=a; grant 4 until=8 corrects=0; grant 5 until=7 corrects=0; grant 6 from=2 corrects=2", "a:2-7*"},
		{"a revocation that points to its grant", "grant 1 p=a; revoke 4 p=a corrects=0", "a:1-4r"},
	} {
		var got []string
		for _, p := range fold(entriesOf(strings.Split(c.lines, ";")...)).Of("ana") {
			text := fmt.Sprintf("%s:%d-", p.Permission, p.From.Day())
			if !p.Until.IsZero() {
				text += strconv.Itoa(p.Until.Day())
			}
			got = append(got, text+map[bool]string{true: "r"}[p.Revocation != nil]+map[bool]string{true: "*"}[p.AfterTheFact])
		}
		if strings.Join(got, " ") != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

// A holder has a permission on the days on which replaying the events says so,
// whatever the order in which they were recorded.
func TestPeriodsAgreeWithAReplay(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var lines []string
		want, held := map[int]bool{}, map[string]bool{} // held is by permission and role
		for n := 1; n <= 20; n++ {
			permission, role := rapid.SampledFrom([]string{"a", "b"}).Draw(t, "permission"), rapid.SampledFrom([]string{"x", "y"}).Draw(t, "role")
			switch rapid.IntRange(0, 3).Draw(t, "kind") {
			case 1:
				lines, held[permission+role] = append(lines, fmt.Sprintf("grant %d p=%s role=%s", n, permission, role)), true
			case 2:
				lines, held[permission+"x"], held[permission+"y"] = append(lines, fmt.Sprintf("revoke %d p=%s", n, permission)), false, false
			case 3:
				lines, held["a"+role], held["b"+role] = append(lines, fmt.Sprintf("revoke %d role=%s", n, role)), false, false
			}
			want[n] = held["ax"] || held["ay"]
		}
		holders := fold(entriesOf(rapid.Permutation(lines).Draw(t, "order")...))
		for n := 1; n <= 20; n++ {
			listed := len(holders.Ask(Question{Permission: "a", Window: trilha.Window{Since: day(n), Until: day(n + 1)}}).Holders) > 0
			covered := slices.ContainsFunc(holders.Of("ana"), func(p trilha.Period) bool { return p.Permission == "a" && Covers(p, day(n)) })
			if listed != want[n] || covered != listed {
				t.Fatalf("day %d of %q: listed %v, covered %v", n, lines, listed, covered)
			}
		}
	})
}
