/** How the tables of the head differ from those of the base. */
import { getOrAdd, groupBy } from '../../model/collections.js';
import { isSameType } from '../../model/column-types.js';
import { type Ref, refKey } from '../../model/ref.js';
import { mayHideTables } from '../../sources/dataform/analysis/scripts.js';
import { type Change, placeOf } from './result.js';
import type { Flow } from './side.js';
import type { State } from './state.js';
import { isLost, isWithin, tableKey } from './tables.js';

export interface TypeChange {
  column: string;
  from: string;
  to: string;
}

export interface TableChange {
  ref: Ref;
  /** Set if the whole table comes or goes. */
  whole?: 'added' | 'removed' | 'disabled';
  added: string[];
  removed: string[];
  retyped: TypeChange[];
  /** The columns that the base has, and of which the head does not tell. */
  doubted: string[];
}

/** By the `refKey` of the table. */
export type TableChanges = ReadonlyMap<string, TableChange>;

const NO_COLUMNS = { added: [], removed: [], retyped: [], doubted: [] };

export function tableChanges(base: State, head: State): TableChanges {
  const changes = new Map<string, TableChange>();
  const named = namedColumns(base);
  const fates = fatesOfUnbuilt(base, head);
  for (const [key, { ref, origin }] of base.tables) {
    if (origin !== 'side' || head.tables.get(key)?.origin === 'side') continue;
    const fate = fates.get(key) ?? 'removed';
    if (fate !== 'kept') changes.set(key, { ref, whole: fate, ...NO_COLUMNS });
  }
  const declared = new Set(base.side.targets().map(tableKey));
  for (const [key, { ref, origin }] of head.tables) {
    if (origin !== 'side' && origin !== 'downstream') continue;
    const isNew = origin === 'side' && base.tables.get(key)?.origin !== 'side';
    if (isNew && !(declared.has(key) && base.tables.has(key))) {
      changes.set(key, { ref, whole: 'added', ...NO_COLUMNS });
      continue;
    }
    const change = { ref, ...columnChanges(key, base, head, named.get(key) ?? []) };
    const { added, removed, retyped, doubted } = change;
    if (added.length + removed.length + retyped.length + doubted.length > 0) changes.set(key, change);
  }
  return changes;
}

/**
 * A table that the head does not build is kept if the head declares it, or if its action is still there but cannot be
 * read: it does not compile, or its SQL is not understood.
 */
function fatesOfUnbuilt(base: State, head: State): Map<string, 'kept' | 'disabled'> {
  const fates = new Map<string, 'kept' | 'disabled'>();
  const actions = head.side.actions();
  const disabled = new Set(actions.filter((one) => one.disabled).map(({ target }) => target));
  const present = new Set(actions.map(({ target }) => target));
  for (const { script, shapes } of base.traced.values()) {
    const now = head.traced.get(script.key);
    const hasError =
      present.size === 0 ? head.side.errors.length > 0 : head.side.hasErrorIn(script.reader.file);
    const failsToCompile = hasError && !present.has(script.key);
    const isUnread = failsToCompile || (now !== undefined && mayHideTables(now.lineage));
    if (isUnread || disabled.has(script.key))
      for (const table of shapes.keys()) fates.set(tableKey(table), isUnread ? 'kept' : 'disabled');
  }
  for (const { kind, target } of actions) if (kind === 'DECLARATION') fates.set(tableKey(target), 'kept');
  return fates;
}

/** The columns that readers name, by table. They are all that is known of the columns that a `*` passes on. */
function namedColumns({ traced, jobs }: State): Map<string, string[]> {
  const named = new Map<string, string[]>();
  for (const { names } of traced.values())
    for (const { columns } of names.values())
      for (const { table, column } of columns) getOrAdd(named, tableKey(table), () => []).push(column);
  for (const { inputs } of jobs)
    for (const [key, { columns }] of inputs)
      for (const column of columns) getOrAdd(named, key, () => []).push(column);
  return named;
}

