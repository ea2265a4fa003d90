# Run with: promtool test rules deploy/alerts.test.yaml
rule_files: [alerts.yaml]
evaluation_interval: 1m
tests:
  - name: one service's leader does not stand for another's, though their tables have one name
    interval: 1m
    input_series:
      - series: 'outbox_leader{table="outbox",service="order",instance="a"}'
        values: 1+0x30
      - series: 'outbox_leader{table="outbox",service="stock",instance="b"}'
        values: 0+0x30
    promql_expr_test:
      - expr: count by (alertname, service) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - labels: '{alertname="OutboxNoLeader",service="stock"}'
            value: 1
  - name: a change of leader, a passing failure and a backlog that shrinks fire nothing
    interval: 1m
    input_series:
      - series: 'outbox_leader{table="order_outbox",instance="a"}'
        values: 1+0x9 0+0x20
      - series: 'outbox_leader{table="order_outbox",instance="b"}'
        values: 0+0x10 1+0x19
      - series: 'outbox_blocked{table="order_outbox",instance="a"}'
        values: 0+0x27 1 0+0x1
      - series: 'outbox_oldest_pending_seconds{table="order_outbox",instance="b"}'
        values: 1+0x30
      - series: 'outbox_failures_total{table="order_outbox",instance="a"}'
        values: 0+0x25 3+0x4
      - series: 'outbox_unrelayed{table="order_outbox",instance="b"}'
        values: 0+0x30
      - series: 'outbox_inbox_lag{consumer="billing",instance="a"}'
        values: 90000-1000x30
      - series: 'outbox_inbox_stalled{consumer="billing",instance="a"}'
        values: 0+0x30
      - series: 'outbox_inbox_dead{consumer="billing",instance="a"}'
        values: 0+0x30
      - series: 'outbox_inbox_late{consumer="billing",instance="a"}'
        values: 0+0x30
      - series: 'outbox_inbox_outage{consumer="billing",instance="a"}'
        values: 0+0x30
      - series: 'outbox_inbox_unread_ranges{consumer="billing",instance="a"}'
        values: 0+0x30
      - series: 'outbox_inbox_never_matched{consumer="billing",instance="a"}'
        values: 0+0x30
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples: []
  - name: a blocked event is not also taken for a relay that is behind
    interval: 1m
    input_series:
      - series: 'outbox_blocked{table="order_outbox",instance="a"}'
        values: 1+0x30
      - series: 'outbox_blocked{table="order_outbox",instance="b"}'
        values: 0+0x30
      - series: 'outbox_oldest_pending_seconds{table="order_outbox",instance="a"}'
        values: 0+60x30
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - labels: '{alertname="OutboxBlocked"}'
            value: 1
  - name: Kafka is out of reach
    interval: 1m
    input_series:
      - series: 'outbox_blocked{table="order_outbox",instance="a"}'
        values: 0+0x30
      - series: 'outbox_oldest_pending_seconds{table="order_outbox",instance="a"}'
        values: 0+60x30
      - series: 'outbox_failures_total{table="order_outbox",instance="a"}'
        values: 0+5x30
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - labels: '{alertname="OutboxBehind"}'
            value: 1
          - labels: '{alertname="OutboxFailing"}'
            value: 1
  - name: every relay stands by
    interval: 1m
    input_series:
      - series: 'outbox_leader{table="order_outbox",instance="a"}'
        values: 0+0x30
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - labels: '{alertname="OutboxNoLeader"}'
            value: 1
  - name: every relay is gone
    interval: 1m
    input_series:
      - series: 'outbox_leader{table="order_outbox",instance="a"}'
        values: 1+0x10 stale
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - labels: '{alertname="OutboxNoLeader"}'
            value: 1
  - name: a scheduled event stays overdue
    interval: 1m
    input_series:
      - series: 'outbox_oldest_overdue_seconds{table="order_outbox",instance="a"}'
        values: 0+60x30
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - labels: '{alertname="OutboxOverdue"}'
            value: 1
  - name: a copy has no relay
    interval: 1m
    input_series:
      - series: 'outbox_unrelayed{table="order_outbox",instance="a"}'
        values: 1+0x30
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - labels: '{alertname="OutboxUnrelayed"}'
            value: 1
  - name: one instance reports stalled
    interval: 1m
    input_series:
      - series: 'outbox_inbox_stalled{consumer="billing",instance="a"}'
        values: 1+0x30
      - series: 'outbox_inbox_stalled{consumer="billing",instance="b"}'
        values: 0+0x30
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - labels: '{alertname="InboxStalled"}'
            value: 1
  - name: one instance reports dead
    interval: 1m
    input_series:
      - series: 'outbox_inbox_dead{consumer="billing",instance="a"}'
        values: 1+0x30
      - series: 'outbox_inbox_dead{consumer="billing",instance="b"}'
        values: 0+0x30
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - labels: '{alertname="InboxDead"}'
            value: 1
  - name: one instance reports late
    interval: 1m
    input_series:
      - series: 'outbox_inbox_late{consumer="billing",instance="a"}'
        values: 1+0x30
      - series: 'outbox_inbox_late{consumer="billing",instance="b"}'
        values: 0+0x30
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - labels: '{alertname="InboxLate"}'
            value: 1
  - name: one instance reports outage
    interval: 1m
    input_series:
      - series: 'outbox_inbox_outage{consumer="billing",instance="a"}'
        values: 1+0x30
      - series: 'outbox_inbox_outage{consumer="billing",instance="b"}'
        values: 0+0x30
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - labels: '{alertname="InboxOutage"}'
            value: 1
  - name: one instance reports unread_ranges
    interval: 1m
    input_series:
      - series: 'outbox_inbox_unread_ranges{consumer="billing",instance="a"}'
        values: 1+0x30
      - series: 'outbox_inbox_unread_ranges{consumer="billing",instance="b"}'
        values: 0+0x30
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - labels: '{alertname="InboxUnread"}'
            value: 1
  - name: one instance reports never_matched
    interval: 1m
    input_series:
      - series: 'outbox_inbox_never_matched{consumer="billing",instance="a"}'
        values: 1+0x30
      - series: 'outbox_inbox_never_matched{consumer="billing",instance="b"}'
        values: 0+0x30
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - labels: '{alertname="InboxNeverMatched"}'
            value: 1
  - name: handlers are slower than producers
    interval: 1m
    input_series:
      - series: 'outbox_inbox_lag{consumer="billing",instance="a"}'
        values: 0+500x30
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - labels: '{alertname="InboxLagging"}'
            value: 1
  - name: an event waits for good
    interval: 1m
    input_series:
      - series: 'outbox_inbox_oldest_held_seconds{consumer="billing",instance="a"}'
        values: 0+60x30
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - labels: '{alertname="InboxWaiting"}'
            value: 1
  - name: every instance is gone
    interval: 1m
    input_series:
      - series: 'outbox_inbox_up{consumer="billing",instance="a"}'
        values: 1+0x10 stale
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - labels: '{alertname="InboxDown"}'
            value: 1
  - name: the only instance cannot work
    interval: 1m
    input_series:
      - series: 'outbox_inbox_up{consumer="billing",instance="a"}'
        values: 0+0x30
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples:
          - labels: '{alertname="InboxDown"}'
            value: 1
  - name: one of two instances is gone
    interval: 1m
    input_series:
      - series: 'outbox_inbox_up{consumer="billing",instance="a"}'
        values: 1+0x10 stale
      - series: 'outbox_inbox_up{consumer="billing",instance="b"}'
        values: 1+0x30
    promql_expr_test:
      - expr: count by (alertname) (ALERTS{alertstate="firing"})
        eval_time: 30m
        exp_samples: []
