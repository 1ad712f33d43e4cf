package workload

import (
	"bytes"
	"encoding/json/v2"
	"testing"
)

// The figures that the benchmark's method states.
func TestEventsAreAsDescribed(t *testing.T) {
	const n = 4000
	var size, withInput int
	var all []byte
	for event := range Events(1, n) {
		var fields map[string]any
		if err := json.Unmarshal(event.Line, &fields); err != nil {
			t.Fatal(err)
		}
		if size, all = size+len(event.Line), append(all, event.Line...); fields["input"] != nil {
			withInput++
		}
	}
	if mean := size / n; mean < 1900 || mean > 2200 || withInput < n*8/100 || withInput > n*12/100 {
		t.Errorf("the mean size is %d, and %d of %d have an input", mean, withInput, n)
	}
	for event := range Events(1, n) {
		var same bool
		if all, same = bytes.CutPrefix(all, event.Line); !same {
			t.Fatal("one seed gives two different workloads")
		}
	}
}
