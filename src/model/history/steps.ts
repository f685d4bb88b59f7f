/** Sorts the sightings of a subject into steps. A step is what one job run, crawl or removal said, and counts as a whole. */
import { completionsIn } from '../activity.js';
import { compareText, distinct, getOrAdd, greatest, groupBy } from '../collections.js';
import { Failures } from '../failures.js';
import { namesSomething } from '../job-runs.js';
import { type Ref, subjectId } from '../ref.js';
import { type Content, ofKind, type Sighting, type Statement, statement } from '../statement.js';
import type { Subject } from '../subject.js';
import { DAY, type EventTime } from '../time.js';

const SIBLING_SPAN = DAY / 2;

/** One sighting of one statement. */
export interface Seen {
  statement: Statement;
  sighting: Sighting;
  /** What the statement says that a history could show, as a key. Absent if it says only that the subject exists. */
  part?: string;
}

export interface Step {
  at: EventTime;
  /** A step is compared with the earlier ones of its series: the subject's lineage, or one job's view of a table. */
  series: string;
  /** The subject id of the job that named a table. */
  job?: string;
  seen: Seen[];
  /** Its run has completed, or it has no run. */
  isFinished: boolean;
  isRemoval: boolean;
}

/** The steps in the subject's statements and in `past`, oldest first. Failed runs are left out unless they count. */
export function stepsOf(subject: Subject, past: readonly Statement[]): Step[] {
  const parts = new Map<string, string | undefined>();
  const all = [...past, ...subject.statements].flatMap((statement): Seen[] => {
    if (statement.seen.length === 0 || !makesHistory(subject.ref, statement.content)) return [];
    const part = getOrAdd(parts, statement.hash, () => partOf(statement));
    return statement.seen.map((sighting) => ({ statement, sighting, part }));
  });
  const outcomes = new Outcomes(subject, past);
  return [...groupBy(all, (seen) => seriesOf(subject.ref, seen))]
    .flatMap(([series, seen]) => stepsOfSeries(series, outcomes.judge(seen)))
    .sort(
      (a, b) => a.at - b.at || Number(a.isRemoval) - Number(b.isRemoval) || compareText(a.series, b.series),
    );
}

export function makesHistory({ type }: Ref, content: Content): boolean {
  if (content.kind === 'lineage' || isRemoval(content)) return true;
  if (type !== 'dataset') return false;
  return content.kind === 'usage'
    ? !content.addsNoColumns
    : ['description', 'drop', 'rename'].includes(content.kind);
}

/** The statements of the steps, with the sightings that the steps have of them. */
export function statementsIn(steps: readonly Step[]): Statement[] {
  const byHash = groupBy(
    steps.flatMap(({ seen }) => seen),
    ({ statement }) => statement.hash,
  );
  return Array.from(byHash, ([hash, seen]) => ({
    hash,
    content: seen[0].statement.content,
    seen: seen.map(({ sighting }) => recorded(sighting)),
  }));
}

/** Whether the step only reads the table, and names no column that the table lacks. Such a step changes no column. */
export function onlyReads({ seen }: Step, hasColumn: (name: string) => boolean): boolean {
  return seen.every(({ statement: { content } }) => {
    if (content.kind === 'usage') return content.columns.every(hasColumn);
    if (content.kind !== 'description') return false;
    const { written, replaces, attributes } = content;
    if (written ?? replaces ?? attributes.fromBigQuery) return false;
    return (attributes.columns ?? []).every(({ name }) => hasColumn(name));
  });
}

/** What a past keeps of a sighting. */
export function recorded({ at, run, completed, parent, job }: Sighting): Sighting {
  return { at, run, completed, parent, job };
}

function isRemoval({ kind }: Content): boolean {
  return kind === 'removed' || kind === 'retired';
}

function partOf({ hash, content }: Statement): string | undefined {
  if (content.kind === 'lineage') return namesSomething(content) || content.declared ? hash : undefined;
  if (content.kind !== 'description') return hash;
  const { attributes, written, replaces, renamed, via } = content;
  if (attributes.columns === undefined && !renamed) return undefined;
  const columns = attributes.columns?.map(({ name, type }) => `${name} ${type}`).join();
  return [columns, attributes.columnsArePartial, written, replaces, renamed, via?.name].join();
}

function seriesOf({ type }: Ref, seen: Seen): string {
  const { definition, kind } = seen.statement.content;
  return `${definition} ${type === 'job' || kind === 'lineage' ? 'lineage' : (jobOf(seen) ?? '')}`;
}

/** The sightings of a crawl name no job, but its usage statements do. */
function jobOf({ statement: { content }, sighting }: Seen): string | undefined {
  return sighting.job ?? (content.kind === 'usage' && content.by ? subjectId(content.by) : undefined);
}

function stepsOfSeries(series: string, all: readonly Seen[]): Step[] {
  const runs = groupBy(all, ({ statement, sighting: { at, run } }) =>
    run === undefined ? `${isRemoval(statement.content)} ${at}` : run,
  );
  const finished: Seen[][] = [];
  const unfinished: Seen[][] = [];
  for (const sightings of runs.values()) {
    const run = onePerStatement(sightings);
    if (run.some(hasEnded)) finished.push(run);
    // A stream never ends, so each of its events is a step.
    else unfinished.push(...groupBy(run, ({ sighting }) => sighting.at).values());
  }
  return [...siblingsAmong(finished).map(asOneRun), ...unfinished].map((seen) => ({
    at: timeOf(seen),
    series,
    job: seen[0] && jobOf(seen[0]),
    seen,
    isFinished: seen.some(hasEnded),
    isRemoval: seen.some(({ statement }) => isRemoval(statement.content)),
  }));
}

