# promtool test rules alerts.test.yml
# Each case compares all the alerts that fire, so it also shows that the others stay quiet.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: a busy shop and then a quiet night raise nothing
    interval: 1m
    input_series:
      - &ingest {series: 'streamarm_role{role="ingest"}', values: 1x90}
      - &miner {series: 'streamarm_role{role="miner"}', values: 1x90}
      - &api {series: 'streamarm_role{role="api"}', values: 1x90}
      - {series: streamarm_redis_up, values: 1x60}
      - {series: 'streamarm_miner_up{view="default"}', values: 1x10 0 1x48}
      - {series: 'streamarm_lag_events{view="default"}', values: 40x20 0x30 5 0x8}
      - {series: 'streamarm_view_position{view="default"}', values: 0+900x20 18040x39}
      - {series: streamarm_log_position, values: 40+900x20 18040x39}
      - {series: streamarm_stream_backlog_events, values: 10x20 0x39}
      - {series: streamarm_kafka_lag_records, values: 500x20 0x39}
      - {series: 'streamarm_publish_latency_seconds_bucket{view="default",le="10.0"}', values: 0+99x20 1980x39}
      - {series: 'streamarm_publish_latency_seconds_bucket{view="default",le="60.0"}', values: 0+100x20 2000x39}
      - {series: 'streamarm_publish_latency_seconds_bucket{view="default",le="+Inf"}', values: 0+100x20 2000x39}
      - {series: 'streamarm_full_pass_mismatches_total{view="default"}', values: 3x60}
      - {series: 'streamarm_limited{view="default"}', values: 0x10 1 1 0x47}
      - {series: 'streamarm_events_rejected_total{source="http"}', values: 7x10 0x49}
      - {series: 'streamarm_event_outcomes_total{view="default",outcome="duplicate"}', values: 0+5x60}
      - {series: 'streamarm_event_outcomes_total{view="default",outcome="conflict"}', values: 2x60}
      - {series: streamarm_kafka_lost_records_total, values: 9x60}
      - {series: streamarm_redis_memory_bytes, values: 60x60}
      - {series: streamarm_redis_memory_limit_bytes, values: 100x30 0x29}
    promql_expr_test:
      - {expr: 'count_over_time(ALERTS{alertstate="firing"}[1h])', eval_time: 60m, exp_samples: []}

  - name: no miner process
    interval: 1m
    input_series:
      - *ingest
      - *api
    promql_expr_test:
      - expr: &firing 'sum without (alertstate) (ALERTS{alertstate="firing"})'
        eval_time: 5m
        exp_samples: [{labels: '{alertname="StreamarmRoleDown",severity="critical",role="miner"}', value: 1}]

  - name: one process has lost Redis
    interval: 1m
    input_series:
      - *ingest
      - *miner
      - *api
      - {series: 'streamarm_redis_up{instance="a"}', values: 1x10}
      - {series: 'streamarm_redis_up{instance="b"}', values: 1 0x9}
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples: [{labels: '{alertname="StreamarmRedisDown",severity="critical"}', value: 1}]

  - name: nobody holds a view's lease
    interval: 1m
    input_series:
      - *ingest
      - *miner
      - *api
      - {series: 'streamarm_miner_up{view="default"}', values: 1 0x9}
    promql_expr_test:
      - expr: *firing
        eval_time: 5m
        exp_samples: [{labels: '{alertname="StreamarmStalled",severity="critical",view="default"}', value: 1}]

  - name: a miner holds the lease and does not advance; two api processes say so
    interval: 1m
    input_series:
      - *ingest
      - *miner
      - *api
      - {series: 'streamarm_miner_up{view="default"}', values: 1x10}
      - {series: 'streamarm_lag_events{view="default",instance="a"}', values: 0+50x10}
      - {series: 'streamarm_view_position{view="default",instance="a"}', values: 100x10}
      - {series: 'streamarm_lag_events{view="default",instance="b"}', values: 0+50x10}
      - {series: 'streamarm_view_position{view="default",instance="b"}', values: 100x10}
    promql_expr_test:
      - expr: *firing
        eval_time: 8m
        exp_samples: [{labels: '{alertname="StreamarmStalled",severity="critical",view="default"}', value: 1}]

  - name: the stream fills and the log stands still
    interval: 1m
    input_series:
      - *ingest
      - *miner
      - *api
      - {series: 'streamarm_stream_backlog_events', values: 0+50x10}
      - {series: 'streamarm_kafka_lag_records', values: 0x10}
      - {series: 'streamarm_log_position', values: 100x10}
    promql_expr_test:
      - expr: *firing
        eval_time: 8m
        exp_samples: [{labels: '{alertname="StreamarmIngestStalled",severity="critical"}', value: 1}]

  - name: half the versions are slow
    interval: 1m
    input_series:
      - *ingest
      - *miner
      - *api
      - {series: 'streamarm_publish_latency_seconds_bucket{view="default",le="10.0"}', values: 0+1x10}
      - {series: 'streamarm_publish_latency_seconds_bucket{view="default",le="60.0"}', values: 0+2x10}
      - {series: 'streamarm_publish_latency_seconds_bucket{view="default",le="+Inf"}', values: 0+2x10}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples: [{labels: '{alertname="StreamarmLagging",severity="warning",view="default"}', value: 1}]

  - name: Kafka runs ahead
    interval: 1m
    input_series:
      - *ingest
      - *miner
      - *api
      - {series: 'streamarm_stream_backlog_events', values: 0x15}
      - {series: 'streamarm_kafka_lag_records', values: 200000+1000x15}
      - {series: 'streamarm_log_position', values: 0+5000x15}
    promql_expr_test:
      - expr: *firing
        eval_time: 15m
        exp_samples: [{labels: '{alertname="StreamarmSourceLagging",severity="warning"}', value: 1}]

  - name: one wrong itemset, half an hour ago
    interval: 1m
    input_series:
      - *ingest
      - *miner
      - *api
      - {series: 'streamarm_full_pass_mismatches_total{view="default"}', values: 0x4 1x30}
    promql_expr_test:
      - expr: *firing
        eval_time: 35m
        exp_samples: [{labels: '{alertname="StreamarmMismatch",severity="critical",view="default"}', value: 1}]

  - name: over budget
    interval: 1m
    input_series:
      - *ingest
      - *miner
      - *api
      - {series: 'streamarm_limited{view="default"}', values: 0 1x10}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples: [{labels: '{alertname="StreamarmLimited",severity="warning",view="default"}', value: 1}]

  - name: one rejected event
    interval: 1m
    input_series:
      - *ingest
      - *miner
      - *api
      - {series: 'streamarm_events_rejected_total{source="kafka"}', values: 0x4 1x5}
      - {series: 'streamarm_events_rejected_total{source="http"}', values: 0x10}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples: [{labels: '{alertname="StreamarmRejections",severity="warning",source="kafka"}', value: 1}]

  - name: one conflict
    interval: 1m
    input_series:
      - *ingest
      - *miner
      - *api
      - {series: 'streamarm_event_outcomes_total{view="default",outcome="conflict"}', values: 0x4 1x5}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples: [{labels: '{alertname="StreamarmConflicts",severity="warning"}', value: 1}]

  - name: retention overtook the reader
    interval: 1m
    input_series:
      - *ingest
      - *miner
      - *api
      - {series: 'streamarm_kafka_lost_records_total', values: 0x4 250x5}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples: [{labels: '{alertname="StreamarmSourceLoss",severity="critical"}', value: 1}]

  - name: a partition is stuck
    interval: 1m
    input_series:
      - *ingest
      - *miner
      - *api
      - {series: 'streamarm_kafka_stuck_partitions{topic="baskets"}', values: 0x4 1x5}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples: [{labels: '{alertname="StreamarmKafkaStuck",severity="critical"}', value: 1}]

  - name: a worker stops polling Kafka
    interval: 1m
    input_series:
      - *ingest
      - *miner
      - *api
      - {series: 'streamarm_kafka_poll_timestamp_seconds', values: 0+60x4 240x5}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples: [{labels: '{alertname="StreamarmKafkaStuck",severity="critical"}', value: 1}]

  - name: Redis fills
    interval: 1m
    input_series:
      - *ingest
      - *miner
      - *api
      - {series: 'streamarm_redis_memory_bytes', values: 69+1x10}
      - {series: 'streamarm_redis_memory_limit_bytes', values: 100x10}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples: [{labels: '{alertname="StreamarmMemory",severity="warning"}', value: 1}]

  - name: one late basket
    interval: 1m
    input_series:
      - *ingest
      - *miner
      - *api
      - {series: 'streamarm_event_outcomes_total{view="default",outcome="late"}', values: 0x4 1x5}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples: [{labels: '{alertname="StreamarmLate",severity="warning",view="default"}', value: 1}]

  - name: the grace shrinks
    interval: 1m
    input_series:
      - *ingest
      - *miner
      - *api
      - {series: 'streamarm_trimmed_early_events_total', values: 0x4 1x5}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples: [{labels: '{alertname="StreamarmTrimmedEarly",severity="warning"}', value: 1}]

  - name: a view fails
    interval: 1m
    input_series:
      - *ingest
      - *miner
      - *api
      - {series: 'streamarm_view_failed{view="default"}', values: 0x4 1x5}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples: [{labels: '{alertname="StreamarmViewFailed",severity="critical",view="default"}', value: 1}]

  - name: ingest refuses
    interval: 1m
    input_series:
      - *ingest
      - *miner
      - *api
      - {series: 'streamarm_ingest_refusing', values: 0x4 1x5}
    promql_expr_test:
      - expr: *firing
        eval_time: 10m
        exp_samples: [{labels: '{alertname="StreamarmIngestRefusing",severity="critical"}', value: 1}]
