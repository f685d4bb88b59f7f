import { describe, expect, test } from 'vitest';
import { preview, previewBatches } from '../../support/catalog.js';
import {
  columnLineage,
  dataset,
  datasetEvent,
  DELETED,
  file,
  from,
  HIVE,
  jobEvent,
  runEvent,
  schema,
  symlink,
  table,
} from '../../support/events.js';

const [a, b, x, y] = ['a', 'b', 'x', 'y'].map((name) => table(name));
const DIRECT = { processLayer: false };
const REPLACING = { ...DIRECT, lineageReplacement: 'ON_COMPLETE' };

describe('table lineage', () => {
  test('runs through the job, which has a scope of its own', async () => {
    const { tables, catalog, entity } = await preview([runEvent({ inputs: [a], outputs: [x] })]);
    expect(tables).toEqual(['a > load', 'load > x']);
    expect(catalog.flows.map(({ scope }) => scope)).toEqual(['openlineage|etl|load', 'openlineage|etl|load']);
    expect(entity('load')).toMatchObject({ system: 'OpenLineage', schema: 'etl', role: 'JOB' });
  });

  test('goes to the System that openLineageSystem names', async () => {
    const { entity } = await preview([runEvent()], { openLineageSystem: { name: 'Pipelines' } });
    expect(entity('load').system).toBe('Pipelines');
  });

  test('without the process layer joins the events of a run, and not those of two runs', async () => {
    const events = [
      runEvent({ run: 1, type: 'START', inputs: [a] }),
      runEvent({ run: 1, at: 1, outputs: [x] }),
      runEvent({ run: 2, at: 2, inputs: [b], outputs: [y] }),
    ];
    const { tables, jobs, catalog } = await preview(events, DIRECT);
    expect(tables).toEqual(['a > x', 'b > y']);
    expect(jobs).toEqual([]);
    expect(catalog.systems).toHaveLength(1);
  });

  test('keeps the edges of runs so old that their ids are forgotten', async () => {
    const events = Array.from({ length: 40 }, (_, run) => [
      runEvent({ run, at: run * 2, type: 'START', inputs: [a] }),
      runEvent({ run, at: run * 2 + 1, outputs: [table(`part_${run}`)] }),
    ]);
    expect((await preview(events.flat(), DIRECT)).tables).toHaveLength(40);
  });

  test('follows column lineage, and leads an input that it misses to every output', async () => {
    const outputs = [
      table('x', columnLineage({ n: [from(a, 'n')] })),
      table('y', columnLineage({ n: [from(b, 'n')] })),
    ];
    const { tables } = await preview([runEvent({ inputs: [a, b, table('counted')], outputs })], DIRECT);
    expect(tables).toEqual(['a > x', 'b > y', 'counted > x', 'counted > y']);
  });

  test('takes no entity and no flow from a DROP', async () => {
    const dropped = table('x', { lifecycleStateChange: { lifecycleStateChange: 'DROP' } });
    expect(await preview([runEvent({ outputs: [dropped] })])).toMatchObject({
      datasets: [],
      tables: [],
      jobs: ['load'],
    });
  });
});

describe('ON_COMPLETE', () => {
  const first = runEvent({ run: 1, inputs: [a], outputs: [x] });

  test.each([
    ['a run in progress adds', [{ at: 5, type: 'START', inputs: [b], outputs: [x] }], ['a > x', 'b > x']],
    ['a failed run changes nothing', [{ at: 5, type: 'FAIL', inputs: [b], outputs: [x] }], ['a > x']],
    ['a completed run with no dataset replaces nothing', [{ at: 5 }], ['a > x']],
    [
      'a completed run keeps what its START said',
      [{ at: 5, type: 'START', inputs: [b], outputs: [x] }, { at: 6 }],
      ['b > x'],
    ],
    [
      'a run that ends later comes back',
      [
        { at: 5, inputs: [b], outputs: [x] },
        { run: 1, at: 9, type: 'OTHER' },
      ],
      ['a > x', 'b > x'],
    ],
    [
      'A, B, A ends as A',
      [
        { at: 5, inputs: [b], outputs: [x] },
        { run: 3, at: 9, inputs: [a], outputs: [x] },
      ],
      ['a > x'],
    ],
  ])('%s', async (_, later, expected) => {
    const batches = [[first], ...later.map((event) => [runEvent({ run: 2, ...event })])];
    expect((await previewBatches(batches, REPLACING)).tables).toEqual(expected);
  });
});

