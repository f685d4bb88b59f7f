/** A BIGQUERY_HISTORY job beside a DATAFORM and an OPENLINEAGE one, in memory, reading from the Google stand-in. */
import { LocalPipeline } from '../../src/app/preview/pipeline.js';
import { viewUnder } from '../../src/engine/view.js';
import { tableRef } from '../../src/model/names/bigquery.js';
import { subjectId } from '../../src/model/ref.js';
import { fromMillis } from '../../src/model/time.js';
import { readCatalog } from '../../src/sinks/blindata/read-catalog.js';
import { BigQuery } from '../../src/sources/bigquery-history/client.js';
import { HistoryConfiguration } from '../../src/sources/bigquery-history/configuration.js';
import { crawl } from '../../src/sources/bigquery-history/crawl.js';
import { verdictOn } from '../../src/sources/bigquery-history/facts.js';
import { KnownJobs } from '../../src/sources/bigquery-history/known-jobs.js';
import { defineHistory } from '../../src/sources/bigquery-history/plugin.js';
import { HistoryRecord, Mark } from '../../src/sources/bigquery-history/records.js';
import { definitionOf, namesIn, plain, task } from './catalog.js';
import { compilation, dataformDefinition, full, LIVE, PROJECT } from './dataform.js';
import { bytesOf } from './events.js';
import { googleSandbox } from './google.js';

export const HOUR = 3_600_000;
export const ROBOT = `etl@${PROJECT}.iam.gserviceaccount.com`;
export const HISTORY = { connectionName: 'google-cloud', projects: [PROJECT], outputOptions: LIVE };

/** Hours after the midnight of three days ago, in milliseconds. */
const START = (Math.floor(Date.now() / (24 * HOUR)) - 3) * 24 * HOUR;
export const hour = (hours) => START + Math.round(hours * HOUR);

export const actionLabels = (name, repository = 'sales') => ({
  dataform_repository_id: repository,
  dataform_workflow_execution_action_id_database: PROJECT,
  dataform_workflow_execution_action_id_schema: 'mart',
  dataform_workflow_execution_action_id_name: name,
});

export const createTable = (name, query) => ({
  query: `CREATE OR REPLACE TABLE mart.${name} AS ${query}`,
  statementType: 'CREATE_TABLE_AS_SELECT',
  destination: full(name),
});
export const insert = (name, query) => ({
  query: `INSERT mart.${name} ${query}`,
  statementType: 'INSERT',
  destination: full(name),
});
export const dropTable = (name) => ({
  query: `DROP TABLE mart.${name}`,
  statementType: 'DROP_TABLE',
  destination: full(name),
});

export async function withHistory(settings = {}, sandboxOptions = {}) {
  const google = await googleSandbox(sandboxOptions);
  const configuration = HistoryConfiguration.parse({
    ...HISTORY,
    lookbackDays: 3,
    delaySeconds: 0,
    ...settings,
  });
  const history = defineHistory({ name: 'history', type: 'BIGQUERY_HISTORY' }, configuration);
  const dataform = dataformDefinition();
  const ofEvents = definitionOf({ outputOptions: LIVE, allowedJobNamespaces: ['*'] });
  const definitions = [ofEvents, dataform, history];
  const pipeline = new LocalPipeline(definitions);
  const subjects = () => Array.from(pipeline.subjects.values(), ({ subject }) => subject);
  google.addTable(full('orders'), { fields: ['id', 'email', 'status', 'total', 'day'] });
  google.addTable(full('refunds'), { fields: ['id', 'total'] });

  const outcomeOf = async (report) => {
    const catalog = plain(await readCatalog(pipeline.blindata));
    const names = namesIn(catalog);
    // The names of jobs end with a hash.
    const short = (name) => name.replace(/ [\da-f]{8}\b/g, '').replaceAll(`${PROJECT}.mart.`, '');
    const gaps = report.gaps.map(({ code }) => code);
    return {
      report,
      catalog,
      gaps,
      ...names,
      jobs: names.jobs.map(short).sort(),
      tables: names.tables.map(short).sort(),
    };
  };
  const kafka = { records: [], marks: new Map() };
  return {
    google,
    pipeline,
    kafka,
    /** `at` and `until` are in hours. */
    addJob: ({ at = 1, until = at, ...job }) =>
      google.addJob({
        project: PROJECT,
        user: ROBOT,
        createdAt: hour(at),
        endedAt: until === null ? null : hour(until),
        ...job,
      }),
    /** With `crashes`, the process dies between its records and its marks. */
    async crawlAt(hours, { crashes = false } = {}) {
      const { items, marks } = await crawl({
        configuration,
        bigQuery: new BigQuery(google.client().session(task, 3), configuration.limits.requestsPerMinute),
        marks: kafka.marks,
        readCatalog: () => KnownJobs.of(subjects(), definitions),
        now: hour(hours),
        tell: () => {},
      });
      const records = items.map((item) => HistoryRecord.parse(plain({ at: fromMillis(hour(hours)), item })));
      kafka.records.push(...records);
      if (!crashes) for (const [project, mark] of marks) kafka.marks.set(project, Mark.parse(plain(mark)));
      const id = crypto.randomUUID();
      const judged = records.map((record, index) => ({
        member: { id, index, size: records.length, isCrawl: true },
        verdict: verdictOn(record, history.name),
      }));
      return outcomeOf(await pipeline.runBatch(history, id, judged, task));
    },
    /** Takes actions, or compilations. */
    async crawlDataform(found) {
      const compilations = found[0].environment ? found : [compilation(found)];
      const input = {
        readDataform: async () => ({ compilations, skipped: [], gaps: [], blindSpots: [] }),
        readTables: (names) => google.reader().readTables(names),
      };
      return outcomeOf(await pipeline.runCrawl(dataform, input, task));
    },
    send: async (event) =>
      outcomeOf(
        await pipeline.run(ofEvents, [{ bytes: bytesOf(event), sentAt: Date.now(), origin: 'a test' }], task),
      ),
    readsOf(table) {
      const known = pipeline.subjects.get(subjectId(tableRef(full(table))));
      return known && viewUnder(known.subject, definitions).reads;
    },
    /** All that the crawls have put into topics, and the catalog made of it. */
    everythingStored: () => JSON.stringify([kafka.records, [...kafka.marks], subjects()]),
    listings: () =>
      google.exchanges
        .filter(({ request }) => request.path.endsWith('/jobs'))
        .map(({ request }) => request.query),
  };
}
