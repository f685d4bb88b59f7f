import { describe, expect, test } from 'vitest';
import { analyzeSql } from '../../src/index.js';
import { analyze, codesOf, edgesOf, fields, listed, SCHEMAS } from './support.js';

describe('reads and writes', () => {
  test.each([
    [
      'WITH x AS (FROM t), idle AS (FROM u) SELECT nope FROM x WHERE nope IN (SELECT e FROM v)',
      't u v',
      'out',
    ],
    ['CREATE TEMP TABLE w AS FROM t; INSERT sink SELECT a, b FROM w', 't', 'sink'],
    ['UPDATE sink SET x = 1 WHERE TRUE; DELETE t WHERE TRUE; TRUNCATE TABLE u', 'sink t', 'sink t u'],
    ['CREATE TABLE w LIKE t; DROP TABLE u; ALTER TABLE v SET OPTIONS (a = 1)', '', 'w'],
    ["LOAD DATA INTO w (a INT64) FROM FILES (uris = ['gs://b/*']) WITH PARTITION COLUMNS", '', 'w'],
    ["CREATE EXTERNAL TABLE w WITH CONNECTION `us.c` OPTIONS (format = 'CSV')", '', 'w'],
    ["EXPORT DATA OPTIONS (uri = 'x') AS FROM t; CREATE MODEL m OPTIONS (k = 1) AS FROM u", 't u', ''],
    [
      'IF EXISTS (FROM t) THEN ASSERT (SELECT c FROM u) > 0; END IF; CALL d.f((SELECT e FROM v))',
      't u v',
      '',
    ],
    ['SELECT 1 FROM ML.EVALUATE(MODEL d.m, TABLE t), `region-us`.INFORMATION_SCHEMA.JOBS', 't', 'out'],
    ['CREATE FUNCTION d.f() AS ((SELECT a FROM t)); CREATE SCHEMA s; GRANT r ON TABLE u TO "x"', '', ''],
    [
      'ALTER TABLE t ADD CONSTRAINT k FOREIGN KEY (id) REFERENCES u(id) NOT ENFORCED, DROP PRIMARY KEY',
      '',
      '',
    ],
  ])('%s', (sql, reads, writes) => {
    const lineage = analyze(sql);
    const full = (names) => listed(names).map((name) => `p.d.${name}`);
    expect(codesOf(lineage)).not.toContain('SYNTAX_ERROR');
    expect([lineage.reads, lineage.writes]).toEqual([full(reads), full(writes)]);
  });

  test('a name that cannot be completed is a problem', () => {
    const lineage = analyzeSql({ sql: 'SELECT x.a, y.b FROM d.t x, p.d.t y', target: 'p.d.out' });
    expect([lineage.reads, edgesOf(lineage), codesOf(lineage)]).toEqual([
      ['p.d.t'],
      ['t.b>b'],
      ['UNQUALIFIED_TABLE'],
    ]);
  });
});

describe('outputs', () => {
  test('have the types that are known, and nested fields', () => {
    const sql = `SELECT id / 2 AS half, UPPER(name) AS loud, home.geo, [STRUCT(id > 0 AS ok)] AS l,
      CAST(id AS DECIMAL(9, 2)) AS n, COUNT(*), d.f(id) AS what, NULL AS nothing FROM people`;
    expect(analyze(sql).outputs).toEqual({
      'p.d.out': [
        ...fields('half:FLOAT loud:STRING geo{lat lng} l[]{ok:BOOLEAN} n:NUMERIC f0_'),
        { name: 'what' },
        { name: 'nothing' },
      ],
    });
  });

  test('leave out a table that is temporary, dropped, only filled, or not fully known', () => {
    const sql = `CREATE TEMP TABLE a AS FROM t; CREATE TABLE b AS FROM t; DROP TABLE b; INSERT sink FROM v;
      CREATE TABLE kept (k INT64); SELECT 1 AS one, * FROM unseen`;
    expect(analyze(sql).outputs).toEqual({ 'p.d.kept': fields('k') });
  });

  test('serve as the schema of the next query', () => {
    const schemas = analyze('SELECT x, STRUCT(y AS z) AS s FROM unseen').outputs;
    const next = analyze('SELECT x.inside, s.* FROM out', { schemas, target: 'p.d.next' });
    expect(edgesOf(next)).toEqual(['out.s.z>next:z', 'out.x.inside>next:inside']);
  });

  test("are spelled as the target's schema has them", () => {
    expect(edgesOf(analyze('SELECT a AS USERID FROM t', { target: 'p.d.Mixed' }))).toEqual([
      't.a>Mixed:UserID',
    ]);
  });
});

describe('schemas', () => {
  test('are looked up, and never listed, unless a wildcard has none of its own', () => {
    const ownKeys = () => expect.unreachable();
    const schemas = new Proxy({ ...SCHEMAS, 'p.d.events_*': fields('own') }, { ownKeys });
    expect(edgesOf(analyze('SELECT a, own FROM t, unseen, `events_*`', { schemas }))).toEqual([
      'events_*.own>own',
      't.a>a',
    ]);
  });

  test('of a wildcard serve for a narrower one', () => {
    const schemas = { 'p.d.events_*': fields('own') };
    expect(edgesOf(analyze('SELECT * FROM `events_2026*`', { schemas }))).toEqual(['events_2026*.own>own']);
  });

  test('that are out of date do not cross the fields of two STRUCTs', () => {
    const sql = 'SELECT IF(TRUE, x, y).b FROM t x, (SELECT 0 AS added, * FROM t) y';
    expect(edgesOf(analyze(sql))).toEqual(['t.b>b']);
  });

  test('may give a scalar an empty list of fields', () => {
    const schemas = { 'p.d.t': [{ name: 'doc', type: 'json', fields: [] }] };
    expect(edgesOf(analyze('SELECT doc.k FROM t', { schemas }))).toEqual(['t.doc>k']);
  });
});

describe('problems', () => {
  test('have a position, whatever ends the lines', () => {
    expect(analyze('SELECT a,\r\n  nope FROM t;\n\rDROP').problems).toEqual([
      {
        code: 'UNKNOWN_COLUMN',
        message: 'There is no column or field nope here',
        line: 2,
        column: 3,
        offset: 13,
      },
      expect.objectContaining({ code: 'SYNTAX_ERROR', line: 4, column: 5, offset: 31 }),
    ]);
  });

  test('name the table whose schema is wanted, once', () => {
    expect(analyze('SELECT * FROM unseen').problems).toMatchObject([
      { offset: 7, message: 'Every column of p.d.unseen is used, and its schema is missing' },
    ]);
  });

  test('quote no string, which may be a secret', () => {
    expect(analyze("SELECT 1 AS 'hunter2'").problems[0].message).toBe('Expected a name, but found a string');
  });
});
