import { describe, expect, test } from 'vitest';
import { GivenSchemas } from '../../../src/sources/dataform/schemas/given-schemas.js';
import { scratchFolder } from '../../support/cli.js';
import { assertion, build, declaration, operations, relation } from '../../support/dataform.js';
import { diff, edit, project } from './support.js';

const WITH = 'SELECT id, c, STRUCT(x AS f, y AS g) AS s FROM raw.source';
const WITHOUT = 'SELECT id, STRUCT(x AS f, y AS g) AS s FROM raw.source';
const OTHER = 'SELECT id, name FROM raw.other';

/** The ways in which `t` can lose `c`. In all but the first, a missing schema hides its other columns. */
const LOSSES = [
  [WITH, WITHOUT],
  ['SELECT * FROM raw.source', 'SELECT * EXCEPT (c) FROM raw.source'],
  ['SELECT *, 1 AS c FROM raw.source', 'SELECT * FROM raw.source'],
  ['SELECT * FROM raw.source', WITHOUT],
];

describe.each(LOSSES)('from "%s" to "%s"', (before, after) => {
  test('breaks every reader that names the column, and no other', async () => {
    const readers = {
      selects: 'SELECT c FROM mart.t',
      filters: 'SELECT id FROM mart.t WHERE c > 0',
      joins: 'SELECT o.name FROM mart.t JOIN mart.other AS o ON t.c = o.id',
      uses: 'SELECT n FROM mart.t JOIN (SELECT 1 AS c, 2 AS n) USING (c)',
      groups: 'SELECT COUNT(*) AS n FROM mart.t GROUP BY c',
      sorts: 'SELECT id FROM mart.t ORDER BY c',
      windows: 'SELECT id FROM mart.t QUALIFY ROW_NUMBER() OVER (PARTITION BY c) = 1',
      excepts: 'SELECT * EXCEPT (c) FROM mart.t',
      replaces: 'SELECT * REPLACE (1 AS c) FROM mart.t',
      via_cte: 'WITH a AS (SELECT * FROM mart.t) SELECT c FROM a',
      unused_cte: 'WITH a AS (SELECT id, c FROM mart.t) SELECT id FROM a',
      pipes: 'FROM mart.t |> DROP c',
      asserts: assertion('asserts', 'SELECT * FROM mart.t WHERE c IS NULL'),
      updates: operations('updates', 'UPDATE mart.t SET c = 1 WHERE TRUE'),
      keys: operations('keys', 'ALTER TABLE mart.t ADD PRIMARY KEY (id, c) NOT ENFORCED'),
      refers: operations(
        'refers',
        'ALTER TABLE mart.other ADD FOREIGN KEY (id) REFERENCES mart.t(c) NOT ENFORCED',
      ),
      describes: operations('describes', "ALTER TABLE mart.t ALTER COLUMN c SET OPTIONS (description = 'C')"),
      index: operations('index', 'CREATE SEARCH INDEX i ON mart.t (c)'),
      policy: operations(
        'policy',
        "CREATE ROW ACCESS POLICY p ON mart.t GRANT TO ('a') FILTER USING (c IN (1))",
      ),
      procedure: operations('procedure', 'CREATE PROCEDURE mart.p() BEGIN SELECT c FROM mart.t; END'),
      table_function: operations(
        'table_function',
        'CREATE TABLE FUNCTION mart.f(n INT64) AS SELECT c FROM mart.t',
      ),
      before: relation('before', '', {
        build: build('SELECT 1 AS n', ['DECLARE n DEFAULT (SELECT MAX(c) FROM mart.t)']),
      }),
      increments: relation('increments', 'SELECT id FROM mart.t', {
        kind: 'INCREMENTAL_TABLE',
        incrementalBuild: build('SELECT id FROM mart.t WHERE c > 0'),
      }),
    };
    const others = {
      other: OTHER,
      star: 'SELECT * FROM mart.t',
      if_there: operations('if_there', 'ALTER TABLE mart.t ALTER COLUMN IF EXISTS c DROP NOT NULL'),
      indexes_all: operations('indexes_all', 'CREATE SEARCH INDEX i ON mart.t (ALL COLUMNS)'),
      counts: 'SELECT COUNT(*) AS c FROM mart.t ORDER BY c',
      text: "SELECT id, 'c' AS label FROM mart.t -- c",
      namesake: 'SELECT o.c FROM mart.t JOIN (SELECT 1 AS c) AS o ON TRUE',
      disabled: relation('disabled', 'SELECT c FROM mart.t', { disabled: true }),
      further: 'SELECT * FROM mart.selects WHERE c > 0',
    };
    const { breaks, changes, unknown } = await edit({ t: before, ...readers, ...others }, { t: after });
    expect(breaks).toEqual(
      Object.keys(readers)
        .sort()
        .map((name) => `t.c → ${name}`),
    );
    expect(changes).toContain('COLUMN_REMOVED t.c');
    expect(unknown).toEqual([]);
  });

  test('follows the column through a chain of stars', async () => {
    const chain = {
      v1: 'SELECT * FROM mart.t',
      v2: 'SELECT a.* FROM mart.v1 AS a',
      r: 'SELECT c FROM mart.v2',
    };
    expect((await edit({ t: before, ...chain }, { t: after })).breaks).toEqual(['v2.c → r']);
  });

  test('finds the name where a table with no schema could have it too', async () => {
    const r = 'SELECT c FROM mart.t JOIN raw.unknown AS u ON t.id = u.id WHERE t.id > 0';
    const shows = 'SELECT c FROM mart.t';
    const { breaks } = await edit({ t: before, r, shows }, { t: after, shows: undefined });
    expect(breaks).toEqual(['t.c → r']);
  });

  test.each([
    'SELECT id FROM mart.t',
    'SELECT id, NULL AS c FROM mart.t',
    'WITH a AS (SELECT *, 0 AS c FROM mart.t) SELECT id, c FROM a',
    'SELECT t.id, c FROM mart.t JOIN (SELECT 1 AS c) ON TRUE',
  ])('breaks nothing if the reader becomes "%s"', async (mended) => {
    const { breaks } = await edit({ t: before, r: 'SELECT id, c FROM mart.t' }, { t: after, r: mended });
    expect(breaks).toEqual([]);
  });

  test("breaks the table's own settings and post-operations", async () => {
    for (const [more, part] of [
      [{ descriptor: { partitionBy: 'DATE(c)' } }, 'partitionBy'],
      [{ descriptor: { clusterBy: ['id', 'c'] } }, 'clusterBy'],
      [{ descriptor: { uniqueKey: ['c'] } }, 'uniqueKey'],
    ]) {
      const { whole } = await edit({ t: relation('t', before, more) }, { t: relation('t', after, more) });
      expect(whole.breaks).toMatchObject([{ field: 'c', why: expect.stringContaining(part) }]);
    }
    const cleaned = (query) =>
      relation('t', '', { build: build(query, [], ['DELETE mart.t WHERE c IS NULL']) });
    expect((await edit({ t: cleaned(before) }, { t: cleaned(after) })).breaks).toEqual(['t.c → t']);
  });
});