test('a JobEvent replaces older lineage, and newer runs add to it', async () => {
  const declared = { ...jobEvent({ at: 5, inputs: [b], outputs: [x] }), eventType: 'COMPLETE' };
  const batches = [
    [runEvent({ inputs: [a], outputs: [x] })],
    [declared],
    [runEvent({ at: 9, inputs: [a], outputs: [y] })],
  ];
  expect((await previewBatches(batches, DIRECT)).tables).toEqual(['a > y', 'b > x']);
});

describe('column lineage', () => {
  const output = table('x', {
    ...schema('sum', 'day'),
    ...columnLineage(
      {
        sum: [from(a, 'n', 'DIRECT AGGREGATION', 'INDIRECT WINDOW'), from(a, 'kind', 'INDIRECT CONDITIONAL')],
      },
      [from(b, 'key', 'INDIRECT JOIN')],
    ),
  });

  test('is direct unless asked otherwise, and makes its datasets inputs', async () => {
    const { columns, tables, catalog } = await preview([runEvent({ outputs: [output] })]);
    expect(columns).toEqual(['a.n > x.sum']);
    expect(tables).toEqual(['a > load', 'b > load', 'load > x']);
    expect(catalog.flows.at(-1).description).toBe('OpenLineage: DIRECT AGGREGATION, INDIRECT WINDOW');
  });

  test('with includeIndirect leads a join key to every column', async () => {
    const { columns } = await preview([runEvent({ outputs: [output] })], { includeIndirect: true });
    expect(columns).toEqual(['a.kind > x.sum', 'a.n > x.sum', 'b.key > x.day', 'b.key > x.sum']);
  });

  test('is read in its old form', async () => {
    const fields = { mail: { inputFields: [{ ...a, field: 'mail' }], transformationType: 'MASKED' } };
    const { catalog } = await preview([runEvent({ outputs: [table('x', { columnLineage: { fields } })] })]);
    expect(catalog.flows.at(-1)).toMatchObject({
      to: { field: 'mail' },
      description: 'OpenLineage: DIRECT MASKED',
    });
  });

  test('tells apart columns that differ only in case, if a schema has both', async () => {
    const event = runEvent({
      inputs: [table('a', schema('id', 'ID'))],
      outputs: [table('x', columnLineage({ n: [from(a, 'id'), from(a, 'ID')] }))],
    });
    expect((await preview([event])).columns).toEqual(['a.ID > x.n', 'a.id > x.n']);
  });

  test('leaves out a column that feeds itself', async () => {
    const event = runEvent({
      outputs: [table('x', columnLineage({ n: [from(x, 'N')], m: [from(x, 'n')] }))],
    });
    expect((await preview([event])).columns).toEqual(['x.n > x.m']);
  });

  test('goes when the facet is _deleted', async () => {
    const withdrawal = runEvent({ at: 5, outputs: [table('x', { columnLineage: DELETED })] });
    const { columns, tables } = await previewBatches([[runEvent({ outputs: [output] })], [withdrawal]]);
    expect(columns).toEqual([]);
    expect(tables).toContain('a > load');
  });

  test('takes names that objects are wary of', async () => {
    const fields = JSON.parse(`{"__proto__": {"inputFields": [${JSON.stringify(from(a, 'constructor'))}]}}`);
    expect(
      (await preview([runEvent({ outputs: [table('x', { columnLineage: { fields } })] })])).columns,
    ).toEqual(['a.constructor > x.__proto__']);
  });
});

