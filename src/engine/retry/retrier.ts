import { positionOf } from '../../clients/kafka/record.js';
import { chunks, getOrAdd, greatest, groupBy } from '../../model/collections.js';
import type { GapCode } from '../../model/gaps.js';
import { messageOf, UsageError } from '../../runtime/errors.js';
import { gauge } from '../../runtime/metrics.js';
import { retry, sleep, type Task, untilAborted } from '../../runtime/waiting.js';
import { isFault } from '../dead-letters/guard.js';
import {
  type Dead,
  identityOf,
  idOf,
  isSetAside,
  isTriedByItself,
  readDeadLetters,
  tryAgain,
} from '../dead-letters/letters.js';
import type { Pipeline } from '../pipeline.js';
import type { StageInput } from '../progress.js';
import type { DeadLetter } from '../records.js';
import { Resender, retryPath } from './resend.js';

const POLL_MS = 2000;
const SHORTEST_PAUSE_MS = 3000;
const LONGEST_PAUSE_MS = 1_800_000;

/** The pending letters of one thing. */
interface Pending {
  id: string;
  code: GapCode;
  offsets: number[];
  /** Absent if it is not tried again by itself. */
  schedule?: { path: StageInput[]; since: number; dueAt: number };
}

const pendingGauge = gauge(
  'tributary_dead_letters_pending',
  'Dead letters that have been neither sent again nor dismissed.',
  ['code'],
);

/** The pause follows from the age of the letter, so it goes on growing after a restart. */
export function pauseAfter(ageMs: number): number {
  return Math.min(Math.max(ageMs / 2, SHORTEST_PAUSE_MS), LONGEST_PAUSE_MS);
}

/**
 * Tries again what was set aside, and settles its dead letters once a try succeeds. Of all instances, the
 * one that holds the first partition of `runs` does this. It starts by trying all, as an upgrade may have mended them.
 */
export class Retrier {
  private isInCharge = false;
  private hasTried = false;
  private readonly pending = new Map<string, Pending>();
  private readonly byOffset = new Map<number, Pending>();
  /** Settled letters that have not been read yet. */
  private readonly settledAhead = new Set<number>();
  private readonly nextRetries: number[] = [];
  private nextLetter = 0;
  private reading = Promise.resolve();
  /** The tries under way, one for each way through the stages, so that an outage on one holds up no other. */
  private readonly underWay = new Map<string, Promise<void>>();

  constructor(
    private readonly pipeline: Pipeline,
    private readonly task: Task,
  ) {}

  /** Takes the partitions of `runs` that this instance holds. */
  onAssigned(partitions: readonly number[] = []): void {
    this.isInCharge = partitions.includes(0);
    if (!this.isInCharge) pendingGauge.reset();
  }

  async run(): Promise<void> {
    await untilAborted(this.task.signal, async () => {
      for (;;) {
        await sleep(POLL_MS, this.task.signal);
        await this.startDueTries();
      }
    }).finally(() => Promise.all(this.underWay.values()));
  }

  /** Tries what is due now and takes only the given consumers. Gives whether anything has ever been tried. */
  async drain(isServed: (input: StageInput) => boolean): Promise<boolean> {
    for (const way of await this.startDueTries(isServed)) await this.underWay.get(way);
    return this.hasTried;
  }

  /** Gives the ways on which something is due. */
  private async startDueTries(isServed: (input: StageInput) => boolean = () => true): Promise<string[]> {
    if (!this.isInCharge) return [];
    await (this.reading = this.reading.then(() => retry(() => this.readOn(), this.task)));
    pendingGauge.reset();
    if (!this.isInCharge) return [];
    for (const [code, alike] of groupBy(this.pending.values(), (one) => one.code))
      pendingGauge.set({ code }, alike.length);
    const due = [...this.pending.values()].flatMap(({ schedule, ...one }) =>
      schedule && schedule.dueAt <= Date.now() && schedule.path.every(isServed) ? [{ ...one, schedule }] : [],
    );
    const byWay = groupBy(due, ({ schedule }) => schedule.path.map(({ group }) => group).join());
    for (const [way, some] of byWay) {
      if (this.underWay.has(way)) continue;
      const trying = this.tryOnce(some, some[0].schedule.path).finally(() => this.underWay.delete(way));
      this.underWay.set(way, trying);
    }
    return [...byWay.keys()];
  }

