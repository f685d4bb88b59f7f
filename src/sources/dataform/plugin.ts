/** The source of Dataform crawls: from Google Cloud on a schedule or on request, and from local projects. */
import type { z } from 'zod';
import { parseOrNothing } from '../../clients/http/http.js';
import type { KafkaRecord } from '../../clients/kafka/record.js';
import { unframe } from '../../clients/kafka/registry.js';
import { notInFormat, RETRY_HEADER } from '../../engine/dead-letters/letters.js';
import { type ActionRules, define, isLive } from '../../engine/definition.js';
import type { Engine } from '../../engine/engine.js';
import type { BatchMember, Verdict } from '../../engine/intake.js';
import { Sizes } from '../../engine/records.js';
import { Rules } from '../../engine/rules.js';
import { CRAWL_ORDERS } from '../../engine/crawls/schedule.js';
import type { JobSettings } from '../../engine/settings.js';
import type { Reader, SourcePlugin } from '../../engine/source.js';
import type { Survey } from '../../engine/survey.js';
import { flatMapOf } from '../../model/collections.js';
import type { CrawlSummary } from '../../model/crawl.js';
import { environmentOf, labelOf, LOCAL } from '../../model/environment.js';
import { gap } from '../../model/gaps.js';
import { Ref } from '../../model/ref.js';
import type { Removal } from '../../model/removal.js';
import { ActionPart } from '../../model/statement.js';
import { messageOf } from '../../runtime/errors.js';
import { DataformConfiguration, type DataformDefinition } from './analysis/configuration.js';
import { factsOfCrawl } from './analysis/facts.js';
import { CrawlRecord } from './analysis/records.js';
import { CRAWL_MARKS, CRAWLS, incompleteCrawls } from './topics.js';

export const dataformSource: SourcePlugin<DataformConfiguration, DataformDefinition> = {
  type: 'DATAFORM',
  configuration: DataformConfiguration,
  tellingKeys: ['connectionName', 'projects', 'dataFlowScope'],
  jobKeys: ['schedule'],
  input: CRAWLS.name,
  topics: [CRAWLS, CRAWL_ORDERS, CRAWL_MARKS],
  stages: [],
  define: defineDataform,

  // With no schedule, a job may be only for `send`, which needs no Google.
  *problems({ schedule, dataform: { connectionName } }, { googleConnections }) {
    if (schedule && !googleConnections.some(({ name }) => name === connectionName))
      yield {
        path: ['configuration', 'connectionName'],
        rule: `names ${connectionName}, which is not a GOOGLE_CLOUD connection`,
      };
  },

  create(definitions, { googleConnections }) {
    return {
      needs: { topics: definitions.length > 0 ? dataformSource.topics : [], inputs: [] },
      services: {},
      problems: (topics) => incompleteCrawls(topics, definitions),
      areas: () =>
        googleConnections.map((connection) => ({
          name: `Google Cloud (${connection.name})`,
          async *check(task) {
            const { checkGoogle } = await import('./doctor.js');
            yield* checkGoogle(connection, definitions, task);
          },
        })),
    };
  },

  // Google's client is loaded only by a process that crawls.
  crawler: async (...context) => new (await import('./crawler.js')).DataformCrawler(...context),
  reader: crawlReader,
  groupsOf,
  crawls: { removals: crawlRemovals, sizes: sizesListed, objection: objectionTo },
};

export function defineDataform(job: JobSettings, dataform: DataformConfiguration): DataformDefinition {
  const { capabilities, cleanup, includeIndirect, outputOptions, systems } = dataform;
  const rules = Rules.parse({
    processLayer: capabilities.processLayer,
    includeIndirect,
    quality: { enabled: capabilities.qualityChecks },
    // Actions are removed by what a crawl lacks, and tables are never cleaned.
    cleanup: { ...cleanup, enabled: false },
    outputOptions,
  });
  const actions: ActionRules = {
    system: { name: systems.dataformSystem.name, technology: 'Google Dataform' },
    scope: dataform.dataFlowScope,
    bucketPattern: dataform.queryBucketPattern,
    hasColumnLineage: capabilities.columnLineage,
    pins: systems.projectSystems,
  };
  return { ...define(job, dataformSource, rules), actions, bigQuery: systems, dataform };
}

/**
 * What a whole crawl is proof of. What it has dropped is marked gone. An action that a completely read environment
 * lacks, or whose environment is deleted, loses its routine, statement and flows at once. Its entity, and the actions of
 * environments that are no longer read, wait for `cleanupOptions`. Age is that of the last crawl to see the action, so
 * nothing live ever grows old.
 */
