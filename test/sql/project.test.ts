import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { SqlProject } from '../../src/sql/project.js';
import { codesOf, edgesOf, fields, listed } from './support.js';

const action = (name, sql, more = {}) => ({
  target: `p.d.${name}`,
  scripts: [sql].flat(),
  defaultProject: 'p',
  ...more,
});
const table = (name, query, more?) => action(name, `CREATE OR REPLACE TABLE d.${name} AS ${query}`, more);
const declaration = (name, columns) => action(name, [], { documentedColumns: listed(columns) });

/** The lineage by the name of the action, and how many traces it took. */
function finish(project, schemas = {}) {
  const steps = project.analyze(schemas);
  for (let traces = 0; ; traces++) {
    const { done, value } = steps.next();
    if (done)
      return { traces, ...Object.fromEntries([...value].map(([{ target }, one]) => [target.slice(4), one])) };
  }
}
const analyze = (actions, schemas?) => finish(new SqlProject(actions), schemas);
const outcome = (lineage) => [...edgesOf(lineage), ...codesOf(lineage).map((code) => `!${code}`)].join(' ');

describe('a routine of another action', () => {
  const lookUp = action('f', 'CREATE FUNCTION d.f(k INT64) AS ((SELECT mail FROM d.src WHERE id = k))');

  test('gives its caller the lineage and the reads, and its own action none', () => {
    const { out, f } = analyze([table('out', 'SELECT d.f(n) AS m FROM d.orders'), lookUp]);
    expect([outcome(out), out.reads]).toEqual(['src.mail>m', ['p.d.orders', 'p.d.src']]);
    expect([f.reads, f.writes, f.routines]).toEqual([[], [], ['p.d.f']]);
  });

  test("does not see the caller's variables", () => {
    const caller = action('out', "DECLARE mail DEFAULT 'x'; CREATE TABLE d.out AS SELECT d.f(1) AS m");
    expect(outcome(analyze([caller, lookUp]).out)).toBe('src.mail>m');
  });

  test('may be a table function, over a table that a later action builds', () => {
    const { out } = analyze([
      table('out', 'SELECT * FROM d.f(1)'),
      action('f', 'CREATE TABLE FUNCTION d.f(k INT64) AS SELECT * FROM d.mid WHERE a > k'),
      table('mid', 'SELECT a FROM d.src'),
    ]);
    expect(outcome(out)).toBe('mid.a>a');
  });

  test('has its problems placed at the call', () => {
    const { out } = analyze([
      action('f', `${' '.repeat(99)}CREATE PROCEDURE d.f() BEGIN INSERT d.x SELECT 1; INSERT (; END`),
      action('out', 'SELECT 1;\nCALL d.f()'),
    ]);
    expect(out.problems.map(({ code, line, column }) => [code, line, column])).toEqual([
      ['UNKNOWN_SCHEMA', 2, 6],
      ['OPAQUE_ROUTINE', 2, 6],
    ]);
  });

  test("is taken from the caller's environment, and is a gap if two definitions compete there", () => {
    const defining = (name, column, environment) =>
      action(name, `CREATE FUNCTION d.f() AS ((SELECT ${column} FROM d.src))`, { environment });
    const caller = table('out', 'SELECT d.f() AS m', { environment: 'prod' });
    const actions = [defining('f1', 'a', 'dev'), defining('f2', 'b', 'prod'), caller];
    expect(outcome(analyze(actions).out)).toBe('src.b>m');
    expect(outcome(analyze([...actions, defining('f3', 'c', 'prod')]).out)).toBe('!OPAQUE_ROUTINE');
  });

  test('may call back without end, and the rest is still traced', () => {
    const { out } = analyze([
      action('f', 'CREATE PROCEDURE d.f() BEGIN CALL d.g(); END'),
      action('g', 'CREATE PROCEDURE d.g() BEGIN INSERT d.out (x) SELECT a FROM d.src; CALL d.f(); END'),
      action('out', 'CALL d.f()'),
    ]);
    expect(outcome(out)).toBe('src.a>x !OPAQUE_ROUTINE');
  });

  test('that is unknown hides tables only in its own statement', () => {
    const { out } = analyze([action('out', 'CREATE TABLE d.out AS SELECT a FROM d.src; CALL ops.log()')]);
    expect(out.statements.map(({ writes, hidesTables }) => [[...writes], hidesTables])).toEqual([
      [['p.d.out'], false],
      [[], true],
    ]);
  });
});

