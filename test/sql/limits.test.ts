import { describe, expect, test } from 'vitest';
import { LIMITS } from '../../src/sql/common/limits.js';
import { analyze, codesOf, edgesOf } from './support.js';

const times = (count, text, glue = ' ') => Array.from({ length: count }, (_, n) => text(n)).join(glue);
const nested = (depth, open, core, close) => open.repeat(depth) + core + close.repeat(depth);

// Work is counted and capped, so a chain that took quadratic time would be refused.
describe('a chain of 10,000', () => {
  const chain = (text, glue?) => times(10_000, text, glue);
  test.each(
    Object.entries({
      ORs: `SELECT ${chain((n) => `a = ${n}`, ' OR ')} AS a FROM t`,
      NOTs: `SELECT ${chain(() => 'NOT')} a AS a FROM t`,
      WHENs: `SELECT CASE ${chain((n) => `WHEN b = ${n} THEN a`)} END AS a FROM t`,
      subscripts: `SELECT a${chain(() => '[0]')} AS a FROM t`,
      UNIONs: chain(() => 'SELECT a FROM t', ' UNION ALL '),
      joins: `SELECT t.a FROM t ${chain((n) => `JOIN u u${n} ON u${n}.c = t.b`)}`,
      USINGs: `SELECT t.a FROM t ${chain((n) => `FULL JOIN x${n} USING (id)`)}`,
      CTEs: `WITH c0 AS (FROM t), ${chain((n) => `c${n + 1} AS (SELECT * FROM c${n} WHERE b > 0)`, ',')} SELECT a FROM c10000`,
      'CTEs in reverse': `WITH RECURSIVE ${chain((n) => `c${n} AS (FROM c${n + 1}),`)} c10000 AS (FROM t) SELECT a FROM c0`,
      'pipe steps': `FROM t |> EXTEND a AS x0 ${chain((n) => `|> EXTEND x${n} + 1 AS x${n + 1}`)} |> SELECT x10000 AS a`,
      DROPs: `FROM t, unseen ${chain((n) => `|> DROP x${n}`)} |> SELECT a`,
      ELSEIFs: `DECLARE a INT64; IF FALSE THEN ${chain(() => 'ELSEIF TRUE THEN SET a = (SELECT a FROM t);')} END IF; SELECT a`,
      statements: `CREATE TEMP TABLE w (a INT64); ${chain(() => 'INSERT w SELECT a FROM t;')} FROM w`,
    }),
  )('%s is traced', (_, sql) => {
    const lineage = analyze(sql);
    expect([edgesOf(lineage), lineage.problems]).toEqual([['t.a>a'], []]);
  });
});

describe('nesting', () => {
  const SHAPES = {
    parentheses: (depth) => `SELECT ${nested(depth, '(', 'a', ')')} AS a FROM t`,
    calls: (depth) => `SELECT ${nested(depth, '1 + ABS(', 'a', ')[0]')} AS a FROM t`,
    STRUCTs: (depth) => `SELECT ${nested(depth, 'STRUCT(', 'a', ' AS a)')}${'.a'.repeat(depth)} FROM t`,
    types: (depth) =>
      `SELECT TO_JSON(CAST(a AS ${nested(depth - 2, 'STRUCT<a ', 'INT64', '>')})) AS a FROM t`,
    subqueries: (depth) => `SELECT a FROM ${nested(depth, '(SELECT a FROM ', 't', ')')}`,
    'scalar subqueries': (depth) => `SELECT ${nested(depth / 2, '1 + (SELECT ', 'a', ')[0]')} AS a FROM t`,
    joins: (depth) => `SELECT a FROM ${nested(depth, '(v JOIN ', 't', ')')}`,
    pipes: (depth) => nested(depth, 'FROM v |> JOIN (', 'FROM t', ') |> SELECT a'),
    blocks: (depth) => nested(depth, 'IF TRUE THEN ', 'SELECT a FROM t;', 'END IF;'),
  };

  test.each(Object.entries(SHAPES))('of %s is traced up to the limit, and refused past it', (_, sql) => {
    const within = analyze(sql(LIMITS.depth - 6));
    expect([edgesOf(within), within.problems]).toEqual([['t.a>a'], []]);
    const beyond = analyze(`${sql(20_000)}; INSERT sink (x) SELECT c FROM u`);
    expect(codesOf(beyond)).toContain('LIMIT_EXCEEDED');
    expect(edgesOf(beyond)).toEqual(['u.c>sink:x']);
  });

  test.each([
    ['functions', 'CREATE TEMP FUNCTION f(x INT64) AS (f(x)); SELECT f(1)'],
    ['table functions', 'CREATE TABLE FUNCTION f() AS FROM f() |> LIMIT 1; FROM f()'],
    [
      'procedures',
      `${times(2000, (n) => `CREATE PROCEDURE p${n}() BEGIN LOOP CALL p${n + 1}(); END LOOP; END;`)} CALL p0()`,
    ],
    [
      'dynamic statements',
      `DECLARE s DEFAULT 'EXECUTE IMMEDIATE @s USING @s AS s'; EXECUTE IMMEDIATE s USING s AS s`,
    ],
    ['STRUCTs', `FROM t ${times(2000, () => '|> SET a = STRUCT(a)')}`],
  ])('of %s through each other is refused', (_, sql) => {
    expect(analyze(sql).problems).toMatchObject([
      { code: 'LIMIT_EXCEEDED', message: expect.stringMatching(/nested more than/) },
    ]);
  });
});

