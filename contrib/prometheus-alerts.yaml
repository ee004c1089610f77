# SPDX-License-Identifier: MIT
# Example alerts on the metrics that ibresolved-metrics.timer writes once a minute.
groups:
  - name: ibresolved
    rules:
      - alert: IbresolvedDown
        expr: ibresolved_up == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: ibresolved on {{ $labels.instance }} does not answer, so lookups go to the SA.

      - alert: IbresolvedMetricsStale
        expr: time() - node_textfile_mtime_seconds{file=~".*ibresolved[.]prom"} > 600
        labels: {severity: warning}
        annotations:
          summary: ibresolved-metrics.timer has stopped on {{ $labels.instance }}.

      - alert: IbresolvedNoActivePort
        expr: ibresolved_up == 1 unless on (instance) ibresolved_port_active == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} has no active InfiniBand port."

      # The average gives one alert for the whole fabric, and not one for each node.
      - alert: SubnetAdministratorDown
        expr: avg(ibresolved_sa_up and ibresolved_port_active == 1) < 0.5
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Most active ports get no answer from the SA. Check the subnet manager.

      - alert: SubnetAdministratorSlow
        expr: >-
          histogram_quantile(0.9,
            sum by (le) (rate(ibresolved_sa_query_duration_seconds_bucket[10m]))) > 0.25
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: The SA takes over 250 ms for one query in ten.

      - alert: IbresolvedServingStalePaths
        expr: increase(ibresolved_stale_answers_total[5m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} serves paths past their age, as its SA is silent."

      - alert: IbresolvedOverloaded
        expr: >-
          increase(ibresolved_clients_refused_total[10m]) > 0
          or increase(ibresolved_requests_total{outcome="overloaded"}[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: ibresolved on {{ $labels.instance }} turns clients or requests away.
