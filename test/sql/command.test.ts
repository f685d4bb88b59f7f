import { expect, test } from 'vitest';
import { scratchFolder, tributary } from '../support/cli.js';
import { analyze, SCHEMAS } from './support.js';

const DEFAULTS = ['--default-project', 'p', '--default-dataset', 'd'];

test('prints lineage for people, with a filter once', async () => {
  const input = 'SELECT a + b AS total, IF(c, a, 0) AS part FROM t WHERE id > 0;\nEXECUTE IMMEDIATE "x"';
  const { status, stdout } = await tributary(['sql', '-', ...DEFAULTS], { input });
  expect(status).toBe(0);
  expect(stdout).toBe(`Reads
  p.d.t

Result
  total           ←           p.d.t.a
                  ←           p.d.t.b
  part            ←           p.d.t.a
                  ← indirect  p.d.t.c
  (every column)  ← indirect  p.d.t.id

Problems
  standard input:2:1 DYNAMIC_SQL The SQL of this EXECUTE IMMEDIATE is not known before it runs, or is not valid
`);
});

test('prints as JSON what analyzeSql gives', async () => {
  const { save } = scratchFolder();
  const files = [save('q.sql', '\ufeffSELECT * FROM people'), '--schemas', save('s.json', SCHEMAS)];
  const { stdout } = await tributary(['sql', ...files, ...DEFAULTS, '--target', 'p.d.out', '--json']);
  expect(JSON.parse(stdout)).toEqual(analyze('SELECT * FROM people'));
});

test('exits with 1 on a syntax error', async () => {
  const { status, stdout } = await tributary(['sql', '-'], { input: 'SELECT (' });
  expect([status, stdout]).toEqual([1, expect.stringContaining('1:9 SYNTAX_ERROR')]);
});

test.each([
  [[{ name: 'a' }], 'the document must be an object'],
  [{ 'p.d.t': [{ type: 'STRING' }] }, 'name is required'],
  [{ 'd.t': [] }, 'd.t is not a full name'],
])('refuses the schemas %j', async (schemas, fault) => {
  const file = scratchFolder().save('s.json', schemas);
  const { status, stderr } = await tributary(['sql', '-', '--schemas', file], { input: 'SELECT 1' });
  expect([status, stderr]).toEqual([2, expect.stringContaining(fault)]);
});
