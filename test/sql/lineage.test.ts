import { describe, expect, test } from 'vitest';
import { QUERIES } from './cases/queries.js';
import { DOUBTS, SCRIPTS } from './cases/scripts.js';
import { analyze, cases, codesOf, edgesOf } from './support.js';

describe.each(Object.entries({ ...QUERIES, ...SCRIPTS, ...DOUBTS }))('%s', (_, group) => {
  test.each(group)('$sql', ({ sql, edges, problems }) => {
    const lineage = analyze(sql);
    expect({ edges: edgesOf(lineage), problems: codesOf(lineage) }).toEqual({ edges, problems });
  });
});

test('the tables read and written do not depend on the schemas', () => {
  // Only a schema tells that `box` is a column and not a dataset.
  const all = Object.values({ ...QUERIES, ...SCRIPTS, ...DOUBTS }).flat();
  for (const { sql } of all.filter(({ sql }) => !sql.includes('FROM box.things'))) {
    const [known, unknown] = [analyze(sql), analyze(sql, { schemas: {} })];
    expect([sql, unknown.reads, unknown.writes]).toEqual([sql, known.reads, known.writes]);
  }
});

describe('INDIRECT edges', () => {
  test.each(cases`
SELECT a, 1 AS one FROM t WHERE b > 0 ==> t.b>a t.b>one
SELECT a FROM t WHERE a > 0 ==>
SELECT a FROM t JOIN u USING (id) JOIN v ON e = c ==> t.id>a u.id>a v.e>a u.c>a
SELECT SUM(a) AS s, b + 1 AS k FROM t GROUP BY 2 HAVING MIN(id) > 0 ==> t.b>s t.id>s t.id>k
SELECT SUM(a) AS s, b FROM t GROUP BY ALL ==> t.b>s
SELECT a AS b, id FROM t ORDER BY b ==> t.a>id
SELECT e.e, 1 AS one FROM unseen e GROUP BY e.e ==> unseen.e>one
SELECT a FROM t QUALIFY RANK() OVER w = 1 WINDOW x AS (PARTITION BY b), w AS (x ORDER BY id) ==> t.b>a t.id>a
SELECT IF(b > 0, a, 0) AS z, id FROM t ==> t.b>z
SELECT SUM(a) OVER (PARTITION BY b) AS z, ARRAY_AGG(a ORDER BY id) AS l FROM t ==> t.b>z t.id>l
SELECT EXISTS(SELECT c FROM u WHERE d = a) AS z, id FROM t ==> u.d>z t.a>z
SELECT STRUCT(a, IF(id > 0, 1, 0) AS k) AS s FROM t WHERE b > 0 ==> t.b>s.a t.b>s.k t.id>s.k
WITH x AS (SELECT a, IF(b > 0, 1, 0) AS unused FROM t WHERE id > 0) SELECT a FROM x ==> t.id>a
SELECT a FROM t EXCEPT DISTINCT SELECT c FROM u ==> u.c>a
SELECT * FROM t PIVOT (SUM(a) FOR b IN ('x')) ==> t.b>x t.id>x
SELECT n FROM people, UNNEST(tags) WITH OFFSET n ==> people.tags>n
DECLARE k DEFAULT (SELECT c FROM u); SELECT a FROM t WHERE k > 0 ==> u.c>a
CREATE TEMP TABLE w AS SELECT a, b FROM t WHERE id > 0; DELETE w WHERE b > 0; SELECT COUNT(*) AS n FROM w ==> t.id>n t.b>n
MERGE sink USING t ON x = id WHEN MATCHED AND b > 0 THEN UPDATE SET y = a ==> sink.x>sink:y t.id>sink:y t.b>sink:y`)(
    '$sql',
    ({ sql, edges }) => expect(edgesOf(analyze(sql), 'INDIRECT')).toEqual(edges),
  );
});
