/** Random events over a few names, so that they collide in every way: in time, spelling, schema and path. */
import fc from 'fast-check';
import {
  changed,
  columnLineage,
  dataset,
  datasetEvent,
  DAY,
  DELETED,
  documented,
  from,
  HIVE,
  jobEvent,
  runEvent,
  schema,
  symlink,
  table,
  under,
  WAREHOUSE,
} from './events.js';

const maybe = (arbitrary) => fc.oneof(fc.constant({}), arbitrary);
const merged = (...parts) => fc.tuple(...parts).map((objects) => Object.assign({}, ...objects));

const column = fc.constantFrom('id', 'ID', 'total', 'Total', 'day');
const name = fc.constantFrom(
  table('orders'),
  dataset('postgresql://DB.internal', 'shop.public.orders'),
  table('daily'),
  dataset(WAREHOUSE, 'DW.PUBLIC.SALES'),
  dataset(WAREHOUSE, 'dw.public.sales'),
  dataset('s3://lake', 'warehouse/a1'),
  dataset('s3a://lake', '/warehouse/a1/dt=2026-03-01'),
  dataset(HIVE, 'sales.Visits'),
);

const columns = fc
  .uniqueArray(column, { maxLength: 3, selector: (one) => one.toLowerCase() })
  .chain((names) =>
    fc.tuple(
      ...names.map((one) =>
        fc.record({
          name: fc.constant(one),
          type: fc.constantFrom('int', 'text', undefined),
          description: fc.constantFrom('key', undefined),
        }),
      ),
    ),
  )
  .map((fields) => schema(...fields));
const documentation = fc.constantFrom(documented('A'), documented('B'), { documentation: DELETED });
const tags = fc.constantFrom(
  { tags: { tags: [{ key: 'pii', value: 'true', field: 'id' }] } },
  { tags: { tags: [{ key: 'tier', value: 'gold' }] } },
  { tags: DELETED },
);
const described = merged(
  maybe(fc.oneof({ weight: 5, arbitrary: columns }, fc.constant({ schema: DELETED }))),
  maybe(documentation),
  maybe(tags),
  maybe(
    maybe(
      fc.constantFrom(symlink(HIVE, 'sales.visits'), symlink(HIVE, 'sales.clicks'), { symlinks: DELETED }),
    ),
  ),
);
const source = fc
  .tuple(name, column, fc.constantFrom('DIRECT IDENTITY', 'DIRECT AGGREGATION', 'INDIRECT FILTER'))
  .map((parts) => from(...parts));
const lineage = fc.oneof(
  {
    weight: 5,
    arbitrary: fc
      .tuple(column, source, fc.array(source, { maxLength: 1 }))
      .map(([to, one, whole]) => columnLineage({ [to]: [one] }, whole)),
  },
  fc.tuple(name, column).map(([input, to]) => ({
    lineage: { inputs: [input], fields: { [to]: { inputs: [{ ...input, field: 'id' }] } } },
  })),
  fc.constant({ columnLineage: DELETED }),
);
const withFacets = (facets) => fc.tuple(name, facets).map(([one, said]) => ({ ...one, facets: said }));
const input = withFacets(described);
const output = withFacets(merged(described, maybe(lineage)));

const at = fc.integer({ min: 0, max: 12 });
const ofJob = {
  at,
  job: fc.constantFrom('load', 'load', 'ship'),
  inputs: fc.array(input, { maxLength: 2 }),
  outputs: fc.array(output, { maxLength: 2 }),
  facets: merged(
    maybe(documentation),
    maybe(fc.constantFrom({ sql: { query: 'select 1' } }, { sql: { query: 'select 2' } }, { sql: DELETED })),
  ),
};

export const anEvent = fc.oneof(
  {
    weight: 8,
    arbitrary: fc
      .record({
        ...ofJob,
        run: fc.integer({ min: 1, max: 4 }),
        type: fc.constantFrom('START', 'RUNNING', 'COMPLETE', 'COMPLETE', 'FAIL'),
      })
      .map(runEvent),
  },
  fc.record(ofJob).map(jobEvent),
  fc.tuple(output, at).map(([one, time]) => datasetEvent(one, time)),
);

const plainName = fc.constantFrom(...['a', 'b', 'c', 'd'].map((one) => table(one)));
const plainColumns = fc.subarray(['id', 'n', 'day'], { minLength: 1 }).map((names) => schema(...names));
const plainDataset = (facets) => fc.tuple(plainName, facets).map(([one, said]) => ({ ...one, facets: said }));
const plainLineage = fc
  .tuple(plainName, fc.constantFrom('id', 'n'))
  .map(([input, field]) => columnLineage({ [field]: [from(input, field)] }));
const plainLifecycle = fc.oneof(
  { weight: 3, arbitrary: fc.constant(changed('OVERWRITE')) },
  fc.constant(changed('DROP')),
  plainName.map((before) => changed('RENAME', before)),
);

/** The events of one run, on some day of a fortnight. They can fail, rewrite, drop and rename. */
export const aRun = fc
  .record({
    job: fc.constantFrom('load', 'load', 'ship'),
    start: fc.nat(14).chain((day) => fc.nat(9).map((minutes) => day * DAY + minutes)),
    parent: fc.constantFrom({}, {}, under('p1'), under('p2')),
    types: fc.constantFrom(
      ['COMPLETE'],
      ['START', 'COMPLETE'],
      ['START', 'COMPLETE'],
      ['START'],
      ['START', 'FAIL'],
      ['FAIL', 'COMPLETE'],
    ),
    said: fc.array(
      fc.record({
        inputs: fc.array(plainDataset(maybe(plainColumns)), { maxLength: 2 }),
        outputs: fc.array(
          plainDataset(merged(maybe(plainColumns), maybe(plainLineage), maybe(plainLifecycle))),
          { maxLength: 1 },
        ),
      }),
      { minLength: 1, maxLength: 2 },
    ),
  })
  .map(({ job, start, parent, types, said }) =>
    types.map((type, index) =>
      runEvent({ job, type, run: start, at: start + index, ...parent, ...(said[index] ?? said[0]) }),
    ),
  );

export const someRules = fc.record({
  lineageReplacement: fc.constantFrom('AUTO', 'AUTO', 'NONE', 'ON_COMPLETE'),
  includeIndirect: fc.boolean(),
  processLayer: fc.boolean(),
});

/** The same items in any order, some more than once, cut into batches anywhere. */
export const redelivered = (items) =>
  fc
    .subarray(items)
    .chain((again) => fc.shuffledSubarray([...items, ...again], { minLength: items.length + again.length }))
    .chain((shuffled) =>
      fc
        .array(fc.boolean(), { minLength: shuffled.length, maxLength: shuffled.length })
        .map((cuts) =>
          shuffled.reduce(
            (batches, item, index) => (
              index === 0 || cuts[index] ? batches.push([item]) : batches.at(-1).push(item),
              batches
            ),
            [],
          ),
        ),
    );
