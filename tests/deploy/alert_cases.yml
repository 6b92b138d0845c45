# For `promtool test rules`. Values are a minute apart.
rule_files: [../../deploy/prometheus/alerts.yml]
tests:
  - name: down only when no gateway answers
    interval: 1m
    input_series:
      - {series: 'up{job="papergrain", instance="a"}', values: 0x20}
      - {series: 'up{job="papergrain", instance="b"}', values: 1x10 0x10}
    promql_expr_test:
      - {expr: &firing 'count by (alertname, queue, kind) (ALERTS{alertstate="firing"})', eval_time: 10m}
      - {expr: *firing, eval_time: 15m, exp_samples: [{labels: '{alertname="PapergrainDown"}', value: 1}]}

  - name: a queue without a worker, a stuck one, a slow one, and one that drains between scrapes
    interval: 1m
    input_series:
      - &up {series: 'up{job="papergrain"}', values: 1x30}
      - {series: 'papergrain_workers{queue="training"}', values: 0x30}
      - {series: 'papergrain_running{queue="training"}', values: 0x30}
      - {series: 'papergrain_backlog{queue="training"}', values: 1x30}
      - {series: 'papergrain_oldest_job_age_seconds{queue="training"}', values: 0+60x30}
      - {series: 'papergrain_workers{queue="matching"}', values: 1x30}
      - {series: 'papergrain_running{queue="matching"}', values: 0x30}
      - {series: 'papergrain_backlog{queue="matching"}', values: 1+1x30}
      - {series: 'papergrain_oldest_job_age_seconds{queue="matching"}', values: 0+60x30}
      - {series: 'papergrain_workers{queue="synthesis"}', values: 1x30}
      - {series: 'papergrain_running{queue="synthesis"}', values: 2x30}
      - {series: 'papergrain_backlog{queue="synthesis"}', values: 900x30}
      - {series: 'papergrain_oldest_job_age_seconds{queue="synthesis"}', values: 3500+60x30}
      - {series: 'papergrain_workers{queue="features"}', values: 1x30}
      - {series: 'papergrain_running{queue="features"}', values: 0x30}
      - {series: 'papergrain_backlog{queue="features"}', values: 9000-100x30}
      - {series: 'papergrain_oldest_job_age_seconds{queue="features"}', values: 0+60x30}
    promql_expr_test:
      - {expr: *firing, eval_time: 9m}
      - expr: *firing
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="PapergrainQueueWithoutWorker", queue="training"}', value: 1}
          - {labels: '{alertname="PapergrainQueueStuck", queue="matching"}', value: 1}
          - {labels: '{alertname="PapergrainJobsWaitLong", queue="synthesis"}', value: 1}

  - name: many failures, a small share of failures, and a few that two gateways both report
    interval: 1m
    input_series:
      - *up
      - {series: 'papergrain_jobs_total{kind="pack", status="failed"}', values: 0+3x30}
      - {series: 'papergrain_jobs_total{kind="pack", status="succeeded"}', values: 0+10x30}
      - {series: 'papergrain_jobs_total{kind="match", status="failed"}', values: 0+2x30}
      - {series: 'papergrain_jobs_total{kind="match", status="succeeded"}', values: 0+10x30}
      - {series: 'papergrain_jobs_total{kind="train", status="failed", instance="a"}', values: 0x10 3x20}
      - {series: 'papergrain_jobs_total{kind="train", status="failed", instance="b"}', values: 0x10 3x20}
      - {series: 'papergrain_jobs_total{kind="train", status="succeeded", instance="a"}', values: 0x30}
    promql_expr_test:
      - {expr: *firing, eval_time: 20m, exp_samples: [{labels: '{alertname="PapergrainJobsFail", kind="pack"}', value: 1}]}
