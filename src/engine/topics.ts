import { z } from 'zod';
import { denial } from '../clients/kafka/acl.js';
import type { TopicSpec } from '../clients/kafka/admin.js';
import type { Kafka } from '../clients/kafka/kafka.js';
import { Registry } from '../clients/kafka/registry.js';
import { refusalIn } from '../clients/kafka/topic-creation.js';
import type { Topic } from '../clients/kafka/topic.js';
import { TypedTopic } from '../clients/kafka/typed-topic.js';
import { distinctBy } from '../model/collections.js';
import { FORMAT_VERSION } from '../model/format.js';
import { MAX_EVENT_BYTES } from '../model/json-limits.js';
import { Report } from '../model/report.js';
import { messageOf, UsageError } from '../runtime/errors.js';
import type { Log } from '../runtime/log.js';
import { allFinished } from '../runtime/waiting.js';
import { migrateCatalog, migrateFacts, migrateResult } from './migration.js';
import type { PipelineConfig } from './pipeline.js';
import type { TopicDeclaration } from './plugin.js';
import {
  CatalogRecord,
  FactsRecord,
  RemovalsRecord,
  ResultRecord,
  RetriesRecord,
  RunsRecord,
  RunState,
} from './records.js';
import { openSafely } from './topic-safety.js';

const Checkpoint = z.object({
  next: z
    .number()
    .describe('The first offset of the same partition of `runs` that these run states do not reflect.'),
  books: z.array(RunState),
});

export const HOUR_MS = 3_600_000;
export const keptFor = (days: number): Record<string, string> => ({
  'cleanup.policy': 'delete',
  'retention.ms': String(days === Infinity ? -1 : days * 24 * HOUR_MS),
});
export const compactedEvery = (milliseconds: number): Record<string, string> => ({
  'cleanup.policy': 'compact',
  'segment.ms': String(milliseconds),
});
/** The lag lets a reader that keeps up see every record, with the run that caused it. */
const COMPACTED_LATE = { ...compactedEvery(HOUR_MS), 'min.compaction.lag.ms': String(HOUR_MS) };
const FOR_LARGE_RECORDS = { 'max.message.bytes': String(MAX_EVENT_BYTES + 2 * 1024 * 1024) };

/** Topics of other people's bytes. */
const RAW_TOPICS = {
  inbox: { ...keptFor(90), ...FOR_LARGE_RECORDS },
  'dead-letters': { ...keptFor(Infinity), ...FOR_LARGE_RECORDS },
};

const ENGINE_TOPICS = {
  facts: { shape: FactsRecord, settings: keptFor(30), migrate: migrateFacts },
  catalog: { shape: CatalogRecord, settings: COMPACTED_LATE, migrate: migrateCatalog },
  results: { shape: ResultRecord, settings: COMPACTED_LATE, migrate: migrateResult },
  removals: { shape: RemovalsRecord, settings: keptFor(Infinity), isUnpartitioned: true },
  runs: { shape: RunsRecord, settings: keptFor(30) },
  checkpoints: { shape: Checkpoint, settings: compactedEvery(HOUR_MS / 6) },
  reports: { shape: Report, settings: keptFor(90), isUnpartitioned: true },
  retries: { shape: RetriesRecord, settings: keptFor(Infinity), isUnpartitioned: true },
} as const;

/** The engine's topics. The object also holds those of the plugins, which `topicOf` finds. */
export type Topics = Record<keyof typeof RAW_TOPICS, Topic> & {
  [Name in keyof typeof ENGINE_TOPICS]: TypedTopic<z.infer<(typeof ENGINE_TOPICS)[Name]['shape']>>;
};

export function topicOf<T extends object>(topics: Topics, { name }: TopicDeclaration<T>): TypedTopic<T> {
  if (!(name in topics)) throw new Error(`No source or sink has declared the topic ${name}`);
  return topics[name as keyof Topics] as unknown as TypedTopic<T>;
}

/** The topics of Tributary's own records: the engine's, and those that the plugins declare. */
export function declaredTopics(ofPlugins: readonly TopicDeclaration[]): TopicDeclaration[] {
  const ofEngine = Object.entries(ENGINE_TOPICS).map(([name, rest]) => ({ name, ...rest }));
  return distinctBy([...ofEngine, ...ofPlugins], ({ name }) => name);
}

export function topicsNeeded({ sources, sinks }: PipelineConfig): TopicDeclaration[] {
  return declaredTopics([...sources, ...sinks].flatMap(({ needs }) => needs.topics));
}

/** Partition n of the second holds the state of partition n of the first. */
export const PAIRED = [
  ['facts', 'catalog'],
  ['runs', 'checkpoints'],
] as const;

/** Tributary's own topics, as they should be created. */
export function ownTopics(config: PipelineConfig): Record<string, TopicSpec> {
  const { kafka } = config;
  const declared = [
    { name: 'inbox', settings: RAW_TOPICS.inbox, isUnpartitioned: false },
    { name: 'dead-letters', settings: RAW_TOPICS['dead-letters'], isUnpartitioned: true },
    ...topicsNeeded(config),
  ];
  const specs = declared.map(({ name, settings, isUnpartitioned }): [string, TopicSpec] => [
    name,
    {
      name: `${kafka.prefix}.${name}`,
      partitions: isUnpartitioned ? 1 : kafka.partitions,
      replicationFactor: kafka.replicationFactor,
      settings,
    },
  ]);
  return Object.fromEntries(specs);
}

