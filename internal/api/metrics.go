package api

import (
	"bytes"
	"net/http"
	"strconv"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/common/expfmt"

	"github.com/trilha-audit/trilha/internal/access"
	"github.com/trilha-audit/trilha/internal/findings"
	"github.com/trilha-audit/trilha/internal/otlp"
)

// refusalCounts has, by HTTP status, how many requests were not carried out.
type refusalCounts [600]atomic.Int64

func (c *call) metrics() error {
	m, err := c.session.Metrics(c.r.Context())
	if err != nil {
		return err
	}
	registry := prometheus.NewRegistry()
	registry.MustRegister(prometheus.CollectorFunc(func(out chan<- prometheus.Metric) { collectTrail(out, c.session.TrailName(), m) }))
	// What is true of the whole server is not for another tenant to see.
	if c.session.TrailName() == access.MainTrail {
		registry.MustRegister(prometheus.CollectorFunc(c.refusals.collect), prometheus.CollectorFunc(collectSpans),
			collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	}
	families, err := registry.Gather()
	if err != nil {
		return err
	}
	var text bytes.Buffer
	for _, family := range families {
		if _, err := expfmt.MetricFamilyToText(&text, family); err != nil {
			return err
		}
	}
	return c.send(string(expfmt.NewFormat(expfmt.TypeTextPlain)), text.Bytes())
}

func collectTrail(out chan<- prometheus.Metric, trail string, m access.Metrics) {
	put := func(kind prometheus.ValueType, name, help string, value int64, labels prometheus.Labels) {
		labels["trail"] = trail
		out <- prometheus.MustNewConstMetric(prometheus.NewDesc(name, help, nil, labels), kind, float64(value))
	}
	const counter, gauge = prometheus.CounterValue, prometheus.GaugeValue
	put(counter, "trilha_events_appended_total", "Events that this server has recorded for callers.", m.Appended, prometheus.Labels{})
	put(counter, "trilha_events_duplicate_total", "Events that were sent to this server again.", m.Duplicates, prometheus.Labels{})
	put(gauge, "trilha_log_records", "Entries in the log, with Trilha's own.", m.LogSize, prometheus.Labels{})
	put(gauge, "trilha_alerts_waiting", "Alerts that the webhook has yet to accept.", int64(m.AlertBacklog), prometheus.Labels{})
	for _, kind := range findings.Kinds {
		put(gauge, "trilha_findings_open", "Findings that are open.", int64(m.Open[kind]), prometheus.Labels{"kind": string(kind)})
	}
	for _, anchor := range m.Anchors {
		put(gauge, "trilha_anchor_attested_records", "Entries that an anchor attests.", anchor.Size, prometheus.Labels{"anchor": anchor.Name})
		put(gauge, "trilha_anchor_lag_seconds", "How long the oldest record that an anchor lacks has waited.", anchor.LagSeconds, prometheus.Labels{"anchor": anchor.Name})
	}
	for _, check := range m.Checks {
		if !check.LastRun.IsZero() {
			put(gauge, "trilha_check_last_run_timestamp_seconds", "When a check last ran to its end.", check.LastRun.Unix(), prometheus.Labels{"check": check.Name})
		}
		put(gauge, "trilha_check_due_timestamp_seconds", "When a check should next have run.", check.Due.Unix(), prometheus.Labels{"check": check.Name})
		var failing int64
		if check.IsFailing {
			failing = 1
		}
		put(gauge, "trilha_check_failing", "1 if a check's last try on this server failed.", failing, prometheus.Labels{"check": check.Name})
	}
}

var refusalsDesc = prometheus.NewDesc("trilha_requests_refused_total", "API requests that this server refused or failed, in all trails.", []string{"status"}, nil)

// collect gives every status from the start, so that its first refusal shows as an increase.
func (counts *refusalCounts) collect(out chan<- prometheus.Metric) {
	isUsed := map[int]bool{http.StatusInternalServerError: true}
	for _, status := range statuses {
		isUsed[status] = true
	}
	for status := range isUsed {
		out <- prometheus.MustNewConstMetric(refusalsDesc, prometheus.CounterValue, float64(counts[status].Load()), strconv.Itoa(status))
	}
}

var spansDesc = prometheus.NewDesc("trilha_otlp_spans_total", "OpenTelemetry spans that this server was sent, in all trails.", []string{"outcome"}, nil)

func collectSpans(out chan<- prometheus.Metric) {
	for outcome, spans := range otlp.Totals() {
		out <- prometheus.MustNewConstMetric(spansDesc, prometheus.CounterValue, float64(spans), outcome)
	}
}
