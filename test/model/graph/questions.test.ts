import { describe, expect, test } from 'vitest';
import { knowledgeOf } from '../../../src/app/console/core/knowledge.js';
import { snapshotOf } from '../../../src/app/console/one-file.js';
import { assertion, crawling, declaration, relation, stored } from '../../support/dataform.js';
import {
  asserted,
  columnLineage,
  DB,
  dataset,
  dropped,
  file,
  from,
  HIVE,
  minute,
  runEvent,
  schema,
  symlink,
  table,
  WAREHOUSE,
} from '../../support/events.js';
import { labelsOf, questionsAfter, questionsIn } from '../../support/questions.js';

const orders = table('orders', schema('id', 'total', 'status'));
const owned = (name) => ({ ownership: { owners: [{ name }] } });
const copy = (job, input, output, fields, more = {}) =>
  runEvent({
    job,
    inputs: [input],
    outputs: [
      {
        ...output,
        facets: {
          ...output.facets,
          ...columnLineage(
            Object.fromEntries(Object.entries(fields).map(([to, source]) => [to, [from(input, source)]])),
          ),
        },
      },
    ],
    ...more,
  });

async function project(actions, tables) {
  const { crawl, pipeline } = crawling();
  await crawl(actions, tables);
  return questionsIn(await knowledgeOf(await snapshotOf(pipeline, [])).answerContext());
}

