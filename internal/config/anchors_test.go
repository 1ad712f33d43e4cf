package config

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
)

const witnessKey = "w.example+23c6174a+BNv81CBKguJZAzDuiBl528qf0g7l8JXRowDZdRursvD5"

func TestAnchorsOfEachTrail(t *testing.T) {
	path := writeFile(t, `
anchors:
  late_after: 1h
  witnesses:
    - {url: "https://w.example/", key: `+witnessKey+`}
  timestamps: {url: "http://tsa.example", roots: `+testdata(t, "tsa.pem")+`, every: 5m}
trails:
  cards: {anchors: {}}
`)
	c := mustLoad(t, path)
	var got []string
	for _, target := range c.AnchorsOf("main").Targets {
		got = append(got, fmt.Sprint(target.Name, " ", target.Every))
	}
	if fmt.Sprint(got) != "[witness w.example 1m0s the timestamp authority 5m0s]" || c.AnchorsOf("other").LateAfter != time.Hour || c.AnchorsOf("cards").Targets != nil {
		t.Errorf("main has %v, and cards %+v", got, c.AnchorsOf("cards"))
	}
}

func testdata(t *testing.T, name string) string {
	dir, err := os.Getwd()
	if err != nil {
		t.Fatal(err)
	}
	return dir + "/testdata/" + name
}

func TestWrongAnchorsAreRefused(t *testing.T) {
	witness := `{url: "https://w.example", key: ` + witnessKey + `}`
	for anchors, want := range map[string]string{
		`witnesses: ` + witness:                                            "expected a list",
		`witnesses: [` + witness + `, ` + witness + `]`:                    "keep only one",
		`witnesses: [{url: "https://w.example"}]`:                          "key must be the witness's public key",
		`witnesses: [{url: "http://w.example", key: ` + witnessKey + `}]`:  "https://",
		`timestamps: {url: "https://tsa.example"}`:                         "roots must name a file",
		`timestamps: {url: tsa.example, roots: trilha.yaml}`:               "whole address",
		`timestamps: {url: "https://tsa.example", roots: trilha.yaml}`:     "no certificate",
		`timestamps: {url: "https://tsa.example", roots: nothing-is.here}`: "no such file",
	} {
		if _, err := Load(writeFile(t, "anchors:\n  "+anchors), nil); !strings.Contains(fmt.Sprint(err), want) || !strings.Contains(fmt.Sprint(err), "line 2: anchors.") {
			t.Errorf("%s: got %v, want %q", anchors, err, want)
		}
	}
}
