import fc from 'fast-check';
import { describe, expect, test, vi } from 'vitest';
import { LocalPipeline } from '../../src/app/preview/pipeline.js';
import { Inheritance } from '../../src/engine/inheritance/inheritance.js';
import { viewRulesOf } from '../../src/engine/view.js';
import { subjectId } from '../../src/model/ref.js';
import { ofKind, statement } from '../../src/model/statement.js';
import { readCatalog } from '../../src/sinks/blindata/read-catalog.js';
import { definitionOf, localPipeline, preview, previewBatches, task } from '../support/catalog.js';
import {
  bytesOf,
  CLEANING,
  columnLineage,
  datasetEvent,
  DELETED,
  dropped,
  file,
  from,
  jobEvent,
  renamed,
  runEvent,
  schema,
  symlink,
  table,
} from '../support/events.js';
import { pipelineAfter } from '../support/export.js';
import { copying, inheritedIn, tagged } from '../support/sensitive.js';

const customers = tagged('customers', ['id', 'email'], { email: 'pii' });
const chain = [
  customers,
  copying('customers.email > staged.mail', 'customers.id > staged.id'),
  copying('staged.mail > report.contact'),
];
const FROM_EMAIL = 'pii from customers.email';
const BOTH = { 'staged.mail': FROM_EMAIL, 'report.contact': FROM_EMAIL };

const inheritedAfter = async (...batches) => inheritedIn((await previewBatches(batches, CLEANING)).catalog);
const sent = (events) =>
  events.map((event) => ({ bytes: bytesOf(event), sentAt: Date.now(), origin: 'test' }));

test('a tag reaches each column downstream, and names its origin', async () => {
  const { catalog, entity } = await preview(chain);
  expect(inheritedIn(catalog)).toEqual(BOTH);
  expect(entity('report').fields[0].properties).toEqual({
    'openLineage.inheritedTag': 'pii from shop.public.customers.email (postgres://db.internal:5432)',
  });
});

test('the test of a CASE carries a tag, and a filter or a join does not', async () => {
  const email = (kind) => from(table('customers'), 'email', kind);
  const id = from(table('customers'), 'id', 'DIRECT IDENTITY');
  const lineage = columnLineage(
    { id: [id], is_staff: [email('INDIRECT CONDITIONAL')], rank: [email('INDIRECT SORT')] },
    [email('INDIRECT FILTER'), email('INDIRECT JOIN')],
  );
  const flags = jobEvent({ inputs: [table('customers')], outputs: [table('flags', lineage)] });
  const through = 'pii from customers.email, through a condition';
  expect(await inheritedAfter([customers, flags, copying('flags.is_staff > report.staff')])).toEqual({
    'flags.is_staff': through,
    'report.staff': through,
  });
});

describe('a STRUCT', () => {
  const fields = (name) => [name, `${name}.email`, `${name}.city`];
  const passedOn = [tagged('staged', fields('who'), {}), copying('people.person > staged.who')];
  const unpacked = copying('staged.who.email > flat.email', 'staged.who.city > flat.city');

  test('that is passed on whole carries the tag of one field, and not to its sibling', async () => {
    const people = tagged('people', fields('person'), { 'person.email': 'pii' });
    const origin = 'pii from people.person.email';
    expect(await inheritedAfter([people, ...passedOn, unpacked])).toEqual({
      'staged.who.email': origin,
      'flat.email': origin,
    });
  });

  test('that has a tag gives it to whatever is taken from it', async () => {
    const people = tagged('people', fields('person'), { person: 'pii' });
    expect(Object.keys(await inheritedAfter([people, ...passedOn, unpacked])).sort()).toEqual([
      'flat.city',
      'flat.email',
      'staged.who',
      'staged.who.city',
      'staged.who.email',
    ]);
  });

  test('whose fields are not listed shows the tag itself', async () => {
    const people = tagged('people', fields('person'), { 'person.email': 'pii' });
    expect(await inheritedAfter([people, copying('people.person > blob.json')])).toEqual({
      'blob.json': 'pii from people.person.email',
    });
  });
});

