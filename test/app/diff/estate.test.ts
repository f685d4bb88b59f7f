import { describe, expect, test } from 'vitest';
import { diffJobs } from '../../../src/app/cli/diff-inputs.js';
import { estateOfInputs } from '../../../src/app/cli/estate.js';
import { diffOf } from '../../../src/app/diff/diff.js';
import { task } from '../../support/catalog.js';
import { assertion, build, declaration, relation } from '../../support/dataform.js';
import {
  asserted,
  columnLineage,
  dataset,
  dropped,
  file,
  from,
  runEvent,
  schema,
  table,
  WAREHOUSE,
} from '../../support/events.js';
import { diff, edit, events, inMart, project } from './support.js';

const ACTIONS = { t: 'SELECT 1 AS id, 2 AS c, 3 AS d' };
const LOSS = { t: 'SELECT 1 AS id, 3 AS d' };
const T = inMart('t');
const sql = (query, integration = 'AIRFLOW') => ({ sql: { query }, jobType: { integration } });
const job = (name, { reads = T, lineage, facets, writes = file(name) } = {}) =>
  runEvent({ job: name, run: name, facets, inputs: [reads], outputs: [{ ...writes, facets: lineage }] });

test('a job that only events tell of is judged by its lineage, its SQL or its schema', async () => {
  const estate = events(
    job('direct', { lineage: columnLineage({ out: [from(T, 'C')] }) }),
    job('filters', { lineage: columnLineage({ out: [from(T, 'id')] }, [from(T, 'c', 'INDIRECT FILTER')]) }),
    job('other_columns', {
      reads: inMart('t', schema('id', 'c', 'd')),
      lineage: columnLineage({ out: [from(T, 'id')] }),
    }),
    job('sql_names', { facets: sql('SELECT id FROM t WHERE c > 0', 'SPARK') }),
    job('sql_star', { facets: sql('SELECT * FROM mart.t'), writes: inMart('copy') }),
    job('sql_other', { facets: sql('SELECT id AS c FROM `shop-analytics.mart.t`') }),
    job('schema_part', { reads: inMart('t', schema('id', 'c')) }),
    job('schema_other', { reads: inMart('t', schema('id')) }),
    job('schema_whole', { reads: inMart('t', schema('id', 'c', 'd')) }),
    job('silent'),
  );
  const { breaks, unknown, whole } = await edit(ACTIONS, LOSS, { estate: [estate] });
  expect(breaks).toEqual(['t.c → direct', 't.c → filters', 't.c → schema_part', 't.c → sql_names']);
  expect(unknown).toEqual(['t.c → schema_whole', 't.c → silent']);
  expect(whole.breaks[0]).toMatchObject({ schema: 'mart', name: 't', field: 'c', readerNamespace: 'etl' });
});

test('a template in SQL may stand for any column', async () => {
  const estate = events(
    job('hides', { facets: sql('SELECT {{ params.column }} FROM mart.t') }),
    job('names', { facets: sql('SELECT c FROM mart.t WHERE id > {{ params.id }}') }),
  );
  const outcome = await edit(ACTIONS, LOSS, { estate: [estate] });
  expect(outcome).toMatchObject({ breaks: ['t.c → names'], unknown: ['t.c → hides'] });
});

test('of a catalog, only the subjects that the change can reach are fetched', async () => {
  const sent = events(
    job('loads', { reads: file('landing'), writes: inMart('source') }),
    job('sibling', { reads: inMart('source') }),
    job('reads', { lineage: columnLineage({ out: [from(T, 'c')] }) }),
    job('further', { reads: file('reads') }),
  );
  const jobs = await diffJobs(undefined, task.log);
  const { estate } = await estateOfInputs([sent], jobs, undefined, task);
  const fetched = [];
  const get = (ids) => {
    const subjects = [...estate.get(ids)];
    fetched.push(...subjects.filter(({ ref }) => ref.type === 'job').map(({ ref }) => ref.name));
    return subjects;
  };
  const [base, head] = ['id, c', 'id'].map((list) => project({ t: `SELECT ${list} FROM mart.source` }));
  const { breaks } = await diffOf({ base, head, others: [], jobs, task, onRun() {} }, { ...estate, get });
  expect(breaks).toMatchObject([{ reader: 'reads' }]);
  expect(fetched).toEqual(['reads']);
});

