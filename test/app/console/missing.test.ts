import { expect, test } from 'vitest';
import { addOmissions } from '../../../src/model/omission.js';
import { Normalizer } from '../../../src/sources/openlineage/events/normalize.js';
import { definitionOf } from '../../support/catalog.js';
import { bytesOf, dataset, file, HIVE, runEvent, symlink, table } from '../../support/events.js';
import { consoleOf } from './support.js';

const writing = (...outputs) => runEvent({ outputs });
const rulesOf = ({ rules }) => rules.map(({ key, value }) => `${key} ${value}`);

async function missingIn(events, rules = {}) {
  const { ask, ...rest } = await consoleOf([events], rules);
  const why = (q) => ask('mentions', { q });
  /** The rules that are said to have left out exactly this name. */
  const blamed = (q) => (why(q).omissions.areSimilar ? [] : why(q).omissions.items.flatMap(rulesOf));
  return { ...rest, why, blamed };
}

test('an ignored table is found by any way of writing its name, with every rule that stands in its way', async () => {
  const { blamed } = await missingIn([writing(table('orders'), table('orders_eu'))], {
    ignoredDatasets: ['shop.public.ord*', '*.orders', 'other.*'],
  });
  const names = [
    'orders',
    'ORDERS',
    '`orders`',
    '"shop"."public"."orders";',
    '[public].[orders]',
    'shop:public.orders',
  ];
  for (const name of [...names, 'postgresql://db.internal/shop/public/orders'])
    expect(blamed(name), name).toEqual(['ignoredDatasets shop.public.ord*', 'ignoredDatasets *.orders']);
});

test('no rule is blamed for a name that was never sent, although it would match', async () => {
  const { why, blamed } = await missingIn([writing(table('tmp_abc'))], { ignoredDatasets: ['*tmp_*'] });
  expect(why('tmp_never')).toMatchObject({ omissions: { total: 0 }, limits: [] });
  expect([blamed('tmp_a'), blamed('other.tmp_abc'), blamed('""')]).toEqual([[], [], []]);
  expect(why('tmp_a').omissions.items.map(({ ref }) => ref.name)).toEqual(['shop.public.tmp_abc']);
});

test('the tables of an ignored job and of a foreign namespace are found, also by their symlinks', async () => {
  const { why, blamed } = await missingIn(
    [
      runEvent({
        job: 'scratch_1',
        inputs: [table('raw')],
        outputs: [file('w/x1', symlink(HIVE, 'db.notes'))],
      }),
      runEvent({ namespace: 'ads', job: 'scratch_2', outputs: [table('tmp_campaigns')] }),
    ],
    { allowedJobNamespaces: ['etl'], ignoredJobs: ['scratch*'], ignoredDatasets: ['*.tmp_*'] },
  );
  for (const name of ['raw', 'notes', 's3a://lake/w/x1/day=2026-03-01', 'scratch_1'])
    expect(blamed(name), name).toEqual(['ignoredJobs scratch*']);
  expect(blamed('tmp_campaigns')).toEqual([
    'allowedJobNamespaces ads',
    'ignoredJobs scratch*',
    'ignoredDatasets *.tmp_*',
  ]);
  expect(why('notes').omissions.items[0].job.name).toBe('scratch_1');
});

test('what the built-in rules leave out or rename is explained', async () => {
  const staging = (id) => dataset('bigquery', `p.d._sbc_${id.repeat(32)}`);
  const { why, blamed, reports } = await missingIn([
    writing(
      dataset('bigquery', 'p.d.events_20260301'),
      table('orders__dbt_tmp'),
      file('t/_delta_log'),
      staging('1'),
      staging('2'),
    ),
  ]);
  expect(blamed('events_20260301')).toEqual(['builtInRewrites dateShards']);
  expect(why('events_20260301').omissions.items[0].catalogedAs).toBe('p.d.events_*');
  expect(blamed('orders__dbt_tmp')).toEqual(['builtInRewrites dbtTemporaryTables']);
  expect(why('_delta_log').omissions.items).toMatchObject([{ rules: [{ key: 'builtIn' }], steps: [] }]);
  expect(why(staging('2').name).omissions).toMatchObject({ total: 1, areSimilar: true });
  expect([why('events').omissions.total, why('events_20260302').omissions.total]).toEqual([0, 0]);
  expect(reports[0].status).toBe('SUCCESS');
});

test('no secret is recorded', async () => {
  const secret = dataset('postgres://me:hunter2@db/shop?password=hunter2', 'public.t');
  const { reports, known, blamed } = await missingIn(
    [
      runEvent({ namespace: 'https://me:hunter2@airflow', job: 'j password=hunter2', outputs: [secret] }),
      writing(secret),
    ],
    { allowedJobNamespaces: ['etl'], ignoredNamespaces: ['postgres://me:hunter2@db/shop?password=hunter2'] },
  );
  expect(blamed('public.t')).toHaveLength(3);
  expect(JSON.stringify([reports, known.definitions])).not.toContain('hunter2');
});

test('past its bound a rule says so, and crowds out no other', async () => {
  const many = Array.from({ length: 2100 }, (_, index) => table(`tmp_${index}`));
  const { why, blamed, reports } = await missingIn([writing(...many), writing(table('orders'))], {
    ignoredDatasets: ['*.tmp_*', '*.orders'],
  });
  expect(reports[0].omissions).toHaveLength(2002);
  expect([blamed('tmp_2099'), blamed('orders')]).toEqual([[], ['ignoredDatasets *.orders']]);
  expect(why('tmp_2099').limits).toEqual([expect.stringContaining('“*.tmp_*” left out more names')]);
});

test.each(['a', 'é'.repeat(400)])(
  "a run's omissions fit in one record, and note the rule that had more",
  (name) => {
    const rules = [{ key: 'ignoredJobs', value: '*' }];
    const many = Array(5000).fill({ ref: { type: 'job', namespace: 'etl', name }, rules });
    const run = {};
    addOmissions(run, many);
    const restored = structuredClone(run);
    for (const one of [run, restored]) addOmissions(one, many);
    expect(restored).toEqual(run);
    expect(Buffer.byteLength(JSON.stringify(run))).toBeLessThan(750_000);
    expect(run.omissions.filter(({ ref }) => !ref)).toEqual([{ rules }]);
  },
);

test('a name is recorded once, and again after its record may have been lost', () => {
  const definition = definitionOf({ ignoredDatasets: ['*'] });
  const normalizer = new Normalizer(definition);
  const sent = { bytes: bytesOf(writing(table('a'))), sentAt: Date.now(), origin: 'a test' };
  const recorded = () => normalizer.judge(sent, [definition]).omissions.length;
  expect([recorded(), recorded()]).toEqual([1, 0]);
  normalizer.omissions.forget();
  expect(recorded()).toBe(1);
});

test('events that reached the wrong definition are sent to the right one, and a job is found with its brackets', async () => {
  const { known, why } = await missingIn([runEvent({ namespace: 'ads', job: 'load[eu]' })], {
    allowedJobNamespaces: ['etl'],
  });
  known.definitions.push({ name: 'marketing', allowedJobNamespaces: ['ads*'], rules: [] });
  known.live = { letters: { latest: () => [], settlement: () => () => false }, hasOlderLetters: () => false };
  expect(why('load[eu]').omissions.items).toMatchObject([
    {
      rules: [{ note: 'The definition marketing allows it' }],
      steps: [
        expect.stringContaining('to the definition marketing'),
        expect.stringContaining('--job marketing'),
      ],
    },
  ]);
});
