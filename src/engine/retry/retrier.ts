import { Gauge } from 'prom-client';
import { getOrAdd, greatest, groupBy } from '../../model/collections.js';
import type { GapCode } from '../../model/gaps.js';
import { messageOf } from '../../runtime/errors.js';
import { registry } from '../../runtime/metrics.js';
import { retry, sleep, type Task } from '../../runtime/waiting.js';
import type { Pipeline } from '../pipeline.js';
import type { StageInput } from '../progress.js';
import { isFault } from '../dead-letters/faults.js';
import { type Dead, idOf, isSetAside, readDeadLetters, tryAgain } from '../dead-letters/letters.js';
import { retryPath, Resender } from './resend.js';
import { settle } from './retry.js';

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

const pendingGauge = new Gauge({
  name: 'tributary_dead_letters_pending',
  help: 'Dead letters that have been neither sent again nor dismissed.',
  labelNames: ['code'] as const,
  registers: [registry],
});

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
    try {
      for (;;) {
        await sleep(POLL_MS, this.task.signal);
        await this.startDueTries();
      }
    } catch (error) {
      if (!this.task.signal.aborted) throw error;
    } finally {
      await Promise.all(this.underWay.values());
    }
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