describe('inherited tags go', () => {
  const cycle = [...chain, copying('report.contact > staged.mail')];
  const later = (event) => ({ ...event, eventTime: datasetEvent({}, 5).eventTime });
  const source = chain[1];

  test.each([
    ['the tag', datasetEvent(table('customers', { tags: DELETED }), 5)],
    ['the tag, by saying no', later(tagged('customers', ['id', 'email'], { email: 'pii=false' }))],
    ['the column', datasetEvent(table('customers', schema('id')), 5)],
    ['the table', runEvent({ at: 5, job: 'drop', outputs: [dropped(table('customers'))] })],
    ['the flow', later({ ...copying('customers.id > staged.id'), job: source.job })],
  ])('with %s, also from a cycle', async (_, change) => {
    expect(await inheritedAfter(cycle)).toEqual(BOTH);
    expect(await inheritedAfter(cycle, [change])).toEqual({});
  });
});

test('a tag follows a table through its storage path and through a rename', async () => {
  const { namespace, name } = table('customers');
  const link = jobEvent({ job: 'link', outputs: [file('customers', symlink(namespace, name))] });
  const lineage = columnLineage({ mail: [from(file('customers'), 'email')] });
  const byPath = runEvent({ at: 1, inputs: [file('customers')], outputs: [table('staged', lineage)] });
  expect(await inheritedAfter([customers], [byPath], [link])).toEqual({ 'staged.mail': FROM_EMAIL });

  const rename = runEvent({ at: 5, job: 'rename', outputs: [renamed(table('staged'), table('final'))] });
  expect(await inheritedAfter([customers, link, byPath], [rename])).toEqual({ 'final.mail': FROM_EMAIL });
});

test("a dbt model's tag is on its table, and goes when dbt no longer sends it", async () => {
  const model = (at, tags) =>
    runEvent({
      at,
      job: 'model',
      facets: { jobType: { integration: 'DBT', jobType: 'MODEL', processingType: 'BATCH' } },
      runFacets: tags && { tags: { tags } },
      outputs: [table('customers', schema('id:int', 'email:text'))],
    });
  const reader = copying('customers.email > staged.mail');
  const first = [model(1, [{ key: 'contains_pii', value: 'true', source: 'DBT_META' }]), reader];
  expect(await inheritedAfter(first)).toEqual({ 'staged.mail': 'contains_pii from customers' });
  expect(await inheritedAfter(first, [model(2)])).toEqual({});
  // The tags of a model do not displace those that another producer has put on its columns.
  const nightly = model(2, [{ key: 'nightly', value: 'true', source: 'DBT' }]);
  expect(await inheritedAfter([customers, reader], [nightly])).toEqual({ 'staged.mail': FROM_EMAIL });
});

test('a column with many origins names the first ten', async () => {
  const names = Array.from({ length: 12 }, (_, index) => `source${index + 10}`);
  const events = names.flatMap((name) => [tagged(name, ['x'], { x: 'pii' }), copying(`${name}.x > all.x`)]);
  const firstTen = names.slice(0, 10).map((name) => `${name}.x`);
  expect(await inheritedAfter(events.toReversed())).toEqual({
    'all.x': `pii from ${firstTen.join(', ')} and more`,
  });
});

test('events that are sent again write nothing', async () => {
  const { run } = localPipeline();
  await run(...chain);
  expect((await run(...chain)).objects.entities).toMatchObject({ created: 0, updated: 0 });
});

test('what another process has written from an older catalog is corrected', async () => {
  const etl = definitionOf();
  const pipeline = await pipelineAfter(
    [etl],
    chain.map((event) => [etl, event]),
  );
  const { subject } = [...pipeline.subjects.values()].find((one) => one.subject.ref.name.endsWith('report'));
  const [{ content }] = ofKind(subject.statements, 'inherited');
  await pipeline.run(etl, sent([tagged('customers', ['id', 'email'], {}, 5)]), task);

  const late = { id: subjectId(subject.ref), ref: subject.ref, statements: [statement(content, { at: 9 })] };
  await pipeline.deliver([{ cause: { definition: 'etl' }, facts: [late] }], task);
  expect(inheritedIn(await readCatalog(pipeline.blindata))).toEqual({});
});

