import { copyFileSync, linkSync, readFileSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { checkPageFile } from '../../src/app/cli/commands/preview.js';
import { FileTransport } from '../../src/sinks/openlineage/file.js';
import { ROOT, scratchFolder, tributary } from '../support/cli.js';
import { endpoint } from '../support/export.js';

const EVENTS = join(ROOT, 'examples/events.json');

test('preview --html refuses to overwrite events, and writes again over its own page', async () => {
  const { path: cwd } = scratchFolder();
  copyFileSync(EVENTS, join(cwd, 'a.json'));
  expect(await tributary(['preview', '--html', 'a.json', EVENTS], { cwd })).toMatchObject({
    status: 2,
    stdout: '',
    stderr: expect.stringContaining('Cannot write a.json: it exists, and is not a page'),
  });
  expect(readFileSync(join(cwd, 'a.json'))).toEqual(readFileSync(EVENTS));

  const page = join(cwd, 'page.html');
  expect((await tributary(['preview', '--html', page, EVENTS])).status).toBe(0);
  await expect(checkPageFile(page, [EVENTS])).resolves.toBeUndefined();
  await expect(checkPageFile(page, [page])).rejects.toThrow('it is an input');
});

test("no page is written over an input by another name, a stranger's page or a folder", async () => {
  const { path, save } = scratchFolder();
  const input = save('events.json', '{}');
  symlinkSync(input, join(path, 'soft.html'));
  linkSync(input, join(path, 'hard.html'));
  for (const [file, words] of [
    [join(path, 'soft.html'), 'it is an input'],
    [join(path, 'hard.html'), 'it is an input'],
    [save('index.html', '<!doctype html><title>Tributary</title>Our notes'), 'is not a page'],
    [path, 'it is a folder'],
    [join(path, 'none/page.html'), 'no such file or directory'],
  ])
    await expect(checkPageFile(file, [input])).rejects.toThrow(words);
  await expect(checkPageFile(save('empty', ''), [input])).resolves.toBeUndefined();
});

test.each([
  'kafka:\n  brokers: a\n',
  '{"allowedJobNamespaces":["a"]}',
  '{\n"eventTime":1}',
  '[{"eventTime":1}]',
])('a destination appends nothing to %j', async (content) => {
  const path = scratchFolder().save('file', content);
  const transport = new FileTransport(path);
  await expect(transport.send([{ json: { eventTime: 1 } }])).rejects.toThrow('Cannot write to');
  expect(await transport.check()).toMatchObject({ status: 'failed' });
  expect(readFileSync(path, 'utf8')).toBe(content);
});

test('serve does not start with its configuration as the file of a destination', async () => {
  const { host } = new URL((await endpoint()).url);
  const file = scratchFolder().save('tributary.yaml', {
    kafka: { brokers: host },
    redis: { url: `redis://${host}` },
    jobs: [{ name: 'etl', type: 'OPENLINEAGE', configuration: { allowedJobNamespaces: ['etl'] } }],
    destinations: [{ name: 'copy', type: 'OPENLINEAGE', file: 'tributary.yaml' }],
  });
  const { status, stderr } = await tributary(['serve', '-c', file]);
  expect([status, stderr]).toEqual([2, expect.stringContaining('other than an event per line')]);
});
