import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { unquotedColumn } from '../../../src/model/names/column-name.js';
import { preview } from '../../support/catalog.js';
import {
  columnLineage,
  dataset,
  DB,
  file,
  from,
  HIVE,
  runEvent,
  schema,
  table,
} from '../../support/events.js';

describe('quotes around a column', () => {
  test.each([
    ['"Order Id"', 'Order Id'],
    ['`address`.`city`', 'address.city'],
    ['address."zip code"', 'address.zip code'],
    ['[Order Id]', 'Order Id'],
    ['tags[0]', 'tags[0]'],
    ['size in "', 'size in "'],
    ['"a" || "b"', '"a" || "b"'],
    ["'2026'", "'2026'"],
    ['""', '""'],
  ])('%s is the column %s', (sent, name) => {
    expect(unquotedColumn(sent)).toBe(name);
  });

  test('are undone whatever they enclose', () => {
    const name = fc.string({ unit: fc.constantFrom('a', '.', '"', '`', '['), minLength: 1 });
    fc.assert(
      fc.property(name, fc.constantFrom('"', '`'), (column, quote) => {
        expect(unquotedColumn(quote + column.replaceAll(quote, quote + quote) + quote)).toBe(column);
      }),
      { seed: 1 },
    );
  });

  test('make no second field in a schema, in lineage or in a tag', async () => {
    const source = table('a', {
      ...schema({ name: '"home"', fields: [{ name: '"city"' }] }),
      tags: { tags: [{ key: 'pii', value: 'yes', field: '`home`.`city`' }] },
    });
    const target = table('b', {
      ...schema('town'),
      ...columnLineage({ '[town]': [from(source, 'home."city"')] }),
    });
    const { columns, fieldsOf } = await preview([runEvent({ inputs: [source], outputs: [target] })]);
    expect([columns, fieldsOf('a'), fieldsOf('b')]).toEqual([
      ['a.home.city > b.town'],
      ['home', 'home.city'],
      ['town'],
    ]);
  });
});

describe('column lineage', () => {
  const previewOf = (source, target) => preview([runEvent({ inputs: [source], outputs: [target] })]);

  test('adds no column to a table whose schema is in the event', async () => {
    const source = table('a', schema('id', 'home'));
    const lineage = {
      ID: [from(source, 'id'), from(source, 'alias')],
      town: [from(source, 'home.city')],
      extra: [from(source, 'id')],
    };
    const { columns, fieldsOf } = await previewOf(
      source,
      table('b', { ...schema('id', 'town'), ...columnLineage(lineage) }),
    );
    expect(columns).toEqual(['a.home > b.town', 'a.id > b.id']);
    expect([fieldsOf('a').sort(), fieldsOf('b')]).toEqual([
      ['home', 'id'],
      ['id', 'town'],
    ]);
  });

  test('adds the columns of a table with no schema, apart from those that a parser numbered', async () => {
    const source = table('a');
    const { fieldsOf } = await previewOf(
      source,
      table('b', columnLineage({ n: [from(source, 'n')], _0: [from(source, '*')] })),
    );
    expect([fieldsOf('a'), fieldsOf('b')]).toEqual([['n'], ['n']]);
  });

  test('adds a column beside a schema that could be read only in part', async () => {
    const source = table('a', schema('id', { name: 7 }));
    const { columns } = await previewOf(source, table('b', columnLineage({ n: [from(source, 'n')] })));
    expect(columns).toEqual(['a.n > b.n']);
  });

  test.each(['orders', 'PUBLIC.Orders', 'shop.orders'])(
    'finds an input by the short name %s',
    async (name) => {
      const target = dataset(DB, 'shop.mart.orders', columnLineage({ n: [from(dataset(DB, name), 'id')] }));
      const { datasets, columns } = await previewOf(table('orders'), target);
      expect([datasets, columns]).toEqual([['orders', 'orders'], ['orders.id > orders.n']]);
    },
  );

  test.each([
    ['two inputs have it', dataset(DB, 'orders')],
    ['it is on another server', dataset('postgres://other', 'public.orders')],
    ['it is in another schema', dataset(DB, 'old.orders')],
  ])('does not guess at a short name when %s', async (_, short) => {
    const inputs = [table('orders'), dataset(DB, 'shop.mart.orders')];
    const outputs = [table('b', columnLineage({ n: [from(short, 'id')] }))];
    const { catalog } = await preview([runEvent({ inputs, outputs })]);
    const listed = catalog.entities.filter(
      ({ schema, name }) => ['shop.public', 'shop.mart'].includes(schema) && name === 'orders',
    );
    expect(listed.map(({ fields }) => fields)).toEqual([[], []]);
  });

  test('settles a short name that two inputs have by their columns, and makes no table of it', async () => {
    const inputs = [table('orders', schema('id', 'total')), dataset(DB, 'shop.old.orders', schema('id'))];
    const short = dataset(DB, 'orders');
    const outputs = [table('b', columnLineage({ n: [from(short, 'id')], sum: [from(short, 'total')] }))];
    const { datasets, columns } = await preview([runEvent({ inputs, outputs })]);
    expect([datasets, columns]).toEqual([['b', 'orders', 'orders'], ['orders.total > b.sum']]);
  });

  test.each([
    [DB, ['b', 'orders']],
    ['snowflake://a-b', ['b', 'orders', 'orders']],
  ])(
    "takes an unlisted table to be in the output's database only where it must be: %s",
    async (server, names) => {
      const lineage = columnLineage({ n: [from(dataset(server, 'raw.orders'), 'id')] });
      const { datasets } = await preview([
        runEvent({ run: 1, type: 'START', inputs: [dataset(server, 'shop.raw.orders')] }),
        runEvent({ run: 1, at: 1, outputs: [dataset(server, 'shop.mart.b', lineage)] }),
      ]);
      expect(datasets).toEqual(names);
    },
  );
});

