# One machine: Valkey, workers, the API, Prometheus and Grafana. docs/deployment.md makes the .env file.
name: streamfs

x-streamfs: &streamfs
  image: streamfs:0.1.0
  pull_policy: never # The image is built here; a registry's image of that name would be a stranger's.
  restart: unless-stopped
  read_only: true
  tmpfs: [/tmp]
  volumes: [/var/cache/streamfs] # A new volume starts with the loops that the image compiled.
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  stop_grace_period: 45s
  depends_on:
    valkey: {condition: service_healthy}

x-store: &store
  STREAMFS_URL: redis://:${VALKEY_PASSWORD:?set it in deploy/.env}@valkey:6379

services:
  valkey:
    image: valkey/valkey:9.0.0-alpine
    restart: unless-stopped
    command:
      - valkey-server
      - --appendonly
      - "yes"
      - --maxmemory
      - ${VALKEY_MAXMEMORY:-2gb}
      - --maxmemory-policy
      - noeviction
      - --requirepass
      - ${VALKEY_PASSWORD:?set it in deploy/.env}
    environment:
      REDISCLI_AUTH: ${VALKEY_PASSWORD:?set it in deploy/.env}
    ports: ["127.0.0.1:6379:6379"]
    volumes: ["valkey:/data"]
    stop_grace_period: 60s
    healthcheck:
      test: [CMD-SHELL, "valkey-cli ping | grep -q PONG"]
      interval: 5s
      start_period: 5m

  worker:
    <<: *streamfs
    command:
      - consume
      - --collection
      - ${STREAMFS_COLLECTION:-default}
      - --metrics-host
      - 0.0.0.0
      - --metrics-port
      - "9400"
    environment: *store
    deploy:
      replicas: ${STREAMFS_WORKERS:-2}

  api:
    <<: *streamfs
    build: {context: .., dockerfile: deploy/Dockerfile}
    command: [serve, --host, 0.0.0.0, --port, "8000"]
    environment:
      <<: *store
      STREAMFS_TOKEN: ${STREAMFS_TOKEN:?set it in deploy/.env}
      STREAMFS_READ_TOKEN: ${STREAMFS_READ_TOKEN:?set it in deploy/.env}
    ports: ["127.0.0.1:8000:8000"]
    healthcheck:
      test: [CMD, python, -c, "import urllib.request as r; r.urlopen('http://127.0.0.1:8000/ready', timeout=4)"]
      interval: 10s
      start_period: 1m

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    secrets: [read_token]
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./prometheus/alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus:/prometheus

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it in deploy/.env}
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/streamfs.json
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./grafana/datasource.yaml:/etc/grafana/provisioning/datasources/streamfs.yaml:ro
      - ./grafana/provider.yaml:/etc/grafana/provisioning/dashboards/streamfs.yaml:ro
      - ./grafana/dashboard.json:/etc/grafana/dashboards/streamfs.json:ro
      - grafana:/var/lib/grafana

secrets:
  read_token: {environment: STREAMFS_READ_TOKEN}

volumes:
  valkey:
  prometheus:
  grafana:
