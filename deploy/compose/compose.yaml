# A throwaway stack to try things on: docker compose -f deploy/compose/compose.yaml up --build
name: perceptrond

x-perceptrond: &perceptrond
  build:
    context: ../..
    dockerfile: deploy/Dockerfile
  environment:
    PERCEPTROND_BROKERS: kafka:9092
    PERCEPTROND_TOPIC: shuttle
    PERCEPTROND_LABEL: anomaly
  depends_on:
    topic:
      condition: service_completed_successfully
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  kafka:
    image: &kafka apache/kafka:4.1.0
    ports: ["127.0.0.1:29092:29092"]
    environment:
      KAFKA_NODE_ID: 1
      KAFKA_PROCESS_ROLES: broker,controller
      KAFKA_LISTENERS: INSIDE://:9092,HOST://:29092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: INSIDE://kafka:9092,HOST://127.0.0.1:29092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: INSIDE:PLAINTEXT,HOST:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_INTER_BROKER_LISTENER_NAME: INSIDE
      KAFKA_CONTROLLER_LISTENER_NAMES: CONTROLLER
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR: 1
      KAFKA_TRANSACTION_STATE_LOG_MIN_ISR: 1
      KAFKA_GROUP_INITIAL_REBALANCE_DELAY_MS: 0
    healthcheck:
      test: [CMD, /opt/kafka/bin/kafka-topics.sh, --bootstrap-server, "kafka:9092", --list]
      interval: 10s
      timeout: 20s
      retries: 12

  topic:
    image: *kafka
    entrypoint: [/opt/kafka/bin/kafka-topics.sh]
    command: --bootstrap-server kafka:9092 --create --if-not-exists --topic shuttle
    depends_on:
      kafka:
        condition: service_healthy

  perceptrond:
    <<: *perceptrond
    command: [run]
    ports: ["127.0.0.1:8710:8710"]
    restart: on-failure:5

  # Sends River's Shuttle stream once, over about a quarter of an hour.
  producer:
    <<: *perceptrond
    entrypoint: [sh, -c]
    command:
      - >-
        exec perceptrond send --rate 50
        "$$(python -c 'from river.datasets import Shuttle; print(Shuttle().path)')"

  prometheus:
    image: prom/prometheus:v3.5.0
    ports: ["127.0.0.1:9090:9090"]
    volumes:
      - ./prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ../prometheus/alerts.yml:/etc/prometheus/alerts.yml:ro

  grafana:
    image: grafana/grafana:12.1.0
    ports: ["127.0.0.1:3000:3000"]
    environment:
      GF_AUTH_ANONYMOUS_ENABLED: "true"
      GF_AUTH_DISABLE_LOGIN_FORM: "true"
      GF_SECURITY_DISABLE_INITIAL_ADMIN_CREATION: "true"
      GF_ANALYTICS_REPORTING_ENABLED: "false"
      GF_DASHBOARDS_DEFAULT_HOME_DASHBOARD_PATH: /etc/grafana/dashboards/perceptrond.json
    volumes:
      - ./grafana-datasource.yml:/etc/grafana/provisioning/datasources/prometheus.yml:ro
      - ./grafana-dashboards.yml:/etc/grafana/provisioning/dashboards/perceptrond.yml:ro
      - ../grafana/perceptrond.json:/etc/grafana/dashboards/perceptrond.json:ro
    depends_on: [prometheus]
