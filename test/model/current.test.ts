/** Blindata, the destinations and the console map one view. Each test is a case on which they once disagreed. */
import { expect, test } from 'vitest';
import { viewRulesOf } from '../../src/engine/view.js';
import { currentView } from '../../src/model/current.js';
import { graphOf, summaryOf } from '../../src/model/graph/summarize.js';
import { statement } from '../../src/model/statement.js';
import { readCatalog } from '../../src/sinks/blindata/read-catalog.js';
import { definitionOf, namesIn } from '../support/catalog.js';
import { CLEANING, columnLineage, documented, from, runEvent, schema, table } from '../support/events.js';
import { batchOf, pipelineAfter } from '../support/export.js';

const writing = (at, facets, more = {}) => runEvent({ at, outputs: [table('orders', facets)], ...more });
const isOrders = ({ ref }) => ref.name.endsWith('orders');
const namesOf = (columns) => columns.map(({ name }) => name);

/** What each of the three readers makes of the table `orders`. */
async function readersOf(definitions, runs) {
  const pipeline = await pipelineAfter(definitions, runs);
  const subjects = Array.from(pipeline.subjects.values(), ({ subject }) => subject);
  const catalog = await readCatalog(pipeline.blindata);
  const batch = batchOf(pipeline);
  const graph = graphOf(subjects, definitions.map(viewRulesOf));
  return {
    blindata: catalog.entities.filter(({ name }) => name === 'orders'),
    exported: batch.subjects.find(isOrders).entity,
    shown: summaryOf(subjects.find(isOrders), definitions.map(viewRulesOf)).detail,
    columnEdges: [
      namesIn(catalog).columns.length,
      batch.subjects.flatMap(({ edges }) => edges.filter(({ columns }) => columns)).length,
      [...graph.nodes.values()].flatMap((node) => graph.columnEdgesOf(node)).length,
    ],
    subject: subjects.find(isOrders),
  };
}

test.each([
  ['goes everywhere under a cleaning policy', CLEANING, ['id']],
  ['is gone everywhere without one', {}, ['id']],
])('a column that a newer schema lacks %s', async (_, rules, expected) => {
  const etl = definitionOf(rules);
  const { blindata, exported, shown } = await readersOf(
    [etl],
    [
      [etl, writing(0, schema('id', 'old'))],
      [etl, writing(1, schema('id'))],
    ],
  );
  expect(
    [blindata[0].fields.filter(({ gone }) => !gone), exported.columns, shown.columns].map(namesOf),
  ).toEqual([expected, expected, expected]);
});

test('a column stays everywhere while the job of another definition lists it', async () => {
  const etl = definitionOf(CLEANING);
  const other = definitionOf({ allowedJobNamespaces: ['other'] }, 'other');
  const { blindata, exported, shown } = await readersOf(
    [etl, other],
    [
      [other, writing(0, schema('id', 'old'), { namespace: 'other' })],
      [etl, writing(1, schema('id', 'old'))],
      [etl, writing(2, schema('id'))],
    ],
  );
  for (const columns of [blindata[0].fields, exported.columns, shown.columns])
    expect(namesOf(columns)).toEqual(['id', 'old']);
});

test('the console leaves out what a definition said before it left the configuration, unless nothing else is known', async () => {
  const etl = definitionOf();
  const former = definitionOf({ allowedJobNamespaces: ['former'] }, 'former');
  const { subject } = await readersOf(
    [etl, former],
    [
      [etl, writing(0, documented('Current'))],
      [former, writing(1, documented('Former'), { namespace: 'former' })],
    ],
  );
  expect(summaryOf(subject, [etl].map(viewRulesOf)).detail.description).toBe('Current');
  expect(summaryOf(subject, []).detail.description).toBe('Former');
});

test('a column does not feed itself by being spelled in two ways', async () => {
  const etl = definitionOf();
  const orders = table('orders');
  const lineage = columnLineage({ id: [from(orders, 'ID')], total: [from(orders, 'id')] });
  const event = writing(0, { ...schema('id', 'total'), ...lineage }, { inputs: [orders] });
  expect((await readersOf([etl], [[etl, event]])).columnEdges).toEqual([1, 1, 1]);
});

const RULES = {
  definition: 'crawl',
  lineageReplacement: 'NONE',
  includeIndirect: false,
  processLayer: true,
  includeJobsWithoutDatasets: true,
};
const described = (attributes, at) =>
  statement({ kind: 'description', definition: 'crawl', attributes }, { at });

test("a crawl's notes come before an event's, and documented columns take their place in the order", () => {
  const ref = { type: 'dataset', namespace: 'bigquery', name: 'p.d.t' };
  const columns = [{ name: 'a', description: ' First ', properties: [] }];
  const statements = [
    described({ fromAction: { description: ' Crawled\n', properties: [['tag', 'daily']], columns } }, 1),
    described({ description: 'Sent' }, 2),
    statement({ kind: 'usage', definition: 'crawl', columns: ['b'] }),
  ];
  expect(currentView({ ref, statements }, [RULES]).entity).toMatchObject({
    description: 'Crawled',
    properties: [{ name: 'tag', value: 'daily' }],
    columns: [{ name: 'a', description: 'First' }, { name: 'b' }],
  });
});

test('a retired action keeps its entity and loses its SQL', () => {
  const ref = { type: 'job', namespace: 'dataform://p/l/r/e', name: 'p.d.t' };
  const statements = [described({ queryText: 'SELECT 1' }, 1)];
  const retired = statement({ kind: 'retired', definition: 'crawl', part: 'scripts' }, { at: 2 });
  expect(currentView({ ref, statements }, [RULES]).entity.queryText).toBe('SELECT 1');
  expect(currentView({ ref, statements: [...statements, retired] }, [RULES]).entity).toMatchObject({
    queryText: undefined,
    properties: [{ name: 'retired', value: 'true' }],
  });
});
