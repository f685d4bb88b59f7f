import { describe, expect, onTestFinished, test, vi } from 'vitest';
import { ALL_TOPICS } from '../../src/app/declarations.js';
import { GoogleError } from '../../src/clients/google/errors.js';
import { TypedTopic } from '../../src/clients/kafka/typed-topic.js';
import { MemoryCache } from '../../src/clients/redis/cache.js';
import { CacheLost } from '../../src/clients/redis/partition-cache.js';
import { publishResults } from '../../src/engine/catalog/results-log.js';
import { guarded } from '../../src/engine/dead-letters/guard.js';
import { deadLetterIn, idOf, tryAgain, writeDeadLetters } from '../../src/engine/dead-letters/letters.js';
import {
  dismissDeadLetters,
  pauseAfter,
  pendingDeadLetters,
  retryDeadLetters,
} from '../../src/engine/retry/retrier.js';
import { RunStore } from '../../src/engine/runs/store.js';
import { FatalError, Outage } from '../../src/runtime/errors.js';
import { task } from '../support/catalog.js';

const recordAt = (offset, text = String(offset), topic = 'events') => ({
  topic,
  partition: 0,
  offset,
  timestamp: 1,
  key: null,
  value: Buffer.from(text),
  headers: {},
});
const batchOf = (records, signal = new AbortController().signal) => ({
  ...task,
  signal,
  topic: 'events',
  partition: 0,
  records,
});
const offsets = (count) => Array.from({ length: count }, (_, offset) => offset);

describe('a stage that throws', () => {
  function stageThat(failOn, more = {}) {
    const done = [];
    const aside = [];
    const { handle } = guarded(new MemoryCache(), {
      group: 'stage',
      async handle({ records }) {
        for (const record of records) failOn(String(record.value));
        done.push(...records.map(({ value }) => String(value)));
      },
      setAside: async ({ record, reason }) => aside.push([String(record.value), reason.code]),
      ...more,
    });
    return { done, aside, handle };
  }
  const bugOn =
    (...texts) =>
    (text) => {
      if (texts.includes(text)) throw new TypeError('x is not a function');
    };

  test('sets aside only the records that cause a fault, and keeps the order of the others', async () => {
    const { done, aside, handle } = stageThat(bugOn('0', '5'));
    expect(await handle(batchOf(offsets(8).map((at) => recordAt(at))))).toEqual({ rejected: 2 });
    expect(done).toEqual(['1', '2', '3', '4', '6', '7']);
    expect(aside).toEqual([
      ['0', 'PROCESSING_FAILED'],
      ['5', 'PROCESSING_FAILED'],
    ]);
  });

  test('handles the sound parts of a record, and sets the whole of it aside', async () => {
    const partsOf = async ({ value }) => [...String(value)].map((part) => recordAt(0, part));
    const { done, aside, handle } = stageThat(bugOn('abc', 'b'), { partsOf });
    await handle(batchOf([recordAt(0, 'abc')]));
    expect(done).toEqual(['a', 'c']);
    expect(aside).toEqual([['abc', 'PROCESSING_FAILED']]);
  });

  test.concurrent.each([
    ['an outage', new Outage('Redis cannot be used'), 3],
    ['a lost cache', new CacheLost(), 3],
    ['an error of Google', new GoogleError('BigQuery answered 503'), 3],
    ['an error of kafkajs', Object.assign(new Error(), { name: 'KafkaJSNumberOfRetriesExceeded' }), 3],
    ['a wrapped outage', new Error('Cannot write', { cause: new Outage('down') }), 3],
    ['a fault that does not come again', new TypeError('a race'), 1],
  ])('waits out %s', async (_, error, times) => {
    let failures = 0;
    const { done, aside, handle } = stageThat(() => {
      if ((failures += 1) <= times) throw error;
    });
    await handle(batchOf([recordAt(0)]));
    expect({ done, aside }).toEqual({ done: ['0'], aside: [] });
  });

  test('sets nothing aside in a rebalance, or for a fatal error', async () => {
    const rebalance = new AbortController();
    const overtaken = stageThat(() => {
      rebalance.abort(new Error('The group is rebalancing'));
      throw new TypeError('whatever follows');
    });
    await expect(overtaken.handle(batchOf([recordAt(0)], rebalance.signal))).rejects.toThrow('rebalancing');
    const outdated = stageThat(() => {
      throw new FatalError('upgrade this instance');
    });
    await expect(outdated.handle(batchOf([recordAt(0)]))).rejects.toThrow('upgrade');
    expect([...overtaken.aside, ...outdated.aside]).toEqual([]);
  });
});

