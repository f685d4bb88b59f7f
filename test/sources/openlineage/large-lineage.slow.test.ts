import { expect, test } from 'vitest';
import { deploy } from '../../support/deployment.js';
import { columnLineage, from, runEvent, table } from '../../support/events.js';

test('lineage larger than a Kafka record passes every topic, and a refill of the cache', async () => {
  const { serve, send, catalog, pipeline, emptyRedis } = await deploy();
  const columns = Array.from({ length: 100 }, (_, index) => `a_column_with_a_rather_long_name_${index}`);
  const wide = table(
    'x',
    columnLineage(
      Object.fromEntries(
        columns.map((name) => [
          name,
          columns.map((source) => from(table('a'), source, 'DIRECT TRANSFORMATION')),
        ]),
      ),
    ),
  );
  serve();
  expect((await send([runEvent({ outputs: [wide] })])).objects.flows.created).toBe(10_002);
  await emptyRedis();
  expect((await send([runEvent({ at: 1, inputs: [table('b')] })])).objects.flows).toMatchObject({
    created: 1,
    unchanged: 10_002,
    removed: 0,
  });
  expect((await catalog()).flows).toHaveLength(10_003);

  const chunked = [];
  for await (const { record } of pipeline.topics.catalog.readAll())
    if (record.chunkKeys) chunked.push(record);
  expect(chunked).toHaveLength(2);
});
