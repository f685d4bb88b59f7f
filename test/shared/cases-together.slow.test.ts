/** Many cases pass through one deployment at once, because a deployment costs far more time than a case does. */
import { expect, test } from 'vitest';
import { namesIn, previewBatches, withoutGone } from '../support/catalog.js';
import { deploy } from '../support/deployment.js';
import { casesOf, essentialsOf, isOfEvents } from './cases.js';

/** Gives the case a job namespace and hosts of its own, so that it shares no job or table with another. */
function isolated({ name, job, batches }, index) {
  const definition = `case-${index}`;
  const text = JSON.stringify({ job, batches })
    .replaceAll('"etl"', `"${definition}"`)
    .replaceAll('.internal:', `.${definition}.internal:`);
  return { name, definition, ...JSON.parse(text) };
}

const sorted = (objects) => objects.map((object) => JSON.stringify(object)).sort();

test('the current, producers and safe cases give through Kafka what preview gives', async () => {
  const cases = ['current', 'producers', 'safe'].flatMap(casesOf).filter(isOfEvents).map(isolated);
  const { serve, submit, reportOf, catalog } = await deploy({
    jobs: Object.fromEntries(cases.map(({ definition, job }) => [definition, job])),
    job: { topics: [], removalGraceSeconds: 0 },
  });
  serve();

  // A case's next batch is sent only once its last has a report, as with preview.
  const reports = new Map(cases.map(({ name }) => [name, []]));
  for (let round = 0; cases.some(({ batches }) => batches[round]); round += 1) {
    const sent = new Map();
    for (const { name, definition, batches } of cases)
      if (batches[round]) sent.set(name, await submit(batches[round], definition));
    for (const [name, id] of sent) reports.get(name).push(await reportOf(id));
  }

  const previews = [];
  for (const { name, job, batches } of cases) {
    const previewed = await previewBatches(batches, job);
    expect(reports.get(name).map(essentialsOf), name).toEqual(previewed.reports.map(essentialsOf));
    previews.push(previewed);
  }
  const stored = await catalog();
  for (const kind of ['entities', 'routines', 'flows', 'checks']) {
    const wanted = previews.flatMap((previewed) => withoutGone(previewed.catalog)[kind]);
    expect(sorted(withoutGone(stored)[kind]), kind).toEqual(sorted(wanted));
  }
  expect(namesIn(stored).gone).toEqual(expect.arrayContaining(previews.flatMap(({ gone }) => gone)));
}, 300_000);
