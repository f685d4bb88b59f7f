/** Opens one of Tributary's own topics, unless Kafka would drop records from it that are still needed. */
import type { TopicSpec } from '../clients/kafka/admin.js';
import type { Kafka } from '../clients/kafka/kafka.js';
import { isKeptForEver } from '../clients/kafka/topic-creation.js';
import { Topic } from '../clients/kafka/topic.js';
import { UsageError } from '../runtime/errors.js';

type Settings = Partial<Record<string, string>>;

/** Some services show "no limit" as a very large number, and not as -1. */
const CENTURY_MS = 100 * 365 * 86_400_000;

export async function openSafely(kafka: Kafka, spec: TopicSpec, isTrusted: boolean): Promise<Topic> {
  const facts = await kafka.admin.describe(spec.name);
  const policy = facts.settings['cleanup.policy'];
  const topic = new Topic(kafka, spec.name, facts, {
    needsUniqueKeys: isKeptForEver(spec.settings) && policy !== 'delete',
  });
  if (policy) {
    const problem = harmfulSetting(spec.settings, facts.settings);
    if (problem) throw new UsageError(`The topic ${spec.name} ${problem}`);
  } else if (!isTrusted) {
    const problem = await harmfulBehaviour(spec.settings, topic);
    if (problem)
      throw new UsageError(
        `The brokers do not show the settings of the topic ${spec.name}, and it ${problem}. ` +
          'Give it those that `tributary topics --print` lists. If it has them, set kafka.trustTopicSettings',
      );
  }
  return topic;
}

/** A topic that is kept for ever may be compacted instead, since its records then get unique keys. */
export function hasFittingPolicy(wanted: TopicSpec['settings'], actual: Settings): boolean {
  const policy = actual['cleanup.policy'];
  return policy === wanted['cleanup.policy'] || (policy === 'compact' && isKeptForEver(wanted));
}

/** How long the topic keeps a record, in milliseconds. A setting that the broker does not show is not held against it. */
export function retentionOf(actual: Settings): number {
  const milliseconds = Number(actual['retention.ms'] ?? -1);
  const isEndless = actual['cleanup.policy'] === 'compact' || milliseconds < 0 || milliseconds >= CENTURY_MS;
  return isEndless ? Infinity : milliseconds;
}

function harmfulSetting(wanted: TopicSpec['settings'], actual: Settings): string | undefined {
  if (!hasFittingPolicy(wanted, actual))
    return `has cleanup.policy=${actual['cleanup.policy']}, and needs cleanup.policy=${wanted['cleanup.policy']}`;
  if (isKeptForEver(wanted) && retentionOf(actual) < Infinity)
    return `has retention.ms=${actual['retention.ms']}, and must never expire: it needs retention.ms=-1, or else cleanup.policy=compact`;
  return undefined;
}

/** Where the settings are hidden, what the topic does has to tell them. */
async function harmfulBehaviour(wanted: TopicSpec['settings'], topic: Topic): Promise<string | undefined> {
  const extents = await topic.extents();
  const needsCompaction = wanted['cleanup.policy'] === 'compact';
  if (!needsCompaction && !isKeptForEver(wanted)) {
    // On such a topic the test leaves a record behind, so it is only made while the topic is empty.
    const isEmpty = extents.every(({ end }) => end === 0);
    return isEmpty && (await topic.isCompacted())
      ? 'refuses a record without a key, so it is compacted'
      : undefined;
  }
  // Compaction never moves the start of a partition. Only deletion does.
  if (extents.some(({ start }) => start > 0)) return 'has lost its oldest records, so it seems to expire';
  if (needsCompaction && !(await topic.isCompacted()))
    return 'takes a record without a key, so it seems not to be compacted';
  return undefined;
}
