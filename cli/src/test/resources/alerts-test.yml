# For `promtool test rules`, in a folder that also holds alerts.yml. The peer "bad" has every fault, and "good" none.
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - {series: 'braid_snapshot_age_seconds{rank="0"}', values: 0+0x12}
      - {series: 'braid_snapshot_age_seconds{rank="1"}', values: 0+60x12}
      - {series: 'braid_peer_stalled_seconds{peer="good",waiting_for="peer"}', values: 60+0x12}
      - {series: 'braid_peer_stalled_seconds{peer="bad",waiting_for="peer"}', values: 0+60x12}
      - {series: 'braid_peer_stalled_seconds{peer="bad",waiting_for="network"}', values: 0+60x12}
      - {series: 'braid_peer_redials_total{peer="good"}', values: 0+120x12}
      - {series: 'braid_peer_redials_total{peer="bad"}', values: 0+600x12}
      - {series: 'braid_peer_bytes_total{peer="good"}', values: 0+1448000000x12}
      - {series: 'braid_peer_bytes_total{peer="bad"}', values: 0+1448000000x12}
      - {series: 'braid_peer_retransmits_total{peer="good"}', values: 0+5000x12}
      - {series: 'braid_peer_retransmits_total{peer="bad"}', values: 0+20000x12}
      - {series: 'braid_wait_ratio{job="a",rank="0"}', values: 0.9+0x12}
      - {series: 'braid_wait_ratio{job="a",rank="1"}', values: 0.2+0x12}
      - {series: 'braid_wait_ratio{job="a",rank="2"}', values: 0.8+0x12}
      - {series: 'braid_wait_ratio{job="b",rank="3"}', values: 0.1+0x12}
      - {series: 'braid_peer_speed_bytes_per_second{job="a",peer="good"}', values: 1000+0x12}
      - {series: 'braid_peer_speed_bytes_per_second{job="a",peer="bad"}', values: 100+0x12}
      - {series: 'braid_peer_speed_bytes_per_second{job="a",peer="seldom used"}', values: 100+0x12}
      - {series: 'braid_peer_busy_ratio{job="a",peer="good"}', values: 0.3+0x12}
      - {series: 'braid_peer_busy_ratio{job="a",peer="bad"}', values: 0.9+0x12}
      - {series: 'braid_peer_busy_ratio{job="a",peer="seldom used"}', values: 0.05+0x12}
    promql_expr_test:
      - expr: count by (alertname, rank, peer) (ALERTS{alertstate="firing"})
        eval_time: 12m
        exp_samples:
          - {labels: '{alertname="BraidStraggler",rank="1"}', value: 1}
          - {labels: '{alertname="BraidLinkSlow",peer="bad"}', value: 1}
          - {labels: '{alertname="BraidProcessFrozen",rank="1"}', value: 1}
          - {labels: '{alertname="BraidLinkStalled",peer="bad"}', value: 1}
          - {labels: '{alertname="BraidPeerLate",peer="bad"}', value: 1}
          - {labels: '{alertname="BraidStreamsUnstable",peer="bad"}', value: 1}
          - {labels: '{alertname="BraidPacketLoss",peer="bad"}', value: 1}