describe('impact', () => {
  test('an item has its place, path, job, owners and last run', async () => {
    const { impact } = await questionsAfter(
      copy('clean', orders, table('paid'), { amount: 'total' }),
      copy(
        'report',
        table('paid'),
        table('revenue', owned('finance')),
        { sum: 'amount' },
        { at: 5, facets: owned('ann') },
      ),
    );
    const { items, unknown } = await impact('orders', { column: 'TOTAL' });
    expect(labelsOf({ items })).toEqual(['JOB clean', 'paid.amount', 'JOB report', 'revenue.sum']);
    expect(items.at(-1)).toMatchObject({
      system: DB,
      schema: 'shop.public',
      depth: 2,
      kind: 'DIRECT',
      owners: ['finance'],
      job: { name: 'report', owners: ['ann'] },
      lastRun: { state: 'COMPLETE', at: minute(5) },
      path: [
        { fullName: 'shop.public.orders', field: 'total' },
        { fullName: 'shop.public.paid', field: 'amount', job: { name: 'clean' } },
        { fullName: 'shop.public.revenue', field: 'sum', job: { name: 'report' } },
      ],
    });
    expect(unknown).toEqual([]);
  });

  test('a filter counts although Blindata is given no flow for it, even if no column of the output is known', async () => {
    const filtered = (name, facets) =>
      runEvent({
        job: name,
        inputs: [orders],
        outputs: [
          table(name, { ...facets, ...columnLineage({}, [from(orders, 'status', 'INDIRECT FILTER')]) }),
        ],
      });
    const { impact } = await questionsAfter(filtered('paid', schema('a', 'b')), filtered('bare'));
    const answer = await impact('orders', { column: 'status' });
    expect(labelsOf(answer)).toEqual(['JOB bare', 'bare', 'JOB paid', 'paid.a', 'paid.b']);
    expect(new Set(answer.items.map(({ kind }) => kind))).toEqual(new Set(['INDIRECT']));
  });

  test('a reader that does not say which columns it uses is named, and is no item', async () => {
    const { impact, trace } = await questionsAfter(
      copy('clean', orders, table('paid'), { amount: 'total' }),
      runEvent({ job: 'export', inputs: [table('paid')], outputs: [file('paid.csv', schema('amount'))] }),
      runEvent({ job: 'dashboard', inputs: [orders] }),
      copy('count', table('other'), table('counts'), { n: 'n' }, { inputs: [orders, table('other')] }),
    );
    const answer = await impact('orders', { column: 'total' });
    expect(labelsOf(answer)).toEqual(['JOB clean', 'paid.amount']);
    expect(answer.unknown.map(({ name, why }) => `${name}: ${why}`)).toEqual([
      'count: It reads shop.public.orders, but its column lineage for shop.public.counts names no column of it.',
      'dashboard: It reads shop.public.orders, and does not say which columns.',
      'export: It reads shop.public.paid, and sends no column lineage for paid.csv.',
    ]);
    expect((await impact('orders', { column: 'id' })).unknown.map(({ name }) => name)).toEqual([
      'count',
      'dashboard',
    ]);
    expect((await trace('paid.csv', { column: 'amount' })).unknown).toMatchObject([{ name: 'export' }]);
  });

  test('a check is downstream of its own column only, and has its last result', async () => {
    const { impact } = await questionsAfter(
      runEvent({
        job: 'tests',
        facets: { jobType: { jobType: 'TEST' } },
        inputs: [asserted(orders, { 'unique id': true, 'positive total': false })],
      }),
    );
    expect(await impact('orders', { column: 'total' })).toMatchObject({
      items: [
        { role: 'CHECK', name: expect.stringContaining('positive'), system: DB, lastRun: { state: 'FAIL' } },
      ],
      unknown: [],
    });
    expect((await impact('orders')).items.filter(({ role }) => role === 'CHECK')).toHaveLength(2);
  });

  test('what is gone is said to be, and is in no answer', async () => {
    const { impact, unused } = await questionsAfter(
      copy('clean', orders, table('paid'), { amount: 'total' }),
      copy('report', table('paid'), table('revenue'), { sum: 'amount' }),
      runEvent({ at: 9, job: 'drop', outputs: [dropped(table('paid'))] }),
    );
    expect(labelsOf(await impact('orders'))).toEqual(['JOB clean']);
    // The job still reads the column, and has said so.
    expect(await impact('orders', { column: 'total' })).toMatchObject({
      items: [{ name: 'clean' }],
      unknown: [],
    });
    expect(await impact('orders', { column: 'id' })).toMatchObject({ items: [], unknown: [] });
    expect(labelsOf(await unused('orders'))).toEqual(['orders.id', 'orders.status']);
    expect(await impact('paid')).toMatchObject({ starts: [{ gone: true }], items: [] });
  });

  test('a field keeps apart from its sibling through a table whose STRUCT lists no fields', async () => {
    const address = { name: 'address', type: 'struct', fields: [{ name: 'city' }, { name: 'zip' }] };
    const [people, staged] = [
      table('people', schema(address)),
      table('staged', schema('address:struct<city,zip>', 'json:string')),
    ];
    const { impact, trace } = await questionsAfter(
      copy('stage', people, staged, { address: 'address', json: 'address' }),
      copy('publish', staged, table('published', schema(address)), { address: 'address' }),
    );
    const columnsIn = (answer) => labelsOf(answer).filter((label) => !label.startsWith('JOB'));
    expect(columnsIn(await impact('people', { column: 'address.zip' }))).toEqual([
      'staged.address',
      'staged.json',
      'published.address.zip',
    ]);
    expect(columnsIn(await trace('published', { column: 'address.city' }))).toEqual([
      'staged.address',
      'people.address.city',
    ]);
  });

  test('a field whose STRUCT is cast reaches the renamed fields, and not those that keep their names', async () => {
    const struct = (...names) =>
      schema({ name: 's', type: 'struct', fields: names.map((name) => ({ name })) });
    const { impact } = await questionsAfter(
      copy('cast', table('a', struct('x', 'y')), table('b', struct('p', 'y')), { s: 's' }),
    );
    expect(labelsOf(await impact('a', { column: 's.x' }))).toEqual(['JOB cast', 'b.s.p']);
    expect(labelsOf(await impact('a', { column: 's.y' }))).toEqual(['JOB cast', 'b.s.y']);
  });

  test('fields keep apart in a Dataform project whose source has no schema', async () => {
    const { impact } = await project([
      declaration('people'),
      relation('staged', 'SELECT address AS home FROM mart.people'),
      relation('picked', 'SELECT home.city, home.zip FROM mart.staged'),
    ]);
    const { items } = await impact('people', { column: 'address.zip' });
    expect(labelsOf({ items: items.filter(({ field }) => field) })).toEqual([
      'staged.home.zip',
      'picked.zip',
    ]);
  });

  test("a Spark job with no column lineage is known by its application's other job", async () => {
    const spark = { facets: { jobType: { integration: 'SPARK' } } };
    const bare = (job) => runEvent({ job, inputs: [orders], outputs: [table('paid')], ...spark });
    const { impact } = await questionsAfter(
      copy('app.append', orders, table('paid'), { amount: 'total' }, spark),
      bare('app.create'),
      bare('other.create'),
    );
    expect((await impact('orders', { column: 'id' })).unknown).toMatchObject([{ name: 'other.create' }]);
  });

  test('the readers of a tagged table with no known column are unknown', async () => {
    const people = table('people', { tags: { tags: [{ key: 'pii', value: 'true' }] } });
    const { impact } = await questionsAfter(runEvent({ inputs: [people], outputs: [table('crm')] }));
    expect(await impact(undefined, { tag: 'pii' })).toMatchObject({
      starts: [{ name: 'people' }],
      unknown: [{ name: 'load' }],
    });
  });

  test('a cycle that wraps a STRUCT in another ends', async () => {
    const [a, b] = [table('a'), table('b')];
    const { impact } = await questionsAfter(
      copy('wrap', a, b, { 's.left': 's', 's.right': 's' }),
      copy('back', b, a, { s: 's' }),
    );
    expect(labelsOf(await impact('a', { column: 's.x' }))).toContain('b.s.left');
  });

  test('a long chain is whole, and a long path goes on at its first step', async () => {
    const chain = Array.from({ length: 60 }, (_, at) =>
      runEvent({ job: `j${at}`, inputs: [table(`t${at}`)], outputs: [table(`t${at + 1}`)] }),
    );
    const { items } = await (await questionsAfter(...chain)).impact('t0');
    expect(items).toHaveLength(120);
    expect(items.at(-1)).toMatchObject({
      depth: 60,
      isPathCut: true,
      path: { length: 25, 0: { fullName: 'shop.public.t36' } },
    });
  });

  test('a tag is followed through values and conditions, and not through filters', async () => {
    const people = table('people', {
      ...schema('email', 'age'),
      tags: { tags: [{ key: 'pii', value: 'true', field: 'email' }] },
    });
    const lineage = columnLineage(
      {
        contact: [from(people, 'email')],
        is_staff: [from(people, 'email', 'INDIRECT CONDITIONAL')],
        age: [from(people, 'age')],
      },
      [from(people, 'email', 'INDIRECT FILTER')],
    );
    const { impact } = await questionsAfter(runEvent({ inputs: [people], outputs: [table('crm', lineage)] }));
    const answer = await impact(undefined, { tag: 'PII' });
    expect(answer.starts).toMatchObject([{ name: 'people', field: 'email' }]);
    expect(labelsOf(answer)).toEqual(['JOB load', 'crm.contact', 'crm.is_staff']);
  });

  test('an assertion is downstream of the columns that it tests, and an action with a gap is unknown', async () => {
    const { impact } = await project(
      [
        declaration('orders'),
        declaration('opaque'),
        assertion('positive', 'SELECT * FROM mart.orders WHERE total < 0'),
        relation('rows', 'SELECT COUNT(*) AS n FROM mart.orders'),
        relation('copied', 'SELECT * FROM mart.opaque'),
      ],
      { orders: stored(['id', 'total']) },
    );
    const answer = await impact('orders', { column: 'total' });
    expect(labelsOf(answer)).toEqual(['JOB shop-analytics.mart.positive', 'CHECK mart.positive']);
    expect(await impact('orders', { column: 'id' })).toMatchObject({ items: [], unknown: [] });
    expect((await impact('opaque', { column: 'any' })).unknown).toMatchObject([
      { name: 'shop-analytics.mart.copied', why: expect.stringContaining('UNKNOWN_SCHEMA') },
    ]);
  });
});