test("another writer's SQL does not give the table its old columns back", async () => {
  const estate = events(
    job('former', { reads: inMart('source'), facets: sql('SELECT id, c, d FROM mart.source'), writes: T }),
    job('reads', { facets: sql('SELECT c FROM mart.t') }),
  );
  expect((await edit(ACTIONS, LOSS, { estate: [estate] })).breaks).toEqual(['t.c → reads']);
});

test('a removed column is followed through the star of a dbt view', async () => {
  const estate = events(
    job('view', { facets: sql('SELECT * FROM mart.t', 'DBT'), writes: inMart('v') }),
    job('report', { reads: inMart('v'), lineage: columnLineage({ out: [from(inMart('v'), 'c')] }) }),
  );
  expect((await edit(ACTIONS, LOSS, { estate: [estate] })).breaks).toEqual(['v.c → report']);
});

test('a check of the column breaks, and every reader of a removed table', async () => {
  const tests = runEvent({
    job: 'tests',
    inputs: [asserted(T, { 'not_null c': true, 'not_null id': true })],
  });
  const estate = [events(tests, job('silent'))];
  const { whole } = await edit(ACTIONS, LOSS, { estate });
  expect(whole.breaks).toMatchObject([{ field: 'c', readerType: 'CHECK' }]);
  expect((await edit(ACTIONS, { t: undefined }, { estate })).breaks).toContain('t → silent');
});

describe.each([false, true])('an estate that is known only from the catalog: %s', (deployed) => {
  test('its own copies of the actions are not readers', async () => {
    const actions = {
      ...ACTIONS,
      mended: 'SELECT c FROM mart.t',
      removed: assertion('removed', 'SELECT c FROM mart.t'),
    };
    const edits = { ...LOSS, mended: 'SELECT id AS c FROM mart.t', removed: undefined };
    const outcome = await edit(actions, edits, {
      estate: [project(actions, { repository: 'deployed' })],
      deployed,
    });
    expect(outcome).toMatchObject({ breaks: [], unknown: [] });
  });

  test("another project's actions are", async () => {
    const other = {
      star: 'SELECT * FROM mart.t',
      far: 'SELECT c FROM mart.star',
      increments: relation('increments', 'SELECT * FROM mart.t', {
        kind: 'INCREMENTAL_TABLE',
        incrementalBuild: build('SELECT * FROM mart.t WHERE c > 0'),
      }),
      tests_c: assertion('tests_c', 'SELECT * FROM mart.t WHERE c IS NULL'),
      tests_id: assertion('tests_id', 'SELECT * FROM mart.t WHERE id IS NULL'),
    };
    const estate = [project({ ...ACTIONS, ...other }, { repository: 'finance' })];
    const { breaks, unknown } = await edit(ACTIONS, LOSS, { estate, deployed });
    expect({ breaks, unknown }).toEqual({
      breaks: ['star.c → far', 't.c → increments', 't.c → tests_c'],
      unknown: [],
    });
  });
});

test("a name that the catalog's schema lacks is a doubt, since the catalog may lag", async () => {
  const estate = [events(runEvent({ outputs: [inMart('source', schema('id'))] }))];
  const actions = { v: 'SELECT * FROM mart.source', r: 'SELECT id FROM mart.v' };
  const outcome = await edit(actions, { r: 'SELECT id, fresh FROM mart.v' }, { estate });
  expect(outcome).toMatchObject({ breaks: [], unknown: ['v.fresh → r'] });
});

