# Every api process reports the same store and views, hence `max`. Each process counts its own work, hence `sum`.
groups:
  - name: streamarm
    rules:
      - alert: StreamarmRoleDown
        expr: >-
          absent(streamarm_role{role="ingest"}) or absent(streamarm_role{role="miner"})
          or absent(streamarm_role{role="api"})
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No process with the {{ $labels.role }} role answers.
          runbook: docs/runbook.md#streamarmroledown

      - alert: StreamarmRedisDown
        expr: min(streamarm_redis_up) == 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: A process cannot reach Redis.
          runbook: docs/runbook.md#streamarmredisdown

      - alert: StreamarmStalled
        expr: >-
          max by (view) (streamarm_miner_up) == 0
          or (max by (view) (streamarm_lag_events) > 0 and max by (view) (changes(streamarm_view_position[2m])) == 0)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The view {{ $labels.view }} is not being mined.
          runbook: docs/runbook.md#streamarmstalled

      - alert: StreamarmViewFailed
        expr: max by (view) (streamarm_view_failed) == 1 or max by (view) (increase(streamarm_view_failures_total[15m])) > 0
        labels: {severity: critical}
        annotations:
          summary: Mining the view {{ $labels.view }} has failed, and is being retried.
          runbook: docs/runbook.md#streamarmviewfailed

      - alert: StreamarmIngestRefusing
        expr: max(streamarm_ingest_refusing) == 1
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Ingest is refusing events, because Redis is full or its replica is away.
          runbook: docs/runbook.md#streamarmingestrefusing

      - alert: StreamarmIngestStalled
        expr: >-
          max(streamarm_stream_backlog_events + streamarm_kafka_lag_records) > 0
          and max(changes(streamarm_log_position[2m])) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: Events wait at their source, and none reaches the log.
          runbook: docs/runbook.md#streamarmingeststalled

      - alert: StreamarmLagging
        expr: histogram_quantile(0.9, sum by (view, le) (rate(streamarm_publish_latency_seconds_bucket[5m]))) > 10
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Events take over 10 seconds to reach the view {{ $labels.view }}.
          runbook: docs/runbook.md#streamarmlagging

      - alert: StreamarmSourceLagging
        expr: max(streamarm_stream_backlog_events + streamarm_kafka_lag_records) > 100000
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Over 100,000 events wait in Kafka or the Redis stream.
          runbook: docs/runbook.md#streamarmsourcelagging

      - alert: StreamarmMismatch
        expr: max by (view) (increase(streamarm_full_pass_mismatches_total[1h])) > 0
        labels: {severity: critical}
        annotations:
          summary: A full pass found wrong counts in the view {{ $labels.view }}, and repaired them.
          runbook: docs/runbook.md#streamarmmismatch

      - alert: StreamarmLimited
        expr: max by (view) (streamarm_limited) == 1
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The view {{ $labels.view }} is over budget, so its thresholds are tighter than configured.
          runbook: docs/runbook.md#streamarmlimited

      - alert: StreamarmRejections
        expr: sum by (source) (increase(streamarm_events_rejected_total[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Events from {{ $labels.source }} were rejected.
          runbook: docs/runbook.md#streamarmrejections

      - alert: StreamarmConflicts
        expr: max(increase(streamarm_event_outcomes_total{outcome="conflict"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Events reuse an id with other content, and are not counted.
          runbook: docs/runbook.md#streamarmconflicts

      - alert: StreamarmLate
        expr: max by (view) (increase(streamarm_event_outcomes_total{outcome="late"}[15m])) > 0
        labels: {severity: warning}
        annotations:
          summary: Events came too late for the window of the view {{ $labels.view }}, and are not counted.
          runbook: docs/runbook.md#streamarmlate

      - alert: StreamarmSourceLoss
        expr: max(increase(streamarm_kafka_lost_records_total[1h])) > 0
        labels: {severity: critical}
        annotations:
          summary: Kafka deleted records before they were read.
          runbook: docs/runbook.md#streamarmsourceloss

      - alert: StreamarmKafkaStuck
        expr: >-
          max(streamarm_kafka_stuck_partitions) > 0
          or max(time() - streamarm_kafka_poll_timestamp_seconds) > 120
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A Kafka partition cannot be read on, or a worker has stopped polling.
          runbook: docs/runbook.md#streamarmkafkastuck

      - alert: StreamarmTrimmedEarly
        expr: max(increase(streamarm_trimmed_early_events_total[1h])) > 0
        labels: {severity: warning}
        annotations:
          summary: Redis is short of memory, so events and their ids are dropped within their 7 days of grace.
          runbook: docs/runbook.md#streamarmtrimmedearly

      - alert: StreamarmMemory
        expr: max(streamarm_redis_memory_bytes / (streamarm_redis_memory_limit_bytes > 0)) > 0.7
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Redis uses over 70% of its memory; ingest pauses at 80%.
          runbook: docs/runbook.md#streamarmmemory
