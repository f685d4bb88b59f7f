import { expect, test } from 'vitest';
import { readResults } from '../../../src/engine/catalog/results-log.js';
import { collect } from '../../../src/sinks/blindata/client/blindata.js';
import { namesIn } from '../../support/catalog.js';
import { deploy } from '../../support/deployment.js';
import { asserted, jobEvent, runEvent, table } from '../../support/events.js';

const RULES = { allowedJobNamespaces: ['etl'], snapshotMode: 'BATCH_SNAPSHOT', quality: { enabled: true } };

test('a renamed definition takes over by itself, and leaves what another deployment has of the same job', async () => {
  const one = await deploy({ jobs: { old: RULES } });
  const two = await deploy({ jobs: { old: RULES }, connection: one.connection });
  const { flows, entities } = one.blindata;
  const uuids = async () =>
    [...(await collect(flows.list())), ...(await collect(entities.list()))].map(({ uuid }) => uuid);
  await one.submit([
    runEvent({ inputs: [asserted(table('a'), { 'unique id': true }), table('both')] }),
    runEvent({ job: 'report', inputs: [table('documented')] }),
  ]);
  await one.drain();
  await two.submit([runEvent({ inputs: [table('b'), table('both')] })]);
  await two.drain();
  const [flow] = await collect(flows.list(), ({ name }) => name.includes('documented'));
  await flows.replace({ ...flow, description: 'Checked by finance' });
  const before = await uuids();

  one.configure({ jobs: { renamed: RULES } });
  const verified = await one.cli('verify');
  expect([verified.status, verified.stdout]).toEqual([1, expect.stringContaining('entity, unattended × 3')]);
  expect(verified.stdout).toContain(`The deployment ${two.pipeline.identity.mark} has claims on 3`);
  await one.drain();
  expect(await uuids()).toEqual(before);
  expect((await collect(readResults(one.pipeline.topics.results, 'renamed', {}))).flat()).toHaveLength(1);

  await one.submit([jobEvent({ at: 1, job: 'idle' })]);
  await one.drain();
  const { tables, entity } = namesIn(await one.catalog());
  expect(tables).toEqual(['b > load', 'both > load', 'documented > report']);
  expect(entity('report').properties['tributary.stale']).toBe('true');
  expect((await one.json('verify')).connections[0].differences).toEqual([]);
});
