/** A table's history: its own changes, and those of the lineage that its jobs state. */
import { compareText, distinct, getOrAdd, groupBy, sortBy } from '../collections.js';
import type { ViewRules } from '../current.js';
import { statementsOfPast } from '../past.js';
import { type Ref, refKey, subjectId } from '../ref.js';
import type { GetSubjects, Subject } from '../subject.js';
import { usersIn } from '../usage.js';
import { answerOf, type HistoryAnswer } from './answer.js';
import { type Change, CHANGE_NAMES, type History } from './change.js';
import { type LinkChange, linkChangesOf } from './link-changes.js';
import { forgottenUntilOf } from './remember.js';
import { tableChangesOf } from './table-changes.js';

/** The subject ids of the jobs and views that use the table, or that its past names. */
export function jobIdsOf({ ref, statements, past }: Subject): string[] {
  const all = [...statements, ...statementsOfPast(past, statements)];
  const named = all.flatMap(({ seen }) => seen.flatMap(({ job }) => job ?? []));
  return distinct([...usersIn(all).map(subjectId), ...named]).filter((id) => id !== subjectId(ref));
}

/** Reads the table and its jobs. A table that only the lineage of others names has no history. */
export async function readHistory(
  id: string,
  get: GetSubjects,
  rules: readonly ViewRules[],
): Promise<HistoryAnswer> {
  let table: Subject | undefined;
  for await (const subject of get([id])) table = subject;
  if (!table) return { changes: [], forgotten: [], limits: [] };
  const historian = new Historian(rules);
  const jobs: Subject[] = [];
  for await (const job of get(jobIdsOf(table))) {
    // Most of the work is done here, a job at a time, so that `get` can let other work have a turn.
    historian.linkChangesAt(table.ref, job);
    jobs.push(job);
  }
  return answerOf(table.ref, historian.historyOf(table, jobs));
}

/** The history of each table, by its id. */
export function historiesOf(
  subjects: ReadonlyMap<string, Subject>,
  rules: readonly ViewRules[],
): Record<string, HistoryAnswer> {
  const historian = new Historian(rules);
  const histories: Record<string, HistoryAnswer> = {};
  for (const [id, table] of subjects) {
    if (table.ref.type !== 'dataset') continue;
    const jobs = jobIdsOf(table).flatMap((job) => subjects.get(job) ?? []);
    histories[id] = answerOf(table.ref, historian.historyOf(table, jobs));
  }
  return histories;
}

/** Works out the histories of tables. A job that several of them share is read only once. */
export class Historian {
  /** By the job, and then by the key of the table. */
  private readonly linkChanges = new Map<Subject, Map<string, LinkChange[]>>();

  constructor(private readonly rules: readonly ViewRules[]) {}

  /** `jobs` are the subjects that `jobIdsOf` names. */
  historyOf(table: Subject, jobs: readonly Subject[]): History {
    const links = [table, ...jobs].flatMap((job) => this.linkChangesAt(table.ref, job));
    const refs = new Map(jobs.map(({ ref }) => [subjectId(ref), ref]));
    const own = tableChangesOf(table, this.rules).map(({ jobId, ...change }) => ({
      ...change,
      job: jobId ? refs.get(jobId) : actionOf(change, links),
    }));
    const changes = [...own, ...lineageChanges(links)].sort(newestFirst);
    const forgotten = [table, ...sortBy(jobs, ({ ref }) => refKey(ref))]
      .map((subject) => ({ of: subject.ref, until: forgottenUntilOf(subject) }))
      .filter(({ until }) => until > -Infinity);
    const begins = [...forgotten.map(({ until }) => until), ...changes.slice(-1).map(({ at }) => at)];
    return { changes, since: begins.length > 0 ? Math.min(...begins) : undefined, forgotten };
  }

  linkChangesAt(table: Ref, job: Subject): LinkChange[] {
    const byTable = getOrAdd(this.linkChanges, job, () =>
      groupBy(linkChangesOf(job, this.rules), (link) => refKey(link.table)),
    );
    return byTable.get(refKey(table)) ?? [];
  }
}

/** A crawl describes a table in no job's name. The change is put down to the action that then built the table. */
function actionOf({ at, definition }: Change, links: readonly LinkChange[]): Ref | undefined {
  const actions = links.filter(
    (link) =>
      link.kind === 'WRITER' &&
      link.definition === definition &&
      link.job.namespace.startsWith('dataform://') &&
      link.at <= at,
  );
  const building = [...groupBy(actions, ({ job }) => refKey(job)).values()].filter(
    (own) => own.at(-1)?.isAdded || own.at(-1)?.at === at,
  );
  return building.length === 1 ? building[0]?.[0].job : undefined;
}

/** A source that several jobs state comes with the first of them, and goes with the last. */
function lineageChanges(links: readonly LinkChange[]): Change[] {
  const moveOf = ({ job, at }: LinkChange): string => `${refKey(job)} ${at}`;
  const writerMoves = new Set(links.filter(({ kind }) => kind === 'WRITER').map(moveOf));
  const stating = new Map<string, number>();
  const inOrder = links.toSorted(
    (a, b) =>
      a.at - b.at || Number(b.isAdded) - Number(a.isAdded) || compareText(refKey(a.job), refKey(b.job)),
  );
  return inOrder.flatMap((link): Change | [] => {
    const { key, kind, isAdded, at, field, source, sourceField, job, definition } = link;
    const count = (stating.get(key) ?? 0) + (isAdded ? 1 : -1);
    stating.set(key, count);
    // A writer brings and takes all its column lineage, which would bury the other changes.
    const isImplied = kind === 'COLUMN_SOURCE' && writerMoves.has(moveOf(link));
    if (link.isForgotten || isImplied || count !== Number(isAdded)) return [];
    return {
      at,
      change: `${kind}_${isAdded ? 'ADDED' : 'REMOVED'}`,
      field,
      source,
      sourceField,
      job,
      definition,
    };
  });
}

function newestFirst(a: Change, b: Change): number {
  const detailOf = ({ field, source, sourceField, job }: Change): string =>
    [field, source && refKey(source), sourceField, job && refKey(job)].join();
  return (
    b.at - a.at ||
    CHANGE_NAMES.indexOf(a.change) - CHANGE_NAMES.indexOf(b.change) ||
    compareText(detailOf(a), detailOf(b))
  );
}
