import { describe, expect, test } from 'vitest';
import { catalogLines } from '../../../src/app/cli/catalog-text.js';
import { codesIn } from '../../support/catalog.js';
import {
  CLEANING,
  columnLineage,
  datasetEvent,
  DAY,
  DB,
  dropped,
  from,
  runEvent,
  schema,
  table,
} from '../../support/events.js';
import { contentsOf, edit, live, site } from '../../support/sites.js';
import { crawl, forNamespace } from '../../support/tenant.js';

const copy = (job, input, output, more = {}) =>
  runEvent({
    job,
    inputs: [table(input)],
    outputs: [table(output, columnLineage({ n: [from(table(input), 'n')] }))],
    ...more,
  });
const CHAIN = [copy('load', 'a', 't'), copy('report', 't', 'z')];
const drop = (at, ...names) =>
  runEvent({ job: 'tidy', at, outputs: names.map((name) => dropped(table(name))) });
const listing = (at, ...columns) => datasetEvent(table('t', schema(...columns)), at);

const night = (at) => [
  copy('build', 'a', 'next', { at }),
  runEvent({
    job: 'swap',
    at: at + 1,
    outputs: [
      table('t', {
        lifecycleStateChange: { lifecycleStateChange: 'RENAME', previousIdentifier: table('next') },
      }),
    ],
  }),
];

const crawled = (blindata, ...columns) =>
  crawl(blindata, forNamespace('Shop', DB), {
    'shop.public.t': { physicalFields: columns.map((name) => ({ name })) },
  });

describe('a dropped table that may not be deleted', () => {
  test("is marked and loses every job's flows, and all is as before when it returns", async () => {
    const { send, shown, blindata } = site([live()]);
    await send(CHAIN);
    const before = await shown();
    const { uuid } = blindata.entities.find({ name: 't' })[0];

    expect((await send([drop(1, 't')])).removals).toMatchObject([{ reason: 'DROPPED' }]);
    const after = await shown();
    expect(after).toMatchObject({ gone: ['t'], tables: ['a > load', 'report > z'], columns: [] });
    expect(after.entity('t')).toMatchObject({ gone: true, fields: [{ name: 'n', gone: true }] });
    expect(catalogLines(after.catalog).join('\n')).toMatch(/shop\.public\.t +\w+ +gone/);

    await send([copy('load', 'a', 't', { at: 2 })]);
    expect(await shown()).toMatchObject({ gone: [], tables: before.tables, columns: before.columns });
    expect(blindata.entities.find({ name: 't' })).toMatchObject([{ uuid }]);
  });

  test('returns with its new columns, and the others stay marked', async () => {
    const { send, shown } = site([live()]);
    for (const event of [listing(0, 'id', 'old'), drop(1, 't'), listing(2, 'id', 'new')]) await send([event]);
    const { gone, fieldsOf } = await shown();
    expect([gone, fieldsOf('t')]).toEqual([['t.old'], ['id', 'new']]);
  });

  test('keeps what people wrote, also under replaceUserDocumentation', async () => {
    const { send, shown, blindata } = site([
      live({ systemPolicies: [{ match: '*', replaceUserDocumentation: true }] }),
    ]);
    await send([listing(0, 'id')]);
    edit(blindata.entities, Boolean, ({ physicalFields }) => ({
      description: 'By a steward',
      physicalFields: [...physicalFields, { uuid: 'theirs', name: 'remark' }],
    }));
    await send([drop(1, 't')]);
    expect((await shown()).entity('t')).toMatchObject({
      gone: true,
      description: 'By a steward',
      fields: [{ name: 'id', gone: true }, { name: 'remark' }],
    });
    expect((await shown()).fieldsOf('t')).toEqual(['remark']);
  });

  test('is marked if a crawler stored it, but only if events had named it', async () => {
    const { send, shown, blindata } = site([live()]);
    await crawled(blindata, 'id');
    await send([drop(1, 't')]);
    expect((await shown()).gone).toEqual([]);
    await send([copy('load', 'a', 't', { at: 2 }), drop(3, 't')]);
    expect(await shown()).toMatchObject({ gone: ['t'], tables: ['a > load'] });
    await send([copy('load', 'a', 't', { at: 4 })]);
    expect((await shown()).gone).toEqual([]);
  });

  test('is left as it is by a reconcile, an empty cache and older events', async () => {
    const { send, restart, reconcile, blindata, unattended } = site([live()]);
    await send(CHAIN);
    await send([drop(1, 't')]);
    const before = contentsOf(blindata);
    restart([live()]);
    await send(CHAIN);
    expect(await reconcile()).toMatchObject({ status: 'SUCCESS', removals: [] });
    expect(contentsOf(blindata)).toEqual(before);
    expect((await unattended()).entities).toEqual([]);
  });

  test('is not marked while another definition claims it', async () => {
    const { send, shown } = site([live(), live({ allowedJobNamespaces: ['bi'] }, 'bi')]);
    await send(CHAIN);
    await send([copy('board', 't', 'y', { namespace: 'bi' })], 'bi');
    await send([drop(1, 't')]);
    expect((await shown()).gone).toEqual([]);
  });
});

describe('the cap', () => {
  const names = Array.from({ length: 12 }, (_, index) => `table_${'abcdefghijkl'[index]}`);
  const fill = runEvent({ outputs: names.map((name) => table(name)) });

  test('holds back the marks of too many tables, however often the DROP is sent', async () => {
    const { send, shown } = site([live()]);
    await send([fill]);
    for (const at of [1, 1, 2])
      expect(codesIn(await send([drop(at, ...names)]))).toEqual(['REMOVAL_LIMIT_EXCEEDED']);
    const { gone, tables } = await shown();
    expect([gone, tables.length]).toEqual([[], 12]);
  });

  test('does not count tables that came and went before they were written', async () => {
    const { send, shown } = site([live()]);
    expect(codesIn(await send([fill, drop(1, ...names)]))).toEqual([]);
    expect(await shown()).toMatchObject({ datasets: [], gone: [], tables: [] });
  });
});

