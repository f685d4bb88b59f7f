import { expect, test } from 'vitest';
import { Outcomes } from '../../../src/engine/outcomes.js';
import { readCatalog } from '../../../src/sinks/blindata/read-catalog.js';
import { LocalTenant } from '../../../src/sinks/blindata/local.js';
import { resolve } from '../../../src/sinks/blindata/resolve/resolve.js';
import { EntitySink } from '../../../src/sinks/blindata/write/entity-sink.js';
import { FirstLoad } from '../../../src/sinks/blindata/write/first-load.js';
import { writeFlows } from '../../../src/sinks/blindata/write/flow-sink.js';
import { task } from '../../support/catalog.js';
import { crawling, relation, stored } from '../../support/dataform.js';
import { clientOf, sandboxTenant } from '../../support/tenant.js';

const BIGQUERY = { orders: stored(['id', 'total']) };
const copies = (column) =>
  ['a', 'b', 'c'].map((name) => relation(name, `SELECT ${column} AS x FROM mart.orders`));

/** Crawls in memory, and writes the outcome to the sandbox as the Kafka stages do. */
async function writer() {
  const { sandbox } = await sandboxTenant();
  const { crawl, pipeline, definition } = crawling();
  const blindata = clientOf(sandbox.url);
  const tenant = new LocalTenant([definition], blindata);
  const write = async (actions, firstLoad) => {
    const expected = await crawl(actions, BIGQUERY);
    const outcomes = new Outcomes();
    const context = { ...task, outcomes, entitiesWritten: async () => {} };
    const changed = Array.from(pipeline.subjects.values(), ({ subject }) => ({ subject, causes: [] }));
    const { entities, flows } = await resolve(changed, tenant, outcomes, task);
    await new EntitySink(tenant).write(entities, context);
    sandbox.resetCalls();
    await writeFlows(flows, tenant, context, firstLoad);
    const { byRoute } = sandbox.calls();
    expect(await readCatalog(blindata)).toEqual(expected.catalog);
    return [byRoute['GET /api/v1/dataflows'], byRoute['GET /api/v1/query-parser/statements']];
  };
  return write;
}

test('the first load of a project asks once for flows and once for statements, and a change replaces them', async () => {
  const write = await writer();
  const firstLoad = new FirstLoad();
  expect(await write(copies('id'), firstLoad)).toEqual([1, 1]);
  await write(copies('total'), firstLoad);
});

test('a writer that takes over a tenant with flows and statements duplicates none', async () => {
  const write = await writer();
  await write(copies('id'), new FirstLoad());
  await write([...copies('total'), relation('d', 'SELECT id FROM mart.orders')], new FirstLoad());
});
