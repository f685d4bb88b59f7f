import { EventEmitter } from 'node:events';
import { inParallel } from '../../../src/runtime/waiting.js';
import { SESSION_TIMEOUT_MS } from './broker.js';
import { after, now, wait } from './clock.js';

/** The consumer of kafkajs with Tributary's patches, as far as `GroupMember` uses it. */
export class Consumer extends EventEmitter {
  readonly events = { GROUP_JOIN: 'join', REBALANCING: 'rebalancing', FETCH: 'fetch', CRASH: 'crash' };
  topics = [];
  wake = () => undefined;
  private generation;
  /** For each assigned partition, the offset to fetch `next`, and the one that is `committed`. */
  private positions = new Map();
  private heartbeatAt = 0;
  private pendingHeartbeat;
  private isStopped = false;
  private running;

  constructor(
    readonly host,
    private readonly group,
    private readonly hooks,
  ) {
    super();
  }

  async connect() {}

  async subscribe({ topics }) {
    this.topics = topics;
  }

  async run(options) {
    this.running = this.consume(options).catch((error) => this.emit('crash', { payload: { error } }));
  }

  async disconnect() {
    this.isStopped = true;
    this.wake();
    await this.running;
    const leave = () => this.group.remove(this);
    await this.call('leave', leave).catch(() => after(SESSION_TIMEOUT_MS, leave));
  }

  commitOffsets(offsets) {
    const { broker } = this.host.world;
    return this.commit(
      offsets.map(({ topic, partition, offset }) => [broker.partitionsOf(topic)[partition], Number(offset)]),
    );
  }

  private call(name, effect, detail?) {
    const { id } = this.group;
    return this.host.call({ service: 'Kafka', name: `${name} ${id}`, connection: id, detail }, effect);
  }

  private async consume(options) {
    await this.join();
    while (!this.isStopped) {
      try {
        await this.fetchAndWork(options);
      } catch (error) {
        if (this.isStopped) return;
        if (error.needsRejoin) {
          this.emit('rebalancing');
          await this.join();
        } else if (!error.syscall || Math.random() < 0.5) {
          // kafkajs goes on with its partitions after a lost connection, unless its retries are used up.
          throw error;
        }
      }
    }
  }

  private async join() {
    const { group } = this;
    const { generation, partitions } = await this.call('join', () => group.join(this));
    const offsets = await this.call('sync', () =>
      partitions.map((log) => group.commits.get(log)?.offset ?? 0),
    );
    this.generation = generation;
    this.positions = new Map(
      partitions.map((log, index) => [log, { next: offsets[index], committed: offsets[index] }]),
    );
    const memberAssignment = {};
    for (const { topic, partition } of partitions) (memberAssignment[topic] ??= []).push(partition);
    this.emit('join', { payload: { memberAssignment } });
  }

  /** A fetch is not fenced, so a member that has lost its partitions may still get their records. */
  private async fetchAndWork({ partitionsConsumedConcurrently, eachBatch, autoCommit }) {
    const { group } = this;
    const { world } = this.host;
    const behind = () => [...this.positions].filter(([log, { next }]) => next < log.end);
    const isSettled = !group.isRebalancing && group.generation === this.generation;
    if (isSettled && behind().length === 0 && !(autoCommit && this.uncommitted().length > 0))
      await new Promise((resolve) => (this.wake = resolve));
    await wait(world.fetchDelay());
    const batches = await this.call('fetch', () =>
      behind().map(([log, { next }]) => ({ log, messages: log.read(next, world.fetchSize()) })),
    );
    this.emit('fetch');
    await inParallel(batches, partitionsConsumedConcurrently, async ({ log, messages }) => {
      if (!this.isStopped) await eachBatch(this.payloadOf(log, messages));
    });
    if (this.isStopped) return;
    if (autoCommit) await this.commit(this.uncommitted());
    await this.heartbeat();
  }

  private payloadOf(log, messages) {
    const { topic, partition } = log;
    return {
      batch: { topic, partition, messages, lastOffset: () => messages.at(-1).offset },
      resolveOffset: (offset) => (this.positions.get(log).next = Number(offset) + 1),
      uncommittedOffsets: () => undefined,
      commitOffsetsIfNecessary: (given) =>
        given
          ? this.commitOffsets(
              given.topics.flatMap(({ topic, partitions }) => partitions.map((one) => ({ topic, ...one }))),
            )
          : this.commit(this.uncommitted()),
      heartbeat: () => this.heartbeat(),
    };
  }

  private uncommitted() {
    return [...this.positions]
      .filter(([, { next, committed }]) => next > committed)
      .map(([log, { next }]) => [log, next]);
  }

  private async commit(offsets) {
    if (offsets.length === 0) return;
    const { group, generation, positions } = this;
    const commits = offsets.map(([log, offset]) => [
      log,
      { offset, metadata: this.hooks.metadataOf(log.topic, log.partition) },
    ]);
    const detail = offsets.map(([log, offset]) => `[${log.partition}]@${offset}`).join(' ');
    await this.call('commit', () => group.commit(this, generation, commits), detail);
    for (const [log, offset] of offsets) if (positions.has(log)) positions.get(log).committed = offset;
  }

  private async heartbeat() {
    const { group, generation } = this;
    if (!this.pendingHeartbeat && now() - this.heartbeatAt < this.hooks.heartbeatGapMs()) return;
    this.pendingHeartbeat ??= this.call('heartbeat', () => group.heartbeat(this, generation))
      .then(() => (this.heartbeatAt = now()))
      .finally(() => (this.pendingHeartbeat = undefined));
    await this.pendingHeartbeat;
  }
}
