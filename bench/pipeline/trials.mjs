/** What is run. Each trial has a deployment of its own, and gives plain figures. */
import { FLUSH_INTERVAL_MS } from '../../dist/clients/kafka/pace.js';
import { sleep } from '../../dist/runtime/waiting.js';
import { Deployment } from './deployment.mjs';
import { Estate } from './estate.mjs';
import { RealisticEstate } from './realistic/estate.mjs';
import { rentgenRate } from './rentgen.mjs';

const MIXES = { simple: Estate, realistic: RealisticEstate };

/** An event passes normalize, merge, resolve, the entity sink and the flow sink. */
const STAGES = 5;
const SLOW_ANSWER_MS = 20;
const FLOOR_READINGS = 3;
/** Each is as large as the steady phase, so that the broker serves both from the same caches. */
const LONG_PARTS = 10;
const TICK_MS = 20;
const LONGEST_DELAY_MS = 60_000;

/** Loads the catalog, warms up, and then takes whichever of the warm figures are wanted. */
export function warmTrial(context, { mix, jobs, events, delaySeconds }, wanted) {
  return Deployment.use(context, async (deployment) => {
    const estate = new MIXES[mix](jobs);
    const time = async (name, stream) => {
      const figures = await deployment.time(`${name}-${jobs}`, stream);
      await deployment.sandbox.mustHold(estate.expected);
      context.say(`${jobs} jobs, ${name}: ${summaryOf(figures)}`);
      return figures;
    };
    await deployment.serve();
    const trial = {
      jobs,
      firstLoad: { ...estate.expected, ...(await time('first-load', estate.firstRuns())) },
    };
    if (wanted.size === 0) return trial;

    const warmUp = await time('warm-up', estate.laterRuns(events / 2));
    const read = trial.firstLoad.events + warmUp.events;
    trial.steady = await time('steady', estate.laterRuns(events));
    if (wanted.has('floor')) {
      const readings = [];
      while (readings.length < FLOOR_READINGS)
        readings.push(await deployment.floor(read, trial.steady.events));
      const rates = readings.map(({ eventsPerSecond }) => eventsPerSecond);
      trial.floor = { readings, eventsPerSecond: percentile(rates, 0.5) };
      context.say(`The floor: ${rates.map(Math.round).join(', ')} events/s`);
    }
    if (wanted.has('unchanged')) {
      // The first good run after a failure is a change, so each job runs once beforehand.
      await time('recovery', estate.firstRuns());
      trial.unchanged = await time('unchanged', estate.laterRuns(events / 2, 0));
    }
    if (wanted.has('delay')) {
      trial.delay = await delays(deployment, estate, trial.steady.eventsPerSecond / 10, delaySeconds);
      context.say(`Delays of ${trial.delay.changes} changes: 95% within ${Math.round(trial.delay.p95Ms)} ms`);
    }
    if (wanted.has('long')) {
      const parts = [];
      while (parts.length < LONG_PARTS)
        parts.push(await time(`long-${parts.length + 1}`, estate.laterRuns(events)));
      trial.long = totalOf(parts);
    }
    if (wanted.has('rentgen')) trial.rentgen = await rentgenRate(deployment, context, trial.firstLoad.events);
    return trial;
  });
}

/** A first load into a Blindata that takes its time. */
export function slowTrial(context, { mix, jobs, concurrency }, instances) {
  return Deployment.use({ ...context, concurrency }, async (deployment) => {
    const estate = new MIXES[mix](jobs);
    await deployment.sandbox.answerAfter(SLOW_ANSWER_MS);
    await deployment.serve(instances);
    const figures = await deployment.time(`slow-${instances}`, estate.firstRuns());
    await deployment.sandbox.mustHold(estate.expected);
    context.say(`${jobs} jobs, first load by ${instances}: ${summaryOf(figures)}`);
    return { ...figures, concurrency: deployment.config.connections[0].concurrency };
  });
}

/** Sends at an even rate, and times each change from just before its event is sent until the catalog shows it. */
async function delays(deployment, estate, eventsPerSecond, seconds) {
  const { sandbox, topic } = deployment;
  const producer = await deployment.producer();
  const watch = async (change, sentAt) => {
    while (performance.now() < sentAt + LONGEST_DELAY_MS) {
      await sleep(TICK_MS);
      if (await sandbox.shows(change)) return performance.now() - sentAt;
    }
    return Infinity;
  };
  const [watches, due] = [[], []];
  const flush = async () => {
    for (const { change } of due) if (change) watches.push(watch(change, performance.now()));
    await producer.send({ topic, messages: due.splice(0).map(({ key, value }) => ({ key, value })) });
  };
  const startedAt = performance.now();
  let count = 0;
  for (const event of estate.laterRuns(eventsPerSecond * seconds)) {
    due.push(event);
    const earlyMs = startedAt + ((count += 1) / eventsPerSecond) * 1000 - performance.now();
    if (earlyMs > TICK_MS) await sleep(earlyMs).then(flush);
    else if (due.length >= eventsPerSecond / 10) await flush();
  }
  if (due.length > 0) await flush();
  const sentPerSecond = count / ((performance.now() - startedAt) / 1000);
  const milliseconds = await Promise.all(watches);
  if (milliseconds.includes(Infinity)) throw new Error(`A change did not show within ${LONGEST_DELAY_MS} ms`);
  await deployment.allWritten();
  return {
    eventsPerSecond: sentPerSecond,
    changes: milliseconds.length,
    medianMs: percentile(milliseconds, 0.5),
    p95Ms: percentile(milliseconds, 0.95),
    flushIntervalsMs: STAGES * FLUSH_INTERVAL_MS,
  };
}

function totalOf(parts) {
  const sum = (key) => parts.reduce((total, part) => total + part[key], 0);
  const [events, seconds] = [sum('events'), sum('seconds')];
  return {
    events,
    seconds,
    eventsPerSecond: events / seconds,
    peakMegabytes: parts.at(-1).peakMegabytes,
    parts,
  };
}

function percentile(numbers, share) {
  return numbers.toSorted((a, b) => a - b)[Math.ceil(numbers.length * share) - 1] ?? NaN;
}

function summaryOf({ events, seconds, cpuMicrosecondsPerEvent, peakMegabytes, calls }) {
  const cpu = `${Math.round(cpuMicrosecondsPerEvent)} µs of CPU each`;
  return `${events} events in ${seconds.toFixed(1)} s, ${cpu}, ${calls.total} calls, peak ${Math.round(peakMegabytes)} MB`;
}
