# Alerting rules for a `ttfleet serve` that Prometheus scrapes as the job "ttfleet".
# See docs/prometheus.md.
#
# When a scrape fails, every series of that serve vanishes, and its alerts would pass for resolved.
# So each rule on those series ends in a clause that keeps it firing until serve answers again.
groups:
  # What serve cannot tell of itself.
  - name: ttfleet-coordinator
    rules:
      - alert: TtfleetUnreachable
        expr: up{job="ttfleet"} == 0 or absent(up{job="ttfleet"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Prometheus cannot scrape ttfleet serve, so its probes and alerts may have stopped.

      - alert: TtfleetAlertsUndelivered
        expr: |
          ttfleet_alert_delivery_failing == 1
          or max without (alertname, alertstate, severity) (
            ALERTS{alertname="TtfleetAlertsUndelivered", alertstate="firing"}
          ) and on (job, instance) up == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: ttfleet serve cannot deliver alerts to its {{ $labels.receiver }}.

      - alert: TtfleetRegionWithoutAgent
        expr: |
          ttfleet_agents == 0
          or max without (alertname, alertstate, severity) (
            ALERTS{alertname="TtfleetRegionWithoutAgent", alertstate="firing"}
          ) and on (job, instance) up == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: No agent is connected in {{ $labels.region }}.

  # serve tells of these too, if it has --webhook or --alertmanager. Leave the group out then.
  - name: ttfleet-probes
    rules:
      # It has no `status` label, so that a change from down to no_data does not resolve it.
      - alert: TtfleetProbeFailing
        expr: |
          max without (status) (ttfleet_probe_status{status!="ok"}) == 1
          or max without (alertname, alertstate, severity) (
            ALERTS{alertname="TtfleetProbeFailing", alertstate="firing"}
          ) and on (job, instance) up == 0
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: >-
            {{ $labels.schedule }}: {{ $labels.target }} in {{ $labels.region }} is down, misses its SLO
            or has no data. `ttfleet status` gives the cause.

      - alert: TtfleetScheduleNotMeasuring
        expr: |
          ttfleet_schedule_problem == 1
          or max without (alertname, alertstate, severity) (
            ALERTS{alertname="TtfleetScheduleNotMeasuring", alertstate="firing"}
          ) and on (job, instance) up == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.schedule }} does not measure as it should: {{ $labels.problem }}."
