import fc from 'fast-check';
import { expect, test } from 'vitest';
import { TypedTopic } from '../../src/clients/kafka/typed-topic.js';
import { MemoryCache } from '../../src/clients/redis/cache.js';
import { generationOf } from '../../src/engine/catalog/keys.js';
import { CatalogLog } from '../../src/engine/catalog/log.js';
import { CatalogRecord } from '../../src/engine/records.js';
import { statement } from '../../src/model/statement.js';
import { join } from '../../src/model/subject.js';
import { task } from '../support/catalog.js';

/** A partition in which owners take over, and write what they know: the current one, or a former one. */
function logOf(steps) {
  const log = [];
  const append = (key, value) =>
    log.push({
      partition: 0,
      offset: log.length,
      key: Buffer.from(key),
      value: Buffer.from(JSON.stringify(value)),
    });
  const owners = [];
  const write = (owner, name, said) => {
    const subject = join({ type: 'dataset', namespace: 'db', name }, [...(owner.known[name] ?? []), said]);
    owner.known[name] = subject.statements;
    append(`${name}/${owner.generation}`, { subject });
  };
  steps.forEach(([step, name], at) => {
    const said = statement(
      { kind: 'description', definition: 'etl', attributes: { description: `${at}` } },
      { at },
    );
    if (step === 'takeover' || owners.length === 0) {
      owners.push({ generation: log.length, known: { ...owners.at(-1)?.known } });
      append('owner', {});
    }
    // What a former owner writes late, its successor is given again.
    write(owners.at(-1), name, said);
    if (step === 'late' && owners.length > 1) write(owners.at(-2), name, said);
  });
  return log;
}

/** A fetch gives three offsets. Compaction leaves holes in `log`, and `onFetch` is called before each fetch. */
function topicOf(log, onFetch = () => undefined) {
  const topic = {
    extents: async () => [{ partition: 0, start: 0, end: log.length }],
    async *read(_, from, to) {
      for (let start = from; start < to; start += 3) {
        onFetch(start);
        yield log.slice(start, Math.min(start + 3, to)).filter(Boolean);
      }
    },
  };
  return new TypedTopic(topic, CatalogRecord);
}

async function all(subjects) {
  const found = [];
  for await (const subject of subjects) found.push(subject);
  return found.sort((a, b) => a.ref.name.localeCompare(b.ref.name));
}

const step = fc.tuple(fc.constantFrom('write', 'write', 'late', 'takeover'), fc.constantFrom('a', 'b'));

test("wherever a follower starts, each subject's last record is what a reader of the whole topic has", async () => {
  let replaced = 0;
  await fc.assert(
    fc.asyncProperty(
      fc.array(step, { minLength: 5, maxLength: 20 }),
      fc.nat(30),
      async (steps, restartAt) => {
        const log = logOf(steps);
        const catalog = topicOf(log);
        const followed = [];
        for (const records of [log.slice(0, restartAt), log.slice(restartAt)])
          followed.push(...(await new CatalogLog(catalog, new MemoryCache()).changes(records, task.signal)));
        replaced += followed.filter((record) => !log.includes(record)).length;

        const states = followed.flatMap((record) => catalog.decode(record).subject ?? []);
        for await (const subject of new CatalogLog(catalog).scan(task.signal))
          expect(states.findLast(({ ref }) => ref.name === subject.ref.name)).toEqual(subject);
        const generations = followed.map(generationOf).filter(Number.isInteger);
        expect(generations).toEqual(generations.toSorted((a, b) => a - b));
      },
    ),
    { seed: 13, numRuns: 200 },
  );
  expect(replaced).toBeGreaterThan(100);
});

test('get gives what a scan gives, whichever records its process has consumed', () =>
  fc.assert(
    fc.asyncProperty(
      fc.array(step, { minLength: 5, maxLength: 20 }),
      fc.nat(30),
      fc.nat(30),
      async (steps, firstGet, from) => {
        const whole = logOf(steps);
        const log = whole.slice(0, firstGet);
        const reader = new CatalogLog(topicOf(log));
        const get = () => all(reader.get(['a', 'b', 'unknown'], task.signal));
        expect(await get()).toEqual(await all(reader.scan(task.signal)));
        log.push(...whole.slice(firstGet));
        await reader.changes(log.slice(from, from + 4), task.signal);
        expect(await get()).toEqual(await all(reader.scan(task.signal)));
      },
    ),
    { seed: 14, numRuns: 200 },
  ));

test('get includes the times that have moved since the state was written', async () => {
  const log = logOf([['write', 'a']]);
  const [{ hash }] = JSON.parse(log[1].value).subject.statements;
  const reader = CatalogLog.indexed(topicOf(log));
  for (const at of [50, 60]) {
    const value = Buffer.from(JSON.stringify({ seen: [{ hash, seen: [{ at }] }] }));
    log.push({ partition: 0, offset: log.length, key: Buffer.from('a/0/seen'), value });
    const [subject] = await all(reader.get(['a'], task.signal));
    expect(subject.statements[0].seen).toEqual([{ at }]);
  }
});

test('after its first call, get fetches neither other subjects nor what the consumer has passed in', async () => {
  const whole = logOf(Array.from({ length: 600 }, (_, index) => ['write', `t${index}`]));
  const log = whole.slice(0, 300);
  const fetches = [];
  const reader = new CatalogLog(topicOf(log, (offset) => fetches.push(offset)));
  await reader.changes(log, task.signal);
  await all(reader.get(['t0'], task.signal));

  log.push(...whole.slice(300));
  await reader.changes(log.slice(300), task.signal);
  fetches.length = 0;
  const found = await all(reader.get(['t10', 't11', 't500'], task.signal));
  expect(found.map(({ ref }) => ref.name)).toEqual(['t10', 't11', 't500']);
  expect(fetches).toEqual([11, 501]);
});

test('get finds the record that replaced one which compaction took in mid-call', async () => {
  const [owner, first, second] = logOf([
    ['write', 'a'],
    ['write', 'a'],
  ]);
  const log = [owner, first];
  const compactOnFetch = (offset) => offset === first.offset && log.splice(1, 2, undefined, second);
  const reader = new CatalogLog(topicOf(log, compactOnFetch));
  const [subject] = await all(reader.get(['a'], task.signal));
  expect(subject.statements).toHaveLength(2);
});
