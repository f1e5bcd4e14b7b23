# promtool test rules deploy/prometheus/alerts.test.yml
rule_files: [alerts.yml]
evaluation_interval: 1m
tests:
  - name: a lost store, and then a lost API
    interval: 1m
    input_series:
      - series: 'streamfs_store_up{job="s", instance="a"}'
        values: 1x4 0x5 stale
    alert_rule_test:
      - {eval_time: 6m, alertname: StreamfsStoreDown, exp_alerts: []}
      - eval_time: 8m
        alertname: StreamfsStoreDown
        exp_alerts:
          - exp_labels: {job: s, severity: critical}
            exp_annotations:
              summary: "The API cannot use Redis. Its log gives the reason."
      - {eval_time: 8m, alertname: StreamfsApiDown, exp_alerts: []}
      - eval_time: 14m
        alertname: StreamfsApiDown
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations:
              summary: "No streamfs API can be scraped, so the other alerts are blind. Check it and its token."

  - name: the same queue is lag only for a slow collection, and two replicas give one alert
    interval: 1m
    input_series:
      - series: 'streamfs_queue_waiting{job="s", instance="a", collection="slow"}'
        values: 49000x20
      - series: 'streamfs_queue_pending{job="s", instance="a", collection="slow"}'
        values: 1000x20
      - series: 'streamfs_workers{job="s", instance="a", collection="slow"}'
        values: 1x20
      - series: 'streamfs_writes_total{job="s", instance="a", collection="slow"}'
        values: 0+600x20
      - series: 'streamfs_queue_waiting{job="s", instance="b", collection="slow"}'
        values: 49000x20
      - series: 'streamfs_queue_pending{job="s", instance="b", collection="slow"}'
        values: 1000x20
      - series: 'streamfs_workers{job="s", instance="b", collection="slow"}'
        values: 1x20
      - series: 'streamfs_writes_total{job="s", instance="b", collection="slow"}'
        values: 0+600x20
      - series: 'streamfs_queue_waiting{job="s", instance="a", collection="fast"}'
        values: 49000x20
      - series: 'streamfs_queue_pending{job="s", instance="a", collection="fast"}'
        values: 1000x20
      - series: 'streamfs_workers{job="s", instance="a", collection="fast"}'
        values: 1x20
      - series: 'streamfs_writes_total{job="s", instance="a", collection="fast"}'
        values: 0+60000x20
    alert_rule_test:
      - {eval_time: 5m, alertname: StreamfsLagging, exp_alerts: []}
      - eval_time: 15m
        alertname: StreamfsLagging
        exp_alerts:
          - exp_labels: {job: s, collection: slow, severity: warning}
            exp_annotations:
              summary: "slow has 50k messages queued, over 5 minutes of work."

  - name: a collection needs a worker if it has a queue, or has had a worker
    interval: 1m
    input_series:
      - series: 'streamfs_workers{job="s", instance="a", collection="queued"}'
        values: 1x2 0x20
      - series: 'streamfs_queue_waiting{job="s", instance="a", collection="queued"}'
        values: 0x22
      - series: 'streamfs_queue_pending{job="s", instance="a", collection="queued"}'
        values: 5x22
      - series: 'streamfs_workers{job="s", instance="a", collection="broker"}'
        values: 1x2 0x20
      - series: 'streamfs_queue_waiting{job="s", instance="a", collection="broker"}'
        values: 0x22
      - series: 'streamfs_queue_pending{job="s", instance="a", collection="broker"}'
        values: 0x22
      - series: 'streamfs_workers{job="s", instance="a", collection="files"}'
        values: 0x22
      - series: 'streamfs_queue_waiting{job="s", instance="a", collection="files"}'
        values: 0x22
      - series: 'streamfs_queue_pending{job="s", instance="a", collection="files"}'
        values: 0x22
    alert_rule_test:
      - {eval_time: 4m, alertname: StreamfsNoWorker, exp_alerts: []}
      - eval_time: 6m
        alertname: StreamfsNoWorker
        exp_alerts:
          - exp_labels: {job: s, collection: queued, severity: critical}
            exp_annotations:
              summary: "queued has messages queued and no worker."
      - {eval_time: 6m, alertname: StreamfsWorkersGone, exp_alerts: []}
      - eval_time: 15m
        alertname: StreamfsWorkersGone
        exp_alerts:
          - exp_labels: {job: s, collection: broker, severity: warning}
            exp_annotations:
              summary: "The last worker of broker has stopped."

  - name: new dead letters alert until they are cleared
    interval: 1m
    input_series:
      - series: 'streamfs_dead_letters_stored_total{job="s", instance="a", collection="news"}'
        values: 3x5 4x20
      - series: 'streamfs_dead_letters{job="s", instance="a", collection="news"}'
        values: 3x5 4x5 0x14
    alert_rule_test:
      - {eval_time: 4m, alertname: StreamfsDeadLetters, exp_alerts: []}
      - eval_time: 8m
        alertname: StreamfsDeadLetters
        exp_alerts:
          - exp_labels: {job: s, collection: news, severity: warning}
            exp_annotations:
              summary: "news has new dead letters. streamfs dead-letters gives the reasons."
      - {eval_time: 15m, alertname: StreamfsDeadLetters, exp_alerts: []}

  - name: memory that stays high
    interval: 1m
    input_series:
      - series: 'streamfs_store_memory_ratio{job="s", instance="a"}'
        values: 0.8x9 0.9x10
    alert_rule_test:
      - {eval_time: 12m, alertname: StreamfsMemoryHigh, exp_alerts: []}
      - eval_time: 16m
        alertname: StreamfsMemoryHigh
        exp_alerts:
          - exp_labels: {job: s, severity: critical}
            exp_annotations:
              summary: "A Redis primary uses 90% of its maxmemory. When it is full, counting stops."

  - name: workers that count nothing for an hour
    interval: 1m
    input_series:
      - series: 'streamfs_workers{job="s", instance="a", collection="quiet"}'
        values: 1x70
      - series: 'streamfs_writes_total{job="s", instance="a", collection="quiet"}'
        values: 7x70
      - series: 'streamfs_workers{job="s", instance="a", collection="busy"}'
        values: 1x70
      - series: 'streamfs_writes_total{job="s", instance="a", collection="busy"}'
        values: 0+1x70
      - series: 'streamfs_workers{job="s", instance="a", collection="files"}'
        values: 0x70
      - series: 'streamfs_writes_total{job="s", instance="a", collection="files"}'
        values: 7x70
    alert_rule_test:
      - {eval_time: 50m, alertname: StreamfsLiveVocabularyStale, exp_alerts: []}
      - eval_time: 65m
        alertname: StreamfsLiveVocabularyStale
        exp_alerts:
          - exp_labels: {job: s, collection: quiet, severity: warning}
            exp_annotations:
              summary: "The workers of quiet have counted nothing for an hour, so its rankings stand still."

  - name: an old stored vocabulary is stale only while its collection changes (the clock starts at 0)
    interval: 1m
    input_series:
      - series: 'streamfs_vocabulary_saved_timestamp_seconds{job="s", instance="a", collection="news", vocabulary="old"}'
        values: -604200x20
      - series: 'streamfs_vocabulary_saved_timestamp_seconds{job="s", instance="a", collection="news", vocabulary="new"}'
        values: 0x20
      - series: 'streamfs_vocabulary_saved_timestamp_seconds{job="s", instance="a", collection="archive", vocabulary="old"}'
        values: -604200x20
      - series: 'streamfs_writes_total{job="s", instance="a", collection="news"}'
        values: 0+1x20
      - series: 'streamfs_writes_total{job="s", instance="a", collection="archive"}'
        values: 7x20
    alert_rule_test:
      - {eval_time: 5m, alertname: StreamfsStoredVocabularyStale, exp_alerts: []}
      - eval_time: 15m
        alertname: StreamfsStoredVocabularyStale
        exp_alerts:
          - exp_labels: {job: s, collection: news, vocabulary: old, severity: warning}
            exp_annotations:
              summary: "old was stored over a week ago, and news is still changing."

  - name: collections with no metrics
    interval: 1m
    input_series:
      - series: 'streamfs_collections_omitted{job="s", instance="a"}'
        values: 0x4 2x20
    alert_rule_test:
      - {eval_time: 12m, alertname: StreamfsCollectionsOmitted, exp_alerts: []}
      - eval_time: 16m
        alertname: StreamfsCollectionsOmitted
        exp_alerts:
          - exp_labels: {job: s, severity: warning}
            exp_annotations:
              summary: "Collections with no metrics: 2. They cannot be read, or are past the limit."
