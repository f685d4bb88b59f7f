import { describe, expect, test } from 'vitest';
import { loadConfig } from '../../src/app/config/load.js';
import { scratchFolder } from '../support/cli.js';

const job = { name: 'etl', type: 'OPENLINEAGE', configuration: { allowedJobNamespaces: ['etl'] } };
const connection = {
  name: 'prod',
  url: 'http://127.0.0.1:1',
  tenant: crypto.randomUUID(),
  user: 'u',
  apiKey: 'hunter2',
};
const base = {
  kafka: { brokers: ['127.0.0.1:1'] },
  redis: { url: 'redis://127.0.0.1:1' },
  connections: [connection],
  jobs: [job],
};
const withRules = (rules) => ({ jobs: [{ ...job, configuration: { ...job.configuration, ...rules } }] });

async function load(changes, { variables = {}, files = {} } = {}) {
  const { save } = scratchFolder();
  for (const [name, content] of Object.entries(files)) save(name, content);
  const warnings = [];
  const file = save('tributary.yaml', typeof changes === 'string' ? changes : { ...base, ...changes });
  return {
    ...(await loadConfig(file, variables, { warn: (_, message) => warnings.push(message) })),
    warnings,
  };
}

test('a definition is a dry run until told otherwise, and its uuid follows from its name', async () => {
  const [dry] = (await load(withRules({ outputOptions: { targetConnectionName: 'prod' } }))).definitions;
  const [live] = (await load(withRules({ outputOptions: { targetConnectionName: 'prod', dryRun: false } })))
    .definitions;
  expect([dry.connection, live.connection]).toEqual([undefined, 'prod']);
  expect(live.uuid).toBe('d7a7e7c9-d827-520c-a2dd-0fb258eb2f5f');
});

test('a job configuration is found beside the file, and a null in it is a missing key', async () => {
  const files = { 'job.json': { allowedJobNamespaces: ['${literal}'], processLayer: null } };
  const { definitions } = await load({ jobs: [{ ...job, configuration: 'job.json' }] }, { files });
  expect(definitions[0].rules).toMatchObject({ allowedJobNamespaces: ['${literal}'], processLayer: true });
});

test('variables fill values of any type, and cannot add keys', async () => {
  const kafka = {
    brokers: '${BROKERS}',
    partitions: '${COUNT}',
    prefix: '${UNSET:-fallback}',
    clientId: '$${kept}',
  };
  const variables = { BROKERS: 'a:1, b:2', COUNT: '12', KEY: '123', USER: 'x", url: "y' };
  const config = await load(
    { kafka, connections: [{ ...connection, apiKey: '${KEY}', user: '${USER}' }] },
    { variables },
  );
  expect(config.kafka).toMatchObject({
    brokers: ['a:1', 'b:2'],
    partitions: 12,
    prefix: 'fallback',
    clientId: '${kept}',
  });
  expect(config.connections[0]).toMatchObject({ apiKey: '123', user: 'x", url: "y', url: connection.url });
});

test('an unknown key of a job configuration is ignored, and logged with the nearest known one', async () => {
  const { warnings } = await load(
    withRules({ outputOptions: { dryrun: false }, systemPolicies: [{ match: '*', cleanUpMode: 'DAYS' }] }),
  );
  expect(warnings).toEqual([
    'jobs[0].configuration.outputOptions.dryrun is ignored: it is not a known key; did you mean dryRun?',
    'jobs[0].configuration.systemPolicies[0].cleanUpMode is ignored: it is not a known key; did you mean cleanupMode?',
  ]);
});

describe('an error names the key, the rule and the file, and no secret', () => {
  test.each([
    [{ kafka: {} }, 'kafka.brokers is required'],
    [{ kafka: { brokers: ['kafka://app:hunter2@host:1'] } }, 'kafka.brokers[0] must be host:port'],
    [{ kafka: { ...base.kafka, partitions: 0 } }, 'kafka.partitions must be at least 1'],
    [{ kafka: { ...base.kafka, prefx: 'a' } }, 'kafka.prefx is not a known key; did you mean prefix?'],
    [{ redis: { url: 'http://:hunter2@host' } }, 'redis.url must be a redis:// or rediss:// URL'],
    [{ redis: { url: '${NOWHERE}' } }, 'redis.url refers to the variable NOWHERE, which is not set'],
    [
      { connections: [{ ...connection, user: undefined }] },
      'connections[0] needs either user and apiKey, or oauth2',
    ],
    [
      { connections: [{ ...connection, apiKey: 'hunter2\nX: y' }] },
      'connections[0].apiKey must be printable ASCII',
    ],
    [
      { connections: [{ ...connection, url: 'https://u:hunter2@host' }] },
      'connections[0].url must not hold a user or password',
    ],
    [{ connections: [{ ...connection, wire: { 'flows.rout': '/x' } }] }, 'connections[0].wire'],
    [{ jobs: [job, job] }, 'jobs[1].name is the same as that of jobs[0]'],
    [
      { jobs: [job, { ...job, name: 'all', configuration: { allowedJobNamespaces: ['e*'] } }] },
      'jobs[1].configuration.allowedJobNamespaces has e*, which overlaps with etl',
    ],
    [{ jobs: [{ ...job, token: 'hunter2' }] }, 'jobs[0].token must be at least 16'],
    [
      { jobs: ['a', 'b'].map((name) => ({ ...job, name, token: 'hunter2'.repeat(3) })) },
      'jobs[1].token is the same as that of jobs[0]',
    ],
    [
      withRules({ jobSystems: [{ match: '*' }] }),
      'jobs[0].configuration.jobSystems[0] needs exactly one of systemName, systemUuid, nameTemplate',
    ],
    [
      withRules({ jobSystems: [{ match: '*', nameTemplate: '{repo}' }] }),
      'jobs[0].configuration.jobSystems[0].nameTemplate may use only the placeholders',
    ],
    [
      withRules({ namespaceMappings: [{ match: '*', systemName: 'a', systemUuid: 'b' }] }),
      'jobs[0].configuration.namespaceMappings[0] needs exactly one of',
    ],
    [{ jobs: [{ ...job, topics: ['tributary.facts'] }] }, 'jobs[0].topics must not name tributary.facts'],
    [withRules({ allowedJobNamespaces: [] }), 'jobs[0].configuration.allowedJobNamespaces must not be empty'],
    [
      withRules({ lineageReplacement: 'ALWAYS' }),
      'jobs[0].configuration.lineageReplacement must be AUTO or NONE or ON_COMPLETE',
    ],
    [
      withRules({ outputOptions: { dryRun: false } }),
      'jobs[0].configuration.outputOptions.targetConnectionName is required when dryRun is false',
    ],
    [
      withRules({ outputOptions: { dryRun: false, targetConnectionName: 'x' } }),
      'jobs[0].configuration.outputOptions.targetConnectionName names x, which is not under connections',
    ],
    ['kafka:\n  key: hunter2: more\n', 'the document is not valid YAML or JSON at line 2'],
    ['', 'the document is required'],
  ])('%#: $1', async (changes, words) => {
    const { message } = await load(changes).catch((error) => error);
    expect(message).toContain(`Configuration cannot be parsed: ${words}`);
    expect(message).toMatch(/tributary\.yaml\)$/);
    expect(message).not.toContain('hunter2');
  });
});