test('a column that moves to another table of the same join breaks nothing', async () => {
  const actions = { t: WITH, other: OTHER, r: 'SELECT c FROM mart.t JOIN mart.other USING (id)' };
  const { breaks, changes } = await edit(actions, { t: WITHOUT, other: 'SELECT id, name, c FROM raw.other' });
  expect(breaks).toEqual([]);
  expect(changes).toEqual(
    expect.arrayContaining(['COLUMN_SOURCE_REMOVED r.c ← t.c', 'COLUMN_SOURCE_ADDED r.c ← other.c']),
  );
});

test('a name that would silently fall to the outer query breaks', async () => {
  const actions = {
    t: WITH,
    u: 'SELECT 1 AS c',
    r: 'SELECT * FROM mart.u WHERE c IN (SELECT c FROM mart.t)',
  };
  expect((await edit(actions, { t: WITHOUT })).breaks).toEqual(['t.c → r']);
});

test('a removed field breaks only those who name it, also through a STRUCT that is passed on whole', async () => {
  const { breaks } = await edit(
    {
      t: 'SELECT STRUCT(1 AS f, 2 AS g) AS s, [STRUCT(1 AS f, 2 AS g)] AS list',
      whole: 'SELECT s AS moved FROM mart.t',
      far: 'SELECT moved.f FROM mart.whole',
      sibling: 'SELECT s.g, s.* EXCEPT (g) FROM mart.t',
      unnests: 'SELECT f FROM mart.t, UNNEST(list)',
      indexes: 'SELECT list[0].f FROM mart.t',
    },
    { t: 'SELECT STRUCT(2 AS g, 3 AS h) AS s, [STRUCT(2 AS g)] AS list' },
  );
  expect(breaks).toEqual(['t.list.f → indexes', 't.list.f → unnests', 'whole.moved.f → far']);
});

