# Kafka, Redis and a Confluent-compatible schema registry for the demo and the tests, on loopback only.
# `npm run services -- start` uses this file where a Docker engine runs, and picks free ports.
services:
  kafka:
    image: apache/kafka:4.1.2
    # The same port inside and out, so that the advertised address also works for the tools in the container.
    ports:
      - '127.0.0.1:${TRIBUTARY_KAFKA_PORT:-19092}:${TRIBUTARY_KAFKA_PORT:-19092}'
    env_file: scripts/services/catalog/kafka.env
    environment:
      KAFKA_HEAP_OPTS: -Xmx768m
      KAFKA_LISTENERS: PLAINTEXT://:${TRIBUTARY_KAFKA_PORT:-19092},CONTROLLER://localhost:9093
      KAFKA_ADVERTISED_LISTENERS: PLAINTEXT://127.0.0.1:${TRIBUTARY_KAFKA_PORT:-19092}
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
      JAVA_TOOL_OPTIONS: -Xmx256m -XX:TieredStopAtLevel=1
