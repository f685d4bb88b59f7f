/**
 * Finds a record that kills the process, for instance by using up its memory.
 *
 * For a while after it gets a partition, a consumer notes in Redis which records it is working on. A successor
 * that finds such a note takes those records one at a time, and counts the deaths on each. The note is lifted
 * whenever the work ends or only waits, so a kill during an outage or a rebalance counts against no record.
 */
import { performance } from 'node:perf_hooks';
import pLimit from 'p-limit';
import type { Batch } from '../../clients/kafka/consumer.js';
import type { KafkaRecord } from '../../clients/kafka/record.js';
import type { Cache } from '../../clients/redis/cache.js';
import { getOrAdd } from '../../model/collections.js';
import { sleep } from '../../runtime/waiting.js';

interface Note {
  /** The offsets that were being worked on, and how often the process has died on the first of them alone. */
  suspects?: { first: number; last: number; deaths: number };
  /** The records that have been found guilty. They are read again if the process dies before the commit. */
  killers: string[];
}

export interface Handlers {
  work: (records: KafkaRecord[]) => Promise<void>;
  onKiller: (record: KafkaRecord) => Promise<void>;
}

export const DEATHS_OF_A_KILLER = 2;
/** A successor meets the killer among its first batches, so the steady state needs no notes. */
const GUARDED_MS = 30_000;
const NOTE_KEPT_SECONDS = 86_400;
const REDIS_PATIENCE_MS = 1000;
const IDLE_SPELL_MS = 2000;
const IDLE_UTILIZATION = 0.5;
const LONGEST_TURN_MS = 60_000;

/** All consumers of the process share it, so that only one record at a time can be blamed for a death. */
const oneAtATime = pLimit(1);

/** The timestamp tells it from the record at the same offset of a topic that was created anew. */
const nameOf = ({ offset, timestamp }: KafkaRecord): string => `${offset} ${timestamp}`;

export class CrashGuard {
  /** For each partition, when this member met its first batch. */
  private readonly startedAt = new Map<string, number>();

  constructor(
    private readonly cache: Cache,
    private readonly group: string,
  ) {}

  onAssigned(): void {
    this.startedAt.clear();
  }

  async handle({ topic, partition, records }: Batch, handlers: Handlers): Promise<void> {
    const key = `crashes:${this.group}:${topic}:${partition}`;
    const startedAt = getOrAdd(this.startedAt, key, () => performance.now());
    if (performance.now() > startedAt + GUARDED_MS) return handlers.work(records);

    const [note = { killers: [] }] = (await ifAvailable(this.cache.get<Note>([key]))) ?? [];
    const inquiry = new Inquiry(this.cache, key, note, handlers);
    await inquiry.handle(records);
    // The records after a long search still need a guard.
    if (note.suspects) this.startedAt.delete(key);
  }
}

/** One batch, handled in the light of the note that its partition had. */
class Inquiry {
  private readonly killers: string[];

  constructor(
    private readonly cache: Cache,
    private readonly key: string,
    private readonly found: Note,
    private readonly handlers: Handlers,
  ) {
    this.killers = [...found.killers];
  }

  async handle(records: readonly KafkaRecord[]): Promise<void> {
    const { first = Infinity, last = -Infinity, deaths = 0 } = this.found.suspects ?? {};
    const together: KafkaRecord[] = [];
    for (const record of records) {
      const { offset } = record;
      const isKnown = this.killers.includes(nameOf(record));
      if (!isKnown && (offset < first || offset > last)) {
        together.push(record);
        continue;
      }
      await this.workTogether(together.splice(0));
      const deathsOnIt = offset === first ? deaths : 0;
      if (!isKnown && deathsOnIt < DEATHS_OF_A_KILLER) {
        await this.workAlone(record, last, deathsOnIt);
        continue;
      }
      if (!isKnown) {
        this.killers.push(nameOf(record));
        await this.write(suspectsAfter(offset, last));
      }
      await this.handlers.onKiller(record);
    }
    await this.workTogether(together);
  }

  private async workTogether(records: KafkaRecord[]): Promise<void> {
    const [first, last] = [records[0]?.offset, records.at(-1)?.offset];
    if (first === undefined || last === undefined) return;
    // These have been through before, and the note about the later ones must stay.
    if (last < (this.found.suspects?.first ?? -1)) return this.handlers.work(records);
    const { finished } = await this.whileNoted({ first, last, deaths: 0 }, undefined, records);
    await finished;
  }

  private async workAlone(record: KafkaRecord, last: number, deaths: number): Promise<void> {
    const suspects = { first: record.offset, last, deaths: deaths + 1 };
    const { finished } = await oneAtATime(() =>
      this.whileNoted(suspects, suspectsAfter(record.offset, last), [record]),
    );
    await finished;
  }

  /** Starts the work, and resolves once it has ended or only waits. Only until then are its records suspects. */
  private async whileNoted(
    during: Note['suspects'],
    afterwards: Note['suspects'],
    records: KafkaRecord[],
  ): Promise<{ finished: Promise<void> }> {
    await this.write(during);
    const finished = this.handlers.work(records);
    await untilEndedOrIdle(finished);
    await this.write(afterwards);
    return { finished };
  }

  private async write(suspects: Note['suspects']): Promise<void> {
    const { cache, key, killers } = this;
    const isEmpty = !suspects && killers.length === 0;
    await ifAvailable(
      isEmpty ? cache.delete([key]) : cache.set([[key, { suspects, killers }]], NOTE_KEPT_SECONDS),
    );
  }
}

function suspectsAfter(offset: number, last: number): Note['suspects'] {
  return offset < last ? { first: offset + 1, last, deaths: 0 } : undefined;
}

/** Stages that need no Redis for their own work go on without it, and are unguarded meanwhile. */
function ifAvailable<T>(call: Promise<T>): Promise<T | undefined> {
  return firstOf(
    call.catch(() => undefined),
    (signal) => sleep(REDIS_PATIENCE_MS, signal),
  );
}

/** A process that is mostly idle is waiting for an outside system, and no record is about to kill it. */
async function untilEndedOrIdle(work: Promise<void>): Promise<void> {
  await firstOf(
    work.catch(() => undefined),
    async (signal) => {
      for (let waitedMs = 0; waitedMs < LONGEST_TURN_MS; waitedMs += IDLE_SPELL_MS) {
        const before = performance.eventLoopUtilization();
        await sleep(IDLE_SPELL_MS, signal);
        if (performance.eventLoopUtilization(before).utilization < IDLE_UTILIZATION) return;
      }
    },
  );
}

/** Gives nothing if the wait ends first. Otherwise the wait is cancelled. */
async function firstOf<T>(
  work: Promise<T>,
  wait: (signal: AbortSignal) => Promise<void>,
): Promise<T | undefined> {
  const ended = new AbortController();
  try {
    return await Promise.race([work, wait(ended.signal).then(() => undefined)]);
  } finally {
    ended.abort();
  }
}
