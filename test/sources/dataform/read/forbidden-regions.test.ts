import { expect, test } from 'vitest';
import { isLocationForbidden, errorOf } from '../../../../src/clients/google/errors.js';
import { GoogleConnection } from '../../../../src/clients/google/settings.js';
import { fromMillis } from '../../../../src/model/time.js';
import { collect } from '../../../../src/sinks/blindata/client/blindata.js';
import { checkGoogle } from '../../../../src/sources/dataform/doctor.js';
import { crawling, dataformDefinition, graphOf, moveClock } from '../../../support/dataform.js';
import { problemsIn } from '../../../support/doctor.js';
import { googleSandbox, PROJECT } from '../../../support/google.js';
import { crawl, gapsOf, outline } from './graphs.js';

const FAR = 'us-central1';

async function twoRegions() {
  const google = await googleSandbox();
  const add = (id, location?) =>
    google.addRepository({ id, location, project: PROJECT, graph: graphOf({ [id]: 'SELECT 1 AS id' }) });
  add('near');
  add('far', FAR);
  const doctor = async (job = {}) => {
    const definition = dataformDefinition({ connectionName: 'google-cloud', projects: [PROJECT], ...job });
    const connection = GoogleConnection.parse(google.connection);
    return problemsIn(await collect(checkGoogle(connection, [definition], google.task)));
  };
  return { google, add, doctor };
}

test('a discovered region that a policy forbids is skipped, by the crawl and by the doctor', async () => {
  const { google, doctor } = await twoRegions();
  google.forbid({ location: FAR });
  const reading = await crawl(google);
  expect(outline(reading)).toEqual(['near/production: near']);
  expect(reading).toMatchObject({
    gaps: [],
    blindSpots: [],
    skipped: [{ reason: 'FORBIDDEN_LOCATION', repository: `${PROJECT}/${FAR}` }],
  });
  expect(await doctor()).toEqual([]);
});

test.each([
  ['is forbidden and named', (google) => google.forbid({ location: FAR }), { locations: [FAR] }, /policy/],
  ['lacks a permission', (google) => google.deny({ path: FAR }), {}, /dataform.viewer/],
])('a region that %s is still a gap', async (_, arrange, job, remedy) => {
  const { google, doctor } = await twoRegions();
  arrange(google);
  const reading = await crawl(google, job);
  expect([gapsOf(reading), reading.blindSpots.length]).toEqual([
    [`LOCATION_UNREADABLE ${PROJECT}/${FAR}`],
    1,
  ]);
  expect(await doctor(job)).toEqual([expect.stringMatching(remedy)]);
});

test("the policy is recognized behind the general reason of Google's older format", () => {
  const error = { errors: [{ reason: 'forbidden' }], details: [{}, { reason: 'LOCATION_POLICY_VIOLATED' }] };
  const answer = { status: 403, headers: new Headers(), data: { error } };
  expect(isLocationForbidden(errorOf('Dataform', answer, 0))).toBe(true);
});

test('cleanup goes on elsewhere, and spares what was crawled in a region before it was forbidden', async () => {
  const { google, add } = await twoRegions();
  const { crawlFrom } = crawling({
    cleanupOptions: { daysFromLastUpdate: 30, physicalEntitiesDeletionEnabled: true },
  });
  const read = () => google.reader().readDataform(fromMillis(Date.now()), new Map());
  const deleted = add('deleted');
  const before = await read();
  await crawlFrom({ readDataform: async () => before });
  google.removeRepository(deleted);
  google.forbid({ location: FAR });
  const after = await read();
  moveClock(31);
  const { report } = await crawlFrom({ readDataform: async () => after });
  expect(report.crawl.cleanupSkipped).toBeUndefined();
  expect(report.removals.map(({ ref }) => ref.name.split('.').at(-1))).toEqual(['deleted']);
});
