import { denial, type Operation } from '../../clients/kafka/acl.js';
import type { TopicSpec } from '../../clients/kafka/admin.js';
import type { ClusterView, PartitionView, TopicView } from '../../clients/kafka/cluster-view.js';
import { errorTypeOf, isDenial } from '../../clients/kafka/failures.js';
import type { Inspector } from '../../clients/kafka/inspector.js';
import { Kafka } from '../../clients/kafka/kafka.js';
import { isKeptForEver, negotiate, refusalIn } from '../../clients/kafka/topic-creation.js';
import { Topic } from '../../clients/kafka/topic.js';
import { type Access, accessOf } from '../../engine/access.js';
import { hasFittingPolicy, retentionOf } from '../../engine/topic-safety.js';
import { HOUR_MS, notedCounts, ownTopics, PAIRED, sourceTopics } from '../../engine/topics.js';
import { groupBy, sortBy } from '../../model/collections.js';
import { messageOf } from '../../runtime/errors.js';
import { failed, type Finding, ok, skipped, warning } from '../../runtime/finding.js';
import type { Task } from '../../runtime/waiting.js';
import type { Config } from '../config/load.js';

const DENIED = 'denied';

export interface Cluster {
  inspector: Inspector;
  /** The one to ask. */
  broker: string;
  view: ClusterView;
  /** Whether every broker can be reached. */
  isWhole: boolean;
}

export async function* checkTopics(
  cluster: Cluster,
  config: Config,
  task: Task,
): AsyncGenerator<Finding, void, void> {
  const { inspector, broker, view } = cluster;
  const specs = [...Object.values(ownTopics(config)), ...sourceTopics(config)];
  const seen = await Promise.all(
    view.topics.map(async (topic): Promise<SeenTopic> => ({
      ...topic,
      settings: topic.presence === 'present' ? await inspector.settingsOf(broker, topic.name) : undefined,
    })),
  );
  // The others are those of destinations, whose own checks say whether they exist.
  const topics = specs.flatMap((spec) =>
    seen.filter(({ name }) => name === spec.name).map((one) => ({ ...one, spec })),
  );
  const present = topics.filter(({ presence }) => presence === 'present');
  const missing = topics.filter(({ presence }) => presence === 'missing').map(({ spec }) => spec);

  if (present.length === topics.length) yield ok('topics', `All ${topics.length} exist`);
  if (missing.length > 0) yield* checkMissing(missing, cluster, config);
  yield* checkTopicRights(seen, accessOf(config));

  const unread = topics.filter(({ presence, settings }) => presence !== 'missing' && !settings);
  if (unread.length > 0) yield skipped('topic settings', `Those of ${namesOf(unread)} may not be read`);
  if (present.length === 0) return;
  const described = present.filter(({ settings }) => settings?.['cleanup.policy']);
  const hidden = present.filter((topic) => topic.settings && !described.includes(topic));
  if (hidden.length > 0) yield hiddenSettings(hidden, config);
  if (described.length > 0)
    yield* orElse(described.flatMap(settingProblems), ok('topic settings', 'They keep what they must'));
  yield* orElse(replicaProblems(present, view.brokers.length), ok('replication', 'All replicas are in sync'));

  const pairs = PAIRED.map((pair) =>
    pair.map((name) => topics.find((one) => one.name === own(config, name))),
  );
  const noted = await countsAtFirstStart(present, cluster, config, task);
  yield* orElse(
    pairs.flatMap(([first, second], index) =>
      first && second ? partitionProblems(first, second, noted?.[index]) : [],
    ),
    ok('partitions', 'The topics that hold state have as many as their inputs'),
  );
}

/** `serve` tests such topics with a write, which the doctor does not make. */
function hiddenSettings(topics: FoundTopic[], { kafka }: Config): Finding {
  const message = `The brokers do not show those of ${namesOf(topics)}`;
  if (kafka.trustTopicSettings)
    return skipped('topic settings', `${message}, and kafka.trustTopicSettings is on`);
  return warning(
    'topic settings',
    `${message}. \`tributary serve\` tests which are compacted, but cannot tell their retention`,
    'Compare their settings with `tributary topics --print`, and then set kafka.trustTopicSettings.',
  );
}

async function* checkMissing(
  missing: TopicSpec[],
  cluster: Cluster,
  config: Config,
): AsyncGenerator<Finding, void, void> {
  if (!config.kafka.createTopics) {
    const message = `kafka.createTopics is false, and these do not exist: ${namesOf(missing)}`;
    return yield failed('topics', message, ASK_ADMINISTRATOR);
  }
  const verdicts = await Promise.all(
    missing.map(async (spec) => ({ spec, why: await obstacleTo(spec, cluster) })),
  );
  for (const [why, alike] of groupBy(verdicts, ({ why }) => why)) {
    const specs = alike.map(({ spec }) => spec);
    const ours = specs.filter(({ name }) => name.startsWith(own(config, '')));
    const sources = specs.filter((spec) => !ours.includes(spec));
    if (why) {
      const names = specs.map(({ name }) => name);
      const remedy = `Check kafka.partitions and kafka.replicationFactor. Or else: ${ASK_ADMINISTRATOR}`;
      yield why === DENIED
        ? failed('topics', denial('Create', 'topic', names), ASK_ADMINISTRATOR)
        : failed('topics', `${names.join(', ')} cannot be created: ${why}`, remedy);
      continue;
    }
    if (ours.length > 0)
      yield ok('topics', `\`tributary serve\` can create the ${ours.length} that it lacks`);
    if (sources.length > 0)
      yield warning(
        'source topics',
        `${namesOf(sources)} cannot be found, and will be created empty`,
        "If producers are at work already, check the names under the job's topics.",
      );
  }
}

