global:
  scrape_interval: 15s
  evaluation_interval: 30s

rule_files:
  - alerts.yml

scrape_configs:
  - job_name: streamfs
    authorization:
      credentials_file: /run/secrets/read_token
    static_configs:
      - targets: ["api:8000"]

  - job_name: streamfs-workers
    dns_sd_configs: # one address for each replica
      - names: [worker]
        type: A
        port: 9400
