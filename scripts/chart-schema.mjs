/** The schema of the chart's values. That of `config` is derived from the schema of tributary.yaml. */

const closed = (properties, required) => ({
  type: 'object',
  additionalProperties: false,
  properties,
  required,
});
const listOf = (items) => ({ type: 'array', items });
const mapOf = (values) => ({ type: 'object', additionalProperties: values });
const matching = (pattern) => ({ type: 'string', pattern });
const whole = (minimum, maximum) => ({ type: 'integer', minimum, maximum });
const each = (keys, schema) => Object.fromEntries(keys.map((key) => [key, schema]));

const text = { type: 'string' };
const flag = { type: 'boolean' };
const object = { type: 'object' };
const texts = mapOf(text);
const NAME = '[a-z0-9]([a-z0-9.-]*[a-z0-9])?';
const name = matching(`^${NAME}$`);
const names = { ...listOf(name), uniqueItems: true };
const fileName = matching('^[\\w.-]+$');
const quantities = mapOf({ type: ['string', 'number'], pattern: '^[\\d.]+(m|[kMGTPE]|[KMGTPE]i)?$' });

const POD = {
  replicas: whole(0),
  resources: closed({ requests: quantities, limits: quantities }),
  podAnnotations: texts,
  podLabels: texts,
  nodeSelector: texts,
  tolerations: listOf(object),
  affinity: object,
  topologySpreadConstraints: listOf(object),
  priorityClassName: text,
};
const SCALING = { lagThreshold: whole(1), maxReplicas: whole(1) };
const service = closed({ type: { enum: ['ClusterIP', 'NodePort', 'LoadBalancer'] }, annotations: texts }, [
  'type',
]);

const SERVERS = ['receive', 'console'];
const KEDA_CREDENTIALS = [
  'username',
  'password',
  'oauthTokenEndpointUri',
  'awsAccessKeyID',
  'awsSecretAccessKey',
  'scopes',
  'ca',
  'cert',
  'key',
  'keyPassword',
];

const VARIABLE = matching('\\$\\{');
/** With `anyOf`, Helm would also complain that a wrong value is no variable. */
const orVariable = (schema) => ({ if: VARIABLE, else: schema });

function keyForChart(key, schema) {
  if (key === 'tls') return orVariable(forChart(schema));
  // Tributary ignores the keys that it does not know there, as Blindata's agent does.
  if (key === 'configuration') return { type: ['string', 'object'] };
  return forChart(schema);
}

/** The form of a text is left to Tributary. Helm reads patterns differently, and would quote a secret that fails one. */
const LEFT_OUT = ['$schema', 'description', 'default', 'pattern', 'format'];

/** A variable gives text, so it is taken only where text is. */
function forChart(schema) {
  if (Array.isArray(schema)) return schema.map(forChart);
  if (typeof schema !== 'object' || schema === null) return schema;
  if (schema.anyOf?.length === 2 && schema.anyOf[1].pattern === VARIABLE.pattern) {
    const plain = forChart(schema.anyOf[0]);
    return plain.enum || plain.const ? orVariable(plain) : plain;
  }
  const entries = Object.entries(schema).filter(([key]) => !LEFT_OUT.includes(key));
  const mapKeys = (keys) => Object.entries(keys).map(([key, value]) => [key, keyForChart(key, value)]);
  return Object.fromEntries(
    entries.map(([key, value]) => [
      key,
      key === 'properties' ? Object.fromEntries(mapKeys(value)) : forChart(value),
    ]),
  );
}

function configOf(settings) {
  const config = forChart(settings);
  for (const listener of ['http', 'monitoring', 'console']) {
    const { properties } = config.properties[listener];
    // The host is `listenHost`. The port goes into the manifests, and a pod may not open a privileged one.
    delete properties.host;
    properties.port = whole(1024, 65_535);
  }
  // An empty one is left to the templates, so that the chart can be linted by itself.
  return { type: 'object', if: { minProperties: 1 }, then: config };
}

export function chartSchema(settings, roles) {
  const roleOf = (role) =>
    SERVERS.includes(role)
      ? closed({ enabled: flag, ...POD, service }, ['service'])
      : closed({ enabled: flag, ...POD, ...SCALING });
  return {
    $schema: 'http://json-schema.org/draft-07/schema#',
    ...closed({
      image: closed({
        repository: matching('^([^\\s@/]+/)*[^\\s@/:]*$'),
        tag: matching('^[\\w.-]*$'),
        digest: matching('^(sha256:[0-9a-f]{64})?$'),
        pullPolicy: { enum: ['Always', 'IfNotPresent', 'Never'] },
        pullSecrets: names,
      }),
      config: configOf(settings),
      files: { ...texts, propertyNames: { ...fileName, not: { const: 'tributary.yaml' } } },
      secrets: closed({ env: names, files: names }),
      env: listOf(
        closed(
          {
            name: { ...text, not: { enum: ['TRIBUTARY_CONFIG', 'LISTEN_HOST'] } },
            value: text,
            valueFrom: object,
          },
          ['name'],
        ),
      ),
      listenHost: { enum: ['0.0.0.0', '::'] },
      defaults: closed({ ...POD, ...SCALING }, ['replicas', 'lagThreshold']),
      roles: closed(Object.fromEntries(roles.map((role) => [role, roleOf(role)]))),
      serviceAccount: closed({ create: flag, name: matching(`^(${NAME})?$`), annotations: texts }),
      podSecurityContext: object,
      securityContext: object,
      podDisruptionBudget: closed({
        enabled: flag,
        // With none, a node could never be drained.
        maxUnavailable: { type: ['integer', 'string'], minimum: 1, pattern: '^([1-9]\\d?|100)%$' },
      }),
      keda: closed({
        enabled: flag,
        credentials: closed(each(KEDA_CREDENTIALS, closed({ name, key: fileName }, ['name', 'key']))),
        metadata: texts,
        scaleDownAfterSeconds: whole(0, 3600),
      }),
      serviceMonitor: closed({ enabled: flag, interval: matching('^(\\d+m)?\\d+[sm]$'), labels: texts }),
      prometheusRule: closed({ enabled: flag, labels: texts }),
      fullnameOverride: matching('^([a-z]([a-z0-9-]{0,51}[a-z0-9])?)?$'),
      // Helm gives this to a chart that another includes.
      global: object,
    }),
  };
}