/** The topics that producers write to. */
export function sourceTopics({ kafka, definitions }: PipelineConfig): TopicSpec[] {
  const { partitions, replicationFactor } = kafka;
  const names = new Set(definitions.flatMap(({ topics }) => topics));
  return Array.from(names, (name) => ({ name, partitions, replicationFactor, settings: {} }));
}

/** Creates the topics that are missing, if it may, and refuses those whose settings would lose data. */
export async function openTopics(kafka: Kafka, config: PipelineConfig, log: Log): Promise<Topics> {
  const [own, sources] = [ownTopics(config), sourceTopics(config)];
  const missing = await topicsToCreate(kafka, [...Object.values(own), ...sources], config.kafka.createTopics);
  await allFinished(missing.map((spec) => create(kafka, spec, log)));

  const open = (shortName: string): Promise<Topic> =>
    openSafely(kafka, own[shortName] as TopicSpec, config.kafka.trustTopicSettings);

  const registry = config.schemaRegistry && new Registry(config.schemaRegistry);
  const opened = await allFinished<unknown[]>([
    ...Object.keys(RAW_TOPICS).map(async (name) => [name, await open(name)]),
    ...topicsNeeded(config).map(async (declared) => [
      declared.name,
      new TypedTopic<object>(await open(declared.name), declared.shape, registry, (record, version) =>
        declared.migrate ? declared.migrate(record, version, config.definitions) : record,
      ),
    ]),
  ]);
  const topics = Object.fromEntries(opened) as Topics;
  for (const [first, second] of PAIRED.map((pair) => pair.map((name) => topics[name].topic))) {
    if (first && second && first.partitions !== second.partitions) {
      throw new UsageError(
        `The topics ${first.name} (${first.partitions} partitions) and ${second.name} (${second.partitions}) need the same number of partitions`,
      );
    }
  }
  for (const { name } of sources) await kafka.admin.ready(name);
  return topics;
}

/** Whatever an administrator must see to is named in one error, so that one request is enough. */
async function topicsToCreate(
  { admin }: Kafka,
  specs: TopicSpec[],
  mayCreate: boolean,
): Promise<TopicSpec[]> {
  const listed = await admin.topicNames();
  const found = { present: [] as TopicSpec[], missing: [] as TopicSpec[], hidden: [] as TopicSpec[] };
  for (const spec of specs)
    found[listed.has(spec.name) ? 'present' : await admin.presenceOf(spec.name)].push(spec);
  const namesOf = (some: TopicSpec[]): string[] => some.map(({ name }) => name);

  const problems: string[] = [];
  if (found.missing.length > 0 && !mayCreate)
    problems.push(
      `kafka.createTopics is false, and these topics do not exist: ${namesOf(found.missing).join(', ')}`,
    );
  if (found.hidden.length > 0) problems.push(denial('Describe', 'topic', namesOf(found.hidden)));
  if (problems.length === 0) return found.missing;
  throw new UsageError(
    [...problems, "For what to ask of the cluster's administrator, run: tributary topics --print"].join('\n'),
  );
}

async function create(kafka: Kafka, spec: TopicSpec, log: Log): Promise<void> {
  try {
    const { settings } = await kafka.admin.create(spec);
    log.info({ topic: spec.name, settings }, 'Created the topic');
  } catch (error) {
    const refusal = refusalIn(error);
    if (!refusal) throw error;
    throw new UsageError(`Cannot create the topic ${spec.name}: ${messageOf(refusal)}`);
  }
}

const KEY_PREFIX = 'partitions ';

/**
 * A subject's state, and a definition's runs, are in the partition that their key gives. With more
 * partitions they would silently start afresh elsewhere. So the first start notes the counts, in the
 * key of the first record of `checkpoints`, and each later one holds the topics to them.
 */
export async function holdToLayout(topics: Topics): Promise<void> {
  const fixed = PAIRED.map(([name]) => topics[name].topic);
  const noted = await notedCounts(topics.checkpoints.topic);
  if (!noted) {
    const key = KEY_PREFIX + fixed.map(({ partitions }) => partitions).join();
    // Not framed, so that a start needs no registry.
    const value = Buffer.from(JSON.stringify({ version: FORMAT_VERSION, next: 0, books: [] }));
    await topics.checkpoints.topic.write([{ partition: 0, key, value }]);
    return;
  }
  for (const [index, { name, partitions }] of fixed.entries()) {
    if (partitions === noted[index]) continue;
    throw new UsageError(
      `The topic ${name} had ${noted[index]} partitions and now has ${partitions}, so its state would not be found. ` +
        'Start under a new kafka.prefix, which reads the source topics again',
    );
  }
}

/** One for each pair, from `checkpoints`. There are none before the first start. */
export async function notedCounts(topic: Topic): Promise<number[] | undefined> {
  const [{ start = 0, end = 0 } = {}] = await topic.extents();
  for await (const records of topic.read(0, start, end)) {
    const key = records.map(({ key }) => String(key)).find((one) => one.startsWith(KEY_PREFIX));
    if (key) return key.slice(KEY_PREFIX.length).split(',').map(Number);
  }
  return undefined;
}