test('only what column flows reach from a tagged table is read', async () => {
  const etl = definitionOf();
  const events = [...chain, copying('orders.total > revenue.total'), copying('orders.id > report.order')];
  const { subjects } = await pipelineAfter(
    [etl],
    events.map((event) => [etl, event]),
  );
  const inheritance = new Inheritance([viewRulesOf(etl)], ['pii']);
  for (const [id, { subject }] of subjects) inheritance.note(id, subject);
  const get = vi.fn((ids) => ids.map((id) => subjects.get(id).subject));

  expect(await inheritance.corrections(get)).toEqual([]);
  const read = get.mock.results.flatMap(({ value }) => value).filter(({ ref }) => ref.type === 'dataset');
  expect(read.map(({ ref }) => ref.name.split('.').at(-1)).sort()).toEqual(['customers', 'report', 'staged']);
});

test('a tag crosses from one definition to another, if the setting names it', async () => {
  const [etl, bi] = [definitionOf(), definitionOf({ allowedJobNamespaces: ['bi'] }, 'bi')];
  const pipeline = new LocalPipeline([etl, bi], undefined, undefined, ['secret']);
  const reader = copying('customers.email > report.contact', 'customers.id > report.id');
  await pipeline.run(bi, sent([{ ...reader, job: { namespace: 'bi', name: 'report' } }]), task);
  await pipeline.run(etl, sent([tagged('customers', ['id', 'email'], { id: 'secret', email: 'pii' })]), task);
  expect(inheritedIn(await readCatalog(pipeline.blindata))).toEqual({
    'report.id': 'secret from customers.id',
  });
});

test('after any changes, in any order and batching, the tags are those that a plain search finds', async () => {
  const COLUMNS = ['x', 'y'];
  const aTable = fc.constantFrom('a', 'b', 'c', 'd');
  const aColumn = fc.tuple(aTable, fc.constantFrom(...COLUMNS)).map((parts) => parts.join('.'));
  const aChange = fc.oneof(
    fc.record({ table: aTable, pii: fc.subarray(COLUMNS) }),
    fc.record({
      job: fc.constantFrom('j', 'k', 'l'),
      flows: fc.array(fc.tuple(aColumn, aColumn), { minLength: 1, maxLength: 4 }),
    }),
  );
  const eventOf = ({ table: name, pii, job, flows }, at) => ({
    ...(job
      ? { ...copying(...flows.map((flow) => flow.join(' > '))), job: { namespace: 'etl', name: job } }
      : tagged(name, COLUMNS, Object.fromEntries(pii.map((column) => [column, 'pii'])))),
    eventTime: datasetEvent({}, at).eventTime,
  });

  const search = (changes) => {
    const latest = [...new Map(changes.map((change) => [change.job ?? change.table, change])).values()];
    const flows = latest.flatMap((change) => change.flows ?? []);
    const origins = latest.flatMap(({ table: name, pii = [] }) => pii.map((column) => `${name}.${column}`));
    const found = {};
    for (const origin of origins.sort()) {
      const reached = new Set([origin]);
      for (const column of reached)
        for (const [source, target] of flows) if (source === column) reached.add(target);
      for (const column of [...reached].slice(1)) (found[column] ??= []).push(origin);
    }
    return Object.fromEntries(
      Object.entries(found).map(([column, all]) => [column, `pii from ${all.join(', ')}`]),
    );
  };

  let withTags = 0;
  await fc.assert(
    fc.asyncProperty(
      fc.array(fc.record({ change: aChange, batch: fc.nat(3) }), { minLength: 5, maxLength: 12 }),
      async (steps) => {
        const events = steps.map(({ change }, at) => eventOf(change, at));
        const batches = [0, 1, 2, 3].map((batch) => events.filter((_, at) => steps[at].batch === batch));
        const expected = search(steps.map(({ change }) => change));
        withTags += Number(Object.keys(expected).length > 0);
        expect(await inheritedAfter(...batches.filter(({ length }) => length > 0))).toEqual(expected);
      },
    ),
    { seed: 17, numRuns: 40 },
  );
  expect(withTags).toBeGreaterThan(10);
});
