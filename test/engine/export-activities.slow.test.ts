import { expect, test } from 'vitest';
import { bigQuerySandbox, SETTINGS } from '../support/bigquery.js';
import { deploy, eventually } from '../support/deployment.js';
import { columnLineage, from, minute, runEvent, schema, table } from '../support/events.js';
import { endpoint } from '../support/export.js';

const copy = (at, type = 'COMPLETE') =>
  runEvent({
    at,
    type,
    inputs: [table('a')],
    outputs: [
      {
        ...table('b', { ...schema('n:int'), ...columnLineage({ n: [from(table('a'), 'n')] }) }),
        outputFacets: { outputStatistics: { rowCount: at } },
      },
    ],
  });

/** Gives the rows that have been loaded for each table, which the stand-in forgets after the merge. */
function watchLoads({ warehouse, tables }) {
  const loaded = {};
  const startJob = warehouse.start.bind(warehouse);
  warehouse.start = (request) => {
    const sql = request.configuration.query?.query ?? '';
    for (const [, name, staging] of sql.matchAll(/MERGE `[^`]*\.([a-z]\w+)`[^;]*?(_staging_\w+)/g))
      (loaded[name] ??= []).push(...warehouse.rows.get(tables.get(staging)));
    return startJob(request);
  };
  return loaded;
}

test('repeated runs reach BigQuery without their lineage, and an OpenLineage consumer only now and then', async () => {
  const [google, consumer] = [await bigQuerySandbox(), await endpoint()];
  const loaded = watchLoads(google);
  const destinations = [
    { ...SETTINGS, batchSeconds: 1 },
    { name: 'marquez', type: 'OPENLINEAGE', url: consumer.url },
  ];
  const { serve, produce, json } = await deploy({ google: google.connection, settings: { destinations } });
  const runsSent = () =>
    consumer.events.flatMap(({ job, eventType, eventTime }) => (job ? `${eventType} ${eventTime}` : []));
  const runAt = async (at, type?) => {
    await produce([copy(at, type)]);
    await eventually(() =>
      expect(Date.parse(loaded.last_runs.at(-1).last_event_at)).toBe(Date.parse(minute(at))),
    );
  };

  const first = serve();
  for (const at of [1, 2, 3]) await runAt(at);
  await eventually(() => expect(loaded.last_writes.at(-1).row_count).toBe(3));
  await runAt(60);
  await eventually(() => expect(runsSent()).toEqual([`COMPLETE ${minute(1)}`, `COMPLETE ${minute(60)}`]));
  expect(loaded.column_lineage).toHaveLength(1);

  // A new process meets times whose state it has not read.
  await first.stop();
  serve();
  for (const at of [120, 121]) await runAt(at);
  expect(loaded.column_lineage).toHaveLength(1);
  await runAt(122, 'FAIL');
  await eventually(() =>
    expect(runsSent().slice(2)).toEqual([`COMPLETE ${minute(120)}`, `FAIL ${minute(122)}`]),
  );

  // A replay includes the times that came after the last change.
  for (const at of [123, 124]) await runAt(at);
  loaded.last_runs.length = 0;
  await json('replay', '--from', 'catalog', '--destination', 'warehouse');
  expect(Date.parse(loaded.last_runs.at(-1).last_event_at)).toBe(Date.parse(minute(124)));
});
