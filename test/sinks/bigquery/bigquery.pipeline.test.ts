import { expect, test } from 'vitest';
import { bigQuerySandbox, SETTINGS } from '../../support/bigquery.js';
import { deploy, eventually } from '../../support/deployment.js';
import { jobEvent, schema, table } from '../../support/events.js';

test('a destination that a person must mend waits and says why, and then accounts for each rejected row', async () => {
  const google = await bigQuerySandbox();
  const { serve, send, cli, json } = await deploy({
    google: google.connection,
    settings: { destinations: [{ ...SETTINGS, batchSeconds: 1 }] },
  });
  const findings = async (...flags) =>
    JSON.parse((await cli('doctor', '--json', ...flags)).stdout).findings.filter(({ area }) =>
      area.includes('warehouse'),
    );

  google.warehouse.addBucket('staging', 'EU');
  google.warehouse.badText = 'poison';
  const server = serve();
  const report = await send([
    jobEvent({ inputs: [table('a')], outputs: [table('b', schema('poison_1', 'poison_2'))] }),
  ]);
  expect(report).toMatchObject({ status: 'SUCCESS', objects: { entities: { created: 3 } } });
  await eventually(() =>
    expect(server.output.stderr).toContain('does not match BigQuery location US. Use a bucket in US'),
  );
  expect(await findings()).toContainEqual(
    expect.objectContaining({ check: 'staging bucket', status: 'failed' }),
  );

  google.warehouse.addBucket('staging', 'US');
  const { deadLetters } = await eventually(async () => {
    const listed = await json('dead-letters', 'list');
    expect(listed.deadLetters).toHaveLength(2);
    return listed;
  });
  expect(deadLetters.map(({ code, excerpt }) => [code, /poison_\d/.exec(excerpt)[0]]).sort()).toEqual([
    ['EXPORT_REFUSED', 'poison_1'],
    ['EXPORT_REFUSED', 'poison_2'],
  ]);
  const { exports } = await json('reports', '--destination', 'warehouse');
  expect(exports.flatMap(({ gaps }) => gaps)).toContainEqual(
    expect.objectContaining({ code: 'EXPORT_REFUSED', count: 2 }),
  );
  expect((await findings('--write')).at(-1)).toMatchObject({ check: 'load', status: 'ok' });
});
