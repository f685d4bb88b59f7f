# docs/guides/deploying.md leads through an installation, and examples/values.yaml is one to start from.

image:
  # Required: where you pushed the image that the Dockerfile builds.
  repository: ''
  # By default, the chart's appVersion. A digest (sha256:…) wins over the tag.
  tag: ''
  digest: ''
  pullPolicy: IfNotPresent
  # Names of existing Secrets.
  pullSecrets: []

# Required: the content of tributary.yaml. It goes into a ConfigMap as it is, so secrets must be ${VARIABLES}.
config: {}
# Files beside it, by name, such as job configurations: --set-file 'files.job\.json=job.json'
files: {}

# Names of existing Secrets.
secrets:
  # Each of their keys becomes a variable.
  env: []
  # Each of their keys becomes the file /etc/tributary/secrets/<Secret>/<key>.
  files: []
# More variables, as a container takes them.
env: []

# The address on which a pod listens. With IPv6 it is '::'.
listenHost: 0.0.0.0

# For each role, unless it has its own under `roles`.
defaults:
  # With KEDA, the least number. 0 pauses the role.
  replicas: 1
  # With KEDA: the lag, in records, that one replica should have at most.
  lagThreshold: 10000
  # The benchmark peaks under 512 MB, and one large record batch can briefly take as much again.
  resources:
    requests: { cpu: 250m, memory: 640Mi }
    limits: { memory: 1Gi }
  podAnnotations: {}
  podLabels: {}
  nodeSelector: {}
  tolerations: []
  affinity: {}
  # By default, the pods of a role prefer different nodes.
  topologySpreadConstraints: []
  priorityClassName: ''

# A role runs if `config` gives it work, unless it has `enabled: false`.
# With KEDA it grows to `maxReplicas`, which is config.kafka.partitions by default.
roles:
  # If a job has a token. Producers wait for it, so there are two.
  receive:
    replicas: 2
    service: { type: ClusterIP, annotations: {} }
  # If a job has a schedule. A record is a whole crawl.
  crawl:
    lagThreshold: 1
  normalize: {}
  merge: {}
  resolve: {}
  # Most of its records take a call to Blindata.
  sink:
    lagThreshold: 1000
  # If there are destinations. With one of BigQuery, it grows only if it has a maxReplicas.
  export:
    lagThreshold: 1000
  # If config.console has a token.
  console:
    service: { type: ClusterIP, annotations: {} }

serviceAccount:
  create: true
  # By default, the release's full name. Required if none is created.
  name: ''
  # For workload identity, such as iam.gke.io/gcp-service-account or eks.amazonaws.com/role-arn.
  annotations: {}

podSecurityContext:
  runAsNonRoot: true
  runAsUser: 1000
  runAsGroup: 1000
  fsGroup: 1000
  seccompProfile: { type: RuntimeDefault }
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: { drop: [ALL] }

# One for each role.
podDisruptionBudget:
  enabled: true
  maxUnavailable: 1

# Scaling on consumer lag. The brokers, groups, topics, TLS and SASL mechanism are taken from `config`.
keda:
  enabled: false
  # KEDA logs in by itself. Each of these is { name, key } of an existing Secret:
  # username, password, oauthTokenEndpointUri, scopes, ca, cert, key, keyPassword.
  # For AWS_MSK_IAM it assumes Tributary's role, unless it is given awsAccessKeyID and awsSecretAccessKey.
  credentials: {}
  # Keys of the Kafka scaler that go over each trigger's own, such as bootstrapServers or version.
  metadata: {}
  # Each change of size pauses the role's consumers for a rebalance, so it shrinks only after this long.
  scaleDownAfterSeconds: 600

# For the Prometheus operator. `labels` are those by which your Prometheus selects them.
serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}
prometheusRule:
  enabled: false
  labels: {}

# In place of the name that is made from the release's.
fullnameOverride: ''
