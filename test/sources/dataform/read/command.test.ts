import { existsSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { parse } from 'yaml';
import { start, tributary } from '../../../support/cli.js';
import { googleSandbox, PROJECT } from '../../../support/google.js';
import { graphOf, NOW, outline } from './graphs.js';

test('sandbox serves compiled graphs through the connection that it prints, and takes its key away', async () => {
  const google = await googleSandbox();
  const file = google.folder.save('sales.json', graphOf());
  const sandbox = start(['sandbox', '--port', '0', '--dataform', file]);
  await vi.waitFor(() => expect(sandbox.output.stdout).toContain(`${PROJECT}/europe-west3/sales`), 30_000);
  const [, connection] = parse(sandbox.output.stdout.split('\n\n')[1]).connections;
  const reading = await google.reader({}, { google: google.client(connection) }).readDataform(NOW, new Map());
  expect(outline(reading)).toEqual(['sales/production: orders']);
  expect([(await sandbox.stop()).status, existsSync(connection.keyFile)]).toEqual([0, false]);
});

test('sandbox ends, and says why, if a file is no graph or the port is taken', async () => {
  const google = await googleSandbox();
  const { port } = new URL(google.url);
  const refusals = await Promise.all([
    tributary(['sandbox', '--port', '0', '--dataform', google.connection.keyFile]),
    tributary(['sandbox', '--port', '0', '--google-port', port]),
  ]);
  expect(refusals).toMatchObject([
    { status: 2, stderr: expect.stringContaining('key.json is not the output of dataform compile --json') },
    { status: 2, stderr: expect.stringContaining(`Cannot listen on port ${port}`) },
  ]);
});