describe('hidden columns', () => {
  test.each([
    [HIVE, ['_file', '_pos', '_spec_id', '_partition', '_deleted']],
    ['s3://lake', [{ name: '_metadata', fields: [{ name: 'file_path' }] }]],
    ['trino://t', ['"$path"']],
    ['bigquery', ['_PARTITIONTIME']],
  ])('are not taken from a reader in %s', async (namespace, hidden) => {
    const { fieldsOf } = await preview([
      runEvent({ inputs: [dataset(namespace, 't', schema('id', ...hidden))] }),
    ]);
    expect(fieldsOf('t')).toEqual(['id']);
  });

  test('are not taken from lineage', async () => {
    const outputs = [file('b', columnLineage({ origin: [from(file('a'), '_metadata.file_path')] }))];
    const { fieldsOf, tables } = await preview([runEvent({ outputs })]);
    expect([fieldsOf('a'), fieldsOf('b'), tables]).toEqual([[], ['origin'], ['a > load', 'load > b']]);
  });

  test('are real if a writer lists them, or the store has no such hidden column', async () => {
    const { fieldsOf } = await preview([
      runEvent({ outputs: [file('written', schema('_file', 'id'))] }),
      runEvent({
        job: 'read',
        at: 1,
        inputs: [
          file('written', schema('_file', 'id')),
          table('plain', schema('_metadata')),
          file('cdc', schema('_deleted')),
        ],
      }),
    ]);
    expect(['written', 'plain', 'cdc'].map((name) => fieldsOf(name).sort())).toEqual([
      ['_file', 'id'],
      ['_metadata'],
      ['_deleted'],
    ]);
  });
});

describe('a lone column named value', () => {
  test.each([
    ['a CSV file', 'stops.csv', 'app.anything'],
    ['a folder', 'stops', 'app.collect_limit'],
    ['delimited text', 'stops.txt', 'app.deserialize_to_object'],
  ])('is left out when a job only probes the header of %s', async (_, name, job) => {
    const { fieldsOf } = await preview([
      runEvent({ job, at: 1, inputs: [file(name, schema('value'))] }),
      runEvent({ inputs: [file(name, schema('id'))], outputs: [table('t')] }),
    ]);
    expect(fieldsOf(name)).toEqual(['id']);
  });

  test.each([
    ['a text file', file('app.log'), 'app.collect_limit', []],
    ['a folder of text that is counted', file('logs'), 'app.count', []],
    ['lines that are counted', file('book.txt'), 'app.count', []],
    ['a topic', dataset('kafka://b', 'clicks'), 'app.collect_limit', []],
    ['a file that is loaded', file('numbers.csv'), 'app.load', [table('t')]],
  ])('is kept for %s', async (_, input, job, outputs) => {
    const { fieldsOf } = await preview([
      runEvent({ job, inputs: [{ ...input, facets: schema('value') }], outputs }),
    ]);
    expect(fieldsOf(input.name)).toEqual(['value']);
  });
});
