import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { parse } from 'yaml';
import { ROLES } from '../../src/engine/plugin.js';
import { EVERYTHING, EXAMPLE, flagsFor, render, RESTRAINED, selects, template } from './support/chart.js';
import { outputOf, tool } from './support/processes.js';
import { problemsOf } from './support/validate.js';

const CORE = ['normalize', 'merge', 'resolve', 'sink'];
const SETS = [
  ['the example', [EXAMPLE], [...CORE, 'console']],
  ['the example with KEDA', [EXAMPLE, 'keda.enabled=true'], [...CORE, 'console']],
  ['everything', [EVERYTHING], ROLES],
  ['a restrained platform', [RESTRAINED], CORE],
];
const job = (keys) => ({
  config: { jobs: [{ name: 'shop', type: 'OPENLINEAGE', configuration: {}, ...keys }] },
});
const podSpecOf = (deployment) => deployment.spec.template.spec;

describe.for(SETS)('the chart with %s', ([, values, roles]) => {
  it('passes helm lint', () => outputOf(tool('helm', 'lint', '--strict', 'helm', ...flagsFor(...values))));

  it('gives valid resources, with a Deployment for each role that has work', async () => {
    const { resources, byRole, ofKind } = await render(...values);
    for (const resource of resources) {
      expect(await problemsOf(resource), resource.kind).toEqual([]);
      expect(resource.metadata).toMatchObject({
        name: expect.stringMatching(/^[a-z][a-z\d-]{0,62}$/),
        namespace: 'data',
      });
    }
    expect(Object.keys(byRole('Deployment')).sort()).toEqual([...roles].sort());

    const pods = Object.entries(byRole('Deployment')).map(([role, { spec }]) => [
      role,
      spec.template.metadata.labels,
    ]);
    for (const { kind, metadata, spec } of ['Deployment', 'Service', 'PodDisruptionBudget'].flatMap(ofKind)) {
      const own = metadata.labels['app.kubernetes.io/component'];
      const selected = pods.filter(([, labels]) =>
        selects(spec.selector.matchLabels ?? spec.selector, labels),
      );
      expect(selected.map(([role]) => role).sort(), `${kind} ${own}`).toEqual(
        own === 'metrics' ? [...roles].sort() : [own],
      );
    }
    for (const deployment of ofKind('Deployment')) {
      expect(podSpecOf(deployment)).toMatchObject({
        automountServiceAccountToken: false,
        securityContext: { runAsNonRoot: true, seccompProfile: { type: 'RuntimeDefault' } },
        containers: [
          {
            securityContext: {
              allowPrivilegeEscalation: false,
              readOnlyRootFilesystem: true,
              capabilities: { drop: ['ALL'] },
            },
          },
        ],
      });
    }
  });
});

describe('the checks', () => {
  it('lint the chart by itself, and fail on wrong values', async () => {
    await outputOf(tool('helm', 'lint', '--strict', 'helm'));
    expect((await tool('helm', 'lint', 'helm', ...flagsFor(EXAMPLE, 'defaults.replica=2'))).status).toBe(1);
  });

  it('find an unknown field and a wrong type in each kind of resource', async () => {
    const { resources } = await render(
      EVERYTHING,
      'keda.credentials.ca.name=kafka',
      'keda.credentials.ca.key=ca.crt',
    );
    const samples = new Map(resources.map((one) => [one.kind, one]));
    expect(samples.size).toBe(9);
    for (const [kind, sample] of samples) {
      const misspelt = sample.spec ? { spec: { ...sample.spec, replica: 1 } } : { replica: 1 };
      expect(String(await problemsOf({ ...sample, ...misspelt })), kind).toContain('replica');
      const mistyped = { metadata: { ...sample.metadata, labels: { version: 1 } } };
      expect(String(await problemsOf({ ...sample, ...mistyped })), kind).toContain('labels/version');
    }
  });
});