describe('a name', async () => {
  const { impact } = await questionsAfter(
    runEvent({
      job: 'sales.orders',
      inputs: [
        orders,
        table('stg_orders', schema('Code', 'code')),
        dataset('bigquery', 'acme-1.sales.events_20260228'),
        dataset('bigquery', 'acme-1.sales.orders'),
        dataset('bigquery', 'acme-1.sales.Code'),
        dataset('bigquery', 'acme-1.sales.code'),
        dataset(WAREHOUSE, 'CRM.PUBLIC.PEOPLE'),
        dataset('mysql://db', 'public.orders'),
        file('raw/clicks'),
        file('warehouse/visits', symlink(HIVE, 'web.sessions')),
      ],
    }),
  );

  test.each([
    ['sales.orders', 'acme-1.sales.orders'],
    [' `acme-1.sales.orders`; ', 'acme-1.sales.orders'],
    ['`acme-1`.`sales`.`orders`', 'acme-1.sales.orders'],
    ['acme-1:sales.orders', 'acme-1.sales.orders'],
    ['bigquery://acme-1/sales/orders', 'acme-1.sales.orders'],
    [
      'https://console.cloud.google.com/bigquery?ws=!1m5!1m4!4m3!1sacme-1!2ssales!3sorders',
      'acme-1.sales.orders',
    ],
    ['https://console.cloud.google.com/bigquery?p=acme-1&d=sales&t=orders&page=table', 'acme-1.sales.orders'],
    ['events_20260301', 'acme-1.sales.events_*'],
    ['Code', 'acme-1.sales.Code'],
    ['code', 'acme-1.sales.code'],
    ['"crm"."public"."people"', 'CRM.PUBLIC.PEOPLE'],
    ['[shop].[public].[orders]', 'shop.public.orders'],
    ['jdbc:postgresql://user:secret@db.internal/shop/public.orders', 'shop.public.orders'],
    [`${DB} shop.public.orders`, 'shop.public.orders'],
    ['public.orders', 'public.orders'],
    ['s3a://lake/raw/clicks/dt=2026-03-01/', 'raw/clicks'],
    ['s3://lake/warehouse/visits', 'web.sessions'],
  ])('%s finds its table', async (typed, fullName) => {
    expect((await impact(typed)).starts).toMatchObject([{ fullName, role: 'DATASET' }]);
  });

  test('that fits several tables, or none, is refused with those that would do', async () => {
    await expect(impact('orders')).rejects.toThrow(
      `orders is the name of 3 tables. Give one of these, in quotes:\n  bigquery acme-1.sales.orders\n  mysql://db:3306 public.orders\n  ${DB} shop.public.orders`,
    );
    await expect(impact('stg_orders', { column: 'CODE' })).rejects.toThrow(
      'Give one of these:\n  Code\n  code',
    );
    await expect(impact('shop.public.orders.total')).rejects.toThrow('shop.public.orders --column total');
    await expect(impact('s3://lake/raw')).rejects.toThrow('in their names:\n  s3://lake raw/clicks');
    await expect(impact('clikcs')).rejects.toThrow('The nearest:\n  s3://lake raw/clicks');
    await expect(impact('s3://other/raw/clicks')).rejects.toThrow('No table or job is named');
    await expect(impact('shop.public.orders', { column: 'totl' })).rejects.toThrow(
      'has no column totl. The nearest is total.',
    );
  });
});

