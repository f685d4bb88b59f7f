import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { unknownKeys } from '../../src/app/config/validate.js';
import { DEFAULT_MAX_REMOVALS } from '../../src/engine/runs/cap.js';
import { GAPS } from '../../src/model/gaps.js';
import { OpenLineageConfiguration } from '../../src/sources/openlineage/events/settings.js';
import { codesIn, namesIn, preview } from '../support/catalog.js';
import { ROOT } from '../support/cli.js';
import { deploy } from '../support/deployment.js';
import { dataset, file, jobEvent, runEvent } from '../support/events.js';
import { crawl, forNamespace } from '../support/tenant.js';

const SPEC = readFileSync(join(ROOT, '../shared/spec/openlineage-job.txt'), 'utf8');
const [dryRun, live, full] = SPEC.match(/^\{$[^]*?^\}$/gm).map((text) => JSON.parse(text));
const { jobSystems } = JSON.parse(`{${SPEC.match(/^"jobSystems": \[$[^]*?^\]$/m)}}`);
const [namespace] = full.allowedJobNamespaces;

/** The example goes into a file of its own, as it is. */
async function deployExample(example) {
  const deployment = await deploy();
  const configuration = deployment.folder.save('job.json', example);
  deployment.configure({ job: { configuration }, connection: { name: 'blindata-prod' } });
  return deployment;
}

test('every key and code of the specification is known', () => {
  for (const example of [dryRun, live, full, { jobSystems }])
    expect(unknownKeys(OpenLineageConfiguration, example)).toEqual([]);
  const codes = SPEC.match(/\b[A-Z]+(?:_[A-Z]+)+\b/g).filter((word) => /NAMESPACE|SYSTEM_/.test(word));
  expect(new Set(codes).size).toBe(5);
  expect(codes.filter((code) => !(code in GAPS))).toEqual([]);
});

test('a missing key takes the default that the full example shows, but for two', () => {
  const defaults = OpenLineageConfiguration.parse(dryRun);
  for (const key of [
    'openLineageSystem',
    'processLayer',
    'namespaceMappings',
    'ignoredNamespaces',
    'includeIndirect',
    'quality',
    'limits',
  ]) {
    expect(defaults[key], key).toEqual(full[key]);
  }
  // The cap needs to know whether it was stated, so it applies that default itself.
  expect({ maxRemovalsPerRun: DEFAULT_MAX_REMOVALS, ...defaults.cleanup }).toEqual({
    ...full.cleanup,
    staleJobDays: undefined,
  });
  // With this and no `staleJobDays`, the catalog shows what is current with no setting.
  expect(defaults.lineageReplacement).toBe('AUTO');
});

test.each([
  ['dry run', dryRun, []],
  ['live', live, ['load']],
])('the %s example', async (_, example, jobs) => {
  const { produce, drain, reports, catalog } = await deployExample(example);
  await produce([runEvent({ namespace })]);
  await drain();
  expect(await reports()).toMatchObject([
    { dryRun: jobs.length === 0, status: 'SUCCESS', objects: { entities: { created: 1 } } },
  ]);
  expect(namesIn(await catalog()).jobs).toEqual(jobs);
});

test('the jobSystems example', async () => {
  const { catalog } = await preview(
    ['airflow-prod', namespace, 'other'].map((one) => runEvent({ namespace: one })),
    { allowedJobNamespaces: ['*'], jobSystems },
  );
  expect(catalog.systems.map(({ name, technology }) => `${name}, ${technology}`)).toEqual([
    'Airflow production, OpenLineage',
    'OpenLineage, OpenLineage',
    'ds-quality, GitHub',
  ]);
});

test('the full example', async () => {
  const { serve, send, blindata, catalog } = await deployExample(full);
  const warehouse = 'redshift://dwh.eu-west-1:5439';
  const exporting = (at, ...jobs) =>
    jobs.map((job) =>
      jobEvent({
        namespace,
        job,
        at,
        inputs: [dataset(warehouse, 'dev.public.orders')],
        outputs: [file(`out/${job}`)],
      }),
    );
  serve();
  expect(codesIn(await send(exporting(0, 'a', 'b')))).toContain('UNMAPPED_NAMESPACE');

  await crawl(blindata, forNamespace('Warehouse', warehouse), { 'public.orders': {} });
  expect((await send(exporting(10, 'a'))).status).toBe('SUCCESS');
  const filled = await catalog();
  expect(namesIn(filled)).toMatchObject({
    jobs: ['a'],
    datasets: ['a', 'orders'],
    tables: ['a > a', 'orders > a'],
  });
  expect(filled.systems).toContainEqual({ name: 'lake', subtype: 'DATABASE', technology: 'Amazon S3' });
});
