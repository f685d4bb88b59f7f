import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { afterEach, describe, expect, it, vi } from 'vitest';
import graph from '../../../examples/compiled-graph.json';
import events from '../../../examples/load-orders.json';
import { readInputs } from '../../../src/app/cli/inputs.js';
import { UsageError } from '../../../src/runtime/errors.js';
import { readCompiledGraph } from '../../../src/sources/dataform/analysis/compiled-graph.js';
import { compileProject } from '../../../src/sources/dataform/compile-project.js';
import { scratchFolder } from '../../support/cli.js';

const printed = JSON.stringify(graph, null, 4);
const lines = (...values) => values.map((value) => JSON.stringify(value)).join('\n');
const readOne = async (path, options?) => (await readInputs([path], options))[0];
const readSaved = (content, name = 'input.json') => readOne(scratchFolder().save(name, content));

async function refusal(reading) {
  const error = await reading.catch((error) => error);
  expect(error).toBeInstanceOf(UsageError);
  return error.message;
}

afterEach(() => void vi.unstubAllEnvs());

describe('a file', () => {
  it.each([
    ['as printed', printed],
    ['on one line', JSON.stringify(graph)],
    ['with another key first', JSON.stringify({ added: 1, ...graph })],
    ['in UTF-16 with CRLF', Buffer.from(`\uFEFF${printed.replaceAll('\n', '\r\n')}`, 'utf16le')],
    ['compressed', gzipSync(printed)],
    [
      'among log lines',
      `\n> shop@1.0.0 compile\n[warn] old\n{"level":30}\n${printed}\n\x1b[91mnpm notice\x1b[0m\n`,
    ],
  ])('is a graph %s', async (_, content) => {
    expect((await readSaved(content)).reading).toEqual(readCompiledGraph(graph));
  });

  it('is a graph even under the name of a settings file', async () => {
    expect((await readSaved(printed, 'dataform.json')).reading).toEqual(readCompiledGraph(graph));
  });

  it('holds events, whatever keys they have', async () => {
    const lookalike = { tables: graph.tables, projectConfig: {}, ...events[0] };
    const { events: read } = await readSaved(`${lines(lookalike, events[1])}\n{"tables": [`);
    expect(read.map(({ origin }) => origin.split(', ')[1])).toEqual(['line 1', 'line 2', 'line 3']);
  });

  it('is refused wherever its graph is cut', async () => {
    for (const text of [printed, JSON.stringify(graph)])
      for (let length = 20; length < text.length; length += 499)
        expect(await refusal(readSaved(text.slice(0, length)))).toContain('is cut short or damaged');
  });

  it.each([
    [lines(graph, graph), 'several Dataform graphs'],
    [lines(events[0], graph), 'both events and a Dataform graph'],
  ])('is refused with more than a graph, case %#', async (content, message) => {
    expect(await refusal(readSaved(content))).toContain(message);
  });
});

describe('a folder', () => {
  /** A project whose own CLI is this script. */
  function project(script) {
    const folder = scratchFolder();
    folder.save('workflow_settings.yaml', 'defaultProject: from-yaml');
    const bin = join(folder.path, 'node_modules/.bin');
    mkdirSync(bin, { recursive: true });
    writeFileSync(join(bin, 'dataform'), `#!${process.execPath}\n${script}`, { mode: 0o755 });
    return { ...folder, bin };
  }
  const printing = (json, status = 0) =>
    `console.log(${JSON.stringify(JSON.stringify(json))}); process.exit(${status});`;
  const compilationOf = async (path, options?) => (await readOne(path, options)).reading.compilations[0];

  it('is compiled by its own CLI before that of the PATH, and names the repository', async () => {
    const { path } = project(
      `fs = require('fs'); fs.writeFileSync('args', process.argv.slice(2).join(' ')); ${printing(graph)}`,
    );
    vi.stubEnv('PATH', project('process.exit(9)').bin);
    expect((await readOne(path)).reading).toEqual(readCompiledGraph(graph, basename(path)));
    expect(readFileSync(join(path, 'args'), 'utf8')).toBe('compile --json');
    expect((await compilationOf(path, { repository: 'shop' })).environment.repository).toBe('shop');
  });

  it('is found by either settings file, of which the newer kind counts', async () => {
    const folder = scratchFolder();
    vi.stubEnv('PATH', project(printing({ projectConfig: {} })).bin);
    const json = folder.save('dataform.json', { defaultDatabase: 'from-json' });
    expect((await compilationOf(json)).defaultProject).toBe('from-json');
    const yaml = folder.save('workflow_settings.yaml', 'defaultProject: from-yaml');
    expect((await compilationOf(yaml)).defaultProject).toBe('from-yaml');
  });

  it('gives a broken compilation when the CLI prints a graph and fails', async () => {
    const { path } = project(
      printing({ ...graph, graphErrors: { compilationErrors: [{ message: 'No' }] } }, 1),
    );
    expect(await compilationOf(path)).toMatchObject({ isBroken: true, actions: { length: 8 } });
  });

  it('may give tens of megabytes', async () => {
    const { path } = project(`
      const table = (_, n) => ({ target: { schema: 's', name: 't' + n }, query: 'x'.repeat(100000) });
      console.log(JSON.stringify({ tables: Array.from({ length: 300 }, table) }));
      process.exit(0);`);
    expect((await compilationOf(path)).actions).toHaveLength(300);
  });

  it('is refused if it is no project, its settings are broken, or there is no CLI', async () => {
    const { path, save } = scratchFolder();
    vi.stubEnv('PATH', path);
    expect(await refusal(readOne(path))).toContain('is no Dataform project');
    const file = save('dataform.json', '{"defaultSchema": []}');
    expect(await refusal(readOne(path))).toBe(`Cannot read ${file}: defaultSchema must be text`);
    save('dataform.json', {});
    expect(await refusal(readOne(path))).toContain('Run: npm install --global @dataform/cli');
  });

  it.each([
    [`console.error('\\x1b[91mOut of luck\\x1b[0m'); process.exit(1)`, /Dataform said: Out of luck$/],
    ['process.exit(3)', /ended with status 3, and printed nothing/],
  ])('is refused when the CLI does %s', async (script, message) => {
    expect(await refusal(readOne(project(script).path))).toMatch(message);
  });

  it('is given up when the CLI hangs', async () => {
    const { path } = project('setInterval(() => {}, 1000)');
    expect(await refusal(compileProject(path, 200))).toContain('stopped after 0.2 seconds');
  });
});