function crawlRemovals(
  surveyed: Survey,
  { at, environments, deleted = [], cleanup }: CrawlSummary,
): Removal[] {
  const complete = environments.filter(({ isComplete }) => isComplete).map(({ name }) => name);
  const known = new Set([...complete, ...deleted]);
  return flatMapOf(surveyed.values(), ({ ref, standing, retired }): Removal | Removal[] => {
    if (standing?.droppedAt !== undefined) return { ref, reason: 'DROPPED', at: standing.droppedAt };
    if (ref.type !== 'job' || !standing || standing.seenAt >= at) return [];
    const environment = environmentOf(ref.namespace);
    const isMissing = known.has(labelOf(environment));
    const isForbidden = cleanup?.forbidden?.includes(`${environment.project}/${environment.location}`);
    const wasLookedFor = isMissing || (!cleanup?.isLocal && environment.location !== LOCAL && !isForbidden);
    const due = cleanup && wasLookedFor && standing.seenAt <= cleanup.before ? cleanup : undefined;
    if (due?.entities) return { ref, reason: 'STALE', at };
    const parts = ActionPart.options.filter((part) => (isMissing || due?.[part]) && !retired.includes(part));
    return parts.length > 0 ? { ref, reason: isMissing ? 'MISSING_FROM_CRAWL' : 'STALE', at, parts } : [];
  });
}

const DATASETS = 'datasets';

/** The cap measures the actions of each environment by themselves. */
function groupsOf({ type, namespace }: Ref): string[] {
  return [type === 'job' ? actionsOf(labelOf(environmentOf(namespace))) : DATASETS];
}

function sizesListed({ environments }: CrawlSummary): Sizes {
  const complete = environments.filter(({ isComplete }) => isComplete);
  return Object.fromEntries(complete.map(({ name, actions }) => [actionsOf(name), actions]));
}

function objectionTo(
  { environments, deleted = [] }: CrawlSummary,
  going: Sizes,
  had: Sizes,
): string | undefined {
  // A table goes only by BigQuery's word, and a repository by Dataform's. Neither rests on what the input lacks.
  const proven = new Set([DATASETS, ...deleted.map(actionsOf)]);
  if (Object.keys(going).every((group) => proven.has(group))) return undefined;
  if (environments.every(({ actions }) => actions === 0)) return 'the input is empty';
  for (const { name, actions } of environments) {
    const count = going[actionsOf(name)] ?? 0;
    if (count > 0 && actions === 0) return `${name} is empty`;
    // A project that was compiled locally has a guessed name, which another project may have too.
    if (name.split('/')[1] === LOCAL && count > 1 && count >= (had[actionsOf(name)] ?? Infinity))
      return `it has none of the actions of ${name}. If it is another project, name it with --repository`;
  }
  return undefined;
}

function actionsOf(environment: string): string {
  return `actions of ${environment}`;
}

const CrawlHeader = CrawlRecord.omit({ item: true });
type CrawlHeader = z.infer<typeof CrawlHeader>;
const HEADER_BYTES = 1024;

/** Reads only what stands before the item, for a record that must not be parsed. */
function headerIn({ value }: KafkaRecord): CrawlHeader | undefined {
  const start = value ? unframe(value).toString('utf8', 0, HEADER_BYTES) : '';
  return CrawlHeader.safeParse(parseOrNothing(start.replace(/,"item":.*/s, '}'))).data;
}

/** A crawl is a batch, whose records count as its events. */
export function memberOf({ crawl: id, index, size, item }: CrawlHeader & Partial<CrawlRecord>): BatchMember {
  return { id, index, size, isCrawl: true, summary: item?.type === 'closing' ? item.summary : undefined };
}

export function judgeCrawled(record: CrawlRecord, { name, dataform }: DataformDefinition): Verdict {
  try {
    const { capabilities } = dataform;
    return {
      outcome: 'accepted',
      at: record.at,
      ...factsOfCrawl(record, { definition: name, capabilities }),
    };
  } catch (error) {
    // A fault of ours on one odd action must not stop the partition.
    const subject = `record ${record.index + 1} of the crawl ${record.crawl}`;
    return { outcome: 'rejected', reason: gap('PROCESSING_FAILED', subject, messageOf(error)) };
  }
}

function crawlReader(engine: Engine, definition: DataformDefinition): Reader {
  const crawls = engine.topic(CRAWLS);
  const dryRun = !isLive(definition);
  // A record that is sent again does not rejoin its crawl.
  const rejoining = (record: KafkaRecord, header?: CrawlHeader): BatchMember | undefined =>
    header && !record.headers[RETRY_HEADER] ? memberOf(header) : undefined;
  return {
    concurrency: 1,
    // Each batch fans out to every partition of every later stage, so a few large ones cost less than many small ones.
    fetchBytes: 2 * 1024 * 1024,
    isOwn: (record) => String(record.key) === definition.name && headerIn(record)?.dryRun !== !dryRun,
    memberOf: (record) => rejoining(record, headerIn(record)),
    read(record) {
      const value = crawls.decode(record);
      if (!value) return { verdict: { outcome: 'rejected', reason: notInFormat(record) } };
      if (value.dryRun !== dryRun) return { verdict: { outcome: 'for another definition' } };
      return { verdict: judgeCrawled(value, definition), member: rejoining(record, value) };
    },
  };
}
