/** From two inputs, and the estate around them, to their diff. */
import { viewRulesOf } from '../../engine/view.js';
import { distinctBy } from '../../model/collections.js';
import { tableRef } from '../../model/names/bigquery.js';
import { type Ref, refKey } from '../../model/ref.js';
import type { Report } from '../../model/report.js';
import type { Subject } from '../../model/subject.js';
import { UsageError } from '../../runtime/errors.js';
import type { Task } from '../../runtime/waiting.js';
import { assumedTenant } from '../../sinks/blindata/local.js';
import type { DataformDefinition } from '../../sources/dataform/analysis/configuration.js';
import type { Reading } from '../../sources/dataform/analysis/reading.js';
import { CrawlSql } from '../../sources/dataform/analysis/steps.js';
import type { GivenSchemas } from '../../sources/dataform/schemas/given-schemas.js';
import type { SentEvent } from '../../sources/openlineage/events/normalize.js';
import type { OpenLineageDefinition } from '../../sources/openlineage/events/settings.js';
import { LocalPipeline } from '../preview/pipeline.js';
import { compare } from './compare.js';
import { crawledFacts } from './crawled.js';
import { type Catalog, subjectsAround } from './estate.js';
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

export async function diffOf(question: DiffQuestion, around?: Catalog): Promise<Omit<Diff, 'context'>> {
  const { jobs, schemas, task } = question;
  const definitions = [jobs.ofEvents, jobs.ofProjects, ...(around?.definitions ?? [])];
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
  const tables = (): Ref[] => [base, head].flatMap(({ side }) => tablesOf(side));
  const subjects = around ? await subjectsAround(tables(), around, rules, isReplaced) : [];
  const estate = estateSide(question.others, targets);
  for (const subject of subjects) estate.addSubject(subject, rules);
  for (const key of ownJobs) estate.jobs.delete(key);

  const compared = compare({ base: base.side, head: head.side, estate }, schemas);
  const crawled = async (input: Input): Promise<Subject[]> =>
    'reading' in input
      ? crawledFacts(input.reading, { definition: jobs.ofProjects, schemas, estate }, task)
      : [];
  const catalogs = {
    base: [...base.subjects, ...(await crawled(question.base))],
    head: [...head.subjects, ...(await crawled(question.head))],
    estate: subjects,
  };
  return {
    ...compared,
    exposures: newExposures(catalogs, rules, question.sensitiveTags ?? around?.sensitiveTags),
  };
}

async function subjectsOfEvents(
  { name, events }: Extract<Input, { events: unknown }>,
  { jobs: { ofEvents }, task, onRun }: DiffQuestion,
): Promise<Subject[]> {
  const pipeline = new LocalPipeline([ofEvents], assumedTenant(ofEvents));
  const report = await pipeline.run(ofEvents, events, task);
  if (report.events.accepted === 0)
    throw new UsageError(`No event in ${name} was accepted. tributary preview says why.`);
  onRun({ title: name, report });
  return Array.from(pipeline.subjects.values(), ({ subject }) => subject);
}

function tablesOf({ compilations, tables }: Side): Ref[] {
  const named = new CrawlSql(compilations).namedTables(false).map(tableRef);
  return [...named, ...Array.from(tables.values(), ({ ref }) => ref)];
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
