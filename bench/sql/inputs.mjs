/** What the benchmark analyzes: each input is the `sql` and `schemas` of one call. */
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';

const range = (count) => Array.from({ length: count }, (_, n) => n);
const integers = (count) => range(count).map((n) => ({ name: `c${n}`, type: 'INT64' }));

/** The SQL files of a folder that use no templates, or the actions of a compiled Dataform graph. */
export function inputsAt(path) {
  if (statSync(path).isDirectory()) {
    return readdirSync(path, { recursive: true })
      .map((name) => join(path, name))
      .filter((file) => file.endsWith('.sql') && statSync(file, { throwIfNoEntry: false })?.isFile())
      .sort()
      .map((file) => ({ sql: readFileSync(file, 'utf8') }))
      .filter(({ sql }) => !/\{[{%#]/.test(sql));
  }
  const { tables = [], operations = [], assertions = [] } = JSON.parse(readFileSync(path, 'utf8'));
  return [...tables, ...operations, ...assertions].map(
    ({ preOps = [], query, queries = [query], postOps = [] }) => ({
      sql: [...preOps, ...queries, ...postOps].join('\n;\n'),
    }),
  );
}

const EXPRESSIONS = [
  (a) => a,
  (a, b) => `COALESCE(${a}, ${b}, 0)`,
  (a, b) => `CASE WHEN ${a} > 10 THEN ${b} ELSE ${a} - 1 END`,
  (a, b) => `SUM(${a}) OVER (PARTITION BY ${b} ORDER BY ${a})`,
  (a, b) => `CAST(SAFE_DIVIDE(${a}, ${b}) * 100 AS INT64)`,
];

/** Models as a warehouse has them: 5 to 30 columns, through a join, an UNNEST, 1 to 5 CTEs and an aggregate. */
export function generated(count) {
  const items = { name: 'items', type: 'RECORD', mode: 'REPEATED', fields: integers(3) };
  const schemas = { 'p.d.orders': [...integers(30), items], 'p.d.users': integers(30) };
  return range(count).map((seed) => {
    const [width, depth] = [5 + (seed % 26), 1 + (seed % 5)];
    const columns = (text) =>
      range(width)
        .map((n) => `${text(n)} AS c${n}`)
        .join(', ');
    const step = (level) => {
      const list = columns((n) =>
        EXPRESSIONS[(seed + level + n) % EXPRESSIONS.length](`c${n}`, `c${(n + 1) % width}`),
      );
      return `s${level + 1} AS (SELECT ${list} FROM s${level} WHERE c${level} IS NOT NULL)`;
    };
    const sql = `WITH s0 AS (
        SELECT ${columns((n) => (n < 3 ? `i.c${n}` : `${'ou'[n % 2]}.c${n}`))}
        FROM p.d.orders AS o LEFT JOIN p.d.users AS u ON o.c0 = u.c0 CROSS JOIN UNNEST(o.items) AS i
      ), ${range(depth).map(step).join(', ')}
      SELECT ${columns((n) => (n === 0 ? 'c0' : `MAX(c${n})`))} FROM s${depth} GROUP BY 1`;
    return { sql, schemas };
  });
}

export function chainedCtes(count) {
  const list = range(10)
    .map((n) => `c${n} + c${(n + 1) % 10} AS c${n}`)
    .join(', ');
  const ctes = range(count).map((n) => `s${n + 1} AS (SELECT ${list} FROM s${n} WHERE c0 > ${n})`);
  return {
    sql: `WITH s0 AS (SELECT * FROM p.d.t), ${ctes.join(', ')} SELECT * FROM s${count}`,
    schemas: { 'p.d.t': integers(10) },
  };
}

export function wideSelect(count) {
  const list = range(count)
    .map((n) => `c${n} + 1 AS x${n}`)
    .join(', ');
  return {
    sql: `WITH s AS (SELECT ${list} FROM p.d.t WHERE c0 > 0) SELECT * FROM s`,
    schemas: { 'p.d.t': integers(count) },
  };
}
