# The whole pipeline on one machine, published on loopback only: see docs/guides/deploying.md.
# `npm run services start` takes Kafka, Redis and the registry from here one by one, so they depend on nothing.
x-tributary: &tributary
  build: .
  init: true
  read_only: true
  tmpfs: [/tmp]
  cap_drop: [ALL]
  security_opt: ['no-new-privileges:true']

services:
  tributary:
    <<: *tributary
    command: [serve]
    # The sandbox listens on loopback only, so Tributary joins it there.
    network_mode: service:sandbox
    depends_on: [kafka, redis, schema-registry, sandbox]
    working_dir: /examples
    volumes:
      - ./examples:/examples:ro
    environment:
      TRIBUTARY_CONFIG: /examples/tributary.compose.yaml
      LISTEN_HOST: 0.0.0.0
      KAFKA_BROKERS: kafka:29092
      REDIS_URL: redis://redis:6379
      SCHEMA_REGISTRY_URL: http://schema-registry:8080/apis/ccompat/v6
      BLINDATA_URL: http://127.0.0.1:8480
      CONSOLE_TOKEN: ${TRIBUTARY_CONSOLE_TOKEN:-local-console-token}
      PRODUCER_TOKEN: ${TRIBUTARY_PRODUCER_TOKEN:-local-producer-token}
    healthcheck:
      # The image has no curl.
      test:
        - CMD
        - node
        - --eval
        - "fetch('http://127.0.0.1:9464/readyz').then(({ ok }) => process.exit(ok ? 0 : 1))"
      interval: 5s
      start_period: 2m
    stop_grace_period: 30s

  # It owns the network that the two share, so it outlives a restart of Tributary, and publishes Tributary's ports.
  sandbox:
    <<: *tributary
    command: [sandbox, --port, '8480', --google-port, '0']
    ports:
      - '127.0.0.1:${TRIBUTARY_CONSOLE_PORT:-8470}:8470'
      - '127.0.0.1:${TRIBUTARY_HTTP_PORT:-15000}:5000'
      - '127.0.0.1:${TRIBUTARY_MONITORING_PORT:-9464}:9464'

  kafka:
    image: apache/kafka:4.1.2
    # The same port inside and out, so that the advertised address also works for the tools in the container.
    ports:
      - '127.0.0.1:${TRIBUTARY_KAFKA_PORT:-19092}:${TRIBUTARY_KAFKA_PORT:-19092}'
    env_file: scripts/services/catalog/kafka.env
    environment:
      KAFKA_HEAP_OPTS: -Xmx768m
      # One listener for the host, and one for the other containers.
      KAFKA_LISTENERS: PLAINTEXT://:${TRIBUTARY_KAFKA_PORT:-19092},CONTAINERS://:29092,CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://127.0.0.1:${TRIBUTARY_KAFKA_PORT:-19092},CONTAINERS://kafka:29092
      KAFKA_LISTENER_SECURITY_PROTOCOL_MAP: PLAINTEXT:PLAINTEXT,CONTAINERS:PLAINTEXT,CONTROLLER:PLAINTEXT
      KAFKA_CONTROLLER_QUORUM_VOTERS: 1@localhost:9093
      KAFKA_LOG_DIRS: /tmp/kafka-data

  redis:
    image: redis:7.4.2-alpine
    command: [redis-server, --save, '', --appendonly, 'no']
    ports:
      - '127.0.0.1:${TRIBUTARY_REDIS_PORT:-16379}:6379'

  # The Confluent API is under /apis/ccompat/v6.
  schema-registry:
    image: apicurio/apicurio-registry-mem:2.3.1.Final
    ports:
      - '127.0.0.1:${TRIBUTARY_SCHEMA_REGISTRY_PORT:-18081}:8080'
    environment:
      # One request at a time: registrations that overlap lock each other in its in-memory database.
      JAVA_TOOL_OPTIONS: -Xmx256m -XX:TieredStopAtLevel=1 -Dquarkus.thread-pool.max-threads=1
