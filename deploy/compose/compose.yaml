# A simulated fleet, with Prometheus and Grafana. See docs/deploy.md.
name: ttfleet

x-ttfleet: &ttfleet
  image: ttfleet:0.1.0
  pull_policy: never
  restart: unless-stopped
  cap_drop: [ALL]
  ulimits: {nofile: 65536}

services:
  coordinator:
    <<: *ttfleet
    # Agents dial in without TLS, so port 7400 stays inside the project's network.
    command: >-
      ttfleet serve /etc/ttfleet/probe.yaml --listen :7400 --insecure
      --http :7401 --token-file /run/secrets/token --db /data/ttfleet.db
    ports: ["127.0.0.1:7401:7401"]
    secrets: [token]
    volumes: ["store:/data", "./probe.yaml:/etc/ttfleet/probe.yaml:ro"]
  eu-west:
    <<: *ttfleet
    command: ttfleet-agent --coordinator coordinator:7400 --insecure --region eu-west --state /data
    volumes: ["spools:/data"]
  us-east:
    <<: *ttfleet
    command: ttfleet-agent --coordinator coordinator:7400 --insecure --region us-east --state /data
    volumes: ["spools:/data"]
  simulator:
    <<: *ttfleet
    command: ttfleet sim --host 0.0.0.0 --delay eu-west=85ms --delay us-east=12ms
  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    secrets: [token]
    volumes:
      - ./prometheus.yaml:/etc/prometheus/prometheus.yml:ro
      - ../prometheus-rules.yaml:/etc/prometheus/ttfleet-rules.yaml:ro
  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/ttfleet.json
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana-source.yaml:/etc/grafana/provisioning/datasources/prometheus.yaml:ro
      - ../grafana-dashboard.json:/etc/grafana/ttfleet.json:ro

secrets:
  token: {environment: TTFLEET_TOKEN}

volumes:
  store:
  spools:
