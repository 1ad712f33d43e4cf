# Example alert rules. They expect the scrape job to be named trilha.
groups:
  - name: trilha
    rules:
      - alert: TrilhaDown
        expr: up{job="trilha"} == 0 or absent(up{job="trilha"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: A Trilha server gives no metrics. It may be down, or the token may have expired.

      - alert: TrilhaTampering
        expr: max by (trail) (trilha_findings_open{kind="integrity"}) > 0
        labels: {severity: critical}
        annotations:
          summary: The trail {{ $labels.trail }} failed its verification. Run trilha verify.

      - alert: TrilhaOpenFindings
        expr: max by (trail, kind) (trilha_findings_open{kind!="integrity"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The trail {{ $labels.trail }} has open findings of the kind {{ $labels.kind }}. Run trilha findings.

      - alert: TrilhaCheckOverdue
        expr: time() - max by (trail, check) (trilha_check_due_timestamp_seconds) > 3600
        labels: {severity: warning}
        annotations:
          summary: The check {{ $labels.check }} of the trail {{ $labels.trail }} is more than an hour late.

      - alert: TrilhaCheckFailing
        expr: max by (trail, check) (trilha_check_failing) == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The check {{ $labels.check }} of the trail {{ $labels.trail }} keeps failing. See the server's log.

      - alert: TrilhaAlertsWaiting
        expr: max by (trail) (trilha_alerts_waiting) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The webhook is not accepting the alerts of the trail {{ $labels.trail }}.

      - alert: TrilhaRefusingRequests
        expr: sum by (status) (increase(trilha_requests_refused_total{status=~"429|5.."}[5m])) > 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: Trilha keeps answering {{ $labels.status }}, so events may be waiting or lost.
