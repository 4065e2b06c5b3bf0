rule_files: [/etc/prometheus/ttfleet-rules.yaml]
scrape_configs:
  - job_name: ttfleet
    scrape_interval: 5s
    authorization: {credentials_file: /run/secrets/token}
    static_configs: [{targets: ["coordinator:7401"]}]
