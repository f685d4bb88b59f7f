import type { Received } from '../../clients/kafka/typed-topic.js';
import { type KafkaRecord, positionOf } from '../../clients/kafka/record.js';
import type { Report } from '../../model/report.js';
import type { RunsRecord } from '../records.js';
import type { Topics } from '../topics.js';
import { RunReducer } from './state.js';

const CHECKPOINT_KEY = 'books';

/** The run states of one partition of `runs`, with their checkpoint in Kafka. After any failure, load it anew. */
export class RunStore {
  private constructor(
    private readonly topics: Topics,
    private readonly partition: number,
    readonly reducer: RunReducer,
    private next: number | undefined,
    private chunkKeys: string[],
  ) {}

  static async load(topics: Topics, partition: number): Promise<RunStore> {
    const { checkpoints } = topics;
    const { start = 0, end = 0 } = (await checkpoints.topic.extents())[partition] ?? {};
    let last: KafkaRecord | undefined;
    for await (const records of checkpoints.topic.read(partition, start, end)) {
      last = records.findLast(({ key }) => String(key) === CHECKPOINT_KEY) ?? last;
    }
    const checkpoint = last && checkpoints.decode(last);
    return new RunStore(
      topics,
      partition,
      new RunReducer(checkpoint?.books),
      checkpoint?.next,
      last?.chunkKeys ?? [],
    );
  }

  /** Folds the entries in, emits the reports that they complete, and only then moves the checkpoint. */
  async advance(received: readonly Received<RunsRecord>[]): Promise<Report[]> {
    const first = received[0]?.record.offset;
    if (first === undefined) return [];
    const reports = await this.catchUp(first);
    for (const one of received) reports.push(...this.apply(one));
    await this.save(reports);
    return reports;
  }

  /**
   * Moves the checkpoint past an entry that was set aside. A run that cannot be sealed or closed is given up,
   * as the coordinator would otherwise append that step again and again.
   */
  async passOver(offset: number, value?: RunsRecord): Promise<void> {
    const reports = await this.catchUp(offset);
    if (value?.entry.type === 'seal' || value?.entry.type === 'close') {
      const state = this.reducer.stateOf(value);
      const { run } = value.entry;
      state.runs = state.runs.filter(({ id }) => id !== run);
    }
    this.next = Math.max(this.next ?? 0, offset + 1);
    await this.save(reports);
  }

  /** A former owner's late checkpoint can be behind the group's offset. */
  private async catchUp(to: number): Promise<Report[]> {
    const reports: Report[] = [];
    this.next ??= to;
    for await (const missed of this.topics.runs.read(this.partition, this.next, to)) {
      try {
        reports.push(...this.apply(missed));
      } catch {
        // The group is past this entry, so it has been set aside already.
      }
    }
    return reports;
  }

  private apply({ record, value }: Received<RunsRecord>): Report[] {
    if (record.offset < (this.next ?? 0)) return [];
    const report = this.reducer.apply(value, positionOf(record));
    this.next = record.offset + 1;
    return report ? [report] : [];
  }

  private async save(reports: readonly Report[]): Promise<void> {
    const { partition, topics } = this;
    await topics.reports.publish(reports.map((report) => ({ key: report.definition, value: report })));
    const checkpoint = {
      partition,
      key: CHECKPOINT_KEY,
      value: { next: this.next ?? 0, books: this.reducer.states },
    };
    const [written] = await topics.checkpoints.publish([checkpoint]);
    await topics.checkpoints.publish(this.chunkKeys.map((key) => ({ partition, key, value: null })));
    this.chunkKeys = written?.chunkKeys ?? [];
  }
}
