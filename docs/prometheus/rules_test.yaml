# Run with: promtool test rules rules_test.yaml
rule_files: [rules.yaml]
evaluation_interval: 1m
tests:
  - name: all is well
    interval: 1m
    input_series:
      - {series: 'up{job="trilha"}', values: 1+0x90}
      - {series: 'trilha_findings_open{trail="main",kind="integrity"}', values: 0+0x90}
      - {series: 'trilha_findings_open{trail="main",kind="never_ended"}', values: 0+0x79 1+0x10}
      - {series: 'trilha_check_due_timestamp_seconds{trail="main",check="events"}', values: 60+60x90}
      - {series: 'trilha_check_failing{trail="main",check="events"}', values: 0+0x90}
      - {series: 'trilha_alerts_waiting{trail="main"}', values: 0+0x90}
      - {series: 'trilha_requests_refused_total{status="422"}', values: 0+1x90}
    promql_expr_test:
      - {expr: 'ALERTS{alertstate="firing"}', eval_time: 90m, exp_samples: []}

  - name: all is wrong
    interval: 1m
    input_series:
      - {series: 'up{job="trilha"}', values: 0+0x90}
      - {series: 'trilha_findings_open{trail="main",kind="integrity"}', values: 1+0x90}
      - {series: 'trilha_findings_open{trail="main",kind="never_ended"}', values: 1+0x90}
      - {series: 'trilha_check_due_timestamp_seconds{trail="main",check="events"}', values: 60+0x90}
      - {series: 'trilha_check_failing{trail="main",check="events"}', values: 1+0x90}
      - {series: 'trilha_alerts_waiting{trail="main"}', values: 2+0x90}
      - {series: 'trilha_requests_refused_total{status="503"}', values: 0+1x90}
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 90m
        exp_samples:
          - {labels: '{alertname="TrilhaDown"}', value: 1}
          - {labels: '{alertname="TrilhaTampering"}', value: 1}
          - {labels: '{alertname="TrilhaOpenFindings"}', value: 1}
          - {labels: '{alertname="TrilhaCheckOverdue"}', value: 1}
          - {labels: '{alertname="TrilhaCheckFailing"}', value: 1}
          - {labels: '{alertname="TrilhaAlertsWaiting"}', value: 1}
          - {labels: '{alertname="TrilhaRefusingRequests"}', value: 1}