describe('what the project shows of a table with no schema', () => {
  const joined = table('out', 'SELECT x FROM d.src, d.other');

  test.each([
    ['a qualified use', table('more', 'SELECT s.x FROM d.src s, d.third')],
    ['a use of the table alone', table('more', 'SELECT 1 AS one FROM d.src WHERE x > 0')],
    ['a documented column', declaration('src', 'x')],
    [
      'a procedure that nothing calls',
      action('f', 'CREATE PROCEDURE d.f() BEGIN DELETE d.src WHERE x = 1; END'),
    ],
  ])('settles a name in another action: %s', (_, evidence) => {
    expect(outcome(analyze([joined]).out)).toBe('!AMBIGUOUS_COLUMN');
    expect(outcome(analyze([joined, evidence]).out)).toBe('src.x>x');
  });

  test('settles nothing if both tables are shown to have the name, or only the outer one', () => {
    const shown = [declaration('src', 'x'), declaration('other', 'x')];
    expect(outcome(analyze([joined, ...shown]).out)).toBe('!AMBIGUOUS_COLUMN');
    const nested = table('out', 'SELECT (SELECT MAX(x) FROM d.third) AS m FROM d.src');
    expect(outcome(analyze([nested, ...shown]).out)).toBe('!AMBIGUOUS_COLUMN');
  });

  test('gives a star those columns, and never becomes the whole schema', () => {
    const { out, next } = analyze([
      declaration('src', 'x secret'),
      table('out', 'SELECT * EXCEPT (secret) FROM d.src'),
      table('next', 'SELECT x, o.y FROM d.out o, d.other'),
    ]);
    expect([outcome(out), out.outputs]).toEqual(['src.x>x !UNKNOWN_SCHEMA', {}]);
    expect(outcome(next)).toBe('out.x>next:x out.y>next:y');
  });

  test('makes a column hide a variable, as in BigQuery', () => {
    const script = action('out', 'DECLARE x INT64; CREATE TABLE d.out AS SELECT x FROM d.src');
    expect(outcome(analyze([script]).out)).toBe('');
    expect(outcome(analyze([script, declaration('src', 'x')]).out)).toBe('src.x>x');
  });

  test('holds for the original of a copied column', () => {
    const { out } = analyze([
      table('out', 'SELECT (SELECT MAX(k) FROM UNNEST(pairs)) AS m FROM d.src'),
      table('copy', 'SELECT pairs AS list FROM d.src', { documentedColumns: ['list.k'] }),
    ]);
    expect(outcome(out)).toBe('src.pairs.k>m');
  });

  test('is all the fields of a STRUCT only if an assignment shows how many there are', () => {
    const reader = [
      table('out', 'SELECT (SELECT MAX(n) FROM UNNEST(pairs)) AS m FROM d.src'),
      declaration('src', 'pairs.k pairs.v'),
    ];
    const assigning = (values) => action('fix', `UPDATE d.src SET pairs = [STRUCT(${values})] WHERE TRUE`);
    expect(outcome(analyze(reader).out)).toBe('!AMBIGUOUS_COLUMN');
    expect(outcome(analyze([...reader, assigning('1, 2, 3')]).out)).toBe('!AMBIGUOUS_COLUMN');
    expect(outcome(analyze([...reader, assigning('1, 2')]).out)).toBe('src.n>m');
  });
});

describe('the columns that readers see', () => {
  const reader = table('out', 'SELECT * FROM d.mid');
  const stored = { 'p.d.mid': fields('old s{k}') };

  test('are those of the SQL, with the stored types', () => {
    const { out, mid } = analyze([reader, table('mid', 'SELECT old AS renamed, s FROM d.src')], stored);
    expect(outcome(out)).toBe('mid.renamed>renamed mid.s>s');
    expect(mid.outputs).toEqual({ 'p.d.mid': [{ name: 'renamed' }, ...fields('s{k}')] });
  });

  test('include the other stored ones of an incremental table', () => {
    const mid = table('mid', 'SELECT s FROM d.src', { isIncremental: true });
    expect(outcome(analyze([reader, mid], stored).out)).toBe('mid.old>old mid.s>s');
  });

  test('are the stored ones if the SQL does not tell', () => {
    expect(outcome(analyze([reader, table('mid', 'SELECT * FROM d.src')], stored).out)).toBe(
      'mid.old>old mid.s>s',
    );
  });

  test('follow an ALTER TABLE in another action, and so do the edges of the builder', () => {
    const { out, mid } = analyze([
      reader,
      table('mid', 'SELECT a, b FROM d.src'),
      action('fix', 'ALTER TABLE d.mid DROP COLUMN a; ALTER TABLE d.mid RENAME COLUMN b TO c'),
    ]);
    expect([outcome(mid), outcome(out)]).toEqual(['src.b>mid:c', 'mid.c>c']);
  });

  test('are renamed in the lineage of the actions that read or wrote them before the ALTER TABLE', () => {
    const { out, more } = analyze([
      table('mid', 'SELECT a FROM d.src'),
      action('more', 'INSERT d.mid (a) SELECT x FROM d.other'),
      table('out', 'SELECT a FROM d.mid WHERE a > 0'),
      action('fix', 'ALTER TABLE d.mid RENAME COLUMN a TO c', { dependencies: ['p.d.out', 'p.d.more'] }),
    ]);
    expect([outcome(more), outcome(out), out.rowUses[0].from.column]).toEqual([
      'other.x>mid:c',
      'mid.c>a',
      'c',
    ]);
  });

  test('are those of a table that is built under another name and then renamed', () => {
    const swap = 'CREATE TABLE d.draft AS SELECT a FROM d.src WHERE b > 0; ALTER TABLE d.draft RENAME TO mid';
    const { out, mid } = analyze([reader, action('mid', swap)]);
    expect([outcome(mid), mid.reads, mid.writes]).toEqual(['src.a>mid:a', ['p.d.src'], ['p.d.mid']]);
    expect([mid.rowUses.map((use) => use.table), outcome(out)]).toEqual([['p.d.mid'], 'mid.a>a']);
  });

  test('are known for tables that only dynamic SQL names', () => {
    const { out, copy } = analyze([
      reader,
      action('copy', "CALL d.f('d.first', 'd.mid')"),
      action(
        'f',
        `CREATE PROCEDURE d.f(src STRING, dst STRING) BEGIN
        EXECUTE IMMEDIATE FORMAT('CREATE TABLE %s AS SELECT * FROM %s', dst, src); END`,
      ),
      table('first', 'SELECT a FROM d.src'),
    ]);
    expect([outcome(copy), outcome(out)]).toEqual(['first.a>mid:a', 'mid.a>a']);
  });

  test('are those before the ALTER TABLE for an action that it waits for', () => {
    const fix = action('fix', 'ALTER TABLE d.mid DROP COLUMN a', { dependencies: ['p.d.out'] });
    expect(outcome(analyze([reader, table('mid', 'SELECT a, b FROM d.src'), fix]).out)).toBe(
      'mid.a>a mid.b>b',
    );
  });
});

