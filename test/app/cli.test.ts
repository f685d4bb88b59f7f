import { gzipSync } from 'node:zlib';
import { expect, test } from 'vitest';
import { GAPS } from '../../src/model/gaps.js';
import { ROOT, scratchFolder, start, tributary } from '../support/cli.js';
import { eventually } from '../support/deployment.js';
import { runEvent, table } from '../support/events.js';
import { clientOf } from '../support/tenant.js';

const event = JSON.stringify(runEvent({ inputs: [table('café')] }));

test('preview shows the example to people', async () => {
  const { status, stdout } = await tributary(
    ['preview', 'examples/events.json', '--job', 'examples/job.json'],
    { cwd: ROOT },
  );
  expect(status).toBe(0);
  expect(stdout).toContain('sales.paid_orders:total → lake.finance.daily_revenue:revenue');
  expect(stdout).toContain('SUCCESS  examples/events.json (dry run: nothing was written)');
});

test('preview names a broken line, says what to do, and keeps control characters from the terminal', async () => {
  const input = [event, '', '{"eventTime":', JSON.stringify(runEvent({ job: '\x1b[2J' }))].join('\n');
  const { status, stdout } = await tributary(['preview', '-'], { input });
  expect(status).toBe(0);
  expect(stdout).toContain('3 read, 2 accepted, 1 rejected');
  expect(stdout).toContain('standard input, line 3');
  expect(stdout).toContain(`What to do: ${GAPS.INVALID_JSON.remedy}`);
  expect(stdout).not.toContain('\x1b');
});

test('preview reads a file however it was saved, each as one run', async () => {
  const { save } = scratchFolder();
  const utf16 = Buffer.from(`\uFEFF${event}\r\n`, 'utf16le');
  const files = [
    `\uFEFF[${event}]`,
    utf16,
    Buffer.from(utf16).swap16(),
    gzipSync(event),
    event.normalize('NFD'),
    `${event}\r`,
  ].map((content, index) => save(`${index}`, content));
  const { reports, catalog } = JSON.parse((await tributary(['preview', ...files, '--json'])).stdout);
  expect(reports.map(({ events }) => events.accepted)).toEqual(Array(6).fill(1));
  expect(catalog.entities.map(({ name }) => name)).toEqual(['load', 'café']);
});

test.each([
  [['preview'], 'Give preview an event file, a Dataform project, or --topic'],
  [['preview', 'nowhere.json'], 'Cannot read nowhere.json: there is no such file'],
  [['preview', 'empty.json'], 'There is no event in empty.json'],
  [
    ['preview', '-', '--job', 'job.json'],
    'Configuration cannot be parsed: allowedJobNamespaces is required (job.json)',
  ],
  [['serve'], 'Cannot read tributary.yaml'],
  [['serve', '--roles', 'merge,mrge'], 'The roles are receive'],
  [['reports', '--last', 'many'], 'must be a whole number'],
  [['frobnicate'], "unknown command 'frobnicate'"],
])('%j exits with 2', async (args, words) => {
  const { path, save } = scratchFolder();
  save('empty.json', '\n');
  save('job.json', {});
  expect(await tributary(args, { cwd: path })).toMatchObject({
    status: 2,
    stdout: '',
    stderr: expect.stringContaining(words),
  });
});

test('sandbox says how to reach it, and stops on SIGTERM', async () => {
  const sandbox = start(['sandbox', '--port', '0', '--json']);
  const { url, tenant, user, apiKey } = await eventually(() => JSON.parse(sandbox.output.stdout));
  expect(await clientOf(url, { tenant, user, apiKey }).systems.create({ name: 'a' })).toMatchObject({
    name: 'a',
  });
  expect((await sandbox.stop()).status).toBe(0);
});

test('preview assumes that a mapped System exists', async () => {
  const job = scratchFolder().save('job.json', {
    allowedJobNamespaces: ['etl'],
    namespaceMappings: [{ match: 'postgres://*', systemName: 'Shop' }],
  });
  const { reports, catalog } = JSON.parse(
    (await tributary(['preview', '-', '--job', job, '--json'], { input: event })).stdout,
  );
  expect([reports[0].status, catalog.entities.at(-1).system]).toEqual(['SUCCESS', 'Shop']);
});