function hasEnded({ sighting: { run, completed } }: Seen): boolean {
  return run === undefined || completed === true;
}

function timeOf(seen: readonly Seen[]): EventTime {
  return greatest(seen.map(({ sighting }) => sighting.at));
}

/** Of the events of a run that say the same, the COMPLETE counts, or else the first. */
export function mostTellingFirst(a: Sighting, b: Sighting): number {
  return Number(b.completed ?? false) - Number(a.completed ?? false) || a.at - b.at;
}

function onePerStatement(run: Seen[]): Seen[] {
  if (run.length === 1) return run;
  run.sort((a, b) => mostTellingFirst(a.sighting, b.sighting));
  return Array.from(groupBy(run, ({ statement }) => statement.hash).values(), ([first]) => first);
}

/**
 * The runs of one job under one parent run count as one. A parent can last for weeks, as a Spark session does, so its
 * runs are taken half a day at a time. A rewrite of a table replaces the columns whatever its siblings say.
 */
function siblingsAmong(runs: Seen[][]): Seen[][][] {
  const parentOf = (run: Seen[]): string | undefined =>
    run.some(({ statement: { content } }) => content.kind === 'description' && content.replaces)
      ? undefined
      : run.find(({ sighting }) => sighting.parent)?.sighting.parent;
  return [...groupBy(runs, (run) => parentOf(run) ?? run).values()].flatMap((children) => {
    const start = timeOf(children.sort((a, b) => timeOf(a) - timeOf(b))[0]);
    return [...groupBy(children, (run) => Math.floor((timeOf(run) - start) / SIBLING_SPAN)).values()];
  });
}

/** Takes siblings in the order of their times. Of those that say the same, the first is enough. */
function asOneRun(siblings: Seen[][]): Seen[] {
  if (siblings.length === 1) return siblings.flat();
  const alike = groupBy(siblings, (run) => distinct(run.flatMap(({ part }) => part ?? [])).join());
  return [...alike.values()].flatMap(([first]) => first);
}

/** Tells how runs ended, from all that is known now. So a run that fails later has never changed anything. */
class Outcomes {
  private readonly owner: string;
  private readonly failures: Failures;
  private readonly failedRuns: Set<string>;
  private readonly recordedRuns: Set<string>;
  private hasCompleted?: (sighting: Sighting) => boolean;

  constructor(
    private readonly subject: Subject,
    past: readonly Statement[],
  ) {
    const { ref, statements } = subject;
    this.owner = subjectId(ref);
    this.failures = new Failures(statements, this.owner);
    this.failedRuns = new Set(
      ofKind([...statements, ...past], 'failure').flatMap(({ content, seen }) =>
        seen.map((one) => this.runOf({ ...one, job: content.job })),
      ),
    );
    this.recordedRuns = new Set(
      past.flatMap(({ seen }) => seen.flatMap((one) => (one.completed ? this.runOf(one) : []))),
    );
  }

  /** Takes the sightings of one series, and gives those that count. */
  judge(all: Seen[]): Seen[] {
    const good = this.failedRuns.size > 0 ? all.filter(({ sighting }) => !this.hasFailed(sighting)) : all;
    if (this.subject.ref.type !== 'job')
      return this.withCompletions(good.length > 0 ? good : unfinished(all.filter(isOfStream)));
    // The lineage of failed runs counts until the job has completed once.
    return good.some(({ sighting }) => sighting.completed) ? good : unfinished(all);
  }

  /** Old failures are known only by their day, which must not turn a run that was recorded as good into a failed one. */
  private hasFailed(sighting: Sighting): boolean {
    const run = this.runOf(sighting);
    return this.failedRuns.has(run) || (!this.recordedRuns.has(run) && this.failures.includes(sighting));
  }

  private runOf({ job = this.owner, run }: Sighting): string {
    return `${job} ${run}`;
  }

  /** If a job's COMPLETE events give no schema, the table is told only of its latest completions. */
  private withCompletions(all: Seen[]): Seen[] {
    const isAssumed = ({ sighting }: Seen): boolean => !sighting.completed && sighting.run !== undefined;
    if (!all.some(isAssumed) || all.some(({ part, sighting }) => part && sighting.completed)) return all;
    const hasCompleted = (this.hasCompleted ??= completionsIn(
      ofKind(this.subject.statements, 'description'),
      this.failures,
    ));
    const told = new Set(all.flatMap(({ sighting }) => (sighting.completed ? sighting.run : [])));
    return all.flatMap((seen) => {
      const { statement, sighting } = seen;
      if (!isAssumed(seen) || told.has(sighting.run) || !hasCompleted(sighting)) return seen;
      return [seen, { statement: completion(statement), sighting: { ...sighting, completed: true } }];
    });
  }
}

/** The statement by which a job tells a table that a run has completed. */
function completion({ content: { definition } }: Statement): Statement {
  return statement({ kind: 'description', definition, attributes: {} });
}

function isOfStream({ statement: { content } }: Seen): boolean {
  return content.kind === 'description' && content.streaming === true;
}

function unfinished(all: readonly Seen[]): Seen[] {
  return all.map((seen) => ({ ...seen, sighting: { ...seen.sighting, completed: undefined } }));
}