  private async tryOnce(some: Required<Pending>[], path: StageInput[]): Promise<void> {
    const { pipeline, task } = this;
    this.hasTried = true;
    // Letters that come during the try are not settled by it.
    const offsetsById = new Map(some.map(({ id, offsets }) => [id, [...offsets]]));
    try {
      const passed = await tryAgain(pipeline.redis, [...offsetsById.keys()], async () => {
        for (const id of await this.resend(new Set([...offsetsById.values()].flat()))) offsetsById.delete(id);
        await pipeline.progress.passed(path, task);
      });
      const succeeded = passed.filter((id) => offsetsById.has(id));
      const mended = succeeded.flatMap((id) => offsetsById.get(id) ?? []);
      await settle(pipeline, mended);
      for (const offset of mended) this.forget(offset);
      task.log.info({ tried: some.length, succeeded: succeeded.length }, 'Tried dead letters again');
    } catch (error) {
      if (!task.signal.aborted)
        task.log.warn({ error: messageOf(error) }, 'Could not try dead letters again');
    }
    for (const { schedule } of some) schedule.dueAt = Date.now() + pauseAfter(Date.now() - schedule.since);
  }

  /** Gives the ids of those that could not be sent, as the fault that set them aside struck here too. */
  private async resend(offsets: ReadonlySet<number>): Promise<string[]> {
    const unsent: string[] = [];
    const resender = new Resender(this.pipeline);
    const from = [...offsets].reduce((least, offset) => Math.min(least, offset));
    const topic = this.pipeline.topics['dead-letters'];
    for await (const dead of readDeadLetters(topic, from, greatest(offsets) + 1)) {
      this.task.signal.throwIfAborted();
      if (!offsets.has(dead.original.offset)) continue;
      await resender.add(dead).catch((error: unknown) => {
        if (!isFault(error)) throw error;
        unsent.push(idOf(dead.letter));
      });
    }
    await resender.flush();
    return unsent;
  }

  /** `retries` comes first, so that settled letters are never held. */
  private async readOn(): Promise<void> {
    const { retries, 'dead-letters': letters } = this.pipeline.topics;
    const hurried: number[] = [];
    for (const { partition, start, end } of await retries.topic.extents()) {
      for await (const { value } of retries.read(partition, this.nextRetries[partition] ?? start, end)) {
        for (const offset of value.offsets) this.forget(offset);
        hurried.push(...(value.due ?? []));
      }
      this.nextRetries[partition] = end;
    }
    for await (const dead of readDeadLetters(letters, this.nextLetter)) {
      this.task.signal.throwIfAborted();
      if (!this.settledAhead.delete(dead.original.offset)) this.hold(dead);
      this.nextLetter = dead.original.offset + 1;
    }
    for (const offset of hurried) {
      const schedule = this.byOffset.get(offset)?.schedule;
      if (schedule) schedule.dueAt = 0;
    }
  }

  private hold({ letter, original: { offset, timestamp } }: Dead): void {
    const id = idOf(letter);
    const pending = getOrAdd(this.pending, id, (): Pending => {
      const path = isSetAside(letter) ? retryPath(this.pipeline, letter) : [];
      const since = Math.min(letter.since ?? timestamp, Date.now());
      const schedule = path.length > 0 ? { path, since, dueAt: since + SHORTEST_PAUSE_MS } : undefined;
      return { id, code: letter.code, offsets: [], schedule };
    });
    if (letter.hasCrashed) pending.schedule = undefined;
    pending.offsets.push(offset);
    this.byOffset.set(offset, pending);
  }

  private forget(offset: number): void {
    if (offset >= this.nextLetter) this.settledAhead.add(offset);
    const pending = this.byOffset.get(offset);
    if (!pending) return;
    this.byOffset.delete(offset);
    pending.offsets = pending.offsets.filter((other) => other !== offset);
    if (pending.offsets.length === 0) this.pending.delete(pending.id);
  }
}

// What people do with dead letters. Their topic is only ever appended to, so `retries` says which are settled.

export interface DeadLetterFilter {
  job?: string;
  code?: string;
}

type WithTopics = Pick<Pipeline, 'topics'>;

const OFFSETS_PER_RECORD = 200;

function matches(letter: DeadLetter, { job, code }: DeadLetterFilter): boolean {
  return (job ?? letter.definition) === letter.definition && (code ?? letter.code) === letter.code;
}

