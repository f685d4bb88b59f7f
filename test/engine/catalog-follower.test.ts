import fc from 'fast-check';
import { expect, test } from 'vitest';
import { TypedTopic } from '../../src/clients/kafka/typed-topic.js';
import { MemoryCache } from '../../src/clients/redis/cache.js';
import { CatalogFollower } from '../../src/engine/catalog/follower.js';
import { generationOf, readSubjects } from '../../src/engine/catalog/log.js';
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

function channelOf(log) {
  const topic = {
    extents: async () => [{ partition: 0, start: 0, end: log.length }],
    async *read(_, from, to) {
      for (let start = from; start < to; start += 3) yield log.slice(start, Math.min(start + 3, to));
    },
  };
  return new TypedTopic(topic, CatalogRecord);
}

test("wherever a follower starts, each subject's last record is what a reader of the whole topic has", async () => {
  const step = fc.tuple(fc.constantFrom('write', 'write', 'late', 'takeover'), fc.constantFrom('a', 'b'));
  let replaced = 0;
  await fc.assert(
    fc.asyncProperty(
      fc.array(step, { minLength: 5, maxLength: 20 }),
      fc.nat(30),
      async (steps, restartAt) => {
        const log = logOf(steps);
        const channel = channelOf(log);
        const followed = [];
        for (const records of [log.slice(0, restartAt), log.slice(restartAt)])
          followed.push(
            ...(await new CatalogFollower(channel, new MemoryCache()).follow(records, task.signal)),
          );
        replaced += followed.filter((record) => !log.includes(record)).length;

        const states = followed.flatMap((record) => channel.decode(record).subject ?? []);
        for await (const subject of readSubjects(channel, task.signal))
          expect(states.findLast(({ ref }) => ref.name === subject.ref.name)).toEqual(subject);
        const generations = followed.map(generationOf).filter(Number.isInteger);
        expect(generations).toEqual(generations.toSorted((a, b) => a - b));
      },
    ),
    { seed: 13, numRuns: 200 },
  );
  expect(replaced).toBeGreaterThan(100);
});
