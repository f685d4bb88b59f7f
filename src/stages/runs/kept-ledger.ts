import type { Received } from '../../kafka/channel.js';
import { type KafkaRecord, positionOf } from '../../kafka/record.js';
import type { Report } from '../../model/report.js';
import type { RunsRecord } from '../records.js';
import type { Topics } from '../topics.js';
import { Ledger } from './ledger.js';

const CHECKPOINT_KEY = 'books';

/** The ledger of one partition of `runs`, with its checkpoint in Kafka. After any failure, load it anew. */
export class KeptLedger {
  private constructor(
    private readonly topics: Topics,
    private readonly partition: number,
    readonly ledger: Ledger,
    private next: number | undefined,
    private chunkKeys: string[],
  ) {}

  static async load(topics: Topics, partition: number): Promise<KeptLedger> {
    const { checkpoints } = topics;
    const { start = 0, end = 0 } = (await checkpoints.topic.extents())[partition] ?? {};
    let last: KafkaRecord | undefined;
    for await (const records of checkpoints.topic.read(partition, start, end)) {
      last = records.findLast(({ key }) => String(key) === CHECKPOINT_KEY) ?? last;
    }
    const checkpoint = last && checkpoints.decode(last);
    return new KeptLedger(
      topics,
      partition,
      new Ledger(checkpoint?.books),
      checkpoint?.next,
      last?.chunkKeys ?? [],
    );
  }

  /** Folds the entries in, emits the reports that they complete, and only then moves the checkpoint. */
  async advance(received: readonly Received<RunsRecord>[]): Promise<Report[]> {
    const { partition, topics } = this;
    const reports: Report[] = [];
    const apply = ({ record, value }: Received<RunsRecord>): void => {
      if (record.offset < (this.next ?? 0)) return;
      const report = this.ledger.apply(value, positionOf(record));
      if (report) reports.push(report);
      this.next = record.offset + 1;
    };

    const first = received[0]?.record.offset;
    if (first === undefined) return [];
    // A former owner's late checkpoint can be behind the group's offset.
    for await (const missed of topics.runs.read(partition, this.next ?? first, first)) apply(missed);
    received.forEach(apply);

    await topics.reports.publish(reports.map((report) => ({ key: report.definition, value: report })));
    const checkpoint = {
      partition,
      key: CHECKPOINT_KEY,
      value: { next: this.next ?? first, books: this.ledger.books },
    };
    const [written] = await topics.checkpoints.publish([checkpoint]);
    await topics.checkpoints.publish(this.chunkKeys.map((key) => ({ partition, key, value: null })));
    this.chunkKeys = written?.chunkKeys ?? [];
    return reports;
  }
}
