/** A definition's source topics, read again from their start. No consumer group is joined, and no offset moves. */
import type { Extent } from '../../clients/kafka/admin.js';
import { isDenial } from '../../clients/kafka/failures.js';
import { type KafkaRecord, positionOf } from '../../clients/kafka/record.js';
import { distinct } from '../../model/collections.js';
import { gap } from '../../model/gaps.js';
import type { Definition } from '../definition.js';
import type { Engine } from '../engine.js';
import type { Verdict } from '../intake.js';
import { ownRecords } from '../normalize/stage.js';
import type { RunState } from '../records.js';
import { positionsThatCrash } from '../retry/retrier.js';
import { RunStore } from '../runs/store.js';
import type { Reader } from '../source.js';

export interface SourcePartition extends Extent {
  topic: string;
}

export class History {
  private readonly topics: string[];
  private readonly reader: Reader;
  private killers?: Promise<Set<string>>;

  constructor(
    private readonly pipeline: Engine,
    private readonly definition: Definition,
  ) {
    this.topics = pipeline.progress.sourceInputs(definition).map(({ topic }) => topic);
    this.reader = definition.source.reader(pipeline, definition);
  }

  async partitions(): Promise<SourcePartition[]> {
    const { admin } = this.pipeline.kafka;
    const ofTopics = await Promise.all(
      this.topics.map(async (topic) => (await admin.extents(topic)).map((extent) => ({ topic, ...extent }))),
    );
    return ofTopics.flat();
  }

  /** Every reason to think that the topics no longer hold all that they ever did. */
  async losses(): Promise<string[]> {
    const partitions = await this.partitions();
    const losses = partitions
      .filter(({ start }) => start > 0)
      .map(
        ({ topic, partition, start }) =>
          `Retention has dropped the first ${start} offsets of ${topic}[${partition}]`,
      );
    for (const topic of this.topics) {
      try {
        const { settings } = await this.pipeline.kafka.admin.describe(topic);
        const policy = settings['cleanup.policy'];
        if (!policy) losses.push(`The brokers do not show whether ${topic} is compacted`);
        else if (policy.includes('compact')) losses.push(`${topic} is compacted`);
      } catch (error) {
        if (!isDenial(error)) throw error;
        losses.push(`Without DescribeConfigs on ${topic}, it is not known whether it is compacted`);
      }
    }
    const { runs } = this.pipeline.topics;
    const { reducer } = await RunStore.load(
      this.pipeline.topics,
      runs.topic.partitionOf(this.definition.name),
    );
    losses.push(
      ...replacedSources(
        reducer.stateOf({ definition: this.definition.name, dryRun: false }).counted,
        partitions,
      ),
    );
    for (const position of await this.positionsToSkip()) {
      if (this.topics.some((topic) => position.startsWith(`${topic}[`)))
        losses.push(`The record ${position} has killed a process, and is not read`);
    }
    return losses;
  }

  /** Yields the verdicts on each stretch, with the offset that follows it. */
  async *read(
    { topic, partition, end }: SourcePartition,
    from: number,
  ): AsyncGenerator<{ verdicts: Verdict[]; next: number }> {
    const skipped = await this.positionsToSkip();
    const judge = (record: KafkaRecord): Verdict =>
      skipped.has(positionOf(record))
        ? {
            outcome: 'rejected',
            reason: gap('PROCESSING_FAILED', positionOf(record), 'It has killed a process'),
          }
        : this.judge(record);
    for await (const records of this.pipeline.kafka.reader.read(topic, partition, from, end)) {
      const whole = await ownRecords(this.pipeline, this.reader, records);
      const last = records.at(-1);
      if (last) yield { verdicts: whole.map(judge), next: last.offset + 1 };
    }
  }

  private judge(record: KafkaRecord): Verdict {
    const { verdict } = this.reader.read(record);
    // What an old crawl could not read was in its report, and a later one may have read it.
    return verdict.outcome === 'accepted' && this.definition.source.crawls
      ? { ...verdict, gaps: [] }
      : verdict;
  }

  private positionsToSkip(): Promise<Set<string>> {
    return (this.killers ??= positionsThatCrash(this.pipeline));
  }
}

/** The partitions that no longer reach the last offset which was counted in them. */
export function replacedSources(
  counted: RunState['counted'],
  partitions: readonly SourcePartition[],
): string[] {
  const losses = Object.entries(counted).flatMap(([source, offset]) => {
    const name = source.slice(0, source.indexOf(']') + 1);
    const now = partitions.find(({ topic, partition }) => `${topic}[${partition}]` === name);
    if (!now) return `Events were once read from ${name}, which the definition no longer has`;
    return offset >= now.end ? `${name} has fewer records than were once read from it` : [];
  });
  return distinct(losses);
}
