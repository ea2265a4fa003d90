# One rule for each alert of docs/operations.md, which says how to fix it.
groups:
  - name: outbox
    rules:
      - alert: OutboxBlocked
        expr: max by (namespace, service, database, table) (outbox_blocked) > 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "An event of {{ $labels.table }} cannot be sent, and its aggregate waits. Run `outbox status`."
      - alert: OutboxBehind
        expr: max by (namespace, service, database, table) (outbox_oldest_pending_seconds) > 120 unless max by (namespace, service, database, table) (outbox_blocked) > 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "Events of {{ $labels.table }} wait to be sent. Run `outbox doctor`."
      # It looks back a day, so that it also fires when every relay is gone, and their metrics with them.
      - alert: OutboxNoLeader
        expr: max by (namespace, service, database, table) (max_over_time(outbox_leader[1d])) >= 0 unless max by (namespace, service, database, table) (outbox_leader) > 0
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "No relay leads {{ $labels.table }}. Start one, or read its log."
      - alert: OutboxFailing
        expr: sum by (namespace, service, database, table) (increase(outbox_failures_total[5m])) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "Sending from {{ $labels.table }} keeps failing. Run `outbox status`, then `outbox doctor`."
      - alert: OutboxOverdue
        expr: max by (namespace, service, database, table) (outbox_oldest_overdue_seconds) > 60
        for: 2m
        labels:
          severity: critical
        annotations:
          summary: "A scheduled event of {{ $labels.table }} is not published. Run `outbox status`."
      - alert: OutboxUnrelayed
        expr: max by (namespace, service, database, table) (outbox_unrelayed) > 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "A copy of {{ $labels.table }} in another schema has events and no relay. Run `outbox doctor`."
      - alert: InboxStalled
        expr: max by (job, namespace, schema, consumer) (outbox_inbox_stalled) > 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "An aggregate waits for a missing event in {{ $labels.consumer }}. Run `outbox inbox list`."
      - alert: InboxDead
        expr: max by (job, namespace, schema, consumer) (outbox_inbox_dead) > 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "An event has failed for good in {{ $labels.consumer }}. Run `outbox inbox list`."
      - alert: InboxLate
        expr: max by (job, namespace, schema, consumer) (outbox_inbox_late) > 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "An aggregate went on without an event in {{ $labels.consumer }}. Run `outbox inbox list`."
      - alert: InboxOutage
        expr: max by (job, namespace, schema, consumer) (outbox_inbox_outage) > 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "A handler of {{ $labels.consumer }} fails for most events. Run `outbox inbox status`."
      - alert: InboxWaiting
        expr: max by (job, namespace, schema, consumer) (outbox_inbox_oldest_held_seconds) > 900
        for: 1m
        labels:
          severity: warning
        annotations:
          summary: "An event has been held in {{ $labels.consumer }} for a quarter of an hour. Run `outbox inbox status`."
      # It looks back a day, so that it also fires when every instance is gone, and their metrics with them.
      - alert: InboxDown
        expr: max by (job, namespace, schema, consumer) (max_over_time(outbox_inbox_up[1d])) >= 0 unless max by (job, namespace, schema, consumer) (outbox_inbox_up) > 0
        for: 5m
        labels:
          severity: critical
        annotations:
          summary: "No instance of {{ $labels.consumer }} is reading. Start one, or read its log."
      - alert: InboxUnread
        expr: max by (job, namespace, schema, consumer) (outbox_inbox_unread_ranges) > 0
        for: 1m
        labels:
          severity: critical
        annotations:
          summary: "Records were gone before {{ $labels.consumer }} read them. Run `outbox inbox status`."
      - alert: InboxNeverMatched
        expr: max by (job, namespace, schema, consumer) (outbox_inbox_never_matched) > 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "No handler of {{ $labels.consumer }} takes the events of a topic. Run `outbox inbox status`."
      - alert: InboxLagging
        expr: sum by (job, namespace, schema, consumer) (outbox_inbox_lag) > 1000 and sum by (job, namespace, schema, consumer) (deriv(outbox_inbox_lag[10m])) > 0
        for: 15m
        labels:
          severity: warning
        annotations:
          summary: "{{ $labels.consumer }} falls ever further behind. Add instances, or raise `concurrency`."