async function obstacleTo(spec: TopicSpec, { inspector, broker }: Cluster): Promise<string | undefined> {
  const rehearse = (offer: TopicSpec): Promise<void> =>
    inspector.rehearseCreation(broker, offer).catch((error: unknown) => {
      if (errorTypeOf(refusalIn(error)) !== 'TOPIC_ALREADY_EXISTS') throw error;
    });
  try {
    await negotiate(spec, rehearse);
    return undefined;
  } catch (error) {
    const refusal = refusalIn(error);
    if (!refusal) throw error;
    return isDenial(refusal) ? DENIED : messageOf(refusal);
  }
}

/** Gives nothing if there has been no start, or if a failure that is reported elsewhere prevents reading. */
async function countsAtFirstStart(
  present: FoundTopic[],
  { isWhole }: Cluster,
  config: Config,
  { log }: Task,
): Promise<number[] | undefined> {
  const { name, partitions, allowed } = present.find((one) => one.name === own(config, 'checkpoints')) ?? {};
  if (!isWhole || !name || allowed?.includes('Read') === false) return undefined;
  if (!partitions?.length || !partitions.every(({ hasLeader }) => hasLeader)) return undefined;
  const kafka = await Kafka.connect(config.kafka, log);
  try {
    return await notedCounts(new Topic(kafka, name, { partitions: partitions.length, settings: {} }));
  } finally {
    await kafka.close();
  }
}

function own({ kafka }: Config, shortName: string): string {
  return `${kafka.prefix}.${shortName}`;
}

function namesOf(topics: readonly { name: string }[]): string {
  return topics.map(({ name }) => name).join(', ');
}

function orElse(problems: Finding[], allWell: Finding): Finding[] {
  return problems.length > 0 ? problems : [allWell];
}

const ASK_ADMINISTRATOR = "Ask the cluster's administrator for what `tributary topics --print` lists.";

function* checkTopicRights(topics: SeenTopic[], { acls, sourceTopics }: Access): Generator<Finding> {
  const check = 'rights on topics';
  const lacking = sortBy(topics, ({ name }) => name).flatMap(({ name, presence, allowed, settings }) => {
    const needed = acls.find((acl) => acl.resource === 'topic' && acl.name === name)?.operations ?? [];
    const isLacking = (operation: Operation): boolean => {
      if (presence === 'hidden') return operation === 'Describe';
      if (operation === 'DescribeConfigs' && presence === 'present') return !settings;
      // The right to create may also be one on the cluster, so it is rehearsed instead.
      return operation !== 'Create' && allowed?.includes(operation) === false;
    };
    return needed.filter(isLacking).map((operation) => ({ operation, name }));
  });
  const isForReplay = ({ operation, name }: (typeof lacking)[number]): boolean =>
    operation === 'DescribeConfigs' && sourceTopics.includes(name);

  for (const alike of groupBy(lacking, (one) => `${one.operation} ${isForReplay(one)}`).values()) {
    const [first] = alike;
    const names = alike.map(({ name }) => name);
    const message = denial(first.operation, 'topic', names);
    yield isForReplay(first)
      ? warning(check, `${message}, which a replay needs`, ASK_ADMINISTRATOR)
      : failed(check, message, ASK_ADMINISTRATOR);
  }
  const untold = topics.filter(({ presence, allowed }) => presence !== 'hidden' && !allowed);
  if (untold.length > 0) yield skipped(check, `The broker does not tell those on ${namesOf(untold)}`);
  else if (lacking.length === 0) yield ok(check, 'All that are needed are granted');
}

export async function checkGroupRights(
  inspector: Inspector,
  broker: string,
  { groups }: Access,
): Promise<Finding> {
  const mayRead = await Promise.all(groups.map((group) => inspector.mayReadGroup(broker, group)));
  const denied = groups.filter((_, index) => !mayRead[index]);
  return denied.length > 0
    ? failed('rights on groups', denial('Read', 'group', denied), ASK_ADMINISTRATOR)
    : ok('rights on groups', `All ${groups.length} consumer groups may be joined`);
}

// What is wrong with the topics that a cluster has. Nothing here calls Kafka.

export interface SeenTopic extends TopicView {
  /** Absent if it is missing, or they may not be read. */
  settings?: Partial<Record<string, string>>;
}

export interface FoundTopic extends SeenTopic {
  /** As it should be. That of a source topic has no settings. */
  spec: TopicSpec;
}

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
  if (!hasFittingPolicy(wanted, settings)) {
    const harm =
      policy === 'compact'
        ? 'it must be compacted and never expire, or state is lost'
        : 'compaction would drop records that are still needed';
    const message = `${has('cleanup.policy')}, and needs cleanup.policy=${policy}: ${harm}`;
    problems.push(failed(check, message, set('cleanup.policy')));
  }
  if (retentionOf(settings) < amount(wanted['retention.ms'] ?? '0')) {
    const message = `It keeps records for ${span(settings['retention.ms'])}, and should for ${span(wanted['retention.ms'])}`;
    problems.push((isKeptForEver(wanted) ? failed : warning)(check, message, set('retention.ms')));
  }
  if (
    policy === 'delete' &&
    settings['cleanup.policy'] !== 'compact' &&
    amount(settings['retention.bytes']) < Infinity
  ) {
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
