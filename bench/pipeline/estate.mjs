/** A made-up data platform, and the OpenLineage events of its runs. The same seed gives the same events. */
import { Random } from './random.mjs';

export const JOB_NAMESPACE = 'analytics';
export const TABLES_PER_JOB = 4;

const STORES = ['postgres://orders.internal:5432', 'mysql://crm.internal:3306', 'trino://lake.internal:8080'];
const WAREHOUSE = 'snowflake://acme-prod';
const TYPES = ['bigint', 'varchar', 'timestamp', 'numeric', 'boolean', 'date'];
const WORDS = ['id', 'status', 'amount', 'country', 'created_at', 'channel', 'sku', 'quantity', 'email'];
const HOT_TABLES = 20;
const SHARE_OF_CHANGES = 0.01;
/** A run completes after this many others have started. */
const RUNS_AT_ONCE = 50;
const MS_BETWEEN_EVENTS = 10;

const PRODUCER = 'https://example.com/scheduler/2.4';
const SPEC = 'https://openlineage.io/spec';
const facet = (name, body) => ({
  _producer: PRODUCER,
  _schemaURL: `${SPEC}/facets/1-0-0/${name}Facet.json`,
  ...body,
});

export class Estate {
  #random;
  #clock = Date.now() - 7 * 86_400_000;
  #changes = 0;

  constructor(jobCount, seed = 1) {
    this.#random = new Random(seed);
    const sources = Array.from({ length: jobCount * (TABLES_PER_JOB - 1) }, (_, index) =>
      this.#table(STORES[index % STORES.length], `raw.source_${index % 40}.table_${index}`),
    );
    this.jobs = [];
    for (let index = 0; index < jobCount; index += 1) {
      const inputs = new Set(sources.slice(index * 3, index * 3 + 3));
      if (index % 4 === 1) inputs.add(sources[this.#random.below(Math.min(HOT_TABLES, sources.length))]);
      if (index % 4 === 2) inputs.add(this.jobs[this.#random.below(index)].output);
      const output = this.#table(WAREHOUSE, `dw.mart_${index % 40}.model_${index}`);
      this.jobs.push({ name: `dag_${index % 200}.build_${index}`, inputs: [...inputs], output });
    }
  }

  /** What the catalog should hold once every job has run. */
  get expected() {
    const flowsOf = ({ inputs, output }) => inputs.length + 1 + output.fields.length;
    return {
      entities: this.jobs.length * (TABLES_PER_JOB + 1),
      flows: this.jobs.reduce((sum, job) => sum + flowsOf(job), 0),
    };
  }

  /** Every job runs once. */
  firstRuns() {
    return this.#interleaved(this.jobs.length, (index) => this.#run(this.jobs[index]));
  }

  /** Jobs run at random. The START of a run that changes something has `change`, which tells how it shows. */
  laterRuns(eventCount, shareOfChanges = SHARE_OF_CHANGES) {
    return this.#interleaved(Math.ceil(eventCount / 2), () => {
      const job = this.jobs[this.#random.below(this.jobs.length)];
      return this.#run(job, this.#random.chance(shareOfChanges) ? this.#change(job) : undefined);
    });
  }

  *#interleaved(runCount, startRun) {
    const running = [];
    for (let index = 0; index < runCount; index += 1) {
      const eventOf = startRun(index);
      running.push(eventOf);
      yield eventOf('START');
      if (running.length > RUNS_AT_ONCE) yield running.shift()('COMPLETE');
    }
    for (const eventOf of running) yield eventOf('COMPLETE');
  }

  /** In turn: a new column with its lineage, new documentation, and new SQL. */
  #change(job) {
    const mark = `change_${(this.#changes += 1)}_`;
    const { output } = job;
    switch (this.#changes % 3) {
      case 0:
        output.fields = [...output.fields, { name: `${mark}column`, type: 'varchar' }];
        return { mark, route: 'dataflows', filter: { scope: `openlineage|${JOB_NAMESPACE}|${job.name}` } };
      case 1:
        output.description += ` ${mark}`;
        return { mark, route: 'physicalentities', filter: { name: output.name.split('.').at(-1) } };
      default:
        // The mark is a name, because comments are taken out of the SQL that is stored.
        job.order = job.order ? `${job.order}, ${mark}` : ` order by ${mark}`;
        return { mark, route: 'systemroutines', filter: { name: job.name } };
    }
  }

  #run(job, change) {
    const runId = this.#random.uuid(this.#clock);
    const nominalStartTime = new Date(this.#clock).toISOString();
    const inputs = job.inputs.map(datasetOf);
    const output = datasetOf(job.output);
    output.facets.documentation = facet('DocumentationDataset', { description: job.output.description });
    output.facets.columnLineage = columnLineageOf(job);
    const jobFacets = {
      jobType: facet('JobTypeJob', { processingType: 'BATCH', integration: 'AIRFLOW', jobType: 'TASK' }),
      sql: facet('SQLJob', { query: sqlOf(job) }),
    };
    return (eventType) => {
      const outputStatistics = facet('OutputStatisticsOutputDataset', { rowCount: this.#random.below(1e7) });
      const event = {
        eventTime: new Date((this.#clock += MS_BETWEEN_EVENTS)).toISOString(),
        eventType,
        producer: PRODUCER,
        schemaURL: `${SPEC}/2-0-2/OpenLineage.json#/$defs/RunEvent`,
        run: { runId, facets: { nominalTime: facet('NominalTimeRun', { nominalStartTime }) } },
        job: { namespace: JOB_NAMESPACE, name: job.name, facets: jobFacets },
        inputs,
        outputs: [{ ...output, outputFacets: eventType === 'COMPLETE' ? { outputStatistics } : {} }],
      };
      // The key is the one that OpenLineage's Kafka transports choose.
      const key = `run:${JOB_NAMESPACE}/${job.name}`;
      return { key, value: JSON.stringify(event), change: eventType === 'START' ? change : undefined };
    };
  }

  #table(namespace, name) {
    const first = this.#random.below(WORDS.length);
    const fields = Array.from({ length: 4 + this.#random.below(4) }, (_, index) => ({
      name: WORDS[(first + index) % WORDS.length],
      type: TYPES[this.#random.below(TYPES.length)],
    }));
    return { namespace, name, fields, description: `One row for each ${fields[0].name}.` };
  }
}

function datasetOf({ namespace, name, fields }) {
  return { namespace, name, facets: { schema: facet('SchemaDataset', { fields }) } };
}

function columnLineageOf({ inputs, output }) {
  const fields = output.fields.map(({ name: column }, index) => {
    const { namespace, name, fields: sources } = inputs[index % inputs.length];
    const transformations = [{ type: 'DIRECT', subtype: 'IDENTITY' }];
    return [column, { inputFields: [{ namespace, name, field: sources[index % 4].name, transformations }] }];
  });
  return facet('ColumnLineageDataset', { fields: Object.fromEntries(fields) });
}

function sqlOf({ inputs, output, order = '' }) {
  const columns = output.fields.slice(0, 4).map(({ name }) => name);
  const tables = inputs.map(({ name }) => name).join(' natural join ');
  return `insert into ${output.name} select ${columns.join(', ')} from ${tables}${order}`;
}
