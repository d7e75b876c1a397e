# Prometheus rules. Use the file as it is with a scrape job named relight; the chart puts in its own job and namespace.
groups:
  - name: relight
    rules:
      - alert: RelightDown
        expr: absent(up{job="relight"} == 1)
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: Relight's daemon is not answering
          description: Nothing is recovered or recorded meanwhile. If it keeps exiting, its log says why.
      - alert: RelightSubmissionUnsettled
        expr: relight_oldest_unsettled_age_seconds{job="relight"} > 600
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: A submission has been neither released nor rolled back for 10 minutes
          description: The history page lists it under "Needs attention", and `relight status ID` says what it waits for.
      - alert: RelightSubmitsFailing
        expr: >-
          sum(increase(relight_http_requests_total{job="relight", route="/api/v1/spark-submit", status=~"5.."}[10m])) > 5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Submissions over HTTP are answered with server errors
          description: The usual causes are a missing permission, a full quota and a full disk. Its log has each answer.
      - alert: RelightCannotReachKubernetes
        expr: sum(increase(relight_kubernetes_errors_total{job="relight", status=~"none|401|429|5.."}[5m])) > 5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Relight's calls to the API server keep failing
          description: Run `relight doctor` in its pod.
      - alert: RelightJournalSlow
        expr: >-
          histogram_quantile(0.9, sum by (le) (rate(relight_journal_commit_duration_seconds_bucket{job="relight"}[10m])))
          > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The journal's commits take more than half a second
          description: Each submission waits for three. Check the disk under the journal.
      - alert: RelightDriversLost
        expr: increase(relight_submissions_ended_total{job="relight", state="lost"}[15m]) > 0
        labels: {severity: info}
        annotations:
          summary: A driver went away with its outcome unseen
          description: "`relight history --state lost` lists them. Check their work before running them again."
