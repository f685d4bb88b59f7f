/** What is wrong with the topics that a cluster has. Nothing here calls Kafka. */
import type { TopicSpec } from '../../clients/kafka/admin.js';
import type { PartitionView, TopicView } from '../../clients/kafka/cluster-view.js';
import { failed, type Finding, skipped, warning } from '../../runtime/finding.js';

export interface SeenTopic extends TopicView {
  /** Absent if it is missing, or they may not be read. */
  settings?: Partial<Record<string, string>>;
}

export interface FoundTopic extends SeenTopic {
  /** As it should be. That of a source topic has no settings. */
  spec: TopicSpec;
}

const HOUR_MS = 3_600_000;

export function settingProblems({ name, spec: { settings: wanted }, settings = {} }: FoundTopic): Finding[] {
  const check = `topic ${name}`;
  const set = (key: string, value = wanted[key]): string =>
    `Run: kafka-configs.sh --bootstrap-server BROKER --alter --topic ${name} --add-config ${key}=${value}`;
  const has = (key: string): string => `It has ${key}=${settings[key]}`;
  const policy = wanted['cleanup.policy'];
  if (!policy) {
    if (!settings['cleanup.policy']?.includes('compact')) return [];
    const message = `${has('cleanup.policy')}, so Kafka drops events that share a key, and a replay cannot have them`;
    return [warning(check, message, set('cleanup.policy', 'delete'))];
  }

  const isBelow = (key: string): boolean => amount(settings[key]) < amount(wanted[key] ?? '0');
  const problems: Finding[] = [];
  if (settings['cleanup.policy'] !== policy) {
    const harm =
      policy === 'compact'
        ? 'it must be compacted and never expire, or state is lost'
        : 'compaction would drop records that are still needed';
    const message = `${has('cleanup.policy')}, and needs cleanup.policy=${policy}: ${harm}`;
    problems.push(failed(check, message, set('cleanup.policy')));
  }
  if (isBelow('retention.ms')) {
    const isForGood = wanted['retention.ms'] === '-1';
    const message = `It keeps records for ${span(settings['retention.ms'])}, and should for ${span(wanted['retention.ms'])}`;
    problems.push((isForGood ? failed : warning)(check, message, set('retention.ms')));
  }
  if (policy === 'delete' && amount(settings['retention.bytes']) < Infinity) {
    const message = `${has('retention.bytes')}, so records can go before they are read`;
    problems.push(warning(check, message, set('retention.bytes', '-1')));
  }
  if (isBelow('min.compaction.lag.ms')) {
    const message = `${has('min.compaction.lag.ms')}, so a record can be compacted away before its run has counted it`;
    problems.push(warning(check, message, set('min.compaction.lag.ms')));
  }
  return problems;
}

/** `noted` is the count with which the deployment first started. */
export function partitionProblems(
  input: FoundTopic,
  state: FoundTopic,
  noted: number | undefined,
): Finding[] {
  if (input.presence === 'hidden' || state.presence === 'hidden')
    return [skipped('partitions', `${input.name} or ${state.name} may not be described`)];
  const countOf = ({ presence, partitions, spec }: FoundTopic): number =>
    presence === 'missing' ? spec.partitions : partitions.length;
  const has = (topic: FoundTopic): string =>
    `${topic.name} ${topic.presence === 'missing' ? 'would be created with' : 'has'} ${countOf(topic)}`;
  const startAnew = 'Start under a new kafka.prefix, which reads the source topics again.';

  if (noted !== undefined && countOf(input) !== noted) {
    const message = `${has(input)} partitions, and had ${noted} at the first start, so its state would not be found`;
    return [failed('partitions', message, startAnew)];
  }
  if (countOf(input) === countOf(state)) return [];
  const remedy =
    noted === undefined ? 'Create both with the same number, before the first start.' : startAnew;
  return [
    failed('partitions', `${has(input)} partitions and ${has(state)}, but they need the same number`, remedy),
  ];
}

export function replicaProblems(topics: readonly FoundTopic[], brokerCount: number): Finding[] {
  const where = (holds: (partition: PartitionView, least: number) => boolean, among = topics): string =>
    among
      .filter(({ partitions, settings }) =>
        partitions.some((partition) => holds(partition, Number(settings?.['min.insync.replicas'] ?? 1))),
      )
      .map(({ name }) => name)
      .join(', ');
  const written = topics.filter(({ spec }) => spec.settings['cleanup.policy']);
  const restore = 'Bring back the brokers that hold their replicas.';
  const rules = [
    [failed, 'Partitions have no leader in', where(({ hasLeader }) => !hasLeader), restore],
    [
      failed,
      'Too few replicas are in sync for a write to',
      where(
        ({ hasLeader, inSync, replicas }, least) => hasLeader && inSync < Math.min(least, replicas),
        written,
      ),
      restore,
    ],
    [
      warning,
      'Replicas lag or are down in',
      where(({ inSync, replicas }, least) => inSync >= least && inSync < replicas),
      restore,
    ],
    [
      warning,
      'min.insync.replicas is above the number of replicas, so some brokers refuse every write to',
      where(({ replicas }, least) => replicas < least, written),
      'Add replicas, or lower min.insync.replicas.',
    ],
    [
      warning,
      'The loss of one broker would lose records of',
      where(({ replicas }) => replicas === 1 && brokerCount > 1, written),
      'Add replicas with kafka-reassign-partitions.sh, and set kafka.replicationFactor for new topics.',
    ],
  ] as const;
  return rules.flatMap(([finding, words, names, remedy]) =>
    names ? finding('replication', `${words} ${names}`, remedy) : [],
  );
}

/** Kafka writes "no limit" as -1. A setting that the broker does not show is not held against it. */
function amount(setting: string | undefined): number {
  return setting === undefined || Number(setting) < 0 ? Infinity : Number(setting);
}

function span(milliseconds: string | undefined): string {
  const hours = amount(milliseconds) / HOUR_MS;
  if (hours === Infinity) return 'ever';
  return hours >= 48
    ? `${Math.floor(hours / 24)} days`
    : `${Number(hours.toFixed(2))} hour${hours === 1 ? '' : 's'}`;
}
