import { expect, test } from 'vitest';
import { loadConfig } from '../../../src/app/config/load.js';
import { accessOf } from '../../../src/engine/access.js';
import { Progress } from '../../../src/engine/progress.js';
import { SANDBOX_CREDENTIALS } from '../../../src/sandbox/server.js';
import { task } from '../../support/catalog.js';
import { scratchFolder } from '../../support/cli.js';

const { tenant, user, apiKey } = SANDBOX_CREDENTIALS;

/** A site with a destination, and a job for each of the named connections. */
function siteWith(...names) {
  const job = (name, targetConnectionName?) => ({
    name,
    type: 'OPENLINEAGE',
    configuration: { allowedJobNamespaces: [name], outputOptions: { dryRun: false, targetConnectionName } },
  });
  const file = scratchFolder().save('tributary.yaml', {
    kafka: { brokers: '127.0.0.1:9092', prefix: 't' },
    redis: { url: 'redis://127.0.0.1' },
    connections: names.map((name) => ({ name, url: 'http://127.0.0.1', tenant, user, apiKey })),
    jobs: [job('etl'), ...names.map((name) => job(`to-${name}`, name))],
    destinations: [{ name: 'out', type: 'OPENLINEAGE', topic: 'lineage' }],
  });
  return loadConfig(file, {}, task.log);
}

const groupsIn = ({ groups }) => groups.filter((group) => !group.startsWith('t.normalize.'));

test('a site without Blindata needs none of its groups and topics', async () => {
  const access = accessOf(await siteWith());
  expect(groupsIn(access)).toEqual(['t.merge', 't.sink-runs', 't.export.out']);
  expect(access.acls.filter(({ name }) => ['t.changes', 't.flows'].includes(name))).toEqual([]);
});

test('one connection has groups with no suffix', async () => {
  expect(groupsIn(accessOf(await siteWith('a')))).toEqual([
    't.merge',
    't.resolve',
    't.sink',
    't.sink-flows',
    't.sink-quality',
    't.sink-runs',
    't.export.out',
  ]);
});

test('several connections each have their groups, and may read the offsets of the shared ones', async () => {
  const access = accessOf(await siteWith('a', 'b'));
  for (const stage of ['resolve', 'sink', 'sink-flows', 'sink-quality']) {
    expect(access.groups.filter((group) => group.split('.')[1] === stage)).toEqual([
      `t.${stage}.a`,
      `t.${stage}.b`,
    ]);
    expect(access.acls).toContainEqual({ resource: 'group', name: `t.${stage}`, operations: ['Describe'] });
  }
});

test("the retry of a dead letter waits only for its definition's connection", async () => {
  const { sinks } = await siteWith('a', 'b');
  const engine = { progress: new Progress(undefined, 't') };
  const letter = { definition: 'to-b', source: { topic: 't.flows' } };
  expect(sinks.flatMap((sink) => sink.retryPath(letter, engine)).map(({ stage }) => stage)).toEqual([
    'merge',
    'resolve.b',
    'sink-flows.b',
  ]);
});
