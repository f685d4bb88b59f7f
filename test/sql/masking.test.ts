import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { cleanSourceCode, cleanSql } from '../../src/sql/masking/texts.js';
import { maskSql } from '../../src/sql/masking/event-sql.js';
import { maskRepositorySql } from '../../src/sql/masking/repository-sql.js';
import { IN_SCRIPTS, IN_SQL } from '../support/credentials.js';

/** It looks like any other word, so only its place can give it away. */
const SECRET = 'zebra';
const withSecret = (text) => text.replaceAll('§', SECRET);

test.each(Object.entries(IN_SQL))('no credential survives in %s', (_, statements) => {
  const masked = statements.map((sql) => maskSql(withSecret(sql)));
  expect(masked.filter((sql) => sql.includes(SECRET))).toEqual([]);
});

test('no credential survives in source code that is asked for', () => {
  const masked = IN_SCRIPTS.map((code) => cleanSourceCode(withSecret(code), 'bash'));
  expect(masked.filter((code) => code.includes(SECRET))).toEqual([]);
  expect(cleanSourceCode('Client("eu", "k3Jd8sLq0Pz")', 'python')).toBe('Client("eu", "***")');
  expect(cleanSourceCode("select f('zebra')", 'sql')).toBe("select f('***')");
});

test.each([
  "SELECT * FROM a JOIN b ON a.session_token=b.session_id WHERE status = 'paid'",
  'UPDATE u SET token=new_token, n=1',
  "select a\n  from t\n where b in ('x', 'y')\n   and c like 'ab%'\n   and d between 'a' and 'f'\n limit 10;\n",
  "SELECT 1 FROM t WHERE (token IS NOT NULL AND kind = 'card') OR event = 'password_reset'",
  "SELECT 1 FROM t WHERE token_type = 'bearer' AND is_secret = 'Y' AND date_key = 20260301",
  "SELECT date_trunc('day', at), at - INTERVAL '1 day', DATE '2026-03-01', a || ', ' || coalesce(b, '') FROM t",
  "SELECT CASE kind WHEN 'a' THEN 1 END, sum(IF(state = 'open', 1, 0)), body->>'id' FROM t",
  'SELECT "Order Id", sum("total") FROM "shop"."orders" WHERE "state" = \'open\' GROUP BY "Order Id"',
  'SELECT a FROM `shop-prod.sales.orders` WHERE state = "open"',
  "SELECT [Order Id] INTO #open FROM [dbo].[Orders] WITH (NOLOCK) WHERE #open.a <> N'x'",
  "INSERT OVERWRITE TABLE t PARTITION (region = 'eu') SELECT * FROM options JOIN settings ON a = b",
  'INSERT INTO "t" ("a", "b") VALUES (1, 2.5), (?, $1), (:a, %s)',
  "MERGE INTO t USING s ON t.id = s.id\nWHEN MATCHED AND s.op = 'U' THEN UPDATE\nSET a = s.a\nWHEN NOT MATCHED THEN INSERT (a) VALUES (s.a)",
  "WITH paid (id) AS (SELECT id FROM o WHERE state = 'paid') DELETE FROM t WHERE id IN (SELECT id FROM paid)",
  'CREATE OR REPLACE VIEW shop.v (a, b) AS (SELECT 1, 2) UNION ALL (SELECT 3, 4)',
  'BEGIN;\nTRUNCATE TABLE shop.t;\nDROP TABLE IF EXISTS old;\nCREATE TABLE IF NOT EXISTS t2 AS SELECT * FROM t1;\nCOMMIT;',
  "SELECT a,\n  copy,\n  comment\nFROM {{ ref('orders') }} WHERE day = '{{ ds }}' AND b = ${hiveconf:b}",
  "FROM orders |> WHERE state = 'paid' |> SET a = 1",
  "SELECT größe, 名前 FROM t WHERE ville = 'Zürich'",
])('%s stays as it is', (sql) => {
  expect(maskSql(sql)).toBe(sql);
});

test.each([
  ["select a -- why\nfrom t /* how */ where b = 'c'", "select a -- ***\nfrom t /* *** */ where b = 'c'"],
  ["select f('it\\'s') from t where b = 'c'", "select f('***') from t where b = 'c'"],
  ["select f('C:\\dir\\') from t where b = 'c'", "select f('***') from t where b = 'c'"],
  ["# don't\nselect 1 /* s3://b/* */ from t", '# ***\nselect 1 /* *** */ from t'],
  ["select '\\', ', ' -- '", 'select ***'],
  ["INSERT INTO t VALUES ('bar', 1)", "INSERT INTO t VALUES ('***', 1)"],
  ['INSERT INTO t (id, pin) VALUES (1, 123456)', 'INSERT INTO t (id, pin) VALUES (1, ***)'],
  [
    "select 1 from t where k = 'k3Jd8sLq0Pz' or password = 123456",
    "select 1 from t where k = '***' or password = ***",
  ],
  ['UPDATE t SET password = k3Jd8sLq0Pz', 'UPDATE t SET password = ***'],
  ["COPY shop.t (a, b) FROM 's3://b/k' IAM_ROLE 'r' CSV", "COPY shop.t (a, b) FROM '***' ***"],
  ["CREATE TABLE t USING delta LOCATION 'x' AS SELECT 1", 'CREATE TABLE t USING delta *** AS SELECT 1'],
  [
    "CREATE USER app PASSWORD 'x'; SET a = b; CALL shop.load(1)",
    'CREATE USER ***; SET ***; CALL shop.load ***',
  ],
  ["{{ config(alias='a') }}\nselect 1", '{{ *** }}\nselect 1'],
])('%s becomes %s', (sql, masked) => {
  expect(maskSql(sql)).toBe(masked);
});