/** The dead letters that have been neither sent again nor dismissed, oldest first. */
export async function* pendingDeadLetters(
  { topics }: WithTopics,
  filter: DeadLetterFilter,
): AsyncGenerator<Dead> {
  const settled = new Set<number>();
  for await (const { value } of topics.retries.readAll())
    for (const offset of value.offsets) settled.add(offset);

  const firstFailures = new Map<string, number | undefined>();
  for await (const { letter, original } of readDeadLetters(topics['dead-letters'])) {
    if (settled.has(original.offset)) continue;
    if (isSetAside(letter)) letter.since = getOrAdd(firstFailures, identityOf(letter), () => letter.since);
    if (matches(letter, filter)) yield { letter, original };
  }
}

/** The positions of the records that have killed a process. No other reader of their topics may parse them. */
export async function positionsThatCrash({ topics }: WithTopics): Promise<Set<string>> {
  const positions = new Set<string>();
  for await (const { letter } of readDeadLetters(topics['dead-letters']))
    if (letter.hasCrashed) positions.add(positionOf(letter.source));
  return positions;
}

async function settle({ topics }: WithTopics, offsets: readonly number[], isDismissed?: true): Promise<void> {
  const records = Array.from(chunks(offsets, OFFSETS_PER_RECORD), (some) => ({ offsets: some, isDismissed }));
  await topics.retries.publish(records.map((value) => ({ key: 'retried', value })));
}

/**
 * Gives how many were sent. One that fails again becomes a new dead letter. One that `serve` tries by
 * itself only has its next try brought forward, and stays until that succeeds.
 */
export async function retryDeadLetters(pipeline: Pipeline, filter: DeadLetterFilter): Promise<number> {
  const resender = new Resender(pipeline);
  const identities = new Set<string>();
  const crashed = new Set<string>();
  const setAside: { identity: string; offset: number }[] = [];
  const sent: number[] = [];
  const settleSent = async (): Promise<void> => {
    await resender.flush();
    await settle(pipeline, sent.splice(0));
  };

  for await (const dead of pendingDeadLetters(pipeline, filter)) {
    const { letter, original } = dead;
    const identity = identityOf(letter);
    identities.add(identity);
    if (letter.hasCrashed) crashed.add(identity);
    if (isTriedByItself(letter)) {
      setAside.push({ identity, offset: original.offset });
      continue;
    }
    await resender.add(dead);
    if (sent.push(original.offset) === OFFSETS_PER_RECORD) await settleSent();
  }
  // The earlier letters of a record that went on to kill the process are sent with it.
  for (const { identity, offset } of setAside) if (crashed.has(identity)) sent.push(offset);
  await settleSent();
  const due = setAside.filter(({ identity }) => !crashed.has(identity)).map(({ offset }) => offset);
  await pipeline.topics.retries.publish(
    Array.from(chunks(due, OFFSETS_PER_RECORD), (some) => ({
      key: 'retried',
      value: { offsets: [], due: some },
    })),
  );
  return identities.size;
}

/**
 * Dismisses those that pass the filter and, if any are named, have one of these ids or source positions.
 * Gives how many there were. If a name matches none, nothing is dismissed.
 */
export async function dismissDeadLetters(
  pipeline: WithTopics,
  names: readonly string[],
  filter: DeadLetterFilter,
): Promise<number> {
  const pending: { id: string; position: string; offset: number; passes: boolean }[] = [];
  for await (const { letter, original } of pendingDeadLetters(pipeline, {})) {
    const passes = matches(letter, filter);
    pending.push({ id: idOf(letter), position: positionOf(letter.source), offset: original.offset, passes });
  }
  const isNamed = (one: (typeof pending)[number], name: string): boolean =>
    one.passes && (one.id === name || one.position === name);
  const unknown = names.filter((name) => !pending.some((one) => isNamed(one, name)));
  if (unknown.length > 0)
    throw new UsageError(
      `There is no such dead letter: ${unknown.join(', ')}. For the ids, run: tributary dead-letters list`,
    );

  const chosen = [...groupBy(pending, ({ id }) => id).values()].filter((alike) =>
    alike.some((one) => (names.length > 0 ? names.some((name) => isNamed(one, name)) : one.passes)),
  );
  const offsets = chosen.flat().map(({ offset }) => offset);
  await settle(pipeline, offsets, true);
  return chosen.length;
}
