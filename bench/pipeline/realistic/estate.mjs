/**
 * A made-up data platform whose events have the shapes that Spark, Airflow and dbt send. Its jobs belong to pipelines:
 * applications, DAGs and projects, each of which is the parent of its jobs' runs. The same seed gives the same events.
 */
import { JOB_NAMESPACE } from '../estate.mjs';
import { Random } from '../random.mjs';
import { airflow } from './airflow.mjs';
import { dbt } from './dbt.mjs';
import { SPEC } from './facets.mjs';
import { spark } from './spark.mjs';

const TOOLS = [spark, airflow, dbt];
const JOBS_PER_PIPELINE = 10;
const SOURCE_DATABASE = 'mysql://crm.internal:3306';
const TYPES = ['bigint', 'varchar', 'timestamp', 'numeric', 'boolean', 'date'];
const WORDS = 'id status amount country created_at channel sku quantity email city price owner'.split(' ');
/** Of each tool's store. */
const HOT_TABLES = 7;
const SHARE_OF_CHANGES = 0.01;
const SHARE_OF_FAILURES = 0.01;
const PIPELINES_AT_ONCE = 50;
/** The clock is set so that a job runs about this often. */
const MS_BETWEEN_RUNS = 4 * 3_600_000;
const EVENTS_PER_JOB = 3;

export class RealisticEstate {
  #random;
  #clock = Date.now() - 3 * 365 * 86_400_000;
  #msBetweenEvents;
  #usualMsBetweenEvents;
  #tables = 0;
  #changes = 0;
  #lapsingFlows = 0;
  #pipelines = [];