describe('events on both sides', () => {
  const load = (...columns) => runEvent({ job: 'load', outputs: [table('orders', schema(...columns))] });
  const report = (column) =>
    runEvent({
      job: 'report',
      at: 5,
      inputs: [table('orders', schema('id', 'total'))],
      outputs: [table('report', columnLineage({ out: [from(table('orders'), column)] }))],
    });

  test("the writer's schema decides, whatever a reader still lists", async () => {
    const base = events(load('id:int', 'total'), report('total'));
    const { changes, breaks } = await diff(base, events(load('id:text'), report('total')));
    expect(changes).toEqual(['COLUMN_REMOVED orders.total', 'COLUMN_TYPE_CHANGED orders.id']);
    expect(breaks).toEqual(['orders.total → report']);
  });

  test("the head's copy of a job replaces the estate's", async () => {
    const base = events(load('id', 'total'), report('total'));
    expect((await diff(base, events(load('id'), report('id')), { estate: [base] })).breaks).toEqual([]);
    const alone = await diff(events(load('id', 'total')), events(load('id')), { estate: [base] });
    expect(alone.breaks).toEqual(['orders.total → report']);
  });

  test('a table that the head drops is removed', async () => {
    const drop = runEvent({ job: 'drop', at: 9, outputs: [dropped(table('orders'))] });
    const base = events(load('id', 'total'), report('total'));
    const { changes, breaks } = await diff(base, events(load('id', 'total'), report('total'), drop));
    expect(changes).toContain('TABLE_REMOVED orders');
    expect(breaks).toEqual(['orders → report']);
  });

  test('SQL for another store is read by its names, and a table keeps its spelling', async () => {
    const orders = dataset(WAREHOUSE, 'SHOP.PUBLIC.ORDERS');
    const state = (...columns) =>
      events(
        runEvent({ job: 'load', outputs: [{ ...orders, facets: schema(...columns) }] }),
        job('names', { reads: orders, facets: sql('SELECT "TOTAL"::int FROM orders') }),
        job('star', { reads: orders, facets: sql('SELECT * FROM orders') }),
      );
    const { breaks, unknown } = await diff(state('ID', 'TOTAL'), state('ID'));
    expect({ breaks, unknown }).toEqual({ breaks: ['ORDERS.TOTAL → names'], unknown: [] });
  });

  test('another spelling of a type is no change', async () => {
    expect((await diff(events(load('id:long')), events(load('id:BIGINT')))).changes).toEqual([]);
  });

  test('a side of which nothing is accepted is refused', async () => {
    await expect(diff(events(load('id')), events({ no: 'event' }))).rejects.toThrow(
      'No event in events was accepted',
    );
  });
});

describe('sensitive data', () => {
  const users = declaration('users', { columns: [{ name: 'email', tags: ['pii'] }] });
  const actions = { users, old: 'SELECT email FROM mart.users', t: 'SELECT id FROM mart.users' };

  test('a new flow from a tagged column is an exposure, and no break', async () => {
    const edits = { t: 'SELECT id, LOWER(email) AS contact FROM mart.users' };
    expect(await edit(actions, edits)).toMatchObject({
      exposures: ['t.contact pii ← users.email'],
      breaks: [],
    });
    expect((await edit(actions, edits, { sensitiveTags: ['secret'] })).exposures).toEqual([]);
  });

  test('a flow that the head takes away exposes nothing of what the head tags', async () => {
    const edits = { users: declaration('users', { columns: [{ name: 'id', tags: ['pii'] }] }), t: undefined };
    expect((await edit(actions, edits)).exposures).toEqual([]);
  });

  test('a tag that only the estate knows of comes through a new star', async () => {
    const tagged = table('people', {
      ...schema('mail'),
      tags: { tags: [{ key: 'pii', value: 'true', field: 'mail' }] },
    });
    const loaded = inMart('source', {
      ...schema('id', 'email'),
      ...columnLineage({ email: [from(tagged, 'mail')] }),
    });
    const estate = [events(runEvent({ inputs: [tagged], outputs: [loaded] }))];
    const before = { t: relation('t', 'SELECT id FROM mart.source') };
    const { exposures } = await edit(before, { t: 'SELECT * FROM mart.source' }, { estate });
    expect(exposures).toEqual(['t.email pii ← people.mail']);
  });
});
