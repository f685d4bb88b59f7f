import { describe, expect, test } from 'vitest';
import { SqlProject } from '../../src/sql/project.js';
import { analyze, codesOf, edgesOf } from './support.js';

const COPY = "EXECUTE IMMEDIATE 'INSERT sink (x) SELECT id FROM ' ||";
const sourcesOf = (sql) => {
  const lineage = analyze(sql);
  return [...edgesOf(lineage).map((edge) => edge.split('.')[0]), ...codesOf(lineage)].join(' ');
};

describe('dynamic SQL', () => {
  const start = "DECLARE names DEFAULT ['t', 'u', 'v']; DECLARE i DEFAULT 0;";

  test.each([
    [`WHILE i < ARRAY_LENGTH(names) DO ${COPY} names[OFFSET(i)]; SET i = i + 1; END WHILE`, 't u v'],
    [`WHILE i < 2 DO SET i = i + 1; ${COPY} names[ORDINAL(i)]; END WHILE`, 't u'],
    [`REPEAT ${COPY} names[i]; SET i = i + 2; UNTIL i >= 3 END REPEAT`, 't v'],
    [`LOOP SET i = i + 1; IF i > 2 THEN LEAVE; END IF; ${COPY} names[i]; END LOOP`, 'u v'],
    [
      `FOR r IN (SELECT n FROM UNNEST(names) n) DO IF r.n = 'u' THEN CONTINUE; END IF; ${COPY} r.n; END FOR`,
      't v',
    ],
    [
      `FOR r IN (SELECT n FROM UNNEST(names) n) DO ${COPY} r.n; IF r.n = 'u' THEN BREAK; END IF; END FOR`,
      't u',
    ],
    [
      `FOR r IN (SELECT n FROM UNNEST(names) n) DO ${COPY} r.n; IF RAND() > 0 THEN BREAK; END IF; END FOR`,
      't u v',
    ],
    [`FOR r IN (SELECT n FROM UNNEST(SPLIT('t,v')) n) DO ${COPY} r.n; END FOR`, 't v'],
    [
      `FOR r IN (SELECT n FROM UNNEST(GENERATE_ARRAY(9, 10)) n) DO ${COPY} FORMAT('m%02d', r.n); END FOR`,
      'm09 m10',
    ],
    [`${COPY} IF(i = 0, 't', 'u')`, 't'],
  ])('follows constants in %s', (sql, sources) => {
    expect(sourcesOf(start + sql)).toBe(sources);
  });

  test.each([
    `WHILE RAND() > 0 DO ${COPY} names[i]; SET i = i + 1; END WHILE`,
    `WHILE i < 3 DO ${COPY} names[i]; IF RAND() > 0 THEN SET i = i + 1; END IF; END WHILE`,
    `a: LOOP LOOP ${COPY} names[i]; SET i = i + 1; CONTINUE a; END LOOP; END LOOP`,
  ])('is a gap after the first pass of %s', (sql) => {
    expect(sourcesOf(start + sql)).toBe('t DYNAMIC_SQL');
  });

  test.each([
    `FOR r IN (SELECT n FROM UNNEST(names) n LIMIT 1) DO ${COPY} r.n; END FOR`,
    `DECLARE last STRING; FOR r IN (SELECT n FROM UNNEST(names) n ORDER BY n DESC) DO SET last = r.n; END FOR; ${COPY} last`,
  ])('is a gap in %s', (sql) => {
    expect(sourcesOf(start + sql)).toBe('DYNAMIC_SQL');
  });

  test.each([
    ['%Y%m%d', 'daily_*'],
    ['%F', 'DYNAMIC_SQL'],
  ])('reads a table that ends in a date of the format %s as %s', (format, sources) => {
    expect(sourcesOf(`${COPY} '\`d.daily_' || FORMAT_DATE('${format}', CURRENT_DATE()) || '\`'`)).toBe(
      sources,
    );
  });

  test('in a very long loop is still traced if only values change', () => {
    const body =
      "EXECUTE IMMEDIATE FORMAT('INSERT sink (x) SELECT id FROM t WHERE a = %d', i); SET i = i + 1;";
    expect(sourcesOf(`${start} WHILE i < 1000000 DO ${body} END WHILE`)).toBe('t');
  });
});

describe('a procedure', () => {
  const choose = `CREATE PROCEDURE d.f(k STRING) BEGIN CASE k
    WHEN 't' THEN INSERT sink (x) SELECT id FROM t; WHEN 'u' THEN RETURN; ELSE INSERT sink (x) SELECT id FROM v; END CASE;
    INSERT sink (y) SELECT id FROM u; END;`;

  test.each([
    ["'t'", 't u'],
    ["'u'", ''],
    ["'other'", 'u v'],
    ['SESSION_USER()', 't u v'],
    ["(SELECT 't' FROM d.INFORMATION_SCHEMA.TABLES WHERE table_name = 't')", 't u v'],
  ])('takes the branches that the argument %s leaves open', (argument, sources) => {
    expect(sourcesOf(`${choose} CALL d.f(${argument})`)).toBe(sources);
  });

  test('hands back what an OUT argument holds at each RETURN, and nothing that was overwritten', () => {
    const from = (table) => `SET n = (SELECT MAX(id) FROM ${table});`;
    const sql = `CREATE PROCEDURE d.f(OUT n INT64) BEGIN
      ${from('t')} ${from('u')} IF RAND() > 0 THEN RETURN; END IF; ${from('v')} END;
      DECLARE n INT64; CALL d.f(n); INSERT sink (x) VALUES (n)`;
    expect(sourcesOf(sql)).toBe('u v');
  });
});

test.each([
  ["'gs://b/out/' || CAST(CURRENT_DATE() AS STRING) || '/*.csv'", ['gs://b/out/*/*.csv']],
  ["CONCAT('gs://b/out/', FORMAT_DATE('%Y%m%d', CURRENT_DATE()), '/*.csv')", ['gs://b/out/*/*.csv']],
  ["CONCAT('gs://b/out/', FORMAT_DATE('%A', CURRENT_DATE()), '/*.csv')", []],
  ["FORMAT('gs://b/%t/out/*.csv', CURRENT_DATE())", []],
])('only a date below the folder may be unknown in the URI %s', (uri, writes) => {
  const scripts = [`EXPORT DATA OPTIONS (uri = ${uri}) AS SELECT 1 AS one`];
  const steps = new SqlProject([{ target: 'p.d.out', scripts }]).analyze({});
  let step = steps.next();
  while (!step.done) step = steps.next();
  expect([...step.value.values()].flatMap((lineage) => lineage.writes)).toEqual(writes);
});