test('a prediction comes from the features of a model that another action trains', () => {
  const { out, m } = analyze([
    table('out', 'SELECT * EXCEPT (a, y) FROM ML.PREDICT(MODEL d.m, (SELECT id, a, y FROM d.fresh))', {
      dependencies: ['p.d.m'],
    }),
    action(
      'm',
      "CREATE MODEL d.m OPTIONS (model_type = 'linear_reg', input_label_cols = ['y']) AS SELECT a, y FROM d.src",
    ),
  ]);
  expect([outcome(m), m.writes, m.models]).toEqual(['src.a>m:a src.y>m:y', ['p.d.m'], ['p.d.m']]);
  expect([outcome(out), out.reads]).toEqual(['fresh.a>predicted_y fresh.id>id', ['p.d.fresh', 'p.d.m']]);
});

describe('the work', () => {
  const chain = Array.from({ length: 3000 }, (_, n) => table(`t${n + 1}`, `SELECT * FROM d.t${n}`)).reverse();

  test('is one trace for each action, and none again until a schema changes', () => {
    const project = new SqlProject([...chain, table('out', 'SELECT * FROM d.late')]);
    const first = finish(project, { 'p.d.t0': fields('a') });
    expect([first.traces, outcome(first.t3000)]).toEqual([3001, 't2999.a>t3000:a']);
    const second = finish(project, { 'p.d.t0': fields('a'), 'p.d.late': fields('b') });
    expect([second.traces, outcome(second.out)]).toEqual([1, 'late.b>b']);
  });

  test('starts from the tables that the text names', () => {
    const one = table(
      'out',
      'WITH w AS (FROM d.src s, s.items) SELECT 1 FROM w, sales.sales, d.INFORMATION_SCHEMA.TABLES',
    );
    expect(new SqlProject([one]).tablesNamedBy(one)).toEqual(['p.d.out', 'p.d.src', 'p.sales.sales']);
  });

  test('goes on after a fault in one action', () => {
    const { bad, out } = analyze([table('bad', 'FROM d.odd'), table('out', 'SELECT a FROM d.src')], {
      'p.d.odd': [null],
    });
    expect([outcome(bad), outcome(out)]).toEqual(['!LIMIT_EXCEEDED', 'src.a>a']);
  });

  test('gives the same lineage for any order of the actions', () => {
    const actions = [
      table('a', 'SELECT x, tag FROM d.src, UNNEST(tags) tag'),
      table('b', 'SELECT *, UPPER(tags[0]) AS top FROM d.src'),
      table('c', 'SELECT top, d.f(z) AS m FROM d.b, d.other o WHERE o.z > 0'),
      table('e', 'SELECT * FROM d.a'),
      table('g', 'SELECT * FROM d.b'),
      action('f', 'CREATE FUNCTION d.f(k INT64) AS (k + (SELECT MAX(x) FROM d.a))'),
    ];
    const outcomes = (list) => {
      const all = analyze(list);
      return ['a', 'b', 'c', 'e', 'g'].map((name) => outcome(all[name]));
    };
    const expected = outcomes(actions);
    expect(expected[2]).toBe('a.x>c:m b.top>c:top other.z>c:m');
    const orders = fc.shuffledSubarray(actions, { minLength: actions.length });
    fc.assert(
      fc.property(orders, (list) => {
        expect(outcomes(list)).toEqual(expected);
      }),
      { seed: 16, numRuns: 50 },
    );
  });
});
