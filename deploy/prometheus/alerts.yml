# Alert rules for the metrics of `braid stat --listen`; see docs/monitoring.md.
groups:
  - name: braid
    rules:
      # The ranks go in step, so all but the slowest spend the difference waiting. `braid stat` has the same thresholds.
      - alert: BraidStraggler
        expr: quantile by (job) (0.75, braid_wait_ratio) - on (job) group_right () braid_wait_ratio > 0.25
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            {{ $labels.job }} waits for rank {{ $labels.rank }} at {{ $labels.instance }}
            for {{ $value | humanizePercentage }} of its time.

      - alert: BraidLinkSlow
        expr: |
          braid_peer_speed_bytes_per_second
            < on (job) group_left () quantile by (job) (0.75, braid_peer_speed_bytes_per_second) / 3
          and braid_peer_busy_ratio > 0.25
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: >-
            Rank {{ $labels.rank }} of {{ $labels.job }} at {{ $labels.instance }} gets only {{ $value | humanize }}B/s
            from {{ $labels.peer }}, under a third of what other links get.

      - alert: BraidProcessFrozen
        expr: braid_snapshot_age_seconds > 30
        labels: {severity: critical}
        annotations:
          summary: Rank {{ $labels.rank }} of {{ $labels.job }} is stopped or starved of CPU.

      - alert: BraidLinkStalled
        expr: braid_peer_stalled_seconds{waiting_for=~"network|connection"} > 15
        labels: {severity: critical}
        annotations:
          summary: No data moves between rank {{ $labels.rank }} of {{ $labels.job }} and {{ $labels.peer }}.

      # Raise the time if one rank may be busy for longer, for example with a checkpoint.
      - alert: BraidPeerLate
        expr: braid_peer_stalled_seconds{waiting_for="peer"} > 300
        labels: {severity: warning}
        annotations:
          summary: Rank {{ $labels.rank }} of {{ $labels.job }} has waited 5 minutes for {{ $labels.peer }}.

      # Braid replaces slow streams at most twice a second on a link. More than that comes from resets or many links.
      - alert: BraidStreamsUnstable
        expr: rate(braid_peer_redials_total[5m]) > 5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Rank {{ $labels.rank }} of {{ $labels.job }} keeps losing its streams to {{ $labels.peer }}.

      # More than 1% of the segments, if they have 1,448 bytes, on a link that carries at least 1 MB/s.
      - alert: BraidPacketLoss
        expr: |
          rate(braid_peer_retransmits_total[5m]) * 1448 > 0.01 * (rate(braid_peer_bytes_total[5m]) > 1e6)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The path from rank {{ $labels.rank }} of {{ $labels.job }} to {{ $labels.peer }} loses packets.
