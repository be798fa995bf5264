# Prometheus rules for `tsuite monitor`, by cgroup. A rate of 1 is one thread that is held up all of the time.
groups:
  - name: tsuite
    rules:
      - alert: NoisyNeighbour
        # `unless` leaves out a cgroup that is only in its own way.
        expr: |
          sum by (instance, cgroup, behind) (rate(tsuite_delay_seconds_total{cause="thread"}[5m])) > 0.25
          unless on (instance, cgroup, behind)
          label_replace(tsuite_running_seconds_total, "behind", "$1", "cgroup", "(.*)")
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.cgroup }} is waiting for a CPU behind {{ $labels.behind }}"
          description: "Give it a greater CPU weight, or move one of them. Look closer with: tsuite sched latency --blame"
      - alert: CpuQuotaThrottling
        expr: sum by (instance, cgroup, quota) (rate(tsuite_delay_seconds_total{cause="throttled"}[5m])) > 0.1
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.cgroup }} is being stopped by the CPU quota of {{ $labels.quota }}"
          description: "Raise the quota, or run fewer threads."
      - alert: ThreadsHeldUp
        expr: |
          sum by (instance, cgroup, kind)
            (rate(tsuite_held_seconds_total{kind=~"lock|gil|gc|pool|event-loop|memory-limit|io-limit"}[5m])) > 0.5
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.cgroup }} is held up: {{ $labels.kind }}"
          description: "Name the culprit with: tsuite why --cgroup {{ $labels.cgroup }} -d 5"
      - alert: Deadlock
        expr: sum by (instance, cgroup) (rate(tsuite_held_seconds_total{kind="deadlock"}[2m])) > 0
        for: 3m
        labels:
          severity: critical
        annotations:
          summary: "Threads of {{ $labels.cgroup }} are deadlocked"
          description: "See the cycle with: tsuite why --cgroup {{ $labels.cgroup }} -d 1"
  - name: tsuite-monitor
    rules:
      - alert: MonitorStale
        expr: time() - tsuite_last_update_timestamp_seconds > 300
        labels:
          severity: warning
        annotations:
          summary: "The monitor's metrics on {{ $labels.instance }} have stopped changing"
      - alert: MonitorLosingEvents
        expr: rate(tsuite_lost_events_total[10m]) > 0
        for: 15m
        labels:
          severity: info
        annotations:
          summary: "The monitor on {{ $labels.instance }} is losing events, so its times are too low"
          description: "Give it a larger --buffer-size."
      - alert: MonitorDroppingProfiles
        expr: sum by (instance, to) (rate(tsuite_profiles_total{outcome!="delivered"}[10m])) > 0
        for: 15m
        labels:
          severity: info
        annotations:
          summary: "Profiles from {{ $labels.instance }} are not reaching the {{ $labels.to }}"
          description: "The monitor's log has the cause."
