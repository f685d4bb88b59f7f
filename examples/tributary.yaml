# yaml-language-server: $schema=../schemas/config/tributary.json
# Works as it is against `npm run services start` and `tributary sandbox`.
kafka:
  brokers: ${TRIBUTARY_KAFKA_BROKERS:-127.0.0.1:19092}
  prefix: ${TRIBUTARY_PREFIX:-tributary}

redis:
  url: ${TRIBUTARY_REDIS_URL:-redis://127.0.0.1:16379}

# Optional: without it, Tributary's own records are plain JSON.
schemaRegistry:
  url: ${TRIBUTARY_SCHEMA_REGISTRY_URL:-http://127.0.0.1:18081/apis/ccompat/v6}

connections:
  - name: blindata
    url: ${BLINDATA_URL:-http://127.0.0.1:8480}
    tenant: ${BLINDATA_TENANT:-00000000-0000-4000-8000-000000000001}
    user: ${BLINDATA_USER:-sandbox}
    apiKey: ${BLINDATA_API_KEY:-sandbox-api-key}
  - name: google-cloud
    type: GOOGLE_CLOUD
    keyFile: ${GOOGLE_KEY_FILE:-google-key.json} # `tributary sandbox` prints the path of its key
    apiRoot: ${GOOGLE_API_ROOT:-http://127.0.0.1:8481} # the sandbox; leave it out for Google Cloud

jobs:
  - name: shop
    type: OPENLINEAGE
    topics:
      - ${OPENLINEAGE_TOPIC:-openlineage.events}
    runWindowSeconds: 5
    configuration: job.json
  - name: analytics
    type: DATAFORM
    schedule: 0 3 * * *
    timeZone: Europe/Rome
    configuration: dataform-job.json