describe('what multiplies', () => {
  test.each(
    Object.entries({
      functions: `CREATE TEMP FUNCTION f0(x INT64) AS (x);
        ${times(100, (n) => `CREATE TEMP FUNCTION f${n + 1}(x INT64) AS (f${n}(x + 1) + f${n}(x * 2));`)}
        SELECT f100(a) AS a FROM t`,
      'self-joins': `WITH c0 AS (FROM t), ${times(500, (n) => `c${n + 1} AS (SELECT x.a + y.a AS a FROM c${n} x, c${n} y)`, ',')} FROM c500`,
      loops: `DECLARE a INT64; ${nested(100, 'LOOP ', 'SET a = (SELECT a FROM t);', 'END LOOP;')} SELECT a`,
    }),
  )('is traced through %s', (_, sql) => {
    const lineage = analyze(sql);
    expect([edgesOf(lineage), lineage.problems]).toEqual([['t.a>a'], []]);
  });

  test.each([
    [
      'columns',
      `FROM t ${times(100, () => '|> SET a = STRUCT(a AS l, a AS r)')}`,
      /more than 1,000,000 columns/,
    ],
    [
      'stars',
      `SELECT ${times(9000, () => 'w.*', ',')} FROM (SELECT ${times(9000, (n) => `1 c${n}`, ',')}) w`,
      /more than 1,000,000 columns/,
    ],
    [
      'procedure calls',
      `${times(60, (n) => `CREATE PROCEDURE p${n}() BEGIN CALL p${n + 1}(); CALL p${n + 1}(); END;`)}
       CREATE PROCEDURE p60() BEGIN END; CALL p0()`,
      /more than 20,000,000 steps/,
    ],
  ])('is refused for %s', (_, sql, message) => {
    expect(analyze(sql).problems[0].message).toMatch(message);
  });
});

describe('size', () => {
  test('dynamic SQL that doubles is given up at the limit of length', () => {
    const lineage = analyze(
      `DECLARE s DEFAULT 'SELECT 1;'; ${'SET s = s || s;'.repeat(60)} EXECUTE IMMEDIATE s; FROM v`,
    );
    expect([edgesOf(lineage), codesOf(lineage)]).toEqual([['v.e>e', 'v.id>id'], ['DYNAMIC_SQL']]);
  });

  test('SQL up to the limit is analyzed, and longer SQL is refused', () => {
    const sql = 'SELECT a FROM t'.padEnd(LIMITS.length);
    expect(edgesOf(analyze(sql))).toEqual(['t.a>a']);
    expect(analyze(`${sql} `)).toMatchObject({
      edges: [],
      problems: [{ code: 'LIMIT_EXCEEDED', offset: 0 }],
    });
  });

  test.each(['SELECT NAME FROM t', 'SELECT a FROM d.`NAME`', 'FROM NAME-NAME'])(
    'a long name is refused in %s',
    (sql) => {
      const name = 'n'.repeat(sql.includes('-') ? 2000 : 3000);
      expect(codesOf(analyze(sql.replaceAll('NAME', name)))).toEqual(['LIMIT_EXCEEDED']);
    },
  );

  test('too many edges cost the INDIRECT ones', () => {
    const lineage = analyze(
      `SELECT ${times(1000, (n) => `c${n}`, ',')} FROM unseen WHERE ${times(600, (n) => `f${n}`, ' OR ')}`,
    );
    expect([lineage.edges.length, edgesOf(lineage).length, codesOf(lineage)]).toEqual([
      1000,
      1000,
      ['LIMIT_EXCEEDED'],
    ]);
  });

  test('too many DIRECT edges stop the analysis', () => {
    const lineage = analyze(
      `SELECT ${times(1000, () => 's', '+0,')}+0 FROM (SELECT ${times(600, (n) => `f${n}`, '+')} AS s FROM unseen)`,
    );
    expect([lineage.edges.length, codesOf(lineage)]).toEqual([LIMITS.edges, ['LIMIT_EXCEEDED']]);
  });

  test('only so many problems are listed', () => {
    const lineage = analyze(`${'oops;'.repeat(5000)} SELECT a FROM t`);
    expect([lineage.problems.length, edgesOf(lineage)]).toEqual([LIMITS.problems + 1, ['t.a>a']]);
  });
});
