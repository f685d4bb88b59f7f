import { expect, test } from 'vitest';
import { rowsByTable } from '../../src/sinks/bigquery/rows.js';
import { definitionOf, preview } from '../support/catalog.js';
import { DB } from '../support/events.js';
import { batchOf, exportBatches, pipelineAfter, STYLES } from '../support/export.js';
import { copying, inheritedIn, tagged } from '../support/sensitive.js';

const customers = (tags, at) => tagged('customers', ['email'], tags, at);
const chain = [
  customers({ email: 'pii' }),
  copying('customers.email > staged.mail'),
  copying('staged.mail > report.contact'),
];
const tagFacetsOf = (name, events) =>
  events.flatMap(({ dataset }) => (dataset?.name.endsWith(name) ? (dataset.facets.tags ?? []) : []));

test('an OpenLineage export marks an inherited tag, and deletes it when it goes', async () => {
  const { changes } = await exportBatches([chain, [customers({}, 5)]]);
  const value = `from shop.public.customers.email (${DB})`;
  expect(tagFacetsOf('report', changes)).toMatchObject([
    { tags: [{ key: 'tributary.inherited.pii', value, source: 'TRIBUTARY', field: 'contact' }] },
    { _deleted: true },
  ]);
});

test.each(STYLES)('a %s export that is read back makes no new origin', async (style) => {
  const { catalog, whole } = await exportBatches([chain], {}, style);
  const again = await preview(whole);
  expect(inheritedIn(again.catalog)).toEqual(inheritedIn(catalog));
  expect(again.entity('staged').fields[0].properties).toEqual({
    'openLineage.inheritedTag': expect.any(String),
  });
});

test('BigQuery has inherited tags in a column of their own', async () => {
  const etl = definitionOf();
  const batch = batchOf(
    await pipelineAfter(
      [etl],
      chain.map((event) => [etl, event]),
    ),
  );
  const [, rows] = [...rowsByTable(batch)].find(([{ name }]) => name === 'columns');
  const origin = { dataset: { namespace: DB, name: 'shop.public.customers' }, column: 'email' };
  expect(rows.map(({ line }) => JSON.parse(line)).find(({ name }) => name === 'contact')).toMatchObject({
    tags: [],
    inherited_tags: [{ tag: 'pii', origins: [origin] }],
  });
});
