import { expect, test } from 'vitest';
import { LocalPipeline } from '../../../src/app/preview/pipeline.js';
import { Outcomes } from '../../../src/engine/outcomes.js';
import { LocalTenant } from '../../../src/sinks/blindata/local.js';
import { readCatalog } from '../../../src/sinks/blindata/read-catalog.js';
import { resolve } from '../../../src/sinks/blindata/resolve/resolve.js';
import { EntitySink } from '../../../src/sinks/blindata/write/entity-sink.js';
import { task } from '../../support/catalog.js';
import { bytesOf, jobEvent, runEvent, schema, table } from '../../support/events.js';
import { live } from '../../support/sites.js';

test('changes that are delivered again, one by one, leave an entity as it was, though it has passed to another definition', async () => {
  const [etl, nightly] = ['etl', 'nightly'].map((name) => live({ allowedJobNamespaces: [name] }, name));
  const pipeline = new LocalPipeline([etl, nightly]);
  const tenant = new LocalTenant([etl, nightly]);
  const context = { ...task, outcomes: new Outcomes() };
  const changesAfter = async (...sent) => {
    for (const [definition, event] of sent)
      await pipeline.run(definition, [{ bytes: bytesOf(event), sentAt: Date.now(), origin: 'test' }], task);
    const changed = Array.from(pipeline.subjects.values(), ({ subject }) => ({ subject, causes: [] }));
    return (await resolve(changed, tenant, context.outcomes, task)).entities;
  };
  const failing = { run: 'failing', outputs: [table('orders', schema('id'))] };
  const changes = [
    ...(await changesAfter([etl, runEvent({ ...failing, type: 'START' })])),
    ...(await changesAfter(
      [etl, runEvent({ ...failing, type: 'FAIL', at: 1 })],
      [etl, runEvent({ run: 'next', at: 2, outputs: [table('other')] })],
      [nightly, jobEvent({ namespace: 'nightly', job: 'export', inputs: [table('orders')] })],
    )),
  ];
  const deliver = async () => {
    for (const change of changes) await new EntitySink(tenant).write([change], context);
    const { entities } = await readCatalog(tenant.blindata());
    return entities.find(({ name }) => name === 'orders').fields.filter(({ gone }) => !gone);
  };

  expect(await deliver()).toEqual([]);
  expect(await deliver()).toEqual([]);
});
