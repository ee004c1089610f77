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

  # Only nodes that have map.public_keys write these metrics.
  - name: ibresolved-map
    rules:
      # A port that has come or changed waits up to an hour for a map that has it. If the publisher
      # withholds paths, it has an alert of its own.
      - alert: IbresolvedMapNotInUse
        expr: >-
          ibresolved_map_in_use == 0 and ibresolved_port_active == 1
          unless on (instance, port) ibresolved_map_state{state=~"port_changed|withheld"}
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.port }} on {{ $labels.instance }} does not use the fabric map, so its lookups
            go to the SA. resolve-cli doctor says why.

      # After any change on the fabric, the SA differs from the map until the next lease. So this
      # looks for a mismatch that later leases have not explained, and not at the count.
      - alert: IbresolvedMapMismatch
        expr: ibresolved_map_state{state="contradicted"} == 1
        for: 3m
        labels: {severity: critical}
        annotations:
          summary: >-
            The SA contradicts the fabric map on {{ $labels.instance }}, which has stopped using
            it. Other nodes may still get wrong paths. Run ibresolved-map verify.

  # On the metrics that ibresolved-map publish writes on each SM host.
  - name: ibresolved-map-publisher
    rules:
      - alert: MapPublisherStopped
        expr: time() - ibresolved_publisher_timestamp_seconds > 300
        labels: {severity: warning}
        annotations:
          summary: ibresolved-map publish has stopped on {{ $labels.instance }}.

      # It compares two of the publisher's own times, so the age of the scrape does not matter. It
      # also fires if there has never been a lease.
      - alert: MapLeaseNotRenewed
        expr: >-
          ibresolved_publisher_master == 1
          unless ibresolved_publisher_timestamp_seconds
            - ibresolved_publisher_agreed_timestamp_seconds < ibresolved_publisher_lease_seconds
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            The SM on {{ $labels.instance }} is the master, but its publisher renews no lease, so
            all lookups go to the SA. Read the publisher's log.

      - alert: MapPathsWithheld
        expr: >-
          ibresolved_publisher_has_paths == 0 and ibresolved_publisher_master == 1
          and ibresolved_publisher_generation
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: >-
            The publisher on {{ $labels.instance }} gives no paths, so all lookups go to the SA. Its
            log says why.

      - alert: MapPublisherMismatch
        expr: increase(ibresolved_publisher_mismatches_total[15m]) > 0
        labels: {severity: critical}
        annotations:
          summary: >-
            The SA on {{ $labels.instance }} chose a path that the fabric map did not foresee. Read
            the publisher's log.