describe('unused', () => {
  test('tests and a job that only updates a table are no readers, and unknown readers keep columns off the list', async () => {
    const [paid, revenue] = [table('paid', schema('amount', 'note')), table('revenue')];
    const { unused } = await questionsAfter(
      copy('clean', orders, paid, { amount: 'total', note: 'id' }),
      runEvent({ job: 'report', inputs: [paid, revenue], outputs: [revenue] }),
      runEvent({
        job: 'tests',
        facets: { jobType: { jobType: 'TEST' } },
        inputs: [asserted(revenue, { 'unique id': true })],
      }),
    );
    const answer = await unused();
    expect(labelsOf(answer)).toEqual(['orders.status', 'revenue']);
    expect(answer.items[0].caveat).toContain('clean sends no filters or joins');
    expect(answer.unknown).toMatchObject([{ name: 'report', table: 'shop.public.paid' }]);
    expect(answer.reach).toMatchObject({ tables: 3, jobs: 3, tablesWithUnknownColumns: 1 });
    expect(labelsOf(await unused('PUBLIC.rev*'))).toEqual(['revenue']);
    expect(() => unused('rev')).toThrow('No table matches rev');
  });

  test('a column in a filter is used, and so is a STRUCT of which a field is', async () => {
    const address = {
      name: 'address',
      type: 'RECORD',
      fields: ['city', 'zip'].map((name) => ({ name, type: 'STRING' })),
    };
    const { unused } = await project(
      [declaration('people'), relation('cities', "SELECT address.city FROM mart.people WHERE status = 'x'")],
      { people: stored(['status', 'fax', address]) },
    );
    const answer = await unused('mart');
    expect(labelsOf(answer)).toEqual(['cities', 'people.fax', 'people.address.zip']);
    expect(answer.items.filter(({ caveat }) => caveat)).toEqual([]);
  });
});
