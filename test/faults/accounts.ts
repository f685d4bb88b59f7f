import { isDeepStrictEqual } from 'node:util';
import { readDeadLetters } from '../../src/engine/dead-letters/letters.js';
import { distinct, groupBy } from '../../src/model/collections.js';
import { total } from '../support/deployment.js';
import { follow } from './site.js';
import { REJECTED_KEY } from './traffic.js';
import { insist } from './waiting.js';

const placeOf = ({ partition, offset }) => `${partition}@${offset}`;
const whole = (size) => ({ read: size, accepted: size, rejected: 0 });

/** Gives a function that reads what a site was sent, and what it has reported. */
export function accountsOf(site) {
  const { kafka, topics } = site.pipeline;
  const decoded = (channel) => {
    const records = follow(kafka, channel.topic.name);
    return async () => (await records()).map((record) => channel.decode(record));
  };
  const [events, crawled, delivered] = [
    follow(kafka, site.topic),
    decoded(topics.crawls),
    decoded(topics.reports),
  ];
  const deadLetters = async () => {
    const places = [];
    for await (const { letter, original } of readDeadLetters(topics['dead-letters'])) {
      if (letter.code === 'WRITE_FAILED' && site.poisoned.some((name) => original.value.includes(name)))
        continue;
      places.push(letter.source.topic === site.topic ? placeOf(letter.source) : letter.message);
    }
    return distinct(places).sort();
  };
  return async () => {
    const copies = [...groupBy(await delivered(), ({ id }) => id).values()];
    return {
      // From the topic, because a producer that gets no answer from a broker writes an event again.
      events: await events(),
      crawlSizes: new Map((await crawled()).map(({ crawl, size }) => [crawl, size])),
      copies,
      reports: copies.map(([first]) => first),
      closedRuns: site.closedRuns,
      deadLetters: await insist('the dead letters', deadLetters),
    };
  };
}

/** What is wrong with a site's reports and dead letters. `snapshotSizes` is by the id of the batch. */
export function misstatements(
  { events, crawlSizes, copies, reports, closedRuns, deadLetters },
  snapshotSizes,
) {
  const found = [];
  const check = (what, actual, expected) => {
    if (!isDeepStrictEqual(actual, expected))
      found.push(`${what}: expected ${JSON.stringify(expected)}, found ${JSON.stringify(actual)}`);
  };
  const countsOf = (some) =>
    Object.fromEntries(['read', 'accepted', 'rejected'].map((outcome) => [outcome, total(some, outcome)]));

  for (const [first, ...repeats] of copies) {
    for (const repeat of repeats) check(`a second report of the run ${first.id}`, repeat, first);
    if (!['window', 'batch', 'crawl'].includes(first.kind)) found.push(`a run of the kind ${first.kind}`);
  }
  const ids = reports.map(({ id }) => id);
  check(
    'runs with no report',
    closedRuns.filter((id) => !ids.includes(id)),
    [],
  );
  check(
    'reports of no run',
    ids.filter((id) => !closedRuns.includes(id)),
    [],
  );

  const bad = events.filter(({ key }) => String(key) === REJECTED_KEY);
  check('the events of all windows', countsOf(reports.filter(({ kind }) => kind === 'window')), {
    read: events.length,
    accepted: events.length - bad.length,
    rejected: bad.length,
  });
  for (const [id, size] of [...snapshotSizes, ...crawlSizes])
    check(`the events of the run ${id}`, reports.find((report) => report.id === id)?.events, whole(size));
  check('the dead letters', deadLetters, bad.map(placeOf).sort());
  return found;
}

/** What two sites with the same traffic must have reported alike, however their runs were cut. `ownGaps` are a fault's. */
export function findingsIn(reports, ownGaps) {
  const lines = reports.flatMap(({ definition, gaps, removals }) => [
    ...gaps.filter(({ code }) => !ownGaps.includes(code)).map(({ code }) => `gap ${code} in ${definition}`),
    ...removals.map(({ reason, ref }) => `removal of ${ref.name} as ${reason}`),
  ]);
  return distinct(lines).map((line) => ({ identity: `reported ${line}`, text: '' }));
}