function columnChanges(key: string, base: State, head: State, named: string[]): Omit<TableChange, 'ref'> {
  const before = base.tables.knownColumns(key);
  const after = head.tables.knownColumns(key);
  const stored = base.stored.knownColumns(key);
  const namesIn = (columns: typeof before): string[] => Array.from(columns.values(), ({ name }) => name);
  const mayHaveHad = [...namesIn(before), ...namesIn(stored), ...named, ...head.tables.exceptedNames(key)];
  const mayHaveGot = [...namesIn(after), ...base.tables.exceptedNames(key)];
  const removed = withoutRepeats(mayHaveHad).filter((name) => isLost(base.tables, head.tables, key, name));
  const added = withoutRepeats(mayHaveGot).filter((name) => isLost(head.tables, base.tables, key, name));

  const retyped = [...after].flatMap(([path, { name, type: to }]) => {
    const from = before.get(path)?.type;
    if (from === undefined || to === undefined) return [];
    // Some producers spell out the fields in the type of a STRUCT. They are compared one by one.
    const hasFields = [base, head].every(({ tables }) => tables.get(key)?.hasFields(path));
    const isSame = hasFields ? isArray(from) === isArray(to) : isSameType(from, to);
    return isSame ? [] : { column: name, from, to };
  });
  const doubted = namesIn(before).filter(
    (name) => head.tables.presence(key, name) !== true && !removed.includes(name),
  );
  return { added, removed, retyped, doubted };
}

const isArray = (type: string): boolean => /^array/i.test(type);

function withoutRepeats(names: string[]): string[] {
  return Array.from(groupBy(names, (name) => name.toLowerCase()).values(), ([first]) => first);
}

/** The columns without those fields that are within another of them. */
export function outermost(columns: readonly string[]): string[] {
  return columns.filter((path) => !columns.some((other) => other !== path && isWithin(path, other)));
}

export function listTableChanges(changes: TableChanges): Change[] {
  return [...changes.values()].flatMap(({ ref, whole, added, removed, retyped }): Change[] => {
    if (whole) return [{ change: whole === 'added' ? 'TABLE_ADDED' : 'TABLE_REMOVED', ...placeOf(ref) }];
    return [
      ...removed.map((column) => ({ change: 'COLUMN_REMOVED' as const, ...placeOf(ref, column) })),
      ...added.map((column) => ({ change: 'COLUMN_ADDED' as const, ...placeOf(ref, column) })),
      ...retyped.map(({ column, from, to }) => ({
        change: 'COLUMN_TYPE_CHANGED' as const,
        ...placeOf(ref, column),
        from,
        to,
      })),
    ];
  });
}

/** The sources that have come or gone, of the tables and columns that both sides have, apart from the `skipped` tables. */
export function listLineageChanges(base: State, head: State, skipped: ReadonlySet<string>): Change[] {
  const isOnBothSides = ({ to, toColumn }: Flow): boolean => {
    const key = refKey(to);
    return (
      !skipped.has(key) &&
      [base, head].every(({ tables }) => {
        const table = tables.get(key);
        // A table that the project only inserts into has no entry, or one from a schema.
        if (table?.origin !== 'side')
          return [base, head].every((one) => one.tables.get(key)?.origin !== 'side');
        return toColumn === undefined || table.columns.has(toColumn.toLowerCase());
      })
    );
  };
  const flowsOf = (state: State): Map<string, Flow> =>
    new Map(state.flows().flatMap((flow) => (isOnBothSides(flow) ? [[flowKey(flow), flow]] : [])));
  const before = flowsOf(base);
  const after = flowsOf(head);
  const onlyIn = (flows: Map<string, Flow>, others: Map<string, Flow>, how: 'ADDED' | 'REMOVED'): Change[] =>
    [...flows]
      .filter(([key]) => !others.has(key))
      .map(([, { from, to, fromColumn, toColumn }]) => ({
        change: fromColumn === undefined ? `SOURCE_${how}` : `COLUMN_SOURCE_${how}`,
        ...placeOf(to, toColumn),
        source: placeOf(from, fromColumn),
      }));
  return [...onlyIn(before, after, 'REMOVED'), ...onlyIn(after, before, 'ADDED')];
}

function flowKey({ from, to, fromColumn, toColumn }: Flow): string {
  return JSON.stringify([refKey(from), refKey(to), fromColumn?.toLowerCase(), toColumn?.toLowerCase()]);
}
