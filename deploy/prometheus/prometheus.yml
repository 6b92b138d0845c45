# Merge this into Prometheus's own configuration, and name your gateway as the target.
rule_files: [alerts.yml]
scrape_configs:
  - job_name: papergrain
    scrape_interval: 15s
    # papergrain keys create prometheus --role read > papergrain.key
    authorization: {credentials_file: papergrain.key}
    static_configs:
      - targets: ["gateway:8000"]
