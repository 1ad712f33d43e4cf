package main

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/prometheus/procfs"
	"golang.org/x/sync/errgroup"
)

// A contender is one way to make a call.
type contender struct {
	name, url, token string
	// pid is that of the process in between, if there is one.
	pid int
	// isFloor makes no call: it only appends a call's two records to the trail.
	isFloor bool
}

var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 1024}}

func (c contender) call(ctx context.Context, tool string) error {
	if c.isFloor {
		const event = `{"action":"mcp.tool_call","actor":{"id":"ana"},"execution":`
		if err := c.post(ctx, event+`{"status":"started"}}`, `"receipts"`); err != nil {
			return err
		}
		return c.post(ctx, event+`{"status":"ok","result_hash":"sha256:0"}}`, `"receipts"`)
	}
	return c.post(ctx, `{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"`+tool+
		`","arguments":{"sql":"SELECT region, SUM(total) FROM sales.orders GROUP BY region"}}}`, `"result"`)
}

// post fails unless the answer starts with what a success has.
func (c contender) post(ctx context.Context, body, success string) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url, strings.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Content-Type", "application/json")
	request.Header.Set("Authorization", "Bearer "+c.token)
	response, err := client.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	start, err := io.ReadAll(io.LimitReader(response.Body, 400))
	if err != nil || !bytes.Contains(start, []byte(success)) {
		return fmt.Errorf("%s: %s %s", c.name, response.Status, start)
	}
	_, err = io.Copy(io.Discard, response.Body)
	return err
}

// latencies has the contenders take turns, so that a slow spell falls on all of
// them. Each one's times are sorted.
func latencies(ctx context.Context, contenders []contender) ([][]time.Duration, error) {
	const turn = 50
	times := make([][]time.Duration, len(contenders))
	for done := -turn; done < *calls; done += turn { // The first turn warms up.
		for i, c := range contenders {
			for range min(turn, *calls-done) {
				began := time.Now()
				if err := c.call(ctx, "small"); err != nil {
					return nil, err
				}
				if done >= 0 {
					times[i] = append(times[i], time.Since(began))
				}
			}
		}
	}
	for _, each := range times {
		slices.Sort(each)
	}
	return times, nil
}

func throughput(ctx context.Context, c contender) (perSecond float64, err error) {
	total, began := int64(10**calls), time.Now()
	var taken atomic.Int64
	group, ctx := errgroup.WithContext(ctx)
	for range *clients {
		group.Go(func() (err error) {
			for err == nil && taken.Add(1) <= total {
				err = c.call(ctx, "small")
			}
			return err
		})
	}
	err = group.Wait()
	return float64(total) / time.Since(began).Seconds(), err
}

// peakMemory is the most that a process has had resident, its code included.
func peakMemory(pid int) string {
	proc, err := procfs.NewProc(pid)
	if err != nil {
		return ""
	}
	status, err := proc.NewStatus()
	if err != nil {
		return ""
	}
	return fmt.Sprintf("%.0f MB", float64(status.VmHWM)/1e6)
}

// cpuTime is 0 for no process.
func cpuTime(pid int) time.Duration {
	proc, err := procfs.NewProc(pid)
	if err != nil {
		return 0
	}
	stat, _ := proc.Stat()
	return time.Duration(stat.CPUTime() * float64(time.Second))
}
