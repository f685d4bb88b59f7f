import { randomUUID } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import type { Consumer, EachBatchPayload, Kafka as Client, RetryOptions } from 'kafkajs';
import { FatalError, messageOf } from '../../runtime/errors.js';
import type { Log } from '../../runtime/log.js';
import { backOff, retry, type Task } from '../../runtime/waiting.js';
import type { Admin } from './admin.js';
import { type Assignment, assignmentOf } from './assignment.js';
import { paced } from './pace.js';
import { groupHooks, type OffsetReset } from './protocol/group-hooks.js';
import { type KafkaRecord, toRecord } from './record.js';
import { ConsumerHealth } from './consumer-health.js';

export interface Batch extends Task {
  topic: string;
  partition: number;
  records: KafkaRecord[];
  /** Resolves only if this member still owned the partition after the call was made. */
  confirmOwnership: () => Promise<void>;
  /**
   * An id for this pass over the partition. It survives crashes and rebalances, and changes when the group's
   * offset is reset. So it tells a redelivered record from one that is read again on purpose.
   */
  pass: () => Promise<string>;
}

export interface Subscription {
  group: string;
  topics: string[];
  /** How many partitions are worked on at once. */
  concurrency: number;
  /** The most bytes in a batch. Larger batches cost less per record, and take more memory. */
  fetchBytes?: number;
  /** How long records gather between two fetches while the process is busy, if not as long as usual. */
  busyIntervalMs?: () => number;
  /** Is retried until it succeeds, and only then does the offset move. It may say how many records it rejected. */
  handle: (batch: Batch) => Promise<{ rejected: number } | void>;
  /**
   * Is called after each rebalance, and with no list when the member has left the group. kafkajs has no
   * hook for revoked partitions, so state that is kept per partition must be dropped here.
   */
  onAssigned?: (partitions?: number[]) => void;
  /** If set, offsets move only by the assignment's `commit`, and not when `handle` returns. */
  commitsLater?: (assignment: Assignment) => void;
  /** The batch's commit failed. Another member may own the partition by now, and this batch may have overwritten its writes. */
  onOvertaken?: (batch: Batch) => Promise<void>;
  onOffsetsLost: (reset: OffsetReset) => Promise<void>;
}

const FETCH_WAIT_MS = 250;
const HEARTBEAT_GAP_MS = 200;
/** How soon a new partition is noticed. */
const METADATA_AGE_MS = 10_000;
const FETCH_BYTES = 512 * 1024;
/** Bounds memory: a fetch from one broker returns at most this many full batches. */
const PARTITIONS_PER_FETCH = 6;
/** Once a consumer has fetched for this long, the backoff after a crash starts over. */
const HEALTHY_SPELL_MS = 30_000;

/** One member of a consumer group, with delivery at least once. */
export class GroupMember {
  readonly vitals = new ConsumerHealth();
  private readonly stopping = new AbortController();
  private readonly heartbeatMs: number;
  /** The id of each partition's pass. It is stored as the metadata of the committed offset, which a reset erases. */
  private readonly passes = new Map<string, string>();
  private readonly partitionCounts = new Map<string, number>();
  /** How many calls of `confirmOwnership` are under way. While there is one, no heartbeat is skipped. */
  private confirming = 0;
  /** Crashes in a row, which lengthen the backoff. */
  private crashes = 0;

  constructor(
    private readonly client: Client,
    private readonly admin: Admin,
    private readonly settings: { sessionTimeout: number; retry: RetryOptions },
    private readonly subscription: Subscription,
    private readonly log: Log,
  ) {
    this.heartbeatMs = Math.min(1000, settings.sessionTimeout / 4);
  }

  get group(): string {
    return this.subscription.group;
  }

