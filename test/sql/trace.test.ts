import { describe, expect, test } from 'vitest';
import { traceSql } from '../../src/sql/analyze.js';
import { cases, codesOf, edgesOf, listed, SCHEMAS } from './support.js';

const trace = (sql, target = 'p.d.out') =>
  traceSql({ sql, schemas: SCHEMAS, target, defaultProject: 'p', defaultDataset: 'd' });
const short = ({ table, column }) => `${table.replace('p.d.', '')}.${column}`;

describe('an indirect use says how the column is used', () => {
  test.each(cases`
SELECT CASE b WHEN 1 THEN a END AS x, IF(id > 0, 1, 0) AS y FROM t ==> CONDITIONAL:t.b>x CONDITIONAL:t.id>y
SELECT IF(a > 0, a, 0) AS x FROM t ==>
SELECT SUM(IF(k = 1, 1, 0)) AS x FROM (SELECT IF(b > 0, 1, 0) AS k FROM t) ==> CONDITIONAL:t.b>x
SELECT 1 AS x FROM (SELECT IF(b > 0, 1, 0) AS k FROM t) WHERE k = 1 ==> FILTER:t.b
SELECT IF(RANK() OVER (ORDER BY b) = 1, a, 0) AS x FROM t ==> WINDOW:t.b>x
SELECT IF(b > 0, SUM(a) OVER (ORDER BY b), 0) AS x FROM t ==> CONDITIONAL:t.b>x
SELECT IF((SELECT c FROM u WHERE d = a) > 0, 1, 0) AS x FROM t ==> CONDITIONAL:u.c>x FILTER:u.d>x FILTER:t.a>x
SELECT a, SUM(c) AS x FROM t JOIN u USING (id) WHERE b > 0 GROUP BY a HAVING MIN(d) > 0 ORDER BY x
  ==> JOIN:t.id JOIN:u.id FILTER:t.b GROUP_BY:t.a FILTER:u.d SORT:u.c
DELETE sink WHERE x IN (SELECT a FROM t) ==> FILTER:sink.x FILTER:t.a`)(
    '$sql',
    ({ sql, edges: expected }) => {
      const { edges, rowUses } = trace(sql);
      const found = [
        ...edges
          .filter(({ subtype }) => subtype)
          .map(({ subtype, from, to }) => `${subtype}:${short(from)}>${to.column}`),
        ...rowUses.map(({ subtype, from }) => `${subtype}:${short(from)}`),
      ];
      expect(found.sort()).toEqual(expected);
    },
  );

  test('however many columns a condition tests', () => {
    const sum = Array.from({ length: 40 }, (_, n) => `c${n}`).join(' + ');
    const { edges, rowUses } = trace(
      `SELECT k FROM (SELECT IF(${sum} > 0, 1, 0) AS k FROM unseen) WHERE k = 1`,
    );
    expect(edges.map(({ subtype }) => subtype)).toEqual(Array(40).fill('CONDITIONAL'));
    expect(rowUses.map(({ subtype }) => subtype)).toEqual(Array(40).fill('FILTER'));
  });
});

describe('files', () => {
  const exporting = (uri) => `EXPORT DATA OPTIONS (uri = ${uri}) AS SELECT a FROM t`;
  test.each([
    [exporting("'gs://b/x/*.csv'"), 'p.d.t', 'gs://b/x/*.csv', []],
    [exporting("'gs://b/x/dt=' || CURRENT_DATE() || '/*'"), 'p.d.t', 'gs://b/x/dt=*/*', []],
    [exporting("CONCAT('gs://b/', @folder, '/*')"), 'p.d.t', '', ['DYNAMIC_SQL']],
    [exporting("'https://bigtable.googleapis.com/x'"), 'p.d.t', '', []],
    ["LOAD DATA INTO w FROM FILES (uris = ['gs://b/x/*', 's3://c/y'])", 'gs://b/x/* s3://c/y', 'p.d.w', []],
    ["CREATE EXTERNAL TABLE w OPTIONS (uris = ['gs://b/x/*'])", 'gs://b/x/*', 'p.d.w', []],
  ])('%s', (sql, reads, writes, codes) => {
    const lineage = trace(sql);
    expect([lineage.reads, lineage.writes, codesOf(lineage)]).toEqual([listed(reads), listed(writes), codes]);
  });

  test('that are exported have columns', () => {
    expect(edgesOf(trace(exporting("'gs://b/*'")))).toEqual(['t.a>gs://b/*:a']);
  });
});

test('every column that is named counts as read, whatever is written', () => {
  const { columnsRead } = trace(
    'SELECT COUNT(*) FROM t JOIN u USING (id) WHERE b > 0; SELECT * EXCEPT (id) FROM v',
  );
  expect(columnsRead.map(short)).toEqual(['t.b', 't.id', 'u.id', 'v.e']);
});
