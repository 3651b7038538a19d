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
    promql_expr_test:
      - expr: count by (alertname, rank, peer) (ALERTS{alertstate="firing"})
        eval_time: 12m
        exp_samples:
          - {labels: '{alertname="BraidProcessFrozen",rank="1"}', value: 1}
          - {labels: '{alertname="BraidLinkStalled",peer="bad"}', value: 1}
          - {labels: '{alertname="BraidPeerLate",peer="bad"}', value: 1}
          - {labels: '{alertname="BraidStreamsUnstable",peer="bad"}', value: 1}
          - {labels: '{alertname="BraidPacketLoss",peer="bad"}', value: 1}