  /** Consumes until the signal, through any outage. Rejects only with a `FatalError`. */
  async run(signal: AbortSignal): Promise<void> {
    const stop = (): void => this.stopping.abort(signal.reason);
    signal.addEventListener('abort', stop);
    if (signal.aborted) stop();
    groupHooks.set(this.subscription.group, {
      fetch: paced(this.subscription.busyIntervalMs),
      heartbeatGapMs: () => (this.confirming > 0 ? 0 : HEARTBEAT_GAP_MS),
      metadataOf: (topic, partition) => this.passes.get(`${topic} ${partition}`),
      beforeReset: async (reset) => {
        await this.subscription.onOffsetsLost(reset);
        this.passes.delete(`${reset.topic} ${reset.partition}`);
      },
    });
    try {
      const task = { signal: this.stopping.signal, log: this.log };
      await retry(() => this.consumeUntilCrash(), {
        ...task,
        pause: (error) => {
          this.vitals.crashed(error);
          return backOff(error, (this.crashes += 1), task);
        },
      });
    } catch (error) {
      if (error instanceof FatalError) throw error;
    } finally {
      signal.removeEventListener('abort', stop);
    }
  }

  /** kafkajs restarts itself after some errors and stops silently after others; here every crash starts afresh. */
  private async consumeUntilCrash(): Promise<void> {
    const {
      group,
      topics,
      concurrency,
      fetchBytes = FETCH_BYTES,
      onAssigned,
      commitsLater,
    } = this.subscription;
    const consumer = this.client.consumer({
      groupId: group,
      sessionTimeout: this.settings.sessionTimeout,
      heartbeatInterval: HEARTBEAT_GAP_MS,
      metadataMaxAge: METADATA_AGE_MS,
      maxWaitTimeInMs: FETCH_WAIT_MS,
      maxBytesPerPartition: fetchBytes,
      maxBytes: fetchBytes * PARTITIONS_PER_FETCH,
      allowAutoTopicCreation: false,
      retry: { ...this.settings.retry, restartOnFailure: () => Promise.resolve(false) },
    });
    let assigned = new AbortController();
    consumer.on(consumer.events.GROUP_JOIN, ({ payload: { memberAssignment } }) => {
      this.log.info({ partitions: memberAssignment }, 'Joined the group');
      this.passes.clear();
      this.reportNewPartitions().catch(() => undefined);
      const partitions = Object.values(memberAssignment).flat();
      this.vitals.joined(partitions.length);
      onAssigned?.(partitions);
      assigned.abort();
      assigned = new AbortController();
      commitsLater?.(
        assignmentOf(consumer, memberAssignment, this.vitals, { signal: assigned.signal, log: this.log }),
      );
    });
    consumer.on(consumer.events.REBALANCING, () => this.vitals.left());
    let firstFetchAt: number | undefined;
    consumer.on(consumer.events.FETCH, () => {
      this.vitals.fetched();
      firstFetchAt ??= performance.now();
      if (performance.now() - firstFetchAt >= HEALTHY_SPELL_MS) this.crashes = 0;
    });
    try {
      await consumer.connect();
      // Also decides where an offset out of range is reset to.
      await consumer.subscribe({ topics, fromBeginning: true });
      const ended = this.endOf(consumer);
      await consumer.run({
        partitionsConsumedConcurrently: concurrency,
        eachBatchAutoResolve: false,
        autoCommit: !commitsLater,
        // So that kafkajs commits a batch of only transaction markers, which no handler sees.
        autoCommitThreshold: 1,
        eachBatch: (payload) =>
          this.vitals.watch(() => this.work(payload), `${payload.batch.topic}[${payload.batch.partition}]`),
      });
      throw await ended;
    } finally {
      assigned.abort();
      this.vitals.left();
      await consumer.disconnect().catch(() => undefined);
      // A join that finished during the disconnect has made a new assignment.
      assigned.abort();
      onAssigned?.();
    }
  }

  /** A topic that has gained partitions makes the group rejoin, and those are read from their start. */
  private async reportNewPartitions(): Promise<void> {
    for (const [topic, count] of await this.admin.partitionCounts(this.subscription.topics)) {
      const before = this.partitionCounts.get(topic) ?? count;
      if (count !== before) this.log.warn(`The topic ${topic} had ${before} partitions and now has ${count}`);
      this.partitionCounts.set(topic, count);
    }
  }

