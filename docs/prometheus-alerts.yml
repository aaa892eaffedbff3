# Alerts on what `shiftgauge monitor --prometheus` writes. overview.md describes them.
# The spans suit a job that runs at least once a day.
groups:
  - name: shiftgauge
    rules:
      - alert: ShiftgaugeAlarm
        expr: shiftgauge_alarm == 1
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.monitor }} has an alarm in its latest window."

      # Labels come late, so they raise alarms in windows that are no longer the latest.
      - alert: ShiftgaugeEarlierAlarm
        expr: >
          shiftgauge_alarmed_windows > min_over_time(shiftgauge_alarmed_windows[1d])
          unless shiftgauge_alarm == 1
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.monitor }} has a new alarm in an earlier window."

      - alert: ShiftgaugeRequirementMissed
        expr: shiftgauge_window_verdict{verdict="reject"} == 1
        labels:
          severity: critical
        annotations:
          summary: "{{ $labels.monitor }} misses its requirement."

      - alert: ShiftgaugeFlagsStopped
        expr: shiftgauge_window_warning{code="flags_stopped"} == 1
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.monitor }} gives a rare class to far fewer rows than it did."

      - alert: ShiftgaugeBrokenFeed
        expr: shiftgauge_cause_broken == 1
        labels:
          severity: warning
        annotations:
          summary: "The column {{ $labels.name }} of {{ $labels.monitor }} looks broken."

      - alert: ShiftgaugeNoEstimate
        expr: shiftgauge_window_status{status=~"no data|too small"} == 1
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.monitor }} had too few rows for an estimate in its latest window."

      # When the job dies its last file stays, and goes on saying that there is no alarm.
      - alert: ShiftgaugeQuiet
        expr: shiftgauge_rows_total == shiftgauge_rows_total offset 2d
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.monitor }} has counted no new row for two days."

      - alert: ShiftgaugeGone
        expr: max by (monitor) (last_over_time(shiftgauge_alarm[1d])) unless on (monitor) shiftgauge_alarm
        for: 30m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.monitor }} is no longer exported."

      - alert: ShiftgaugeLateRows
        expr: increase(shiftgauge_late_rows_total[1d]) > 0.05 * increase(shiftgauge_rows_total[1d])
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.monitor }} leaves out many rows that come after their window has closed."