describe('any text', () => {
  const pieces = [
    ...`' " \` ''' """ \\ \\' $$ $a$ q'[ ]' E' -- # // /* */ {{ }} {% %} {# \${ ( ) [ ] ; , . = / * *** … 1 12345 a password`.split(
      ' ',
    ),
    ...'SELECT FROM WHERE AS IN CASE END CREATE TABLE COPY TO SET UPDATE OPTIONS WITH'
      .split(' ')
      .map((word) => ` ${word} `),
    ...[' ', '\n', "'a'", '"a"', 'a://b:c@d'],
  ];
  const soup = fc
    .array(fc.constantFrom(...pieces), { maxLength: 25, size: 'max' })
    .map((some) => some.join(''));
  const anyText = fc.oneof(
    soup,
    soup.map((text) => `SELECT ${text}`),
    fc.string({ unit: 'binary' }),
  );

  test('is masked without an error, and masking it again changes nothing', () => {
    fc.assert(
      fc.property(anyText, (text) => {
        const masked = cleanSql(text);
        expect(cleanSql(masked)).toBe(masked);
        expect(maskRepositorySql(text).split('\n')).toHaveLength(text.split('\n').length);
      }),
      { seed: 13, numRuns: 1500 * Number(process.env.RUNS ?? 1) },
    );
  });

  const doubled = (text) => `'${text.replaceAll("'", "''")}'`;
  const escaped = (quote) => (text) => quote + text.replace(/['"\\]/g, '\\$&') + quote;
  const blockComment = (text) => `1 /* ${text.replace(/[*/]/g, '')} */`;
  const lineComment = (sign) => (text) => `1 ${sign} ${text.replaceAll('\n', ' ')}\n`;
  const QUOTINGS = {
    postgres: [
      doubled,
      (text) => `E${escaped("'")(text)}`,
      (text) => `$z$${text} $z$`,
      (text) => `1 /* /* a */ ${blockComment(text).slice(4)}`,
    ],
    oracle: [doubled, (text) => `q'!${text}!'`, lineComment('--')],
    mysql: [escaped("'"), (text) => escaped('"')(`: ${text}`), lineComment('#'), blockComment],
    snowflake: [escaped("'"), lineComment('//')],
    bigquery: [escaped("'"), escaped("'''"), escaped('"""'), lineComment('#')],
  };

  test.each(Object.entries(QUOTINGS))('in the literals and comments of %s is gone', (_, quotings) => {
    const argument = fc
      .tuple(fc.constantFrom(...quotings), soup, soup)
      .map(([quote, before, after]) => quote(before + SECRET + after));
    fc.assert(
      fc.property(fc.array(argument, { minLength: 1, maxLength: 3 }), (args) => {
        expect(maskSql(`SELECT f(${args.join(', ')}) FROM t`)).not.toContain(SECRET);
      }),
      { seed: 13, numRuns: 500 * Number(process.env.RUNS ?? 1) },
    );
  });

  test.each(['(', "'a',", '/*', '{{', "'{{", '\\', '$a', 'CASE '])('of nothing but %s is read', (piece) => {
    expect(maskSql(`SELECT ${piece.repeat(20_000)}`)).toMatch(/^SELECT /);
  });
});

describe("a repository's SQL", () => {
  test.each([
    "-- the token: a coin\nSELECT 'gold' AS tier, r'\\d+' /* why */ FROM a JOIN b ON a.token=b.id WHERE token = 'BTC1'",
    'SELECT CONCAT(\'https://shop.example/?id=\', id), """it\'s""" # don\'t\nFROM options',
    "DECLARE since DATE DEFAULT '2026-03-01'; GRANT `roles/viewer` ON TABLE t TO 'group:a@example.com'",
  ])('keeps %s', (sql) => {
    expect(maskRepositorySql(sql)).toBe(sql);
  });

  test.each([
    [
      "CREATE TABLE t OPTIONS (a = [('k', '§')], n = 1) AS SELECT 'b'",
      "CREATE TABLE t OPTIONS (a = [('***', '***')], n = 1) AS SELECT 'b'",
    ],
    ['ALTER TABLE t SET options(a = """one\n§""")', 'ALTER TABLE t SET options(a = """***\n""")'],
    [
      `EXECUTE IMMEDIATE "ALTER TABLE t SET OPTIONS (a = '§')"`,
      `EXECUTE IMMEDIATE "ALTER TABLE t SET OPTIONS (a = '***')"`,
    ],
    ["SELECT 'postgres://app:§@db' -- Server=db;Pwd=§", "SELECT 'postgres://***@db' -- Server=db;Pwd=***"],
    ["SELECT f('host=db password=§', api_key => '§')", "SELECT f('host=db password=***', api_key => '***')"],
    ["SELECT 'https://a.example/f?sv=1&sig=§'", "SELECT 'https://a.example/f?sv=1&sig=***'"],
  ])('loses the secret of %s', (sql, masked) => {
    expect(maskRepositorySql(withSecret(sql))).toBe(masked);
    expect(maskRepositorySql(masked)).toBe(masked);
  });
});
