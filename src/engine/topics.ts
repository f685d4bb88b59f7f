import { z } from 'zod';
import type { Config } from '../app/config/load.js';
import { denial } from '../clients/kafka/acl.js';
import { isTopicRefusal, type TopicSpec } from '../clients/kafka/admin.js';
import { TypedTopic, type Migrate } from '../clients/kafka/typed-topic.js';
import type { Kafka } from '../clients/kafka/kafka.js';
import { Registry } from '../clients/kafka/registry.js';
import { Topic } from '../clients/kafka/topic.js';
import { Report } from '../model/report.js';
import { messageOf, UsageError } from '../runtime/errors.js';
import type { Log } from '../runtime/log.js';
import { allFinished } from '../runtime/waiting.js';
import { EntityChange, FlowsChange } from '../sinks/blindata/tenant/changes.js';
import { CrawlRecord } from '../sources/dataform/analysis/records.js';
import { MAX_EVENT_BYTES } from '../sources/openlineage/events/decode.js';
import {
  CatalogRecord,
  CrawlMark,
  CrawlOrder,
  FactsRecord,
  RemovalsRecord,
  ResultRecord,
  RetriesRecord,
  RunsRecord,
} from './records.js';
import { ExportReport } from './export/reports.js';
import { migrationsFor } from './migration.js';
import { Book } from './runs/book.js';

const Checkpoint = z.object({
  next: z
    .number()
    .describe('The first offset of the same partition of `runs` that the books do not reflect.'),
  books: z.array(Book),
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

/** They exist only where there is a DATAFORM job. */
const CRAWL_CHANNELS = {
  crawls: { shape: CrawlRecord, settings: keptFor(30) },
  'crawl-orders': { shape: CrawlOrder, settings: keptFor(7) },
  'crawl-marks': { shape: CrawlMark, settings: compactedEvery(HOUR_MS) },
};

/** It exists only where there is a destination. */
const EXPORT_CHANNELS = { 'export-reports': { shape: ExportReport, settings: keptFor(30) } };

const COMMON_CHANNELS = {
  facts: { shape: FactsRecord, settings: keptFor(30) },
  catalog: { shape: CatalogRecord, settings: COMPACTED_LATE },
  changes: { shape: EntityChange, settings: keptFor(30) },
  flows: { shape: FlowsChange, settings: keptFor(30) },
  results: { shape: ResultRecord, settings: COMPACTED_LATE },
  removals: { shape: RemovalsRecord, settings: keptFor(Infinity) },
  runs: { shape: RunsRecord, settings: keptFor(30) },
  checkpoints: { shape: Checkpoint, settings: compactedEvery(HOUR_MS / 6) },
  reports: { shape: Report, settings: keptFor(90) },
  retries: { shape: RetriesRecord, settings: keptFor(Infinity) },
};

export const CHANNELS = { ...CRAWL_CHANNELS, ...COMMON_CHANNELS, ...EXPORT_CHANNELS };

type TypedTopicsOf<Specs extends Record<string, { shape: z.ZodObject }>> = {
  [Name in keyof Specs]: TypedTopic<z.infer<Specs[Name]['shape']>>;
};
type CrawlTopics = TypedTopicsOf<typeof CRAWL_CHANNELS>;
export type Topics = Record<keyof typeof RAW_TOPICS, Topic> &
  TypedTopicsOf<typeof COMMON_CHANNELS> &
  Partial<CrawlTopics & TypedTopicsOf<typeof EXPORT_CHANNELS>>;

export function crawlTopics(topics: Topics): CrawlTopics {
  if (!topics.crawls) throw new UsageError('There is no DATAFORM job');
  return topics as CrawlTopics;
}

export function exportReports(topics: Topics): TypedTopic<ExportReport> {
  if (!topics['export-reports']) throw new UsageError('There is no destination');
  return topics['export-reports'];
}

function channelsOf({
  definitions,
  destinations,
}: Config): [string, (typeof CHANNELS)[keyof typeof CHANNELS]][] {
  return Object.entries({
    ...(definitions.some(({ dataform }) => dataform) && CRAWL_CHANNELS),
    ...COMMON_CHANNELS,
    ...(destinations.length > 0 && EXPORT_CHANNELS),
  });
}

/** Read in order, or whole. */
const UNPARTITIONED = ['reports', 'dead-letters', 'retries', 'removals', 'crawl-marks', 'export-reports'];

/** Partition n of the second holds the state of partition n of the first. */
export const PAIRED = [
  ['facts', 'catalog'],
  ['runs', 'checkpoints'],
] as const;

/** Tributary's own topics, as they should be created. */
export function ownTopics(config: Config): Record<string, TopicSpec> {
  const { kafka } = config;
  const declared = [
    ...Object.entries(RAW_TOPICS),
    ...channelsOf(config).map(([name, { settings }]) => [name, settings] as const),
  ];
  const specs = declared.map(([name, settings]): [string, TopicSpec] => [
    name,
    {
      name: `${kafka.prefix}.${name}`,
      partitions: UNPARTITIONED.includes(name) ? 1 : kafka.partitions,
      replicationFactor: kafka.replicationFactor,
      settings,
    },
  ]);
  return Object.fromEntries(specs);
}

/** The topics that producers write to. */
export function sourceTopics({ kafka: { partitions, replicationFactor }, definitions }: Config): TopicSpec[] {
  const names = new Set(definitions.flatMap(({ topics }) => topics));
  return Array.from(names, (name) => ({ name, partitions, replicationFactor, settings: {} }));
}

/** Creates the topics that are missing, if it may, and refuses those whose settings would lose data. */
export async function openTopics(kafka: Kafka, config: Config, log: Log): Promise<Topics> {
  const [own, sources] = [ownTopics(config), sourceTopics(config)];
  const missing = await topicsToCreate(kafka, [...Object.values(own), ...sources], config.kafka.createTopics);
  await allFinished(missing.map((spec) => create(kafka, spec, log)));

  const open = async (shortName: string): Promise<Topic> => {
    const { name, settings } = own[shortName] as TopicSpec;
    const facts = await kafka.admin.describe(name);
    const [wanted, actual] = [settings['cleanup.policy'], facts.settings['cleanup.policy']];
    if (actual !== wanted)
      throw new UsageError(
        `The topic ${name} has cleanup.policy=${actual}, and needs cleanup.policy=${wanted}`,
      );
    return new Topic(kafka, name, facts);
  };

  const registry = config.schemaRegistry && new Registry(config.schemaRegistry);
  const migrations = new Map(Object.entries(migrationsFor(config.definitions)));
  const opened = await allFinished<unknown[]>([
    ...Object.keys(RAW_TOPICS).map(async (name) => [name, await open(name)]),
    ...channelsOf(config).map(async ([name, { shape }]) => [
      name,
      new TypedTopic<object>(
        await open(name),
        shape,
        registry,
        migrations.get(name) as Migrate<object> | undefined,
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
    await kafka.admin.create(spec);
    log.info({ topic: spec.name }, 'Created the topic');
  } catch (error) {
    if (!isTopicRefusal(error)) throw error;
    const { 'max.message.bytes': largeRecords, ...settings } = spec.settings;
    // A managed cluster may cap the size of records. Larger ones are then written in chunks.
    if (largeRecords) return create(kafka, { ...spec, settings }, log);
    throw new UsageError(`Cannot create the topic ${spec.name}: ${messageOf(error)}`);
  }
}
