# Every gateway reports the whole installation, so the rules take the maximum over gateways and never their sum.
groups:
  - name: papergrain
    rules:
      - alert: PapergrainDown
        expr: absent(up{job="papergrain"} == 1)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No gateway gives metrics. Check the gateways, Redis, the store and Prometheus's key.

      - alert: PapergrainQueueWithoutWorker
        expr: max by (queue) (papergrain_workers) == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: No worker takes jobs on {{ $labels.queue }}.

      # A busy queue can show no running job at the moment of a scrape, but then its backlog moves.
      - alert: PapergrainQueueStuck
        expr: |
          max by (queue) (papergrain_oldest_job_age_seconds) > 300
          and max by (queue) (papergrain_workers) > 0
          and max by (queue) (max_over_time(papergrain_running[5m])) == 0
          and min by (queue) (delta(papergrain_backlog[5m])) >= 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Jobs wait on {{ $labels.queue }}, and its workers run none. Read their logs.

      - alert: PapergrainJobsWaitLong
        expr: max by (queue) (papergrain_oldest_job_age_seconds) > 3600
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: A job has waited over an hour on {{ $labels.queue }}. Add workers.

      - alert: PapergrainJobsFail
        expr: |
          max by (kind) (increase(papergrain_jobs_total{status="failed"}[15m])) >= 5
          and max by (kind) (increase(papergrain_jobs_total{status="failed"}[15m]))
            > max by (kind) (increase(papergrain_jobs_total{status="succeeded"}[15m])) / 4
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Over a fifth of {{ $labels.kind }} jobs fail. `papergrain jobs list --status failed` gives the causes.
