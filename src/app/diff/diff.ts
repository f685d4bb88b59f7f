/** From two inputs, and the estate around them, to their diff. */
import { viewRulesOf } from '../../engine/view.js';
import { distinct, distinctBy } from '../../model/collections.js';
import { isTable, tableRef } from '../../model/names/bigquery.js';
import { type Ref, refKey } from '../../model/ref.js';
import type { Report } from '../../model/report.js';
import type { Subject } from '../../model/subject.js';
import { UsageError } from '../../runtime/errors.js';
import type { Task } from '../../runtime/waiting.js';
import { assumedTenant } from '../../sinks/blindata/local.js';
import type { DataformDefinition } from '../../sources/dataform/analysis/configuration.js';
import type { Reading } from '../../sources/dataform/analysis/reading.js';
import { projectActionOf } from '../../sources/dataform/analysis/scripts.js';
import type { GivenSchemas } from '../../sources/dataform/schemas/given-schemas.js';
import type { SentEvent } from '../../sources/openlineage/events/normalize.js';
import type { OpenLineageDefinition } from '../../sources/openlineage/events/settings.js';
import { parseAction } from '../../sql/project/parsed-action.js';
import { LocalPipeline } from '../preview/pipeline.js';
import { compare } from './compare.js';
import { crawledFacts } from './crawled.js';
import { type Catalog, Estate, NO_CATALOG } from './estate.js';
import { newExposures } from './exposures.js';
import type { Diff } from './result.js';
import { isAction, Side } from './side.js';

type Input = { name: string; events: SentEvent[] } | { name: string; reading: Reading };

export interface DiffQuestion {
  base: Input;
  head: Input;
  /** The files that the estate was made from, if any. */
  others: readonly Input[];
  jobs: { ofEvents: OpenLineageDefinition; ofProjects: DataformDefinition };
  schemas?: GivenSchemas;
  sensitiveTags?: readonly string[];
  task: Task;
  /** Gets the report on a side that is events. */
  onRun: (run: { title: string; report: Report }) => void;
}

export async function diffOf(
  question: DiffQuestion,
  around: Catalog = NO_CATALOG,
): Promise<Omit<Diff, 'context'>> {
  const { jobs, schemas, task } = question;
  const definitions = [jobs.ofEvents, jobs.ofProjects, ...around.definitions];
  const rules = distinctBy(definitions, ({ name }) => name).map(viewRulesOf);
  const read = async (input: Input): Promise<{ side: Side; subjects: Subject[] }> => {
    const side = new Side();
    const subjects = 'events' in input ? await subjectsOfEvents(input, question) : [];
    for (const subject of subjects) side.addSubject(subject, rules);
    return { side: 'reading' in input ? side.addProject(input.reading) : side, subjects };
  };
  const base = await read(question.base);
  const head = await read(question.head);

  // The estate's copy of an action is in another environment, so only its target tells that it is the same.
  const targets = new Set([base, head].flatMap(({ side }) => side.targets()));
  const ownJobs = new Set([base, head].flatMap(({ side }) => [...side.jobs.keys()]));
  const isReplaced = (ref: Ref): boolean =>
    isAction(ref) ? targets.has(ref.name) : ref.type !== 'dataset' && ownJobs.has(refKey(ref));
  const whole = await Estate.read(around, rules, isReplaced);
  const estate = estateSide(question.others, targets);
  if (around !== NO_CATALOG) await whole.fill(estate, tablesOf([base.side, head.side]));

  const compared = compare({ base: base.side, head: head.side, estate }, schemas);
  const crawled = async (input: Input): Promise<Subject[]> =>
    'reading' in input
      ? crawledFacts(input.reading, { definition: jobs.ofProjects, schemas, estate }, task)
      : [];
  const catalogs = {
    base: [...base.subjects, ...(await crawled(question.base))],
    head: [...head.subjects, ...(await crawled(question.head))],
  };
  return {
    ...compared,
    exposures: await newExposures(catalogs, whole, question.sensitiveTags ?? around.sensitiveTags),
  };
}

async function subjectsOfEvents(
  { name, events }: Extract<Input, { events: unknown }>,
  { jobs: { ofEvents }, task, onRun }: DiffQuestion,
): Promise<Subject[]> {
  const pipeline = new LocalPipeline([ofEvents], assumedTenant(ofEvents));
  const report = await pipeline.run(ofEvents, events, task);
  requireAccepted({ title: name, report });
  onRun({ title: name, report });
  return Array.from(pipeline.subjects.values(), ({ subject }) => subject);
}

/** An input of which nothing could be read would let the check pass without having looked. */
export function requireAccepted({ title, report }: { title: string; report: Report }): void {
  if (report.events.accepted === 0)
    throw new UsageError(`No event in ${title} was accepted. tributary preview says why.`);
}

/** The tables that the sides name, and those of them whose columns the sides may decide. */
function tablesOf(sides: readonly Side[]): Record<'named' | 'built', Ref[]> {
  const actions = sides
    .flatMap(({ compilations }) => compilations)
    .flatMap((compilation) =>
      compilation.actions.map((action) => ({
        ...parseAction(projectActionOf(action, compilation)),
        ...action,
      })),
    );
  const named = actions.flatMap(({ target, tables }) => [target, ...tables]);
  const built = actions.flatMap(({ kind, target, creates }) =>
    kind === 'DECLARATION' ? [] : [target, ...creates],
  );
  const ofEvents = sides.flatMap(({ tables }) => Array.from(tables.values(), ({ ref }) => ref));
  const refsOf = (names: string[]): Ref[] => [...distinct(names).filter(isTable).map(tableRef), ...ofEvents];
  return { named: refsOf(named), built: refsOf(built) };
}

/** The other projects among the files. Their actions tell more than the catalog does, which has no SQL of an assertion. */
function estateSide(others: readonly Input[], replaced: ReadonlySet<string>): Side {
  const estate = new Side();
  for (const input of others) {
    for (const compilation of 'reading' in input ? input.reading.compilations : [])
      estate.compilations.push({
        ...compilation,
        actions: compilation.actions.filter(({ target }) => !replaced.has(target)),
      });
  }
  return estate;
}
