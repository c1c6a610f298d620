# The whole system on one machine. docs/deployment.md shows how to write the three secrets to .env.
name: streamarm

x-environment: &environment
  STREAMARM_REDIS: redis://:${REDIS_PASSWORD:?set it in .env, to letters and digits}@redis:6379
  STREAMARM_TOKEN: ${STREAMARM_TOKEN:?set it in .env}
  STREAMARM_READ_TOKEN: ${STREAMARM_READ_TOKEN:-}
  STREAMARM_INGEST_TOKEN: ${STREAMARM_INGEST_TOKEN:-}
  STREAMARM_KAFKA: kafka:19092
  STREAMARM_TOPIC: baskets
  STREAMARM_WINDOW: ${STREAMARM_WINDOW:-30d}
  STREAMARM_LISTEN: 0.0.0.0:8080
  STREAMARM_LOG_FORMAT: json

x-image: &image
  build: { context: ., dockerfile: deploy/Dockerfile }
  restart: unless-stopped
  init: true
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-worker: &worker
  <<: *image
  environment: *environment
  depends_on:
    kafka: { condition: service_healthy }
    redis: { condition: service_healthy }
  healthcheck:
    test: [CMD, python, -c, "import urllib.request as web; web.urlopen('http://127.0.0.1:8080/readyz', timeout=4)"]
    interval: 10s
    timeout: 5s
    start_period: 2m

services:
  ingest:
    <<: *worker
    command: [python, -m, workers.ingest]
    ports: ["127.0.0.1:8081:8080"]

  miner:
    <<: *worker
    command: [python, -m, workers.miner]
    deploy: { replicas: 2 }

  api:
    <<: *worker
    command: [python, -m, workers.api]
    ports: ["127.0.0.1:8080:8080"]

  # Made-up sales, so it starts only with --profile demo.
  till:
    <<: *image
    profiles: [demo]
    command: [python, examples/till.py, "kafka:19092", baskets]
    depends_on:
      kafka: { condition: service_healthy }

  redis:
    image: redis:7.4
    restart: unless-stopped
    command: >-
      redis-server --port 6379 --requirepass ${REDIS_PASSWORD}
      --appendonly yes --appendfsync always --save ""
      --maxmemory ${REDIS_MEMORY:-2gb} --maxmemory-policy noeviction
    environment:
      REDISCLI_AUTH: ${REDIS_PASSWORD}
    ports: ["127.0.0.1:6379:6379"]
    volumes: ["redis:/data"]
    healthcheck:
      test: [CMD-SHELL, redis-cli -p 6379 ping | grep -q PONG]
      interval: 5s
      start_period: 2m

  kafka:
    image: apache/kafka:4.1.1
    restart: unless-stopped
    environment:
      KAFKA_NODE_ID: "1"
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: HOST://0.0.0.0:9092,CONTAINERS://0.0.0.0:19092,CONTROLLER://127.0.0.1:9093
      KAFKA_ADVERTISED_LISTENERS: HOST://127.0.0.1:9092,CONTAINERS://kafka:19092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: HOST:PLAINTEXT,CONTAINERS:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: CONTAINERS
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@127.0.0.1:9093
      KAFKA_LOG_DIRS: /var/lib/kafka/data
      KAFKA_NUM_PARTITIONS: "6"
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: "1"
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: "1"
    ports: ["127.0.0.1:9092:9092"]
    volumes: ["kafka:/var/lib/kafka/data"]
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "127.0.0.1:9092", --list]
      interval: 15s
      timeout: 15s
      start_period: 2m

  prometheus:
    image: prom/prometheus:v3.5.0
    restart: unless-stopped
    secrets: [streamarm_token]
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./deploy/prometheus/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./deploy/prometheus/alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus:/prometheus
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]
      interval: 10s

  grafana:
    image: grafana/grafana:12.1.0
    restart: unless-stopped
    environment:
      GF_SECURITY_ADMIN_PASSWORD: ${GRAFANA_PASSWORD:?set it in .env}
    depends_on:
      prometheus: { condition: service_healthy }
    ports: ["127.0.0.1:3000:3000"]
    volumes:
      - ./deploy/grafana/provisioning:/etc/grafana/provisioning:ro
      - ./deploy/grafana/dashboards:/var/lib/grafana/dashboards:ro
      - grafana:/var/lib/grafana
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:3000/api/health"]
      interval: 10s
      start_period: 1m

secrets:
  streamarm_token: { environment: STREAMARM_TOKEN }

volumes:
  redis:
  kafka:
  prometheus:
  grafana:
