import { describe, expect, test } from 'vitest';
import { build, declaration, operations, relation } from '../../support/dataform.js';
import { edit } from './support.js';

describe('a number that becomes text', () => {
  const tables = { t: 'SELECT 1 AS id, 2 AS n', u: 'SELECT 1 AS id, 2 AS n' };
  const outcomeFor = (r) => edit({ ...tables, r }, { t: "SELECT 1 AS id, '2' AS n" });

  test.each([
    'SELECT id FROM mart.t WHERE id IS NOT NULL AND n > 1 OR id = 3',
    'SELECT id FROM mart.t WHERE id IN (1, 2, 3) AND NOT n = 1',
    'SELECT id FROM mart.t WHERE id > 0 AND n BETWEEN 1 AND 2',
    'SELECT id FROM mart.t WHERE n IS DISTINCT FROM 1',
    'SELECT t.id FROM mart.t JOIN mart.u ON t.id = u.id AND t.n = u.n',
    'SELECT n FROM mart.t JOIN mart.u USING (n)',
    'SELECT n + 1 AS x FROM mart.t',
    'SELECT id + n * 2 AS x FROM mart.t',
    'SELECT COALESCE(NULL, n, 0) AS x FROM mart.t',
    'SELECT IF(id = 1, n, 0) AS x FROM mart.t',
    'SELECT CASE WHEN id = 1 THEN n ELSE 0 END AS x FROM mart.t',
    operations('r', 'INSERT mart.u (n) SELECT n FROM mart.t'),
    operations('r', 'UPDATE mart.t SET n = 1 WHERE TRUE'),
  ])('breaks %j', async (r) => {
    expect((await outcomeFor(r)).breaks).toEqual(['t.n → r']);
  });

  test.each([
    'SELECT id FROM mart.t WHERE n IS NULL AND id = 1',
    'SELECT id FROM mart.t WHERE id BETWEEN 1 AND 2 AND n IS NOT NULL OR id IN (1, 2)',
    'SELECT id FROM mart.t WHERE CAST(n AS INT64) > 1 AND id = 1',
    "SELECT id FROM mart.t WHERE id || n = 'a'",
    'SELECT IF(id = 1, n, NULL) AS x FROM mart.t',
  ])('does not break %j', async (r) => {
    expect((await outcomeFor(r)).breaks).toEqual([]);
  });
});

test('a wider number no longer fits into a column of integers, and LIKE takes no number', async () => {
  const { breaks } = await edit(
    {
      t: "SELECT 1 AS n, 'a' AS s",
      u: 'SELECT 1 AS whole, 1.5 AS fraction',
      narrow: operations('narrow', 'INSERT mart.u (whole) SELECT n FROM mart.t'),
      wide: operations('wide', 'INSERT mart.u (fraction) SELECT n FROM mart.t'),
      likes: "SELECT 1 AS one FROM mart.t WHERE s LIKE 'a%'",
    },
    { t: 'SELECT 1.5 AS n, 1 AS s' },
  );
  expect(breaks).toEqual(['t.n → narrow', 't.s → likes']);
});

describe.each([
  ['FUNCTION mart.f(%) AS (1)', 'SELECT mart.f(1) AS x'],
  ['TABLE FUNCTION mart.f(%) AS SELECT 1 AS x', 'SELECT x FROM mart.f(1)'],
  ['PROCEDURE mart.f(%) BEGIN SELECT 1; END', operations('r', 'CALL `shop-analytics.mart.f`(1)')],
])('the caller of %s', (definition, r) => {
  const defining = (parameters, name = 'f') =>
    operations(name, `CREATE ${definition.replace('%', parameters)}`);
  const breaksOf = async (edits) => (await edit({ f: defining('a INT64'), r }, edits)).breaks;

  test('breaks if the routine goes, or takes another number of arguments', async () => {
    expect(await breaksOf({ f: undefined })).toEqual(['f → r']);
    expect(await breaksOf({ f: defining('a INT64, b INT64') })).toEqual(['f → r']);
  });

  test('does not break if the routine only moves, is declared, or was called wrongly before', async () => {
    expect(await breaksOf({ f: undefined, moved: defining('b INT64', 'moved') })).toEqual([]);
    expect(await breaksOf({ f: declaration('f') })).toEqual([]);
    expect((await edit({ f: defining(''), r }, { f: defining('a INT64, b INT64') })).breaks).toEqual([]);
  });
});

test('a column that the tables of a wildcard lose breaks its reader, unless one of them keeps it', async () => {
  const [wide, narrow] = ['SELECT 1 AS id, 2 AS c', 'SELECT 1 AS id'];
  const actions = {
    sales_eu: wide,
    sales_us: wide,
    r: 'SELECT c FROM `mart.sales_*`',
    other: 'SELECT id FROM `mart.sales_*`',
  };
  expect(await edit(actions, { sales_eu: narrow })).toMatchObject({
    breaks: [],
    unknown: ['sales_eu.c → r'],
  });
  const { breaks } = await edit(actions, { sales_eu: narrow, sales_us: narrow });
  expect(breaks).toEqual(['sales_eu.c → r', 'sales_us.c → r']);
});

test('a position that a star no longer reaches breaks', async () => {
  const actions = {
    t: 'SELECT 1 AS id, 2 AS c',
    first: 'SELECT * FROM mart.t ORDER BY 1',
    second: 'SELECT * FROM mart.t ORDER BY 2',
  };
  expect((await edit(actions, { t: 'SELECT 1 AS id' })).breaks).toEqual(['t.c → second']);
});

test('a column that only the full build of an incremental table has breaks it', async () => {
  const incremental = (full, later) =>
    relation('t', full, { kind: 'INCREMENTAL_TABLE', incrementalBuild: build(later) });
  const breaksOf = async (...queries) =>
    (await edit({ t: incremental('SELECT 1 AS id', 'SELECT 2 AS id') }, { t: incremental(...queries) }))
      .breaks;
  expect(await breaksOf('SELECT 1 AS id, 2 AS c', 'SELECT 2 AS id')).toEqual(['t.c → t']);
  expect(await breaksOf('SELECT 1 AS id, 2 AS c', 'SELECT 2 AS C, 2 AS id')).toEqual([]);
  expect(await breaksOf('SELECT 1 AS id, 2 AS c', 'SELECT * FROM raw.source')).toEqual([]);
});

test('a table that becomes a view breaks those who write into it', async () => {
  const t = 'SELECT 1 AS id';
  const actions = {
    t,
    reads: 'SELECT id FROM mart.t',
    prunes: operations('prunes', 'DELETE mart.t WHERE id = 1'),
  };
  expect((await edit(actions, { t: relation('t', t, { kind: 'VIEW' }) })).breaks).toEqual(['t → prunes']);
});
