import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { init, STARTER } from '../../src/app/cli/commands/init.js';
import { loadConfig } from '../../src/app/config/load.js';
import { checkConfiguration } from '../../src/app/doctor/examine.js';
import { partitionProblems, replicaProblems, settingProblems } from '../../src/app/doctor/kafka-topics.js';
import { GoogleConnection } from '../../src/clients/google/settings.js';
import { defineDataform } from '../../src/sources/dataform/plugin.js';
import { collect } from '../../src/sinks/blindata/client/blindata.js';
import { checkGoogle } from '../../src/sources/dataform/doctor.js';
import { DataformConfiguration } from '../../src/sources/dataform/analysis/configuration.js';
import { scratchFolder, tributary } from '../support/cli.js';
import { problemsIn } from '../support/doctor.js';
import { googleSandbox, PROJECT } from '../support/google.js';

describe('init', () => {
  test('writes to a folder or a file, and never over one', async () => {
    const { path, save } = scratchFolder();
    const silenced = vi.spyOn(process.stdout, 'write').mockReturnValue(true);
    onTestFinished(() => silenced.mockRestore());
    await init(path, {});
    await init(join(path, 'a/b.yml'), {});
    for (const file of ['tributary.yaml', 'a/b.yml'])
      expect(readFileSync(join(path, file), 'utf8')).toBe(STARTER);

    const mine = save('mine', 'kept');
    await expect(init(mine, {})).rejects.toThrow('exists already');
    await expect(init(join(mine, 'below'), {})).rejects.toThrow('Cannot write');
    await expect(init(join(path, 'new.json'), {})).rejects.toThrow('Name a .yaml file');
    expect(readFileSync(mine, 'utf8')).toBe('kept');
  });

  test('names its file in the next commands, if they would read another', async () => {
    const { path: cwd } = scratchFolder();
    const { stdout } = await tributary(['init'], { cwd, env: { TRIBUTARY_CONFIG: 'other.yaml' } });
    expect(stdout).toContain('tributary doctor -c tributary.yaml');
  });

  test('gives a dry run that loads as it is, and with every setting switched on', async () => {
    const { save } = scratchFolder();
    const log = { warn: vi.fn() };
    const plain = await loadConfig(save('plain.yaml', STARTER), {}, log);
    expect(plain.definitions.map(({ connection }) => connection)).toEqual([undefined]);

    const variables = new Proxy(
      {},
      {
        get: (_, name) =>
          /BLINDATA_URL|REGISTRY/.test(name)
            ? 'http://example.com'
            : /REDIS|BROKERS/.test(name)
              ? undefined
              : plain.definitions[0].uuid,
      },
    );
    const full = await loadConfig(
      save('full.yaml', STARTER.replace(/^( *)#(?=\S| {2})/gm, '$1')),
      variables,
      log,
    );
    expect([full.definitions.length, full.connections.length, full.googleConnections.length]).toEqual([
      2, 1, 1,
    ]);
    expect(log.warn).not.toHaveBeenCalled();
    expect(problemsIn(checkConfiguration(full, 'full.yaml', []))).toEqual([
      expect.stringContaining('go to http://example.com unencrypted'),
    ]);
  });
});

test.each([
  [{ url: 'redis://:secret@cache.example.com' }, 1],
  [{ sentinel: { sentinels: ['cache.example.com:26379'] }, password: 'secret' }, 1],
  [{ url: 'redis://cache.example.com' }, 0],
  [{ url: 'redis://:secret@[::1]:6379' }, 0],
  [{ url: 'rediss://:secret@cache.example.com' }, 0],
  [{ url: 'redis://cache.example.com', password: 'secret', tls: true }, 0],
])('the password of Redis at %j gives %i warnings', (redis, count) => {
  const config = { kafka: {}, redis, connections: [], destinations: [], sinks: [], definitions: [] };
  expect(problemsIn(checkConfiguration(config, 'tributary.yaml', []))).toHaveLength(count);
});

test('Google: the sign-in, and each project of each job', async () => {
  const google = await googleSandbox();
  google.addRepository({ id: 'sales', graph: { projectConfig: { defaultDatabase: PROJECT } } });
  const job = { connectionName: 'google-cloud', projects: [PROJECT, 'closed-project'], dataFlowScope: 'x' };
  const jobs = [defineDataform({ name: 'crawl', type: 'DATAFORM' }, DataformConfiguration.parse(job))];
  const check = (keys) =>
    collect(checkGoogle(GoogleConnection.parse({ ...google.connection, ...keys }), jobs, google.task));

  google.deny({ path: 'closed-project' });
  expect(await check({})).toMatchObject([
    { check: 'sign-in', status: 'ok' },
    { status: 'failed', remedy: expect.stringContaining('roles/dataform.viewer on closed-project') },
    { status: 'ok', message: 'Dataform lists 1 repository' },
  ]);
  expect(await check({ impersonateServiceAccount: 'nobody@example.com' })).toMatchObject([
    { status: 'failed', remedy: expect.stringContaining('serviceAccountTokenCreator') },
    { status: 'skipped' },
  ]);
  expect(await check({ keyFile: join(google.folder.path, 'none.json') })).toMatchObject([
    { status: 'failed', message: expect.stringContaining('none.json') },
    { status: 'skipped' },
  ]);
});

describe('topics', () => {
  const KEPT = { 'cleanup.policy': 'delete', 'retention.ms': '2592000000' };
  const topic = (settings = {}, partition = {}, wanted = KEPT) => ({
    name: 't',
    presence: 'present',
    spec: { partitions: 6, settings: wanted },
    settings: { ...wanted, 'retention.bytes': '-1', 'min.insync.replicas': '2', ...settings },
    partitions: [{ hasLeader: true, replicas: 3, inSync: 3, ...partition }],
  });

  test.each([
    [topic({ 'retention.ms': '-1' }), undefined],
    [
      topic({ 'retention.ms': '3600000' }),
      /^warning .*for 1 hour, and should for 30 days.*retention.ms=2592000000$/,
    ],
    [topic({ 'retention.bytes': '1000' }), /^warning .*retention.bytes=-1$/],
    [topic({ 'cleanup.policy': 'compact,delete' }), /^failed .*needs cleanup.policy=delete/],
    [topic({ 'cleanup.policy': 'compact' }, {}, {}), /^warning .*drops events that share a key/],
    [topic({}, { hasLeader: false, inSync: 0 }), /^failed replication: Partitions have no leader/],
    [topic({}, { inSync: 1 }), /^failed replication: Too few replicas/],
    [topic({}, { inSync: 2 }), /^warning replication: Replicas lag/],
    [
      topic({ 'min.insync.replicas': '1' }, { replicas: 1, inSync: 1 }),
      /^warning replication: The loss of one broker/,
    ],
  ])('case %#', (found, problem) => {
    expect(problemsIn([...settingProblems(found), ...replicaProblems([found], 3)])).toEqual(
      problem ? [expect.stringMatching(problem)] : [],
    );
  });

  test('a topic that is yet to be created must fit its pair too', () => {
    expect(problemsIn(partitionProblems(topic(), { ...topic(), presence: 'missing' }))).toEqual([
      expect.stringContaining('would be created with 6'),
    ]);
  });
});