describe('the values', () => {
  it('of a role go over the defaults', async () => {
    const { merge, sink } = (await render(EVERYTHING)).byRole('Deployment');
    const requests = { cpu: '250m', memory: '640Mi' };
    expect(podSpecOf(merge).containers[0].resources).toEqual({ requests, limits: { memory: '2Gi' } });
    expect(podSpecOf(sink)).toMatchObject({
      priorityClassName: 'batch',
      containers: [
        { image: 'registry.example.com:5000/data/tributary:1.10', resources: { limits: { memory: '1Gi' } } },
      ],
    });
  });

  it('can pause a role, and leave the user and the account to the platform', async () => {
    const { byRole, ofKind } = await render(RESTRAINED);
    const { sink } = byRole('Deployment');
    expect(sink.spec.replicas).toBe(0);
    expect(podSpecOf(sink).securityContext).not.toHaveProperty('runAsUser');
    expect([podSpecOf(sink).serviceAccountName, ...ofKind('ServiceAccount')]).toEqual(['lineage']);
  });

  it('annotate the account that the pods have', async () => {
    const { byRole, named } = await render(EVERYTHING);
    const account = named('ServiceAccount', podSpecOf(byRole('Deployment').crawl).serviceAccountName);
    expect(Object.keys(account.metadata.annotations)).toEqual(['iam.gke.io/gcp-service-account']);
  });

  it('restart the pods when the configuration or a file changes, and not when a size does', async () => {
    const podWith = async (...values) =>
      (await render(EXAMPLE, ...values)).byRole('Deployment').sink.spec.template;
    const before = await podWith();
    expect(await podWith('roles.sink.replicas=3')).toEqual(before);
    expect(await podWith('config.kafka.clientId=other')).not.toEqual(before);
    expect(await podWith('files.other=text')).not.toEqual(before);
  });

  it('reach Tributary as the text that they are', async () => {
    const pieces = [
      '{{ fail "evaluated" }}',
      '<no value>',
      '\n---\n',
      '\n',
      '\r\n',
      '\t',
      ' ',
      '"',
      "'",
      '\\',
      '#',
      ': ',
      '$(HOME)',
      '%s',
      'é',
      '😀',
      '0o17',
      'no',
      '1e3',
    ];
    const mixed = fc.sample(fc.string({ unit: fc.constantFrom(...pieces) }), { seed: 8, numRuns: 100 });
    const texts = [...pieces, ...mixed];
    const files = Object.fromEntries(texts.map((text, index) => [`${index}`, text]));
    const configuration = { texts, numbers: [50_331_648, 0.5] };
    const [{ data }] = (await render(EXAMPLE, { files, ...job({ configuration }) })).ofKind('ConfigMap');
    const { 'tributary.yaml': config, ...others } = data;
    expect(others).toEqual(files);
    expect(parse(config).jobs[0].configuration).toEqual(configuration);
  });

  it.for([
    ['image.repository=', /image.repository is required/],
    ['image.repository=tributary:1', /image\/repository/],
    ['roles.sinks.replicas=2', /'sinks' not allowed/],
    ['roles.sink.replicas=-1', /roles\/sink\/replicas/],
    ['defaults.resources.limits.memory=1GB', /limits\/memory/],
    ['podDisruptionBudget.maxUnavailable=0', /maxUnavailable/],
    ['serviceAccount.create=false', /serviceAccount.name is required/],
    ['roles.crawl.enabled=true', /roles.crawl is enabled, but needs a job with a schedule/],
    ['config.kafka.broker=kafka:9092', /'broker' not allowed/],
    ['config.kafka.sasl.mechanism=GSSAPI', /sasl\/mechanism/],
    ['config.kafka.partitions=many', /kafka\/partitions/],
    ['config.http.host=127.0.0.1', /'host' not allowed/],
    ['config.http.port=9464', /need different ports/],
    [job({ configuration: 'shop.json' }), /shop names shop.json, which is not under files/],
    [{ files: { 'tributary.yaml': '' } }, /tributary.yaml/],
  ])('are refused with %j', async ([mistake, message]) => {
    expect(await template(EXAMPLE, mistake)).toMatchObject({
      status: 1,
      stderr: expect.stringMatching(message),
    });
  });

  it('are refused without a configuration', async () => {
    expect((await template('image.repository=tributary')).stderr).toContain('config is required');
  });

  it.for([
    ['kafka.sasl.password', 'config.kafka.sasl.password=the-secret-itself'],
    ['console.token', 'config.console.token=${TOKEN:-the-secret-itself}'],
    ['redis.url', 'config.redis.url=redis://:the-secret-itself@redis:6379'],
    [
      'connections.0.keyFile',
      {
        config: {
          connections: [
            { name: 'google', type: 'GOOGLE_CLOUD', keyFile: '{"private_key":"the-secret-itself"}' },
          ],
        },
      },
    ],
    [
      'destinations.0.headers.X-Api-Key',
      {
        config: {
          destinations: [
            { name: 'copy', type: 'OPENLINEAGE', headers: { 'X-Api-Key': 'the-secret-itself' } },
          ],
        },
      },
    ],
    ['jobs.0.token', job({ token: 'the-secret-itself' })],
  ])('are refused with a secret at %s, which is not shown', async ([key, mistake]) => {
    const { status, stderr } = await template(EXAMPLE, mistake);
    expect([status, stderr]).toEqual([1, expect.stringContaining(`config.${key} holds a secret`)]);
    expect(stderr).not.toContain('the-secret-itself');
  });
});