describe('columns that are matched by position', () => {
  const sides = { a: 'SELECT 1 AS id, 2 AS c', b: 'SELECT 1 AS id, 2 AS c' };
  const combined = (operator) => ({ ...sides, r: `SELECT * FROM mart.a ${operator} SELECT * FROM mart.b` });

  test.each(['UNION ALL', 'EXCEPT DISTINCT', 'UNION ALL BY NAME'])(
    '%s breaks if one side changes',
    async (operator) => {
      expect((await edit(combined(operator), { b: 'SELECT 1 AS id' })).breaks).toEqual(['b.c → r']);
      expect((await edit(combined(operator), { b: 'SELECT 1 AS id, 2 AS c, 3 AS d' })).breaks).toEqual([
        'b.d → r',
      ]);
      expect((await edit(combined(operator), { a: 'SELECT 1 AS id', b: 'SELECT 1 AS id' })).breaks).toEqual(
        [],
      );
    },
  );

  test('a union that fills missing columns does not', async () => {
    const r = 'SELECT c FROM (SELECT * FROM mart.a FULL UNION ALL BY NAME SELECT * FROM mart.b)';
    expect((await edit({ ...sides, r }, { b: 'SELECT 1 AS id' })).breaks).toEqual([]);
  });

  test('a new order breaks only a union of stars', async () => {
    const named = 'SELECT id, c FROM mart.a UNION ALL SELECT id, c FROM mart.b';
    const { breaks } = await edit({ ...combined('UNION ALL'), named }, { b: 'SELECT 2 AS c, 1 AS id' });
    expect(breaks).toEqual(['b → r']);
  });

  test('an insert breaks', async () => {
    const r = operations('r', 'INSERT mart.a SELECT * FROM mart.b');
    expect((await edit({ ...sides, r }, { b: 'SELECT 1 AS id' })).breaks).toEqual(['b.c → r']);
  });
});

test('an added column breaks only where it makes a name ambiguous or double', async () => {
  const { breaks } = await edit(
    {
      t: WITH,
      other: OTHER,
      qualified: 'SELECT o.name FROM mart.t JOIN mart.other AS o USING (id)',
      bare: 'SELECT name FROM mart.t JOIN mart.other USING (id)',
      double: 'SELECT *, 1 AS name FROM mart.t',
    },
    { t: 'SELECT id, c, STRUCT(x AS f, y AS g) AS s, name FROM raw.source' },
  );
  expect(breaks).toEqual(['t.name → bare', 't.name → double']);
});

test('a reader that is edited to name a column that never was breaks, and an old fault does not count', async () => {
  const actions = { t: WITH, r: 'SELECT id FROM mart.t', faulty: 'SELECT nothing FROM mart.t' };
  const edits = { r: 'SELECT typo FROM mart.t', faulty: '\n\nSELECT id, nothing FROM mart.t' };
  expect((await edit(actions, edits)).breaks).toEqual(['t.typo → r']);
});

describe('a table that is no longer built', () => {
  const actions = { t: WITH, r: 'SELECT * FROM mart.t', further: 'SELECT c FROM mart.r' };

  test.each([
    ['removed', { t: undefined }],
    ['renamed', { t: relation('new_name', WITH) }],
    ['disabled', { t: relation('t', WITH, { disabled: true }) }],
  ])('breaks its readers if it is %s', async (_, edits) => {
    const { breaks, changes, unknown } = await edit(actions, edits);
    expect({ breaks, unknown }).toEqual({ breaks: ['t → r'], unknown: [] });
    expect(changes).toContain('TABLE_REMOVED t');
  });

  test('breaks nothing if it is declared instead, or if its readers go too', async () => {
    expect((await edit(actions, { t: declaration('t') })).breaks).toEqual([]);
    expect((await edit(actions, { t: undefined, r: undefined, further: undefined })).breaks).toEqual([]);
  });
});

