import fc from 'fast-check';
import { expect, test } from 'vitest';
import { tableChangesIn } from '../../src/sql/table-changes.js';

const changesIn = (sql) =>
  tableChangesIn(sql)
    .map(({ kind, table, from }) => `${kind} ${table.join('/')}${from ? ` from ${from.join('/')}` : ''}`)
    .sort();

test.each([
  ['drop table if exists s.a, "B c" cascade', ['DROP B c', 'DROP s/a']],
  ['DROP MATERIALIZED VIEW `p.d.v`; -- DROP TABLE b', ['DROP p/d/v']],
  ['CREATE OR REPLACE TRANSIENT TABLE s.a AS SELECT * FROM b', ['CREATE s/a']],
  ['CREATE TABLE IF NOT EXISTS a (id int); INSERT INTO a SELECT 1', ['CREATE IF MISSING a']],
  ['DROP TABLE a; CREATE TABLE IF NOT EXISTS a (id int)', ['CREATE a']],
  ['BEGIN; TRUNCATE a, b RESTART IDENTITY; INSERT INTO a SELECT 1; COMMIT;', ['TRUNCATE a', 'TRUNCATE b']],
  ['CREATE TABLE a AS SELECT 1; INSERT INTO b SELECT * FROM a; DROP TABLE a', ['DROP a']],
  ['DROP TABLE s.a; ALTER TABLE s.b RENAME TO a', ['DROP s/b', 'RENAME s/a from s/b']],
  ['ALTER TABLE stage.a RENAME TO mart.a', ['DROP stage/a', 'RENAME mart/a from stage/a']],
  ['RENAME TABLE a TO old, b TO a; DROP TABLE old', ['DROP b', 'DROP old', 'RENAME a from b']],
  ['RENAME TABLE a TO old, b TO a', ['CREATE old', 'DROP b', 'RENAME a from b']],
  ['RENAME TABLE a TO c, b TO a, c TO b', ['CREATE a', 'CREATE b', 'DROP c']],
])('%s', (sql, changes) => {
  expect(changesIn(sql)).toEqual(changes);
});

test.each([
  "INSERT INTO log VALUES ('x; DROP TABLE a')",
  'ALTER TABLE a DROP COLUMN b',
  'ALTER TABLE a RENAME COLUMN b TO c',
  'DROP INDEX a',
  'TRUNCATE TABLE a PARTITION (day = 1)',
  'CREATE TEMP TABLE a AS SELECT 1; DROP TABLE a',
  'DROP TABLE s.a; SELECT * INTO a FROM b',
  'DROP TABLE a SELECT * INTO a FROM b',
  'DROP TABLE a; CALL rebuild()',
  'BEGIN; DROP TABLE a; ROLLBACK',
  'IF done THEN SELECT 1; DROP TABLE a; END IF',
  'CREATE PROCEDURE p() BEGIN SELECT 1; DROP TABLE a; END',
  'DROP TABLE a; SELECT 1 {{ rest }}',
  "DROP TABLE a; SELECT 'cut off",
])('nothing is certain to change in: %s', (sql) => {
  expect(changesIn(sql)).toEqual([]);
});

test('a table is dropped exactly if the script leaves it missing', () => {
  const name = fc.constantFrom('a', 'b', 'c');
  const step = fc.tuple(fc.constantFrom('create', 'drop', 'rename'), name, name);
  const property = fc.property(fc.array(step, { maxLength: 8 }), (steps) => {
    const missing = new Set();
    const script = steps.map(([verb, table, other]) => {
      if (verb === 'create') missing.delete(table);
      else missing.add(table);
      if (verb !== 'rename') return `${verb} table ${table}`;
      missing.delete(other);
      return `alter table ${table} rename to ${other}`;
    });
    const dropped = changesIn(script.join(';')).filter((change) => change.startsWith('DROP'));
    expect(dropped).toEqual([...missing].sort().map((table) => `DROP ${table}`));
  });
  fc.assert(property, { seed: 15 });
});