  /** Besides these jobs, the catalog gets one for each pipeline, and one for the tests of each dbt model that has any. */
  constructor(jobCount, seed = 1) {
    this.#random = new Random(seed);
    this.#usualMsBetweenEvents = Math.ceil(MS_BETWEEN_RUNS / (jobCount * EVENTS_PER_JOB));
    const platforms = TOOLS.map((tool) => ({ tool, outputs: [], hotTables: [] }));
    for (let index = 0; index * JOBS_PER_PIPELINE < jobCount; index += 1) {
      const platform = platforms[index % platforms.length];
      // A verbose Spark application sends logical plans, and a verbose dbt project sends schemas.
      const isVerbose = this.#random.chance(0.5);
      const pipeline = { name: `pipeline_${index}`, tool: platform.tool, isVerbose, jobs: [] };
      while (pipeline.jobs.length < Math.min(JOBS_PER_PIPELINE, jobCount - index * JOBS_PER_PIPELINE))
        pipeline.jobs.push(this.#job(pipeline, platform));
      this.#pipelines.push(pipeline);
    }
  }

  /** What the catalog should hold once every job has run. */
  get expected() {
    const jobs = this.#pipelines.flatMap((pipeline) => pipeline.jobs);
    const tests = jobs.filter(({ style }) => style === 'tested').length;
    const flowsOf = ({ inputs, output, style }) =>
      inputs.length + (style === 'merge' ? 3 : 2) + output.fields.length;
    return {
      entities: this.#pipelines.length + jobs.length + tests + this.#tables,
      flows: jobs.reduce((sum, job) => sum + flowsOf(job), tests),
      lapsingFlows: this.#lapsingFlows,
    };
  }

  /** Every pipeline runs once. */
  firstRuns() {
    const waiting = this.#pipelines.toReversed();
    return this.#interleaved(() => waiting.pop(), 0);
  }

  /**
   * Pipelines run at random, and the last ones run to their end. The event from which a change shows has `change`, which
   * tells how. With no changes, no run and no test fails either.
   */
  laterRuns(eventCount, shareOfChanges = SHARE_OF_CHANGES) {
    const next = (running, sent) => {
      if (sent >= eventCount) return undefined;
      for (;;) {
        const pipeline = this.#random.pick(this.#pipelines);
        if (!running.some((one) => one.pipeline === pipeline)) return pipeline;
      }
    };
    return this.#interleaved(next, shareOfChanges);
  }

  *#interleaved(nextPipeline, shareOfChanges) {
    const atOnce = Math.min(PIPELINES_AT_ONCE, Math.ceil(this.#pipelines.length / 10));
    const running = [];
    // A link that lapses is a change too, so without changes the clock hardly moves.
    this.#msBetweenEvents = shareOfChanges > 0 ? this.#usualMsBetweenEvents : 1;
    for (let sent = 0; ;) {
      const pipeline = running.length < atOnce ? nextPipeline(running, sent) : undefined;
      if (pipeline) running.push({ pipeline, events: this.#runPipeline(pipeline, shareOfChanges) });
      if (running.length === 0) return;
      const index = this.#random.below(running.length);
      const { done, value } = running[index].events.next();
      if (done) {
        running.splice(index, 1);
      } else {
        sent += 1;
        yield value;
      }
    }
  }

  *#runPipeline(pipeline, shareOfChanges) {
    const { tool, name } = pipeline;
    const random = this.#random;
    const parentId = random.uuid(this.#clock);
    const mayFail = shareOfChanges > 0;
    const run = { pipeline, parentId, startedAt: new Date(this.#clock).toISOString(), random, mayFail };
    const ofParent = (eventType) =>
      this.#event(pipeline, parentId, { name, eventType, ...tool.ofParent(run) });

    yield ofParent('START');
    for (const job of pipeline.jobs) {
      let change = random.chance(shareOfChanges) ? this.#change(job) : undefined;
      const fails = mayFail && !change && random.chance(SHARE_OF_FAILURES);
      for (const events of [...tool.runsOf(job, { ...run, fails })]) {
        const runId = random.uuid(this.#clock);
        for (const event of events) {
          const shown = change?.isShownBy(event) ? change : undefined;
          if (shown) change = undefined;
          yield { ...this.#event(pipeline, runId, { name: job.name, ...event }), change: shown };
        }
      }
    }
    yield ofParent('COMPLETE');
  }

  #event(pipeline, runId, { eventType, name, runFacets, jobFacets, inputs = [], outputs = [] }) {
    const event = {
      eventTime: new Date((this.#clock += this.#msBetweenEvents)).toISOString(),
      producer: pipeline.tool.producer,
      schemaURL: `${SPEC}/2-0-2/OpenLineage.json#/$defs/RunEvent`,
      eventType,
      run: { runId, facets: runFacets },
      job: { namespace: JOB_NAMESPACE, name, facets: jobFacets },
      inputs,
      outputs,
    };
    // OpenLineage's Kafka transports key an event by its root job.
    return { key: `run:${JOB_NAMESPACE}/${pipeline.name}`, value: JSON.stringify(event) };
  }

  /** In turn: a new column with its lineage, new documentation, new SQL, and another table in place of one it read. */
  #change(job) {
    const mark = `change_${(this.#changes += 1)}_`;
    const { output } = job;
    const inFlows = {
      mark,
      route: 'dataflows',
      filter: { scope: `openlineage|${JOB_NAMESPACE}|${job.name}` },
    };
    const namesOutput = ({ outputs }) => outputs?.length > 0;
    switch (this.#changes % 4) {
      case 0:
        output.fields = [...output.fields, { name: `${mark}column`, type: 'varchar' }];
        return { ...inFlows, isShownBy: namesOutput };
      case 1: {
        output.description += ` ${mark}`;
        const filter = { name: output.name.split('.').at(-1) };
        return { mark, route: 'physicalentities', filter, isShownBy: namesOutput };
      }
      case 2:
        job.order = job.order ? `${job.order}, ${mark}` : ` order by ${mark}`;
        return { mark, route: 'systemroutines', filter: { name: job.name }, isShownBy: () => true };
      default:
        job.lookup = this.#input(this.#table(job.lookup.table.namespace, `${mark}lookup`));
        this.#lapsingFlows += 1;
        return { ...inFlows, isShownBy: (event) => JSON.stringify(event.inputs).includes(mark) };
    }
  }

  /** A job reads a source, a lookup table that gives no column, and mostly an output of another job or a popular table. */
  #job(pipeline, { tool, outputs, hotTables }) {
    const random = this.#random;
    const source = () => this.#table(tool === spark ? SOURCE_DATABASE : tool.store, 'source');
    const tables = [source()];
    if (outputs.length > 0 && random.chance(0.6))
      tables.push(random.chance(0.7) ? outputs.at(-1) : random.pick(outputs));
    if (random.chance(0.25)) tables.push((hotTables[random.below(HOT_TABLES)] ??= source()));
    const job = {
      style: random.choose(tool.styles),
      inputs: tables.map((table) => this.#input(table)),
      lookup: this.#input(source()),
      output: this.#table(tool.store, 'model'),
      order: '',
    };
    outputs.push(job.output);
    return { ...job, name: tool.nameOf(pipeline, job) };
  }

  /** Only Spark reads some of the columns, or a table's files without the metastore. */
  #input(table) {
    const columnsRead = 3 + this.#random.below(table.fields.length - 2);
    return { table, columnsRead, byPathAlone: this.#random.chance(0.1) };
  }

  #table(namespace, kind) {
    const number = (this.#tables += 1);
    const first = this.#random.below(WORDS.length);
    const fields = Array.from({ length: 4 + this.#random.below(7) }, (_, index) => ({
      name: WORDS[(first + index) % WORDS.length],
      type: this.#random.pick(TYPES),
    }));
    const database = [spark.store, SOURCE_DATABASE].includes(namespace) ? '' : 'dw.';
    const name = `${database}area_${number % 40}.${kind}_${number}`;
    return { namespace, name, fields, description: `One row for each ${fields[0].name}.` };
  }
}
