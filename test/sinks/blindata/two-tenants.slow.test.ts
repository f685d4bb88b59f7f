import { expect, test } from 'vitest';
import { namesIn } from '../../support/catalog.js';
import { deploy } from '../../support/deployment.js';
import { runEvent, table } from '../../support/events.js';
import { sandboxTenant } from '../../support/tenant.js';

const copy = (namespace, output) => {
  const event = runEvent({ job: `make_${output}`, inputs: [table('orders')], outputs: [table(output)] });
  return { ...event, job: { ...event.job, namespace } };
};

test('a second tenant that is down holds up neither the writes nor the reports of the first, and catches up', async () => {
  const site = await deploy();
  const { pipeline, prefix, drain, submit, send, reportOf, reports } = site;
  await submit([copy('etl', 'before')]);
  await drain();

  const other = await sandboxTenant();
  site.configure({
    jobs: { etl: {}, team: { outputOptions: { dryRun: false, targetConnectionName: 'other' } } },
    settings: {
      connections: [
        { name: 'sandbox', ...site.connection },
        { name: 'other', ...other.connection },
      ],
    },
  });
  // The new groups start where the shared ones stopped, so nothing is resolved a second time.
  const changesSoFar = await pipeline.topics.changes.topic.extents();
  await drain('--roles', 'resolve');
  expect(await pipeline.topics.changes.topic.extents()).toEqual(changesSoFar);
  expect(await pipeline.kafka.admin.committed(`${prefix}.resolve.other`, `${prefix}.catalog`)).not.toEqual(
    new Map(),
  );

  other.sandbox.addFault({ status: 503 });
  site.serve();
  // Both tenants have the table `orders`, so this write waits in the same partitions as the next.
  const waiting = await submit([copy('team', 'theirs')], 'team');
  expect(await send([copy('etl', 'ours')], 'etl')).toMatchObject({
    status: 'SUCCESS',
    objects: { entities: { created: 2 } },
  });
  expect(namesIn(await site.catalog()).tables).toContain('make_ours > ours');
  expect(other.sandbox.calls().total).toBeGreaterThan(0);
  expect((await reports()).map(({ id }) => id)).not.toContain(waiting);

  other.sandbox.clearFaults();
  expect(await reportOf(waiting)).toMatchObject({ status: 'SUCCESS', events: { accepted: 1 } });
  expect(namesIn(await other.catalog()).tables).toEqual(['make_theirs > theirs', 'orders > make_theirs']);
});
