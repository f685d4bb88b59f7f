import { expect, test } from 'vitest';
import { LocalPipeline } from '../../src/app/preview/pipeline.js';
import { readCatalog } from '../../src/sinks/blindata/read-catalog.js';
import { definitionOf, namesIn, task } from '../support/catalog.js';
import { bytesOf, runEvent, schema, table } from '../support/events.js';

test("a run that turns out to have failed leaves no column on a table that another definition's job uses", async () => {
  const [etl, bi] = [definitionOf(), definitionOf({ allowedJobNamespaces: ['bi'] }, 'bi')];
  const pipeline = new LocalPipeline([etl, bi]);
  const send = (definition, event) =>
    pipeline.run(definition, [{ bytes: bytesOf(event), sentAt: Date.now(), origin: 'event' }], task);
  const columns = async () => namesIn(await readCatalog(pipeline.blindata)).fieldsOf('orders');

  await send(bi, runEvent({ namespace: 'bi', inputs: [table('orders')] }));
  await send(etl, runEvent({ at: 0, outputs: [table('other')] }));
  await send(etl, runEvent({ at: 1, run: 1, type: 'START', inputs: [table('orders', schema('id'))] }));
  expect(await columns()).toEqual(['id']);
  await send(etl, runEvent({ at: 2, run: 1, type: 'FAIL' }));
  expect(await columns()).toEqual([]);
});
