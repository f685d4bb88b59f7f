import type { Assignment } from '../../clients/kafka/assignment.js';
import type { Batch, Subscription } from '../../clients/kafka/consumer.js';
import { type KafkaRecord, positionOf } from '../../clients/kafka/record.js';
import type { Topic } from '../../clients/kafka/topic.js';
import { messageOf } from '../../runtime/errors.js';
import { retry, type Task, until } from '../../runtime/waiting.js';
import { CatalogLog } from '../catalog/log.js';
import { type Failure, faultGap, guarded, isFault } from '../dead-letters/guard.js';
import { writeDeadLetters } from '../dead-letters/letters.js';
import { itemOf, offsetsLost } from '../stages/subscribe.js';
import type { Engine } from '../engine.js';
import type { Service } from '../plugin.js';
import { type Change, ChangeReader } from './changes.js';
import { BatchWriter, publishReport, type Route, ChangeBuffer } from './batch-writer.js';
import { replayedBy, replayOrderedBy } from './replay.js';

export function exportService(engine: Engine, route: Route, { signal, log }: Task): Service {
  const exporter = new Exporter(engine, route, { signal, log: log.child({ destination: route.name }) });
  return {
    subscription: exporter.subscription(),
    drain: () => exporter.drain(),
    close: () => exporter.close(),
  };
}

/**
 * One destination's consumer. Its handler fills a buffer from all partitions and topics, and a loop beside it
 * writes the buffer when it is due and then commits. So it holds at most two batches: one being written, and the next.
 */
class Exporter {
  private readonly inputs: [Topic, ...Topic[]];
  private readonly catalog: CatalogLog;
  private readonly reader: ChangeReader;
  private buffer: ChangeBuffer;
  private writing = Promise.resolve();
  private isDraining = false;

  constructor(
    private readonly engine: Engine,
    private readonly route: Route,
    private readonly task: Task,
  ) {
    const { catalog, results, reports } = engine.topics;
    const isRead = ({ name }: Topic): boolean => route.inputs.some(({ topic }) => topic === name);
    this.inputs = [catalog.topic, ...[results.topic, reports.topic].filter(isRead)];
    this.catalog = new CatalogLog(catalog, engine.redis);
    const { destination } = route;
    const followsActivities =
      destination.wantsActivities === true || destination.needsSubjectAgain !== undefined;
    this.reader = new ChangeReader(engine.topics, route.definitions, this.catalog, followsActivities);
    this.buffer = new ChangeBuffer(route.destination.batching);
  }

  subscription(): Subscription {
    return guarded(this.engine.redis, {
      group: this.route.group,
      topics: this.inputs.map(({ name }) => name),
      concurrency: 1,
      fetchBytes: 2 * 1024 * 1024,
      handle: (batch) => this.consume(batch),
      setAside: async (failure, { topic, partition }) => {
        for (const record of await this.inputNamed(topic).assemble([failure.record]))
          await this.setAside({ ...failure, record });
        this.buffer.advanceTo({ topic, partition, next: failure.record.offset + 1 });
      },
      // A new assignment drops the buffer. Whoever gets each partition reads those records again.
      commitsLater: (assignment) => {
        this.reader.onAssigned();
        this.buffer = new ChangeBuffer(this.route.destination.batching);
        this.writing = this.writing.then(() => this.keepWriting(assignment));
      },
      onOffsetsLost: (reset) => publishReport(this.engine, this.route, [offsetsLost(reset)]),
    });
  }

  /** Waits for no batch to fill, and resolves once all that the topics hold now is written. */
  drain(): Promise<void> {
    this.isDraining = true;
    return this.engine.progress.passed(this.route.inputs, this.task);
  }

  /** Once the member has stopped. */
  async close(): Promise<void> {
    await this.writing;
    await this.route.destination.close?.();
  }

  private async consume(batch: Batch): Promise<void> {
    const { topic, partition } = batch;
    const records = await this.reader.follow(batch.records, batch.signal);
    const replayIn = (record: KafkaRecord): string | undefined =>
      replayOrderedBy(record, this.engine.topics, this.route.name);
    const wanted = records.filter((record) => this.reader.identityOf(record) ?? replayIn(record));
    await this.reader.prepare(wanted, batch.signal);
    for (const record of await this.inputNamed(topic).assemble(wanted)) {
      const replay = replayIn(record);
      for await (const one of replay ? replayedBy(record, this.inputs, this.reader, batch) : [record])
        for (const change of await this.read(one, batch)) await this.add(change, replay, batch);
    }
    const last = records.at(-1);
    if (last) this.buffer.advanceTo({ topic, partition, next: last.offset + 1 });
  }

  /** A fault is caught here, as one record of the batch may order a replay of many. */
  private async read(record: KafkaRecord, task: Task): Promise<Change[]> {
    try {
      return this.reader.read(record);
    } catch (error) {
      if (!isFault(error)) throw error;
      await this.setAside({ record, reason: faultGap(positionOf(record), error, task) });
      return [];
    }
  }

  private async setAside(failure: Failure): Promise<void> {
    const { engine, route } = this;
    const item = itemOf(engine, failure.record);
    await writeDeadLetters(engine, [{ ...failure, destination: route.name, item }]);
    await publishReport(engine, route, [failure.reason]);
  }

  private inputNamed(topic: string): Topic {
    return this.inputs.find(({ name }) => name === topic) ?? this.inputs[0];
  }

  private async add(change: Change, replay: string | undefined, { signal }: Task): Promise<void> {
    await until(() => !this.buffer.isFull, signal);
    signal.throwIfAborted();
    this.buffer.add(change, replay);
  }

  private async keepWriting({ partitions, signal, commit, attend }: Assignment): Promise<void> {
    const { log } = this.task;
    this.route.destination.onAssigned?.();
    const writer = new BatchWriter(this.engine, this.route, this.catalog, partitions);
    try {
      for (;;) {
        await until(() => signal.aborted || this.buffer.isDue(this.isDraining), signal);
        signal.throwIfAborted();
        const { buffer } = this;
        this.buffer = new ChangeBuffer(this.route.destination.batching);
        await attend((task) =>
          retry(() => writer.write(buffer, commit, task), { ...task, retryIf: () => true }),
        );
      }
    } catch {
      // Only the end of the assignment or of the process leads here.
      await retry(() => writer.resendUncommitted(), this.task).catch((error: unknown) => {
        log.debug({ error: messageOf(error) }, 'Stopped before a write was committed');
      });
    }
  }
}