describe('a process that dies', () => {
  /** Starts one process after another on the same batch. A death leaves Redis as it stood at that moment. */
  async function restartUntilDone(count, diesOn) {
    let stored = new Map();
    const aside = new Set();
    for (let deaths = 0; deaths < 20; deaths += 1) {
      const live = new Map(stored);
      const done = [];
      let atDeath;
      const cache = {
        get: async (keys) => keys.map((key) => structuredClone(live.get(key))),
        set: async (entries) => entries.forEach(([key, value]) => live.set(key, structuredClone(value))),
        delete: async (keys) => keys.forEach((key) => live.delete(key)),
      };
      const { handle } = guarded(cache, {
        group: 'stage',
        async handle({ records }) {
          const some = records.map(({ offset }) => offset);
          if (await diesOn(some, deaths)) {
            atDeath = new Map(live);
            throw new FatalError('killed');
          }
          done.push(...some);
        },
        setAside: async ({ record, hasCrashed }) => hasCrashed && aside.add(record.offset),
      });
      await handle(batchOf(offsets(count).map((at) => recordAt(at)))).catch(() => undefined);
      if (!atDeath) return { deaths, done, aside: [...aside], notes: live.size };
      stored = atDeath;
    }
    throw new Error('It is a crash loop');
  }

  test('finds each record that kills it, and handles all the others', async () => {
    const outcome = await restartUntilDone(6, (some) => some.includes(1) || some.includes(4));
    expect(outcome).toMatchObject({ deaths: 5, done: [0, 2, 3, 5], aside: [1, 4] });
  });

  test('gets through a batch that is too much only as a whole', async () => {
    const outcome = await restartUntilDone(4, (some) => some.length > 1);
    expect(outcome).toEqual({ deaths: 1, done: [0, 1, 2, 3], aside: [], notes: 0 });
  });

  test('blames no record for kills that strike one after another', async () => {
    const outcome = await restartUntilDone(6, (some, deaths) => some.includes(deaths));
    expect(outcome).toMatchObject({ done: offsets(6), aside: [] });
  });

  test('blames no record for kills while it waits for an outside system', async () => {
    const idle = vi.spyOn(performance, 'eventLoopUtilization').mockReturnValue({ utilization: 0 });
    onTestFinished(() => idle.mockRestore());
    const outcome = await restartUntilDone(1, async (_, deaths) => {
      // One death makes it a suspect, and two more would convict it.
      if (deaths === 1 || deaths === 2) {
        const calls = idle.mock.calls.length;
        await vi.waitUntil(() => idle.mock.calls.slice(calls).some((args) => args.length > 0), 30_000);
        await new Promise(setImmediate);
      }
      return deaths < 3;
    });
    expect(outcome).toMatchObject({ deaths: 3, done: [0], aside: [] });
  });
});

/** A topic of one partition, in memory. */
function memoryTopic(name) {
  const records = [];
  return {
    name,
    records,
    partitionOf: () => 0,
    extents: async () => [{ partition: 0, start: 0, end: records.length }],
    write: async (some) =>
      some.map(({ key, value, headers = {} }) => {
        const bytes = Object.entries(headers).map(([header, text]) => [header, Buffer.from(text)]);
        const offset = records.length;
        const place = { topic: name, partition: 0, offset, timestamp: 1 };
        records.push({ ...place, key: key && Buffer.from(key), value, headers: Object.fromEntries(bytes) });
        return { offset, chunkKeys: [] };
      }),
    async *read(_, from, to) {
      yield records.slice(from, to);
    },
  };
}

function memoryPipeline() {
  const channels = ALL_TOPICS.map(({ name, shape }) => [name, new TypedTopic(memoryTopic(name), shape)]);
  const topics = { ...Object.fromEntries(channels), 'dead-letters': memoryTopic('dead-letters') };
  return { topics, redis: new MemoryCache(), recheck: async () => {}, declarationOf: () => undefined };
}

const failure = (offset, code = 'PROCESSING_FAILED', more = {}) => ({
  record: recordAt(offset),
  reason: { code, subject: 'it', message: 'failed' },
  ...more,
});

async function pendingIn(pipeline) {
  const letters = [];
  for await (const { letter } of pendingDeadLetters(pipeline, {})) letters.push(letter);
  return letters;
}

