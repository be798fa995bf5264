rule_files: [../../../deploy/alerts.yml]
tests:
  - interval: 1m
    input_series:
      - series: tsuite_running_seconds_total{instance="a", cgroup="/web"}
        values: 0+20x20
      - series: tsuite_delay_seconds_total{instance="a", cgroup="/web", cause="thread", behind="/batch"}
        values: 0+30x20
      - series: tsuite_delay_seconds_total{instance="a", cgroup="/web", cause="thread", behind="/web"}
        values: 0+60x20
      - series: tsuite_delay_seconds_total{instance="a", cgroup="/web", cause="thread", behind="/cron"}
        values: 0+1x20
      - series: tsuite_delay_seconds_total{instance="a", cgroup="/web", cause="throttled", quota="/web"}
        values: 0+12x20
      - series: tsuite_held_seconds_total{instance="a", cgroup="/web", kind="lock"}
        values: 0+60x20
      - series: tsuite_held_seconds_total{instance="a", cgroup="/web", kind="child"}
        values: 0+60x20
      - series: tsuite_held_seconds_total{instance="a", cgroup="/db", kind="deadlock"}
        values: 0+120x20
      - series: tsuite_last_update_timestamp_seconds{instance="a"}
        values: 0+60x20
      - series: tsuite_last_update_timestamp_seconds{instance="b"}
        values: 0+0x20
      - series: tsuite_lost_events_total{instance="b"}
        values: 0+5x20
      - series: tsuite_profiles_total{instance="b", to="server", outcome="dropped"}
        values: 0+2x20
    promql_expr_test:
      - expr: count by (alertname, instance, behind, kind) (ALERTS{alertstate="firing"})
        eval_time: 20m
        exp_samples:
          - {labels: '{alertname="NoisyNeighbour", instance="a", behind="/batch"}', value: 1}
          - {labels: '{alertname="CpuQuotaThrottling", instance="a"}', value: 1}
          - {labels: '{alertname="ThreadsHeldUp", instance="a", kind="lock"}', value: 1}
          - {labels: '{alertname="Deadlock", instance="a"}', value: 1}
          - {labels: '{alertname="MonitorStale", instance="b"}', value: 1}
          - {labels: '{alertname="MonitorLosingEvents", instance="b"}', value: 1}
          - {labels: '{alertname="MonitorDroppingProfiles", instance="b"}', value: 1}
