/** What a question is asked of: the files of `--input`, or else the deployment's catalog. */
import { existsSync } from 'node:fs';
import type { Definition } from '../../engine/definition.js';
import { viewRulesOf } from '../../engine/view.js';
import type { LastRun } from '../../model/activity.js';
import { distinct } from '../../model/collections.js';
import type { AnswerContext } from '../../model/graph/answer.js';
import { LineageGraph } from '../../model/graph/graph.js';
import { UnclearQuestion } from '../../model/graph/question.js';
import { lastActivityOf, summaryOf } from '../../model/graph/summarize.js';
import { subjectId } from '../../model/ref.js';
import type { Subject } from '../../model/subject.js';
import { UsageError } from '../../runtime/errors.js';
import type { Task } from '../../runtime/waiting.js';
import { assumedTenant } from '../../sinks/blindata/local.js';
import { placesIn } from '../../sinks/blindata/resolve/planned-places.js';
import type { Tenant } from '../../sinks/blindata/tenant/tenant.js';
import type { GivenSchemas } from '../../sources/dataform/schemas/given-schemas.js';
import { LocalPipeline } from '../preview/pipeline.js';
import type { ConnectedOptions } from './connect.js';
import { type Input, readInputs } from './inputs.js';
import { definitionsFor, localJobs, type LocalJobs, type LocalRun, runInputs } from './local-run.js';
import { exitBy, logOf, printable, tell } from './output.js';
import { readGivenSchemas, type SchemasOption } from './schemas.js';

const PROGRESS_EVERY_MS = 3000;
/** These gaps cost no lineage, or the answer itself says where they do. */
const HARMLESS_GAPS = ['LINEAGE_INCOMPLETE', 'TEXT_SHORTENED', 'DUPLICATE_FIELD', 'IGNORED_NAMESPACE'];

export interface EstateOptions extends ConnectedOptions, SchemasOption {
  input?: string[];
  repository?: string;
}

export interface Estate {
  definitions: readonly Definition[];
  tenants: readonly Tenant[];
  /** Those of a deployment's configuration. */
  sensitiveTags?: readonly string[];
  task: Task;
  subjects(): AsyncIterable<Subject> | Iterable<Subject>;
  /** Those of the subjects that exist. */
  get(ids: readonly string[]): AsyncIterable<Subject> | Iterable<Subject>;
}

/** A question that names nothing, or several things, is wrong usage. */
export async function withEstate(
  options: EstateOptions,
  use: (estate: Estate) => Promise<void>,
): Promise<void> {
  try {
    await (options.input ? use(await estateOfFiles(options.input, options)) : withDeployment(options, use));
  } catch (error) {
    if (error instanceof UnclearQuestion) throw new UsageError(error.lines.map(printable).join('\n'));
    throw error;
  }
}

/** `--input` takes all the words after it, so an argument that was typed last is among the inputs. */
export function trailingArgument({ input }: EstateOptions): string | undefined {
  const last = input?.at(-1) ?? '-';
  return input && input.length > 1 && last !== '-' && !existsSync(last) ? input.pop() : undefined;
}

/** Reads the whole estate into a graph. */
export async function answerContextOf(estate: Estate): Promise<AnswerContext> {
  const { definitions, tenants, task } = estate;
  const rules = definitions.map(viewRulesOf);
  const graph = new LineageGraph();
  const lastRuns = new Map<string, LastRun | undefined>();
  let toldAt = performance.now();
  for await (const subject of estate.subjects()) {
    graph.put(summaryOf(subject, rules));
    if (subject.ref.type !== 'dataset')
      lastRuns.set(subjectId(subject.ref), lastActivityOf(subject, rules).lastRun);
    if (performance.now() - toldAt < PROGRESS_EVERY_MS) continue;
    tell(`Reading the catalog: ${graph.nodes.size} tables and jobs so far`);
    toldAt = performance.now();
  }
  const placeOf = await placesIn(graph, definitions, tenants, task.log);
  return { graph, placeOf, lastRuns: () => Promise.resolve(lastRuns) };
}

async function estateOfFiles(paths: readonly string[], options: EstateOptions): Promise<Estate> {
  const task = { log: logOf(options), signal: new AbortController().signal };
  const jobs = await localJobs(options, undefined, task.log);
  const inputs = await readInputs(paths, options);
  const { estate, runs } = await estateOfInputs(inputs, jobs, await readGivenSchemas(options, inputs), task);
  exitBy(runs.map(({ report }) => report));
  return estate;
}

export async function estateOfInputs(
  inputs: readonly Input[],
  jobs: LocalJobs,
  schemas: GivenSchemas | undefined,
  task: Task,
): Promise<{ estate: Estate; runs: LocalRun[] }> {
  const definitions = definitionsFor(jobs, inputs);
  const pipeline = new LocalPipeline(definitions, assumedTenant(jobs.ofEvents));
  const runs = await runInputs(pipeline, jobs, inputs, schemas, task);
  runs.forEach(tellWhatIsMissing);
  const estate: Estate = {
    definitions,
    tenants: [pipeline.tenant],
    task,
    subjects: () => Array.from(pipeline.subjects.values(), ({ subject }) => subject),
    get: (ids) => ids.flatMap((id) => pipeline.subjects.get(id)?.subject ?? []),
  };
  return { estate, runs };
}

export function tellWhatIsMissing({ title, report: { gaps } }: LocalRun): void {
  const codes = distinct(gaps.map(({ code }) => code)).filter((code) => !HARMLESS_GAPS.includes(code));
  if (codes.length > 0)
    tell(
      `The answer may be incomplete: ${title} has gaps (${codes.join(', ')}). tributary preview shows them.`,
    );
}

async function withDeployment(options: EstateOptions, use: (estate: Estate) => Promise<void>): Promise<void> {
  if ((options.job ?? options.schemas ?? options.repository) !== undefined)
    throw new UsageError(
      '--job, --schemas and --repository say how to read the files of --input, and none is given',
    );
  if (!existsSync(options.config))
    throw new UsageError(
      `There is no ${options.config}. Give files with --input, or a deployment with --config.`,
    );
  // These are loaded only here, so that a question about files needs no Kafka client.
  const [{ withPipeline }, { CatalogLog }, { tenantsOf }] = await Promise.all([
    import('./connect.js'),
    import('../../engine/catalog/log.js'),
    import('../../sinks/blindata/plugin.js'),
  ]);
  await withPipeline(options, (pipeline, task) => {
    const catalog = new CatalogLog(pipeline.topics.catalog);
    return use({
      definitions: pipeline.config.definitions,
      tenants: tenantsOf(pipeline),
      sensitiveTags: pipeline.config.sensitiveTags,
      task,
      subjects: () => catalog.scan(task.signal),
      get: (ids) => catalog.get(ids, task.signal),
    });
  });
}