describe('a try', () => {
  async function afterFailures(...some) {
    const pipeline = memoryPipeline();
    await writeDeadLetters(pipeline, some);
    const { records } = pipeline.topics['dead-letters'];
    return { pipeline, records, ids: records.map((record) => idOf(deadLetterIn(record).letter)) };
  }

  test('passes only what does not fail again, and writes no letter for what does', async () => {
    const { pipeline, records, ids } = await afterFailures(failure(0), failure(1));
    const passed = await tryAgain(pipeline.redis, ids, () => writeDeadLetters(pipeline, [failure(0)]));
    expect(passed).toEqual([ids[1]]);
    expect(records).toHaveLength(2);
    await writeDeadLetters(pipeline, [failure(1)]);
    expect(records).toHaveLength(3);
  });

  test('passes nothing if Redis is emptied meanwhile', async () => {
    const { pipeline, ids } = await afterFailures(failure(0));
    expect(await tryAgain(pipeline.redis, ids, async () => pipeline.redis.values.clear())).toEqual([]);
  });

  test('that kills the process leaves a letter that says so', async () => {
    const { pipeline, ids } = await afterFailures(failure(0));
    const crash = failure(0, 'PROCESSING_FAILED', { hasCrashed: true });
    await tryAgain(pipeline.redis, ids, () => writeDeadLetters(pipeline, [crash]));
    expect((await pendingIn(pipeline)).at(-1).hasCrashed).toBe(true);
  });

  test('comes after seconds at first, and at least twice an hour', () => {
    expect([0, 60_000, 86_400_000].map(pauseAfter)).toEqual([3000, 30_000, 1_800_000]);
  });
});

test('a result is sent again as it stands now, and not as its letter has it', async () => {
  const pipeline = memoryPipeline();
  const { results } = pipeline.topics;
  const check = { dataset: { type: 'dataset', namespace: 'db', name: 'orders' }, name: 'not_null' };
  const result = { causes: [], definition: 'etl', check, run: 'r', replaces: [], mayBeStored: false };
  await publishResults(results, [
    { ...result, at: 1, metric: 1 },
    { ...result, at: 2, metric: 0 },
  ]);
  await writeDeadLetters(pipeline, [failure(0, 'WRITE_REFUSED', { record: results.topic.records[0] })]);
  expect(await retryDeadLetters(pipeline, {})).toBe(1);
  expect(results.topic.records.slice(2).map((record) => results.decode(record))).toMatchObject([
    { at: 2, metric: 0, mayBeStored: true },
  ]);
});

test('dismissing takes all letters of a thing, and nothing if an id is unknown', async () => {
  const pipeline = memoryPipeline();
  const ofObject = { item: 'changes orders', definition: 'etl' };
  await writeDeadLetters(pipeline, [
    failure(0, 'WRITE_FAILED', ofObject),
    failure(1, 'WRITE_FAILED', ofObject),
    failure(2, 'INVALID_JSON', { definition: 'etl' }),
    failure(3, 'INVALID_JSON', { definition: 'other' }),
    failure(4, 'EMPTY_RECORD', { definition: 'other' }),
  ]);
  const left = async () => (await pendingIn(pipeline)).map(({ source }) => source.offset);
  const id = idOf((await pendingIn(pipeline))[1]);
  await expect(dismissDeadLetters(pipeline, [id, 'typo'], {})).rejects.toThrow('no such dead letter: typo');
  expect(await left()).toEqual([0, 1, 2, 3, 4]);
  expect(await dismissDeadLetters(pipeline, [id], {})).toBe(1);
  expect(await dismissDeadLetters(pipeline, [], { code: 'INVALID_JSON', job: 'other' })).toBe(1);
  expect(await left()).toEqual([2, 4]);
  expect(await dismissDeadLetters(pipeline, ['events[0]@4'], {})).toBe(1);
  expect(await left()).toEqual([2]);
});

test('the ledger goes on after an entry that was set aside, and gives up a run that cannot be closed', async () => {
  const { topics } = memoryPipeline();
  const entries = [
    { type: 'open', run: 'a', kind: 'sweep' },
    { type: 'open', run: 'b', kind: 'sweep' },
    { type: 'close', run: 'a' },
    { type: 'close', run: 'b' },
  ].map((entry) => ({ definition: 'etl', dryRun: false, at: 1, entry }));
  await topics.runs.publish(entries.map((value) => ({ key: 'etl', value })));
  const received = entries.map((value, offset) => ({ value, record: topics.runs.topic.records[offset] }));
  await (await RunStore.load(topics, 0)).advance(received.slice(0, 2));
  await (await RunStore.load(topics, 0)).passOver(2, entries[2]);
  const successor = await RunStore.load(topics, 0);
  expect((await successor.advance(received.slice(3))).map(({ id }) => id)).toEqual(['b']);
  expect(successor.reducer.states[0].runs).toEqual([]);
});
