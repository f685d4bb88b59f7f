# Prometheus alert rules. docs/guides/monitoring.md says what to do about each.
# The labels kafka and prefix name a deployment; namespace parts two whose brokers have the same name.
groups:
  - name: tributary
    rules:
      - alert: TributaryDown
        expr: |
          group by (namespace, kafka, prefix) (present_over_time(tributary_kafka_up[1d]))
          unless group by (namespace, kafka, prefix) (tributary_kafka_up)
        for: 5m
        labels: { severity: critical }
        annotations:
          summary: 'No process of {{ $labels.prefix }} answers scrapes'

      - alert: TributaryKafkaUnreachable
        expr: min by (namespace, kafka, prefix) (tributary_kafka_up) == 0
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: 'A process of {{ $labels.prefix }} cannot use Kafka at {{ $labels.kafka }}'

      # It looks back, as a liveness probe ends the process within a minute or two.
      - alert: TributaryConsumerStuck
        expr: |
          max by (namespace, kafka, prefix, stage) (max_over_time(tributary_consumer_state{state="stuck"}[15m])) == 1
        labels: { severity: warning }
        annotations:
          summary: 'A consumer of {{ $labels.prefix }}.{{ $labels.stage }} has shown no sign of life'

      - alert: TributaryStageWaiting
        expr: max by (namespace, kafka, prefix, stage) (tributary_consumer_outage_seconds) > 600
        keep_firing_for: 5m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.prefix }}.{{ $labels.stage }} has been waiting out an outage for over 10 minutes'

      # A destination is idle, with lag, for as long as it gathers a batch.
      - alert: TributaryStageUnattended
        expr: |
          max by (namespace, kafka, prefix, stage) (tributary_lag) > 0
          unless sum by (namespace, kafka, prefix, stage) (rate(tributary_records_out_total[5m])) > 0
          unless sum by (namespace, kafka, prefix, stage) (tributary_consumer_state{state=~"working|waiting"}) > 0
          unless sum by (namespace, kafka, prefix, stage) (tributary_consumer_state{state="idle", stage=~"export[.].+"}) > 0
        for: 10m
        labels: { severity: critical }
        annotations:
          summary: 'Records wait for {{ $labels.prefix }}.{{ $labels.stage }}, and no consumer takes them'

      - alert: TributaryLagGrowing
        expr: |
          max by (namespace, kafka, prefix, stage, topic) (tributary_lag) > 10000
          and max by (namespace, kafka, prefix, stage, topic) (tributary_lag)
            > max by (namespace, kafka, prefix, stage, topic) (tributary_lag offset 15m)
        for: 30m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.prefix }}.{{ $labels.stage }} is falling behind on {{ $labels.topic }}'

      - alert: TributaryDeadLetters
        expr: sum by (namespace, kafka, prefix, code) (increase(tributary_dead_letters_total[1h])) > 0
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.prefix }} has written dead letters for {{ $labels.code }} within the hour'

      - alert: TributaryRunFailed
        expr: |
          sum by (namespace, kafka, prefix, definition) (increase(tributary_runs_total{status="ERROR"}[1h])) > 0
        labels: { severity: warning }
        annotations:
          summary: 'A run of {{ $labels.definition }} in {{ $labels.prefix }} has ended in ERROR within the hour'

      - alert: TributaryNoGoodRun
        expr: min by (namespace, kafka, prefix, definition) (tributary_last_good_run_age_seconds) > 26 * 3600
        for: 5m
        labels: { severity: warning }
        annotations:
          summary: '{{ $labels.definition }} in {{ $labels.prefix }} has had no good run for over 26 hours'
