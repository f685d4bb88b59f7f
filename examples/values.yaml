# Values for the chart in helm/. See docs/guides/deploying.md.
image:
  repository: registry.example.com/tributary

secrets:
  env: [tributary] # has the five variables below
  files: [kafka-ca] # has ca.crt

config:
  kafka:
    brokers: [kafka-1.example.com:9093, kafka-2.example.com:9093]
    tls: { ca: /etc/tributary/secrets/kafka-ca/ca.crt }
    sasl:
      mechanism: SCRAM-SHA-512
      username: ${KAFKA_USER}
      password: ${KAFKA_PASSWORD}
  redis:
    url: ${REDIS_URL}
  console:
    token: ${CONSOLE_TOKEN}
  connections:
    - name: blindata
      url: https://blindata.example.com
      tenant: 00000000-0000-4000-8000-000000000001
      user: tributary
      apiKey: ${BLINDATA_API_KEY}
  jobs:
    - name: shop
      type: OPENLINEAGE
      topics: [openlineage.events]
      configuration:
        allowedJobNamespaces: [shop]
        outputOptions: { dryRun: true, targetConnectionName: blindata }

keda:
  enabled: false
  credentials:
    username: { name: tributary, key: KAFKA_USER }
    password: { name: tributary, key: KAFKA_PASSWORD }
    ca: { name: kafka-ca, key: ca.crt }
