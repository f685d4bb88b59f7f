/** Faults in what is sent or stored, while every service stays up. */
import { expect } from 'vitest';
import { kafkajs } from '../../src/clients/kafka/kafkajs.js';
import { pendingDeadLetters } from '../../src/engine/retry/retrier.js';
import { runEvent, table } from '../support/events.js';
import { contentsOf } from './contents.js';
import { beatOf, minuteOf, REJECTED_KEY, tableOf } from './traffic.js';
import { insist, waitFor } from './waiting.js';

const YEAR_MS = 365 * 86_400_000;

/** Blindata answers 500 to every write that names one new table, and is mended once a retry has failed too. */
export async function poisonObject({ site, round, random }) {
  const beat = random.between(0, 2);
  const name = tableOf(round, beat);
  site.poisoned.push(name);
  site.sandbox.addFault({ bodyIncludes: name, status: 500 });
  const failedTries = () => site.instances.flatMap(({ log }) => log().match(/"succeeded":0/g) ?? []).length;
  const earlierTries = failedTries();
  const setAside = async () => {
    let count = 0;
    for await (const { letter } of pendingDeadLetters(site.pipeline, {}))
      if (letter.code === 'WRITE_FAILED') count += 1;
    return count;
  };
  const isStored = async (wanted) =>
    (await contentsOf(site.sandbox)).some(({ identity }) => identity.endsWith(` ${wanted}`));

  await waitFor(`${name} to be set aside`, setAside, 500);
  // The stream has gone on meanwhile, so these tables came after the poison, and some in its partition.
  for (const later of [3, 4, 5, 6].map((age) => tableOf(round, beat + age)))
    await waitFor(`${later} to pass the poison`, () => isStored(later), 1000);
  await waitFor('a retry to fail', () => failedTries() > earlierTries, 500);
  expect(await isStored(name)).toBe(false);

  const letters = await insist('the dead letters', setAside);
  site.sandbox.clearFaults();
  await waitFor('the dead letters to clear', async () => (await setAside()) === 0, 500);
  return `${name} left ${letters} dead letters, which cleared by themselves`;
}
poisonObject.ownGaps = ['WRITE_FAILED'];

/** Only the three instances get the misdated events, so these must change nothing. A batch then makes both sites sweep. */
export async function wrongClock({ site, seed, round, random, submitToBoth }) {
  // Kafka 4 refuses a timestamp that is over an hour ahead.
  const configEntries = [{ name: 'message.timestamp.after.max.ms', value: String(10 * YEAR_MS) }];
  const resources = [{ type: kafkajs.ConfigResourceTypes.TOPIC, name: site.topic, configEntries }];
  await insist('the topic to take any timestamp', () => site.admin.alterConfigs({ resources }));

  const years = random.between(2, 8);
  const [known] = beatOf(seed, round, 0);
  const misdated = (event, key, shiftMs) => {
    const at = Date.now() + shiftMs;
    return [0, 1, 2].map((partition) => ({
      partition,
      key,
      timestamp: String(at),
      event: { ...event, eventTime: new Date(at).toISOString() },
    }));
  };
  const newJob = runEvent({ job: `ahead_${round}`, inputs: [table('orders')] });
  for (const event of [known.event, newJob])
    await site.stream(misdated(event, REJECTED_KEY, years * YEAR_MS));
  await site.stream(misdated(known.event, null, -years * YEAR_MS));

  const onTime = runEvent({ at: minuteOf(round, 0), job: 'on_time', inputs: [table('orders')] });
  const id = await submitToBoth([onTime], 'etl');
  const report = await waitFor(
    'the sweep',
    async () => (await site.reports()).find((one) => one.id === id),
    1000,
  );
  expect(report).toMatchObject({ removals: [], heldRemovals: [] });
  return `events came ${years} years ahead and behind, and a sweep removed nothing`;
}
wrongClock.ownGaps = ['FUTURE_EVENT', 'LATE_EVENT'];