  private endOf(consumer: Consumer): Promise<unknown> {
    const { signal } = this.stopping;
    return new Promise((resolve) => {
      const end = (reason: unknown): void => {
        signal.removeEventListener('abort', end);
        resolve(reason);
      };
      consumer.on(consumer.events.CRASH, ({ payload }) => end(payload.error));
      signal.addEventListener('abort', end);
      if (signal.aborted) end(signal.reason);
    });
  }

  private async passOf(payload: EachBatchPayload): Promise<string> {
    const { topic, partition, messages } = payload.batch;
    const key = `${topic} ${partition}`;
    const known =
      this.passes.get(key) ?? (await this.admin.metadataOf(this.subscription.group, topic, partition));
    const pass = known ?? randomUUID().slice(0, 8);
    this.passes.set(key, pass);
    if (known) return pass;
    // A new id is committed before any work, so that the partition's next owner finds it.
    await payload
      .commitOffsetsIfNecessary({
        topics: [{ topic, partitions: [{ partition, offset: messages[0]?.offset ?? '0' }] }],
      })
      .catch((error: unknown) => {
        this.passes.delete(key);
        throw error;
      });
    return pass;
  }

  private async work(payload: EachBatchPayload): Promise<void> {
    if (this.stopping.signal.aborted) return;
    const { topic, partition, messages } = payload.batch;
    const cancel = new AbortController();
    setMaxListeners(0, cancel.signal);
    const stop = (): void => cancel.abort(this.stopping.signal.reason);
    this.stopping.signal.addEventListener('abort', stop);
    const heartbeat = (): Promise<void> => payload.heartbeat().catch((error) => cancel.abort(error));
    // kafkajs sends no heartbeat while a handler runs.
    const timer = setInterval(() => void heartbeat(), this.heartbeatMs);

    const batch: Batch = {
      topic,
      partition,
      records: messages.map((message) => toRecord(topic, partition, message)),
      signal: cancel.signal,
      log: this.log.child({ topic, partition }),
      // Only kafkajs can mend a failed commit, by rejoining, so this one is not tried again in place.
      pass: () =>
        this.passOf(payload).catch((error: unknown) => {
          cancel.abort(error);
          throw error;
        }),
      confirmOwnership: async () => {
        this.confirming += 1;
        // The first call may only join a heartbeat that was already under way.
        await heartbeat().then(heartbeat);
        this.confirming -= 1;
        cancel.signal.throwIfAborted();
      },
    };
    const { records } = this.vitals;
    records.in += messages.length;
    try {
      const { rejected = 0 } = (await retry(() => this.subscription.handle(batch), batch)) ?? {};
      payload.resolveOffset(payload.batch.lastOffset());
      if (!this.subscription.commitsLater)
        await payload.commitOffsetsIfNecessary(payload.uncommittedOffsets());
      records.out += messages.length - rejected;
      records.rejected += rejected;
    } catch (error) {
      if (error instanceof FatalError) this.stopping.abort(error);
      if (this.stopping.signal.aborted) return;
      await this.reportOvertaken(batch);
      // A heartbeat's error, thrown back unchanged, makes kafkajs rejoin.
      throw error;
    } finally {
      clearInterval(timer);
      this.stopping.signal.removeEventListener('abort', stop);
    }
  }

  /** Is retried, because the outage that failed the commit may still last, and only this member knows of its late writes. */
  private async reportOvertaken(batch: Batch): Promise<void> {
    const task = { signal: this.stopping.signal, log: batch.log };
    await retry(async () => this.subscription.onOvertaken?.(batch), task).catch((failure) => {
      batch.log.warn({ error: messageOf(failure) }, 'Could not ask for a recheck of an uncommitted batch');
    });
  }
}
