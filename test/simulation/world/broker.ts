/** Kafka in memory: partitioned logs, compaction, and the coordinator of consumer groups. */
import { getOrAdd } from '../../../src/model/collections.js';
import { after } from './clock.js';

export const SESSION_TIMEOUT_MS = 3000;

export const protocolError = (type) =>
  Object.assign(new Error(type), { name: 'KafkaJSProtocolError', type, needsRejoin: true });

class Partition {
  /** In the form that kafkajs gives them, with the offset as text. */
  messages = [];
  end = 0;

  constructor(
    readonly topic,
    readonly partition,
  ) {}

  read(from, most = Infinity) {
    const first = this.messages.findLastIndex(({ position }) => position < from) + 1;
    return this.messages.slice(first, first + most);
  }

  /** The last record is in the active segment, which Kafka leaves alone. */
  compact(expiresTombstones) {
    const closed = this.messages.slice(0, -1);
    const latest = new Map(closed.map((message) => [String(message.key), message]));
    const isKept = (message) =>
      latest.get(String(message.key)) === message && (message.value !== null || !expiresTombstones);
    this.messages = [...closed.filter(isKept), ...this.messages.slice(-1)];
  }
}

export class Broker {
  readonly topics = new Map();
  readonly groups = new Map();
  /** Grows with every record and every commit. */
  changes = 0;

  constructor(private readonly world) {}

  create(name, count, settings) {
    const partitions = Array.from({ length: count }, (_, partition) => new Partition(name, partition));
    if (!this.topics.has(name)) this.topics.set(name, { partitions, settings });
  }

  partitionsOf(topic) {
    return this.topics.get(topic).partitions;
  }

  group(id) {
    return getOrAdd(this.groups, id, () => new Group(id, this, this.world));
  }

  /** Gives the offset of the first record. */
  append(topic, partition, records) {
    const log = this.partitionsOf(topic)[partition];
    const first = log.end;
    // Copies, as the network makes them, because a writer may use its buffer again.
    const bytesOf = (text) => (text === null || text === undefined ? null : Buffer.from(text));
    for (const { key, value, headers } of records) {
      log.messages.push({
        position: log.end,
        offset: String(log.end),
        timestamp: String(Date.now()),
        key: bytesOf(key),
        value: bytesOf(value),
        headers,
      });
      log.end += 1;
    }
    this.changes += 1;
    for (const group of this.groups.values()) group.wakeOwnerOf(log);
    return first;
  }

  compact(expiresTombstones) {
    for (const { partitions, settings } of this.topics.values()) {
      if (settings['cleanup.policy'] !== 'compact') continue;
      for (const log of partitions) log.compact(expiresTombstones);
    }
  }

  /** The members on a host that has fallen silent keep their partitions until their sessions end. */
  expireLater(host) {
    after(SESSION_TIMEOUT_MS, () => {
      if (!host.isSilent) return;
      for (const group of this.groups.values())
        for (const member of group.members.keys()) if (member.host === host) group.remove(member);
    });
  }
}

/** The classic protocol: a rebalance waits until every member has joined again, and then assigns all partitions anew. */
class Group {
  generation = 0;
  isRebalancing = false;
  /** For each member, its `partitions`, and during a rebalance the function that answers its join. */
  readonly members = new Map();
  /** The committed `offset` and `metadata` of each partition. */
  readonly commits = new Map();

  constructor(
    readonly id,
    private readonly broker,
    private readonly world,
  ) {}

  join(member) {
    return new Promise((answer) => {
      this.members.set(member, { partitions: [], answer });
      this.rebalance();
    });
  }

  remove(member) {
    const { answer } = this.members.get(member) ?? {};
    if (!this.members.delete(member)) return;
    answer?.({ generation: -1, partitions: [] });
    member.wake();
    this.rebalance();
  }

  rebalance() {
    this.isRebalancing = true;
    const members = [...this.members];
    for (const [member] of members) member.wake();
    if (members.length === 0 || members.some(([, { answer }]) => !answer)) return;

    this.isRebalancing = false;
    this.generation += 1;
    let turn = Math.floor(Math.random() * members.length);
    for (const topic of members[0][0].topics)
      for (const log of this.broker.partitionsOf(topic))
        members[turn++ % members.length][1].partitions.push(log);
    for (const [member, { partitions, answer }] of members) {
      this.world.trace(member.host.name, `has ${this.id} [${partitions.map((log) => log.partition)}]`);
      this.members.set(member, { partitions });
      answer({ generation: this.generation, partitions });
    }
  }

  heartbeat(member, generation) {
    this.requireMember(member, generation);
    if (this.isRebalancing) throw protocolError('REBALANCE_IN_PROGRESS');
  }

  /** A member may still commit while the group waits for it to join again. */
  commit(member, generation, commits) {
    this.requireMember(member, generation);
    for (const [log, commit] of commits) this.commits.set(log, commit);
    this.broker.changes += 1;
  }

  wakeOwnerOf(log) {
    for (const [member, { partitions }] of this.members) if (partitions.includes(log)) member.wake();
  }

  private requireMember(member, generation) {
    if (!this.members.has(member)) throw protocolError('UNKNOWN_MEMBER_ID');
    if (generation !== this.generation) throw protocolError('ILLEGAL_GENERATION');
  }
}
