import { join } from 'node:path';
import { describe, expect, it } from 'vitest';
import { loadConfig } from '../../src/app/config/load.js';
import { accessOf } from '../../src/engine/access.js';
import { allInputs } from '../../src/engine/progress.js';
import { task } from '../support/catalog.js';
import { scratchFolder } from '../support/cli.js';
import { EVERYTHING, EXAMPLE, render, template } from './support/chart.js';

const ON = 'keda.enabled=true';
const VARIABLES = {
  LISTEN_HOST: '0.0.0.0',
  KAFKA_USER: 'tributary',
  KAFKA_PASSWORD: 'password',
  REDIS_URL: 'redis://redis.example.com',
  REGISTRY_URL: 'https://registry.example.com',
  BLINDATA_URL: 'https://blindata.example.com',
  BLINDATA_API_KEY: 'key',
  GOOGLE_API_ROOT: '',
  LINEAGE_URL: 'https://lineage.example.com',
  CONSOLE_TOKEN: 'the-token-of-the-console',
  SHOP_TOKEN: 'the-token-of-the-shop',
};
const job = (name, keys) => ({
  name,
  type: 'OPENLINEAGE',
  configuration: { allowedJobNamespaces: [name] },
  ...keys,
});
const WAREHOUSE = {
  name: 'warehouse',
  type: 'BIGQUERY',
  connectionName: 'google-cloud',
  project: 'shop-analytics',
  dataset: 'catalog',
  location: 'EU',
  stagingBucket: 'staging',
};
const JOBS_OF_EACH_KIND = {
  files: { 'dry.yaml': 'allowedJobNamespaces: [dry]\noutputOptions:\n' },
  config: {
    jobs: [
      job('plain', { topics: ['events', 'more-events', 'events'] }),
      job('dry', { configuration: './dry.yaml' }),
      job('live', {
        topics: ['events'],
        configuration: {
          allowedJobNamespaces: ['live'],
          outputOptions: { dryRun: false, targetConnectionName: 'blindata' },
        },
      }),
      job('sent', {
        type: 'DATAFORM',
        configuration: { connectionName: 'none', projects: ['shop-analytics'], dataFlowScope: 'dataform' },
      }),
    ],
    destinations: [
      { name: 'all', type: 'OPENLINEAGE', topic: 'copy' },
      { name: 'some', type: 'OPENLINEAGE', topic: 'copy', jobs: ['dry', 'live'] },
      { name: 'unfed', type: 'OPENLINEAGE', topic: 'copy', jobs: ['dry'] },
    ],
  },
};

const triggersOf = (chart) =>
  Object.entries(chart.byRole('ScaledObject')).flatMap(([role, { spec }]) =>
    spec.triggers.map((one) => ({ role, ...one })),
  );
const roleOf = (stage) => stage.replace('dry-run', 'normalize').split(/[.-]/)[0];