test('a new type breaks the uses that BigQuery refuses, and is a doubt for the others', async () => {
  const actions = {
    t: 'SELECT 1 AS n, [1] AS list',
    numbers: 'SELECT 1 AS m',
    sums: 'SELECT SUM(n) AS total FROM mart.t',
    joins: 'SELECT 1 AS one FROM mart.t JOIN mart.numbers ON n = m',
    unites: 'SELECT n FROM mart.t UNION ALL SELECT m FROM mart.numbers',
    unnests: 'SELECT item FROM mart.t, UNNEST(list) AS item',
    passes: 'SELECT n FROM mart.t',
  };
  const { breaks, unknown, whole } = await edit(actions, { t: "SELECT 'a' AS n, 1 AS list" });
  expect(breaks).toEqual(['t.list → unnests', 't.n → joins', 't.n → sums', 't.n → unites']);
  expect(unknown).toEqual(['t.n → passes']);
  expect(whole.changes).toContainEqual(
    expect.objectContaining({ name: 't', field: 'n', from: 'INTEGER', to: 'STRING' }),
  );
  expect(await edit(actions, { t: 'SELECT 1.5 AS n, [1] AS list' })).toMatchObject({
    breaks: [],
    unknown: [],
  });
});

test('formatting, comments, order, case and aliases change nothing', async () => {
  const t = '-- Orders\nselect\n  struct(o.x as f, o.y as g) s,\n  o.C, o.id\nfrom `raw.source` o';
  const outcome = await edit({ t: WITH, r: 'SELECT c, s.f FROM mart.t' }, { t });
  expect(outcome).toMatchObject({ changes: [], breaks: [], unknown: [] });
});

test('lineage changes are listed by table and by column', async () => {
  const { changes } = await edit(
    { t: 'SELECT a AS n FROM raw.old' },
    { t: 'SELECT b AS n FROM raw.young WHERE ok' },
  );
  expect(changes.sort()).toEqual([
    'COLUMN_SOURCE_ADDED t ← young.ok',
    'COLUMN_SOURCE_ADDED t.n ← young.b',
    'COLUMN_SOURCE_REMOVED t.n ← old.a',
    'SOURCE_ADDED t ← young',
    'SOURCE_REMOVED t ← old',
  ]);
});

test('what cannot be traced is said to be unknown', async () => {
  const dynamic = operations('dynamic', 'EXECUTE IMMEDIATE (SELECT text FROM raw.queries)', {
    dependencies: ['t'],
  });
  expect(await edit({ t: WITH, dynamic }, { t: WITHOUT })).toMatchObject({
    breaks: [],
    unknown: ['t.c → dynamic'],
  });
  const unread = await edit({ t: WITH, r: 'SELECT c FROM mart.t' }, { t: 'SELECT id c d FROM FROM' });
  expect(unread).toMatchObject({ breaks: [], unknown: ['t → t'], changes: [] });
  const starred = await edit(
    { t: 'SELECT id, a + 1 AS c FROM raw.source' },
    { t: 'SELECT * FROM raw.source' },
  );
  expect(starred).toMatchObject({ breaks: [], unknown: ['t.c → t'] });
});

test('the stored columns of a table do not hide that its SQL drops one', async () => {
  const fields = [{ name: 'id' }, { name: 'c' }];
  const file = scratchFolder().save('all.json', {
    'shop-analytics.mart.t': fields,
    'shop-analytics.raw.source': fields,
  });
  const incremental = (query) => relation('t', query, { kind: 'INCREMENTAL_TABLE' });
  const r = 'SELECT c FROM mart.t';
  const { breaks, unknown } = await diff(
    project({ t: incremental('SELECT * FROM raw.source'), r }),
    project({ t: incremental('SELECT id FROM raw.source'), r }),
    { schemas: await GivenSchemas.read([file]) },
  );
  expect({ breaks, unknown }).toEqual({ breaks: ['t.c → r'], unknown: ['t.c → t'] });
});
