import { mkdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { describe, expect, test } from 'vitest';
import { GivenSchemas } from '../../../src/sources/dataform/schemas/given-schemas.js';
import { readSchemaFile } from '../../../src/sources/dataform/schemas/schema-file.js';
import { namesIn } from '../../support/catalog.js';
import { scratchFolder, tributary } from '../../support/cli.js';
import { graphOf } from '../../support/dataform.js';

const FIELDS = [
  { name: 'id', type: 'INTEGER' },
  {
    name: 'items',
    type: 'RECORD',
    mode: 'REPEATED',
    fields: [
      { name: 'sku', type: 'STRING' },
      { name: 'order', type: 'NUMERIC' },
    ],
  },
];
const ITEMS = 'ARRAY<STRUCT<sku STRING(10), `order` NUMERIC(9, 2)>>';
const table = { table_catalog: 'shop', table_schema: 'raw', table_name: 'orders' };
const ROWS = [
  { ...table, column_name: 'items', ordinal_position: '2', data_type: ITEMS, is_hidden: 'NO' },
  { ...table, column_name: 'id', ordinal_position: '1', data_type: 'INT64', is_hidden: 'NO' },
  {
    ...table,
    column_name: '_PARTITIONTIME',
    ordinal_position: null,
    data_type: 'TIMESTAMP',
    is_hidden: 'YES',
  },
];
const csv = (rows, delimiter = ',') =>
  [Object.keys(rows[0]), ...rows.map(Object.values)]
    .map((cells) =>
      cells.map((cell) => (String(cell).includes(delimiter) ? `"${cell}"` : cell)).join(delimiter),
    )
    .join('\r\n');
const fieldsIn = (tables) =>
  Object.fromEntries(
    Array.from(tables, ([name, { metadata, reason }]) => [name, metadata?.fields ?? reason]),
  );
const json = JSON.stringify;

describe('a file', () => {
  const tableReference = { projectId: 'shop', datasetId: 'raw', tableId: 'orders' };
  test.each([
    ['bq show --schema', json(FIELDS, null, 2), ''],
    ['a schema with nulls', json(FIELDS.map((field) => ({ ...field, description: null }))), ''],
    ['the schema of a table', json({ fields: FIELDS }), ''],
    ['bq show --format=json', json({ tableReference, schema: { fields: FIELDS } })],
    ['a map of tables', json({ 'shop.raw.orders': FIELDS })],
    ['rows as a JSON array', json(ROWS)],
    [
      'rows after the progress of bq',
      `\rWaiting on bqjob_r1 ... (0s) Current status: DONE   \n${json(ROWS)}`,
    ],
    ['rows as JSON lines', ROWS.map((row) => json(row)).join('\n')],
    ['rows as CSV', csv(ROWS)],
    ['rows copied from the console', csv(ROWS, '\t')],
    [
      'rows from a spreadsheet',
      `Columns\n\n${csv(ROWS, ';').replace('column_name', 'COLUMN_NAME')}\n;;;;;;\n`,
    ],
    ['two exports, joined', `${csv(ROWS.slice(0, 1))}\n${csv(ROWS)}`],
    ['rows with no project', csv(ROWS).replace(/^(?:table_catalog|shop),/gm, ''), 'raw.orders'],
  ])('can be %s', (_, text, name = 'shop.raw.orders') => {
    expect(fieldsIn(readSchemaFile(text))).toEqual({ [name]: FIELDS });
  });

  test('of COLUMN_FIELD_PATHS gives nested descriptions and policy tags', () => {
    const rows = [
      {
        ...table,
        column_name: 'items',
        field_path: 'items.sku',
        data_type: 'STRING',
        description: 'Its code',
        policy_tags: ['tag'],
      },
      {
        ...table,
        column_name: 'items',
        field_path: 'items',
        data_type: ITEMS,
        description: null,
        policy_tags: [],
      },
    ];
    expect(fieldsIn(readSchemaFile(json(rows)))['shop.raw.orders'][0].fields).toEqual([
      { name: 'sku', type: 'STRING', description: 'Its code', policyTags: { names: ['tag'] } },
      { name: 'order', type: 'NUMERIC' },
    ]);
  });

  test.each([
    [
      Array.from({ length: 100 }, (_, index) => ({ ...table, column_name: `c${index}` })),
      'stops at 100 rows',
    ],
    [ROWS.slice(0, 1), 'only 1 of at least 2 columns'],
    [[{ ...ROWS[1], data_type: 'STRUCT<a' }], 'the type of id cannot be read'],
  ])('that gives only part of a table gives it no schema', (rows, reason) => {
    expect(fieldsIn(readSchemaFile(json(rows)))['shop.raw.orders']).toContain(reason);
  });

  test.each([
    ['', 'it is empty'],
    ['[]', 'no list of columns'],
    [json(FIELDS).slice(0, -9), 'not valid JSON'],
    [json(FIELDS) + json(FIELDS), 'not valid JSON'],
    [json([...FIELDS, { type: 'STRING' }]), 'the schema, 2, name'],
    [json([ROWS[0], { ...table }]), 'row 2, column_name'],
    ['| column_name | data_type |', '--format=json or --format=csv'],
    ['{"eventType": "START"}', 'neither the output of bq show'],
  ])('that is %j is refused with its cause', (text, cause) => {
    expect(() => readSchemaFile(text)).toThrow(cause);
  });
});

describe('a schema that does not name its table', () => {
  /** Saves files whose one column is named after the file, and gives the file that each table gets. */
  async function match(files, tables, argumentsOf = (folder) => [folder]) {
    const folder = scratchFolder();
    for (const file of files) {
      mkdirSync(dirname(join(folder.path, file)), { recursive: true });
      folder.save(file, [{ name: file }]);
    }
    const lookups = (await GivenSchemas.read(argumentsOf(folder.path))).lookUp(tables);
    return tables.map((name) => lookups.get(name)?.metadata?.fields[0].name ?? lookups.get(name)?.outcome);
  }

  test.each([
    'orders.json',
    'raw.orders.json',
    'shop:raw.orders.json',
    'orders_schema.json',
    'shop.raw.orders.schema.json',
    'raw/orders/schema.json',
  ])('is of the table after which its file is named: %s', async (file) => {
    expect(await match([file], ['shop.raw.orders', 'shop.raw.old_orders'])).toEqual([file, undefined]);
  });

  test('is of the table that TABLE=FILE names', async () => {
    const named = (folder) => [`raw.orders=${folder}/x.json`];
    expect(await match(['x.json'], ['shop.raw.orders', 'shop.mart.orders'], named)).toEqual([
      'x.json',
      undefined,
    ]);
  });

  test('is not guessed among namesakes, unless a fuller name or a folder tells them apart', async () => {
    const both = ['shop.raw.orders', 'shop.mart.orders'];
    expect(await match(['orders.json'], both)).toEqual(['unreadable', 'unreadable']);
    expect(await match(['raw/orders.json'], both)).toEqual(['raw/orders.json', undefined]);
    for (const files of [
      ['raw/orders.json', 'mart/orders.json'],
      ['raw.orders.json', 'orders.json'],
    ])
      expect(await match(files, both)).toEqual(files);
  });

  test('serves a wildcard with its newest date shard', async () => {
    const files = ['events_20260101.json', 'events_20260102.json'];
    expect(await match(files, ['shop.ga.events_20260101', 'shop.ga.events_*'])).toEqual(files);
  });
});

test('preview expands a * with --schemas, and tells of a file that fits no table', async () => {
  const folder = scratchFolder();
  const graph = folder.save('graph.json', graphOf({ copy: 'SELECT * FROM shop.raw.orders' }));
  const stray = folder.save('returns.json', FIELDS);
  const { stdout, stderr } = await tributary([
    'preview',
    '--schemas',
    folder.save('columns.csv', csv(ROWS)),
    '--schemas',
    stray,
    graph,
    '--json',
  ]);
  const { reports, catalog } = JSON.parse(stdout);
  expect(reports[0].gaps).toEqual([]);
  expect(namesIn(catalog).fieldsOf('orders')).toEqual(['id', 'items', 'items.sku', 'items.order']);
  expect(namesIn(catalog).columns).toContain('orders.id > copy.id');
  expect(stderr).toContain(`${stray} describes no table`);
});
