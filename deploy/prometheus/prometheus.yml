global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: streamarm
    authorization:
      credentials_file: /run/secrets/streamarm_token
    # A Compose service's name resolves to all its containers, so scaling needs no change here.
    dns_sd_configs:
      - names: [ingest, miner, api]
        type: A
        port: 8080
        refresh_interval: 15s
    relabel_configs:
      - source_labels: [__meta_dns_name]
        target_label: service