describe('the lineage facet', () => {
  const end = (one, field?) => ({ type: 'DATASET', ...one, field });
  const entries = [
    { ...end(x), inputs: [end(a)], fields: { n: { inputs: [end(a, 'm')] } } },
    { ...end(y), inputs: [] },
  ];

  test('wins over column lineage and over every input to every output', async () => {
    const outputs = [table('x', columnLineage({ n: [from(b, 'old')] })), y];
    const result = await preview(
      [runEvent({ inputs: [a, b], outputs, facets: { lineage: { entries } } })],
      DIRECT,
    );
    expect(result).toMatchObject({ tables: ['a > x'], columns: ['a.m > x.n'] });
  });

  test('goes when it is _deleted', async () => {
    const batches = [
      [runEvent({ facets: { lineage: { entries } } })],
      [runEvent({ at: 5, facets: { lineage: DELETED } })],
    ];
    expect(await previewBatches(batches)).toMatchObject({ tables: [], columns: [] });
  });

  test('links jobs, but none of a namespace that the definition does not own', async () => {
    const inputs = [
      end(a),
      { type: 'JOB', namespace: 'etl', name: 'fetch' },
      { type: 'JOB', namespace: 'other', name: 'theirs' },
    ];
    const lineage = {
      entries: [
        { type: 'JOB', inputs },
        { ...end(x), inputs: [{ type: 'JOB' }] },
      ],
    };
    expect(await preview([jobEvent({ facets: { lineage } })])).toMatchObject({
      jobs: ['fetch', 'load'],
      tables: ['a > load', 'fetch > load', 'load > x'],
      gaps: ['FOREIGN_JOB'],
    });
  });

  test('on a DatasetEvent belongs to the dataset, and the next one replaces it', async () => {
    const view = (input, at) =>
      datasetEvent(
        table('x', { lineage: { inputs: [end(input)], fields: { n: { inputs: [end(input, 'n')] } } } }),
        at,
      );
    const { tables, columns, catalog } = await previewBatches([
      [view(a, 0)],
      [view(b, 1)],
      [datasetEvent(x, 2)],
    ]);
    expect({ tables, columns }).toEqual({ tables: ['b > x'], columns: ['b.n > x.n'] });
    expect(catalog.flows[0].scope).toBe('openlineage-dataset|postgres://db.internal:5432|shop.public.x');
  });
});

describe('symlinks', () => {
  const build = runEvent({ job: 'build', outputs: [file('wh/9be2', symlink(HIVE, 'sales.daily'))] });
  const ship = runEvent({
    job: 'ship',
    inputs: [file('wh/9be2/dt=1', schema('n:int'))],
    outputs: [table('x', columnLineage({ n: [from(file('wh/9be2'), 'n')] }))],
  });

  test.each([
    ['first', [[build], [ship]]],
    ['last', [[ship], [build]]],
  ])('make a path its table in every event, when the symlink comes %s', async (_, batches) => {
    const { datasets, tables, columns, entity } = await previewBatches(batches);
    expect({ datasets, tables, columns }).toEqual({
      datasets: ['daily', 'x'],
      tables: ['build > daily', 'daily > ship', 'ship > x'],
      columns: ['daily.n > x.n'],
    });
    expect(entity('daily')).toMatchObject({
      properties: { 'openLineage.location': 's3://lake/wh/9be2' },
      fields: [{ name: 'n', type: 'int' }],
    });
  });

  test('work from a table to its location', async () => {
    const byTable = runEvent({
      job: 'build',
      outputs: [dataset(HIVE, 'sales.daily', symlink('s3://lake', 'wh/9be2', 'LOCATION'))],
    });
    expect((await preview([ship, byTable])).datasets).toEqual(['daily', 'x']);
  });

  test('into a folder or onto a topic are only other names', async () => {
    const inputs = [
      file('wh/t1', symlink('s3://lake/wh/', 'default.t1')),
      dataset('kafka://broker', 'clicks', symlink('kafka://broker', 'cat.db.clicks_sql')),
    ];
    const { entity } = await preview([runEvent({ inputs })]);
    expect(entity('t1').properties['openLineage.alias']).toBe('default.t1');
    expect(entity('clicks').properties['openLineage.alias']).toBe('cat.db.clicks_sql');
  });
});
