/** The source of Dataform crawls: from Google Cloud on a schedule or on request, and from local projects. */
import { type ActionRules, define } from '../../engine/definition.js';
import type { Engine } from '../../engine/engine.js';
import type { Service } from '../../engine/plugin.js';
import { inputsOf } from '../../engine/progress.js';
import { Rules } from '../../engine/rules.js';
import type { JobSettings } from '../../engine/settings.js';
import type { SourcePlugin } from '../../engine/source.js';
import type { Task } from '../../runtime/waiting.js';
import { DataformConfiguration, type DataformDefinition } from './analysis/configuration.js';
import { crawlReader } from './intake.js';
import { CRAWL_MARKS, CRAWL_ORDERS, CRAWL_STAGE, CRAWLS, incompleteCrawls } from './topics.js';
import { crawlRemovals, groupsOf, objectionTo, sizesListed } from './removals.js';

export const dataformSource: SourcePlugin<DataformConfiguration, DataformDefinition> = {
  type: 'DATAFORM',
  configuration: DataformConfiguration,
  tellingKeys: ['connectionName', 'projects', 'dataFlowScope'],
  jobKeys: ['schedule'],
  input: CRAWLS.name,
  topics: [CRAWLS, CRAWL_ORDERS, CRAWL_MARKS],
  stages: [CRAWL_STAGE],
  define: defineDataform,

  // With no schedule, a job may be only for `send`, which needs no Google.
  *problems({ schedule, dataform: { connectionName } }, { googleConnections }) {
    if (schedule && !googleConnections.some(({ name }) => name === connectionName))
      yield {
        path: ['configuration', 'connectionName'],
        rule: `names ${connectionName}, which is not a GOOGLE_CLOUD connection`,
      };
  },

  create(definitions, { kafka, googleConnections }) {
    const isScheduled = definitions.some(({ schedule }) => schedule);
    return {
      needs: {
        topics: definitions.length > 0 ? dataformSource.topics : [],
        inputs: isScheduled ? inputsOf(kafka.prefix, CRAWL_STAGE) : [],
      },
      services: isScheduled ? { crawl: crawlServices } : {},
      problems: (topics) => incompleteCrawls(topics, definitions),
      areas: () =>
        googleConnections.map((connection) => ({
          name: `Google Cloud (${connection.name})`,
          async *check(task) {
            const { checkGoogle } = await import('./doctor.js');
            yield* await checkGoogle(connection, definitions, task);
          },
        })),
    };
  },

  reader: crawlReader,
  groupsOf,
  crawls: { removals: crawlRemovals, sizes: sizesListed, objection: objectionTo },
};

export function defineDataform(job: JobSettings, dataform: DataformConfiguration): DataformDefinition {
  const { capabilities, cleanup, outputOptions, systems } = dataform;
  const rules = Rules.parse({
    processLayer: capabilities.processLayer,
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

/** Google's client is loaded only by a process that crawls. */
async function crawlServices(engine: Engine, task: Task): Promise<Service[]> {
  const { crawlStage, keepSchedules } = await import('./schedule.js');
  return [{ subscription: crawlStage(engine), run: () => keepSchedules(engine, task) }];
}