describe('scaling with KEDA', () => {
  it.for([
    ['every role', [EVERYTHING]],
    ['BigQuery', [EVERYTHING, { config: { destinations: [WAREHOUSE] } }]],
    ['jobs of each kind', [EXAMPLE, ON, JOBS_OF_EACH_KIND]],
  ])("watches exactly Tributary's groups and topics, with %s", async ([, values]) => {
    const chart = await render(...values);
    const folder = scratchFolder();
    for (const file of Object.entries(chart.ofKind('ConfigMap')[0].data)) folder.save(...file);
    const config = await loadConfig(join(folder.path, 'tributary.yaml'), VARIABLES, task.log);

    const triggers = triggersOf(chart);
    expect(
      triggers.map(({ role, metadata }) => `${role} ${metadata.consumerGroup} ${metadata.topic}`).sort(),
    ).toEqual(
      allInputs(config)
        .map(({ stage, group, topic }) => `${roleOf(stage)} ${group} ${topic}`)
        .sort(),
    );
    expect(new Set(triggers.map(({ metadata }) => metadata.consumerGroup))).toEqual(
      new Set(accessOf(config).groups),
    );
  });

  it('sets the size of the consuming roles, within the partitions', async () => {
    const { byRole } = await render(EVERYTHING, 'roles.resolve.replicas=0');
    const [deployments, scaled] = [byRole('Deployment'), byRole('ScaledObject')];
    for (const [role, { metadata, spec }] of Object.entries(deployments)) {
      expect(spec.replicas, role).toBe({ receive: 2, console: 1, resolve: 0 }[role]);
      expect(scaled[role]?.spec.scaleTargetRef.name).toBe(
        spec.replicas === undefined ? metadata.name : undefined,
      );
    }
    expect(scaled.normalize.spec.maxReplicaCount).toBe(12);
    expect(scaled.merge.spec).toMatchObject({
      minReplicaCount: 1,
      maxReplicaCount: 2,
      triggers: [
        {
          metadata: {
            lagThreshold: '2000000',
            bootstrapServers: 'kafka-1.example.com:9092,kafka-2.example.com:9092',
            version: '3.6.0',
          },
        },
      ],
    });
  });

  it('adds writers to BigQuery only when told to', async () => {
    const mostWith = async (...values) =>
      (await render(EVERYTHING, { config: { destinations: [WAREHOUSE] } }, ...values)).byRole('ScaledObject')
        .export.spec.maxReplicaCount;
    expect([await mostWith(), await mostWith('roles.export.maxReplicas=2')]).toEqual([1, 2]);
  });

  it('leaves a role with no group at its own size', async () => {
    const destinations = [{ name: 'unfed', type: 'OPENLINEAGE', topic: 'copy' }];
    const { byRole } = await render(EXAMPLE, ON, { config: { destinations } });
    expect([byRole('Deployment').export.spec.replicas, byRole('ScaledObject').export]).toEqual([
      1,
      undefined,
    ]);
  });

  it('logs in as Tributary does', async () => {
    const chart = await render(EXAMPLE, ON);
    expect(triggersOf(chart)).not.toEqual([]);
    for (const { metadata, authenticationRef } of triggersOf(chart)) {
      expect(metadata).toMatchObject({ tls: 'enable', sasl: 'scram_sha512' });
      expect(chart.named('TriggerAuthentication', authenticationRef.name).spec.secretTargetRef).toEqual([
        { parameter: 'ca', name: 'kafka-ca', key: 'ca.crt' },
        { parameter: 'password', name: 'tributary', key: 'KAFKA_PASSWORD' },
        { parameter: 'username', name: 'tributary', key: 'KAFKA_USER' },
      ]);
    }
  });

  it("logs in to MSK with the pods' role, or with the one that Tributary assumes", async () => {
    const brokers = 'b-1.shop.abc123.c2.kafka.eu-west-1.amazonaws.com:9098';
    const onMsk = (aws) => ({
      image: { repository: 'registry.example.com/tributary' },
      config: {
        kafka: { brokers, sasl: { mechanism: 'AWS_MSK_IAM', aws } },
        redis: { url: 'redis://redis.example.com' },
        jobs: [job('shop')],
      },
    });
    const roleArn = 'arn:aws:iam::111122223333:role/lineage';
    for (const [aws, podIdentity] of [
      [{}, { provider: 'aws', identityOwner: 'workload' }],
      [{ roleArn }, { provider: 'aws', roleArn }],
    ]) {
      const chart = await render(onMsk(aws), ON);
      const [{ metadata, authenticationRef }] = triggersOf(chart);
      expect(metadata).toMatchObject({
        tls: 'enable',
        sasl: 'oauthbearer',
        saslTokenProvider: 'aws_msk_iam',
        awsRegion: 'eu-west-1',
      });
      expect(chart.named('TriggerAuthentication', authenticationRef.name).spec.podIdentity).toEqual(
        podIdentity,
      );
    }
  });

  it('can be told the brokers that a variable hides', async () => {
    const chart = await render(
      EXAMPLE,
      ON,
      'config.kafka.brokers=${BROKERS}',
      'keda.metadata.bootstrapServers=kafka:9092',
    );
    expect(triggersOf(chart)[0].metadata.bootstrapServers).toBe('kafka:9092');
  });

  it.for([
    ['config.kafka.prefix=${PREFIX}', 'config.kafka.prefix must be written out'],
    ['config.kafka.brokers=${BROKERS}', 'keda.metadata.bootstrapServers'],
    ['config.jobs[0].topics[0]=${TOPIC}', 'topics must be written out'],
    ['config.jobs[0].configuration.outputOptions.dryRun=${DRY_RUN}', 'dryRun must be written out'],
    ['config.jobs[0].configuration=../secrets/jobs/shop.json', 'job shop must be inline'],
    ['config.kafka.tls.certificate=tls.crt,config.kafka.tls.key=tls.key', 'keda.credentials needs cert, key'],
    ['roles.merge.replicas=7', 'roles.merge has 7 replicas'],
  ])('is refused with %s', async ([mistake, message]) => {
    expect(await template(EXAMPLE, ON, mistake)).toMatchObject({
      status: 1,
      stderr: expect.stringContaining(message),
    });
  });
});
