/** The changes of a table itself: when it came and went, and how its columns changed. */
import { getOrAdd } from '../collections.js';
import { isSameType } from '../column-types.js';
import { columnFinder } from '../columns.js';
import { type CurrentColumn, currentView, type ViewRules } from '../current.js';
import { Moves } from '../links.js';
import { type Ref, refKey } from '../ref.js';
import { wasRemovedByDrop } from '../removal.js';
import { standingOf } from '../standing.js';
import type { ContentOf } from '../statement.js';
import type { Subject } from '../subject.js';
import type { Change } from './change.js';
import { type Moment, momentsOf } from './moments.js';
import { forgottenUntilOf } from './remember.js';
import { onlyReads, type Step } from './steps.js';

/** `jobId` is the subject id of the job whose run brought the change. */
export type TableChange = Change & { jobId?: string };
type Difference = Pick<Change, 'change' | 'field' | 'from' | 'to'>;

interface State {
  presence: 'unknown' | 'there' | 'dropped' | 'removed';
  /** Those that it had last, if it is gone. */
  columns: CurrentColumn[];
  find: (name: string) => CurrentColumn | undefined;
}

/** Oldest first. */
export function tableChangesOf(table: Subject, rules: readonly ViewRules[]): TableChange[] {
  const until = forgottenUntilOf(table);
  const moments = momentsOf(table);
  const moves = new Moves(table);
  const types = new Types();
  const changes: TableChange[] = [];
  let before: State = { presence: 'unknown', columns: [], find: () => undefined };
  for (const moment of moments) {
    const isIdle = moment !== moments.at(-1) && onlyReadsKnownColumns(moment, before);
    const after = isIdle ? before : stateOf(moment.subject(), rules, before);
    if (after.columns !== before.columns) types.forgetAllBut(after);
    const differences = [
      ...presenceChanges(table.ref, moves, moment, before, after),
      ...columnChanges(before, after),
      ...moment.steps.flatMap((step) => types.take(step, after)),
    ];
    const step = moment.steps.find(writes) ?? moment.steps[0];
    const definition = step?.seen[0]?.statement.content.definition ?? '';
    if (moment.at > until)
      for (const one of differences) changes.push({ at: moment.at, ...one, jobId: step?.job, definition });
    before = after;
  }
  return changes;
}

function stateOf(table: Subject, rules: readonly ViewRules[], before: State): State {
  const { claims, entity } = currentView(table, rules);
  const standing = claims.filter(({ state }) => state === 'stands');
  if (entity && standing.some(({ definition }) => standingOf(table, definition)?.droppedAt === undefined))
    return { presence: 'there', columns: entity.columns, find: columnFinder(entity.columns) };
  if (standing.length > 0 || claims.some(({ definition }) => wasRemovedByDrop(table, definition)))
    return { ...before, presence: 'dropped' };
  return claims.some(({ state }) => state === 'removed') ? { ...before, presence: 'removed' } : before;
}

/** Spares the work of rebuilding a table for each of its thousand readers. */
function onlyReadsKnownColumns({ steps, isFirst }: Moment, { presence, find }: State): boolean {
  const isPlainRead = (step: Step): boolean =>
    !writes(step) && onlyReads(step, (name) => find(name) !== undefined);
  return isFirst && presence === 'there' && steps.every(isPlainRead);
}

function presenceChanges(
  table: Ref,
  moves: Moves,
  { steps, isFirst, isTurn }: Moment,
  before: State,
  after: State,
): Difference[] {
  const renames = steps
    .flatMap(({ seen }) => seen.map(({ statement }) => statement.content))
    .flatMap((content) =>
      content.kind === 'rename' ? { from: moves.tableOf(content.from), to: moves.tableOf(content.to) } : [],
    );
  const isTable = (name: Ref): boolean => refKey(name) === refKey(table);
  const own = renames.filter(({ from, to }) => isTable(from) !== isTable(to));
  // A rename into place that repeats the last one is no change.
  if (own.length > 0 && (isFirst || isTurn || before.presence !== after.presence))
    return own.map(({ from, to }) => ({ change: 'TABLE_RENAMED', from: from.name, to: to.name }));
  if (before.presence === after.presence) return [];
  if (after.presence === 'there') return [{ change: 'TABLE_ADDED' }];
  if (after.presence === 'dropped') return [{ change: 'TABLE_DROPPED' }];
  return before.presence === 'there' ? [{ change: 'TABLE_REMOVED' }] : [];
}

/** The columns with which a table is first seen are no change. Nor are the first that become known of it. */
function columnChanges(before: State, after: State): Difference[] {
  if (before.presence === 'unknown' || before.columns === after.columns) return [];
  if (before.columns.length === 0) return after.columns.length > 0 ? [{ change: 'SCHEMA_ADDED' }] : [];
  const onlyIn = (one: State, other: State): CurrentColumn[] =>
    one.columns.filter(({ name }) => !other.find(name));
  return [
    ...onlyIn(before, after).map(({ name, type }): Difference => ({
      change: 'COLUMN_REMOVED',
      field: name,
      from: type,
    })),
    ...onlyIn(after, before).map(({ name, type }): Difference => ({
      change: 'COLUMN_ADDED',
      field: name,
      to: type,
    })),
  ];
}

function descriptionsIn({ seen }: Step): ContentOf<'description'>[] {
  return seen
    .toSorted((a, b) => a.sighting.at - b.sighting.at)
    .flatMap(({ statement: { content } }) => (content.kind === 'description' ? content : []));
}

/** A crawl and a DatasetEvent speak for the table, as a writer does. */
function writes(step: Step): boolean {
  return descriptionsIn(step).some(({ written }) => written === true || step.job === undefined);
}

/**
 * Follows the types of the columns. Each engine has its own words for types, so a reader changes a type only if it
 * used to agree with the type that was known.
 */
class Types {
  /** By the column's name in lower case, as in `bySeries`. */
  private readonly known = new Map<string, string>();
  private readonly bySeries = new Map<string, Map<string, string>>();

  forgetAllBut({ find }: State): void {
    for (const key of this.known.keys()) if (!find(key)) this.known.delete(key);
  }

  /** The state is that of the table after the step. */
  take(step: Step, { find }: State): Difference[] {
    const own = getOrAdd(this.bySeries, step.series, () => new Map<string, string>());
    const stated = descriptionsIn(step).flatMap(({ attributes }) => attributes.columns ?? []);
    const isWriter = writes(step);
    const changes: Difference[] = [];
    for (const [key, { name, type }] of new Map(
      stated.map((column) => [column.name.toLowerCase(), column]),
    )) {
      const column = find(name);
      if (!column || !type) continue;
      const known = this.known.get(key);
      const agreed = known !== undefined && isSameType(own.get(key) ?? '', known);
      own.set(key, type);
      if (known === undefined) this.known.set(key, type);
      else if (!isSameType(known, type) && (isWriter || agreed) && isSameType(column.type ?? '', type)) {
        this.known.set(key, type);
        changes.push({ change: 'COLUMN_TYPE_CHANGED', field: column.name, from: known, to: type });
      }
    }
    return changes;
  }
}
