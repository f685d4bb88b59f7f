import { expect, test } from 'vitest';
import { loadConfig } from '../../../src/app/config/load.js';
import { task } from '../../support/catalog.js';
import { scratchFolder } from '../../support/cli.js';
import { PROJECT } from '../../support/dataform.js';
import { googleSandbox } from '../../support/google.js';
import { HISTORY } from '../../support/history.js';

const load = (google, ...configurations) => {
  const file = scratchFolder().save('tributary.yaml', {
    kafka: { brokers: '127.0.0.1:9' },
    redis: { url: 'redis://127.0.0.1:9' },
    connections: [google.connection],
    destinations: [{ name: 'file', type: 'OPENLINEAGE', file: 'events.ndjson' }],
    jobs: configurations.map((configuration, index) => ({
      name: `history-${index}`,
      type: 'BIGQUERY_HISTORY',
      configuration: { ...HISTORY, outputOptions: { dryRun: false }, ...configuration },
    })),
  });
  return loadConfig(file, {}, task.log);
};

test('a job needs a Google connection, and projects that no other live job reads', async () => {
  const google = await googleSandbox();
  await expect(load(google, { connectionName: 'other' })).rejects.toThrow(
    'names other, which is not a GOOGLE_CLOUD',
  );
  await expect(load(google, {}, {})).rejects.toThrow(`has ${PROJECT}, whose history history-0 reads already`);
  expect((await load(google, {}, { outputOptions: {} })).definitions).toHaveLength(2);
});

test('the doctor tells a readable project from an idle, a denied and a redacted one', async () => {
  const google = await googleSandbox();
  const projects = ['a-readable', 'b-idle', 'c-denied', 'd-redacted'];
  for (const project of ['a-readable', 'd-redacted']) google.addJob({ project, query: 'SELECT 1' });
  google.deny({ path: 'c-denied' });
  google.redactedProjects.add('d-redacted');

  const { sources } = await load(google, { projects });
  const area = sources
    .flatMap((source) => source.areas({}))
    .find(({ name }) => name.startsWith('BigQuery history'));
  const findings = [];
  for await (const finding of area.check(task)) findings.push(finding);
  expect(findings).toMatchObject([
    { check: 'jobs of a-readable', status: 'ok' },
    { status: 'warning', message: 'BigQuery lists no recent job' },
    { status: 'failed', remedy: expect.stringContaining('roles/bigquery.resourceViewer on c-denied') },
    { status: 'failed', message: expect.stringContaining('bigquery.jobs.listAll') },
  ]);
});