describe.each([
  ['NONE', {}],
  ['DAYS', CLEANING],
])('under cleanupMode %s', (_, rules) => {
  test('a DROP and a CREATE in one run write nothing', async () => {
    const { send, blindata } = site([live(rules)]);
    await send([...CHAIN, drop(1, 'other')]);
    const before = contentsOf(blindata);
    await send([drop(2, 't'), copy('load', 'a', 't', { at: 3 })]);
    expect(contentsOf(blindata)).toEqual(before);
  });

  test('a nightly swap whose steps arrive one by one never takes the final table or its flows', async () => {
    const { send, shown, blindata } = site([live(rules)]);
    const final = () => [
      blindata.entities.find({ name: 't' })[0],
      ...blindata.flows.find({ toEntity: blindata.entities.find({ name: 't' })[0].uuid }),
    ];
    for (const event of night(0)) await send([event]);
    const before = final();
    expect((await shown()).columns).toEqual(['a.n > t.n']);
    for (const event of [...night(DAY), ...night(2 * DAY)]) {
      await send([event]);
      expect(final()).toEqual(before);
    }
    expect((await shown()).datasets).toEqual(['a', 't']);
  });

  test('a nightly swap leaves no trace of its build table, and writes nothing after the first night', async () => {
    const { send, shown, blindata } = site([live(rules)]);
    await send(night(0));
    const before = contentsOf(blindata);
    for (const at of [DAY, 2 * DAY]) expect(codesIn(await send(night(at)))).toEqual([]);
    expect(await shown()).toMatchObject({ datasets: ['a', 't'], gone: [], columns: ['a.n > t.n'] });
    expect(contentsOf(blindata)).toEqual(before);
  });

  test('a table that was left out as dropped is written, with its flows, when it is created again', async () => {
    const { stream, shown } = site([live(rules)]);
    await stream([...CHAIN, drop(1, 't')]);
    expect(await shown()).toMatchObject({ datasets: ['a', 'z'], gone: [], columns: [] });
    await stream([copy('load', 'a', 't', { at: 2 })]);
    expect(await shown()).toMatchObject({ datasets: ['a', 't', 'z'], columns: ['a.n > t.n', 't.n > z.n'] });
  });
});

describe('a gone column that may not be deleted', () => {
  test('is marked and has no flows, until it returns', async () => {
    const { send, shown, blindata } = site([live()]);
    await send([...CHAIN, listing(1, 'id', 'n')]);
    const fields = () => blindata.entities.find({ name: 't' })[0].physicalFields.map(({ uuid }) => uuid);
    const before = fields();
    await send([listing(2, 'id')]);
    const after = await shown();
    expect(after).toMatchObject({ gone: ['t.n'], columns: [] });
    expect(catalogLines(after.catalog).join('\n')).toContain('1 column, 1 gone');
    await send([listing(3, 'id', 'n')]);
    expect(await shown()).toMatchObject({ gone: [], columns: ['a.n > t.n', 't.n > z.n'] });
    expect(fields()).toEqual(before);
  });

  test('is not created only to be marked', async () => {
    const { send, shown } = site([live()]);
    await send([listing(0, 'id', 'old'), listing(1, 'id')]);
    expect((await shown()).entity('t').fields).toEqual([{ name: 'id' }]);
  });

  test("that is a crawler's is marked if a whole schema listed it and a later one does not", async () => {
    const { send, shown, blindata } = site([live()]);
    await crawled(blindata, 'id', 'old', 'never_listed');
    await send([listing(0, 'id', 'old')]);
    await send([listing(1, 'id')]);
    expect((await shown()).gone).toEqual(['t.old']);
  });

  test("that is a crawler's is not marked because a job has stopped reading it", async () => {
    const { send, shown, blindata } = site([live()]);
    await crawled(blindata, 'id', 'old');
    await send([runEvent({ inputs: [table('t', schema('id', 'old'))] })]);
    await send([runEvent({ at: 1, inputs: [table('t', schema('id'))] })]);
    expect((await shown()).gone).toEqual([]);
  });
});

describe('a table that only a failed run has named', () => {
  async function afterFailure(rules, prepare?) {
    const one = site([live(rules)]);
    await prepare?.(one.blindata);
    const before = await one.shown();
    await one.send([runEvent({ outputs: [table('z')] })]);
    const attempt = { run: 'second', outputs: [table('t', schema('id'))] };
    await one.send([runEvent({ ...attempt, at: 1, type: 'START' })]);
    expect((await one.shown()).tables).toContain('load > t');
    await one.send([runEvent({ ...attempt, at: 2, type: 'FAIL' })]);
    expect((await one.shown()).tables).toEqual(['load > z']);
    return { before, after: await one.shown() };
  }

  test('is marked, or deleted where the policy allows, if Tributary created it', async () => {
    expect((await afterFailure({})).after).toMatchObject({ datasets: ['z'], gone: ['t'] });
    expect((await afterFailure(CLEANING)).after).toMatchObject({ datasets: ['z'], gone: [] });
  });

  test.each([{}, CLEANING])('is left as a crawler had it under %j', async (rules) => {
    const { before, after } = await afterFailure(rules, (blindata) => crawled(blindata, 'id'));
    expect(after.entity('t')).toEqual(before.entity('t'));
  });
});
