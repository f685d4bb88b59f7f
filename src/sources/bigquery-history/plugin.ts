/** The source of BigQuery's job history: what really ran, on a schedule or on request. */
import type { KafkaRecord } from '../../clients/kafka/record.js';
import { notInFormat, RETRY_HEADER } from '../../engine/dead-letters/letters.js';
import { define, isLive } from '../../engine/definition.js';
import type { Engine } from '../../engine/engine.js';
import type { BatchMember } from '../../engine/intake.js';
import type { Area } from '../../engine/plugin.js';
import { type Problem, problem } from '../../engine/problem.js';
import { CRAWL_ORDERS } from '../../engine/crawls/schedule.js';
import type { JobSettings } from '../../engine/settings.js';
import type { Reader, SourcePlugin } from '../../engine/source.js';
import type { Topics } from '../../engine/topics.js';
import { distinct } from '../../model/collections.js';
import { HistoryConfiguration, type HistoryDefinition, jobNamespaceOf, rulesOf } from './configuration.js';
import { verdictOn } from './facts.js';
import { HISTORY_MARKS, JOB_HISTORY, keyIn, Marks } from './topics.js';

export const bigQueryHistorySource: SourcePlugin<HistoryConfiguration, HistoryDefinition> = {
  type: 'BIGQUERY_HISTORY',
  configuration: HistoryConfiguration,
  // Its required keys are also those of a DATAFORM job, and only `preview` has to guess a type.
  tellingKeys: [],
  jobKeys: ['schedule'],
  input: JOB_HISTORY.name,
  topics: [JOB_HISTORY, HISTORY_MARKS, CRAWL_ORDERS],
  stages: [],
  define: defineHistory,

  *problems(definition, { googleConnections, definitions }) {
    const { connectionName, projects } = definition.history;
    if (!googleConnections.some(({ name }) => name === connectionName))
      yield {
        path: ['configuration', 'connectionName'],
        rule: `names ${connectionName}, which is not a GOOGLE_CLOUD connection`,
      };
    const earlier = isLive(definition)
      ? definitions.slice(0, definitions.indexOf(definition)).filter(isLive)
      : [];
    for (const project of projects) {
      const rival = earlier.find(({ ownJobNamespaces }) =>
        ownJobNamespaces?.includes(jobNamespaceOf(project)),
      );
      if (rival)
        yield {
          path: ['configuration', 'projects'],
          rule: `has ${project}, whose history ${rival.name} reads already`,
        };
    }
  },

  create: (definitions, { googleConnections }) => ({
    needs: { topics: definitions.length > 0 ? bigQueryHistorySource.topics : [], inputs: [] },
    services: {},
    problems: (topics) => unreadProjects(topics, definitions),
    areas: () =>
      definitions.flatMap(({ name, history }) =>
        googleConnections
          .filter((connection) => connection.name === history.connectionName)
          .map((connection): Area => ({
            name: `BigQuery history (${name})`,
            async *check(task) {
              const { checkHistory } = await import('./doctor.js');
              yield* checkHistory(connection, history, task);
            },
          })),
      ),
  }),

  // Google's client is loaded only by a process that crawls.
  crawler: async (...context) => new (await import('./crawler.js')).HistoryCrawler(...context),
  reader: historyReader,
  groupsOf: ({ type }) => [`${type}s`],
};

export function defineHistory(job: JobSettings, history: HistoryConfiguration): HistoryDefinition {
  const ownJobNamespaces = history.projects.map(jobNamespaceOf);
  return { ...define(job, bigQueryHistorySource, rulesOf(history)), ownJobNamespaces, history };
}

function historyReader(engine: Engine, definition: HistoryDefinition): Reader {
  const topic = engine.topic(JOB_HISTORY);
  const isOwn = (record: KafkaRecord): boolean => {
    const key = keyIn(record.key);
    return key?.definition === definition.name && key.dryRun !== isLive(definition);
  };
  const memberOf = (record: KafkaRecord): BatchMember | undefined => {
    // A record that is sent again does not rejoin its crawl.
    const key = record.headers[RETRY_HEADER] ? undefined : keyIn(record.key);
    return key && { id: key.id, index: key.index, size: key.size, isCrawl: true };
  };
  return {
    concurrency: 1,
    isOwn,
    memberOf,
    read(record) {
      const value = topic.decode(record);
      return {
        verdict: value
          ? verdictOn(value, definition.name)
          : { outcome: 'rejected', reason: notInFormat(record) },
        member: memberOf(record),
      };
    },
  };
}

async function unreadProjects(topics: Topics, definitions: readonly HistoryDefinition[]): Promise<Problem[]> {
  const problems: Problem[] = [];
  for (const definition of definitions) {
    const marks = await Marks.read(topics, definition);
    for (const project of distinct(definition.history.projects)) {
      const failure = marks.of(project)?.failure;
      if (!failure) continue;
      const message = `The last crawl of ${definition.name} could not read the jobs of ${project}: ${failure.message}`;
      problems.push(
        problem('CRAWL_INCOMPLETE', {
          subject: 'Google Cloud',
          message,
          since: failure.since,
          stages: ['crawl'],
        }),
      );
    }
  }
  return problems;
}
