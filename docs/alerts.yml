# Alert rules for Prometheus. They expect its jobs for Gust to be named gust or gust-….
# monitoring.md describes the metrics. Fit the thresholds to your topologies.
groups:
  - name: gust-daemons
    rules:
      - alert: GustDaemonDown
        expr: up{job=~"gust.*"} == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer."
      - alert: GustDaemonNotReady
        expr: gust_ready == 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.daemon }} at {{ $labels.instance }} is not ready. Its /readyz says why."
      - alert: GustNoLeader
        expr: absent(gust_nimbus_leader == 1)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: No Nimbus leads. Topologies run on, but nothing is moved or changed.
      - alert: GustSupervisorUnusable
        expr: gust_nimbus_supervisors_unusable > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} Supervisors get no workers. gust list says why."
      - alert: GustWorkersRestarting
        expr: increase(gust_supervisor_worker_restarts_total[15m]) > 3
        labels: {severity: warning}
        annotations:
          summary: "Workers keep failing on {{ $labels.instance }}."
      - alert: GustCertificateExpiring
        expr: gust_certificate_expiry_timestamp_seconds - time() < 14 * 86400
        labels: {severity: warning}
        annotations:
          summary: "The certificate of {{ $labels.instance }} expires within two weeks. Renew it with gust certs."
      - alert: GustCallsFailing
        expr: >
          sum by (function) (rate(gust_drpc_calls_total{outcome!~"ok|bad-arguments|too-large|denied|unknown-function"}[5m]))
          / sum by (function) (rate(gust_drpc_calls_total[5m])) > 0.05
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $value | humanizePercentage }} of the calls to {{ $labels.function }} fail."
      - alert: GustCallsQueueing
        expr: gust_drpc_queued_calls{function!=""} / ignoring (function) group_left gust_drpc_queue_limit_calls > 0.5
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "The queue of {{ $labels.function }} is over half full."

  - name: gust-topologies
    rules:
      - alert: GustTopologyNotRunning
        expr: gust_topology_running == 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.topology }} is not running. gust describe says why."
      - alert: GustWorkersUnseen
        expr: gust_topology_workers_unseen > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} workers of {{ $labels.topology }} give no metrics, so its other alerts may not fire."
      - alert: GustRollingBack
        expr: increase(gust_topology_rollbacks_total[15m]) > 5
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.topology }} keeps rolling back."
      - alert: GustCheckpointOld
        expr: gust_checkpoint_age_seconds > 300
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.topology }} has committed no checkpoint for {{ $value | humanizeDuration }}."
      - alert: GustTuplesFailing
        expr: >
          sum by (topology, component) (rate(gust_task_failed_total[5m]))
          / sum by (topology, component) (rate(gust_bolt_executed_total[5m])) > 0.01
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.component }} in {{ $labels.topology }} fails {{ $value | humanizePercentage }} of its tuples."
      - alert: GustTuplesTimingOut
        expr: sum by (topology, component) (rate(gust_spout_timed_out_total[5m])) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Tuples from {{ $labels.component }} in {{ $labels.topology }} time out."
      - alert: GustDeadLetters
        expr: sum by (topology, component) (increase(gust_task_rejected_total[15m])) > 0
        labels: {severity: info}
        annotations:
          summary: "{{ $labels.component }} in {{ $labels.topology }} has rejected tuples. gust dead-letters shows them."
      - alert: GustKafkaLagGrowing
        expr: >
          sum by (topology, topic) (gust_kafka_lag_records) > 10000
          and sum by (topology, topic) (deriv(gust_kafka_lag_records[10m])) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.topology }} is {{ $value }} records behind on {{ $labels.topic }}, and losing ground."
      - alert: GustCrashLoop
        expr: gust_topology_findings{kind="crash-loop"} > 0
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: "The workers of {{ $labels.topology }} keep ending. gust describe has the last exit."
      - alert: GustCheckpointsFailing
        expr: sum by (topology) (gust_topology_findings{kind=~"checkpoint-failing|checkpoint-overdue"}) > 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.topology }} commits no checkpoints. gust describe says since when, and why."
      - alert: GustTopologyBlocked
        expr: gust_topology_findings{kind=~"outage|disk-full|unreachable|stuck"} > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.topology }} has the finding {{ $labels.kind }}. gust describe has the cause."
      - alert: GustNotKnownToWork
        expr: sum by (topology) (gust_topology_verdict{state=~"healthy|idle|inactive"}) == 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.topology }} is faulty, or shows no progress. gust describe says which."
      - alert: GustFinding
        expr: gust_finding == 1
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.topology }} has the finding {{ $labels.kind }}{{ with $labels.component }} in {{ . }}{{ end }}. gust describe has the diagnosis."
