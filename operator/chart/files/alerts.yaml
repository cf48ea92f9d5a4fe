---
groups:
  - name: shellac-operator
    rules:
      - alert: ShellacOperatorDown
        expr: absent(vinyl_operator_shards)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: No replica of the operator is running. Caches keep serving, but changes are not applied.
      - alert: ShellacReconcileFailing
        expr: vinyl_reconcile_failing > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.kind }} {{ $labels.cache_namespace }}/{{ $labels.cache }} cannot be reconciled."
      - alert: ShellacQueueSlow
        expr: histogram_quantile(0.99, sum by (le) (rate(vinyl_reconcile_queue_seconds_bucket[5m]))) > 5
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: Changes wait more than 5 seconds for a worker.
