import { expect, test } from 'vitest';
import { markdownLines } from '../../../src/app/diff/wording.js';
import { readCompiledGraph } from '../../../src/sources/dataform/analysis/compiled-graph.js';
import { scratchFolder, tributary } from '../../support/cli.js';
import { graphOf } from '../../support/dataform.js';
import { diff } from './support.js';

const R = 'SELECT c FROM mart.t';

test('the command needs no service, and its status says whether a reader breaks', async () => {
  const { path, save } = scratchFolder();
  save('tributary.yaml', 'not: [a configuration');
  save('base.json', graphOf({ t: 'SELECT 1 AS id, 2 AS c', r: R }));
  save('head.json', graphOf({ t: 'SELECT 1 AS id', r: R }));
  const run = (...args) => tributary(['diff', '--base', 'base.json', '--head', ...args], { cwd: path });

  const broken = await run('head.json', '--json');
  expect(broken.status).toBe(1);
  expect(JSON.parse(broken.stdout)).toMatchObject({
    changes: [{ change: 'COLUMN_REMOVED', schema: 'mart', name: 't', field: 'c' }],
    breaks: [{ schema: 'mart', name: 't', field: 'c', reader: 'shop-analytics.mart.r' }],
    context: 'NONE',
  });
  expect(await run('base.json')).toMatchObject({
    status: 0,
    stdout: expect.stringContaining('No table, column'),
  });
  save('junk.json', { no: 'event' });
  expect(await run('base.json', '--input', 'junk.json')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('No event in junk.json was accepted'),
  });
  expect(await run('typo.json')).toMatchObject({
    status: 2,
    stderr: expect.stringContaining('no file or folder typo.json'),
  });
});

const compiled = (tables, errors = []) => {
  const graph = graphOf(tables);
  for (const table of graph.tables) table.fileName = `definitions/${table.target.name}.sqlx`;
  const compilationErrors = errors.map(([name, message]) => ({
    fileName: name ? `definitions/${name}.sqlx` : 'index.js',
    message,
  }));
  return { name: 'a graph', reading: readCompiledGraph({ ...graph, graphErrors: { compilationErrors } }) };
};

test('a file that stops compiling breaks, and its table is not taken for removed', async () => {
  const base = compiled({ t: 'SELECT 1 AS c', r: R });
  const outcome = await diff(base, compiled({ r: R }, [['t', 'Unexpected token']]));
  expect(outcome).toMatchObject({ changes: [], breaks: ['t → t'] });
});

test('a ref to a removed table breaks its action once', async () => {
  const errors = [
    [undefined, 'Could not resolve "t"'],
    ['r', 'Missing dependency detected: Action "mart.r" depends on "{"name":"t"}" which does not exist'],
  ];
  const outcome = await diff(
    compiled({ t: 'SELECT 1 AS c', r: R }),
    compiled({ r: 'SELECT c FROM ' }, errors),
  );
  expect(outcome).toMatchObject({ changes: ['TABLE_REMOVED t'], breaks: ['t → r'], unknown: [] });
});

test('an error that the base has too is no break', async () => {
  const failing = (folder) =>
    compiled({ t: 'SELECT 1 AS c' }, [['old', `Cannot find module '/${folder}/includes/a.js'`]]);
  const { breaks, unknown } = await diff(failing('one'), failing('other'));
  expect([breaks.length, unknown.length]).toEqual([0, 1]);
});

const commentOn = (breaks, changes = []) =>
  markdownLines({ breaks, changes, unknown: [], exposures: [], context: 'NONE' }).join('\n');
const effect = (reader, why = 'It reads the table.') => ({
  schema: 's',
  name: 't',
  reader,
  readerType: 'JOB',
  why,
});

test('in Markdown, a name stays text', () => {
  const comment = commentOn([effect('``@team <img src=x>\n/close [a](b)', 'It does not compile: see @team')]);
  expect(comment).toContain(
    '- `s.t`, job ``` ``@team <img src=x> /close [a](b) ```: `It does not compile: see @team`\n',
  );
});

test('tables of one name in two projects are told apart', () => {
  const change = (change, fullName) => ({ change, schema: 's', name: 't', fullName });
  const comment = commentOn([], [change('TABLE_ADDED', 'dev.s.t'), change('TABLE_REMOVED', 'prod.s.t')]);
  expect(comment).toContain('- added table `dev.s.t`\n- removed table `prod.s.t`');
});

test('a reader that breaks is not also counted as one that cannot be judged', () => {
  const unknown = [effect('broken'), effect('other')];
  const [title] = markdownLines({
    breaks: [effect('broken')],
    unknown,
    changes: [],
    exposures: [],
    context: 'NONE',
  });
  expect(title).toContain('1 reader breaks. 1 cannot be judged.');
});

test('a long comment is cut to fit, keeps each section, and counts what it leaves out', () => {
  const breaks = Array.from({ length: 3000 }, (_, index) => effect(`é${index}`.repeat(9)));
  const comment = commentOn(breaks, [{ change: 'TABLE_REMOVED', schema: 's', name: 't' }]);
  expect(Buffer.byteLength(comment)).toBeLessThan(65_536);
  expect(comment).toContain('3000 readers break');
  expect(comment).toContain(`and ${3000 - comment.match(/, job /g).length} more`);
  expect(comment).toContain('removed table `s.t`');
});
