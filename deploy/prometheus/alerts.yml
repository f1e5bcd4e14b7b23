# Every replica of the API reports the same store, so each rule takes the maximum over a job's instances.
groups:
  - name: streamfs
    rules:
      - alert: StreamfsApiDown
        expr: absent(streamfs_store_up)
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: No streamfs API can be scraped, so the other alerts are blind. Check it and its token.

      - alert: StreamfsStoreDown
        expr: max by (job) (streamfs_store_up) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: The API cannot use Redis. Its log gives the reason.

      - alert: StreamfsLagging
        expr: |
          max by (job, collection) (streamfs_queue_waiting + streamfs_queue_pending)
            > 300 * max by (job, collection) (rate(streamfs_writes_total[5m]))
          and max by (job, collection) (streamfs_workers) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.collection }} has {{ $value | humanize }} messages queued, over 5 minutes of work."

      - alert: StreamfsNoWorker
        expr: |
          max by (job, collection) (streamfs_workers) == 0
          and max by (job, collection) (streamfs_queue_waiting + streamfs_queue_pending) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.collection }} has messages queued and no worker."

      # A broker's queue is not visible here, so the rule above cannot fire for it.
      - alert: StreamfsWorkersGone
        expr: |
          max by (job, collection) (streamfs_workers) == 0
          and max by (job, collection) (max_over_time(streamfs_workers[6h])) > 0
          unless max by (job, collection) (streamfs_queue_waiting + streamfs_queue_pending) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The last worker of {{ $labels.collection }} has stopped."

      - alert: StreamfsDeadLetters
        expr: |
          max by (job, collection) (increase(streamfs_dead_letters_stored_total[1h])) > 0
          and max by (job, collection) (streamfs_dead_letters) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.collection }} has new dead letters. streamfs dead-letters gives the reasons."

      - alert: StreamfsMemoryHigh
        expr: max by (job) (streamfs_store_memory_ratio) > 0.85
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "A Redis primary uses {{ $value | humanizePercentage }} of its maxmemory. When it is full, counting stops."

      - alert: StreamfsLiveVocabularyStale
        expr: |
          max by (job, collection) (increase(streamfs_writes_total[1h])) == 0
          and max by (job, collection) (streamfs_workers) > 0
          and max by (job, collection) (streamfs_workers offset 1h) > 0
        labels: {severity: warning}
        annotations:
          summary: "The workers of {{ $labels.collection }} have counted nothing for an hour, so its rankings stand still."

      - alert: StreamfsStoredVocabularyStale
        expr: |
          time() - max by (job, collection, vocabulary) (streamfs_vocabulary_saved_timestamp_seconds) > 7 * 86400
          and on (job, collection) max by (job, collection) (increase(streamfs_writes_total[1d])) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.vocabulary }} was stored over a week ago, and {{ $labels.collection }} is still changing."

      - alert: StreamfsCollectionsOmitted
        expr: max by (job) (streamfs_collections_omitted) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Collections with no metrics: {{ $value }}. They cannot be read, or are past the limit."
