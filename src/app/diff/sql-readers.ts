/**
 * What a change does to the readers whose SQL is known. In the head, a name of a removed column resolves to nothing, or
 * to some other table. So the head's SQL is traced once more with the removed columns put back, and a name that then
 * stands for one of them is a read of it. A `*` names nothing, so it breaks only where the count of columns matters.
 */
import { isTable, tableRef } from '../../model/names/bigquery.js';
import { hasUnreadSql, mayHideTables } from '../../sources/dataform/analysis/scripts.js';
import type { ColumnRef, Field } from '../../sql/common/types.js';
import type { Misfit, NameUse } from '../../sql/lineage/inspection.js';
import { outermost, type TableChange, type TableChanges } from './changes.js';
import type { Effects } from './effects.js';
import { type Place, placeOf } from './result.js';
import type { State, Traced } from './state.js';
import { isWithin, tableKey } from './tables.js';

export function findSqlEffects(base: State, head: State, changes: TableChanges, effects: Effects): void {
  const removed = new Map(Array.from(changes, ([key, change]) => [key, outermost(change.removed)]));
  const knownColumns = [...changes].flatMap(([key, { ref }]) =>
    (removed.get(key) ?? []).map((column) => ({ table: ref.name, column })),
  );
  const revise = (table: string, fields: readonly Field[]): readonly Field[] =>
    (removed.get(tableKey(table)) ?? []).reduce((all, path) => withColumn(all, path.split('.')), fields);
  const restored = knownColumns.length > 0 ? head.trace({ knownColumns, revise }) : head.traced;

  for (const [key, now] of head.traced) {
    const traces = { before: base.traced.get(key), now, restored: restored.get(key) ?? now };
    new SqlReader(traces, { base, head, changes, removed }, effects).check();
  }
}

function withColumn(fields: readonly Field[], [name = '', ...inner]: string[]): Field[] {
  const own = fields.find((field) => field.name.toLowerCase() === name.toLowerCase());
  if (own && inner.length === 0) return [...fields];
  const field =
    inner.length === 0
      ? { name }
      : { name, ...own, type: 'RECORD', fields: withColumn(own?.fields ?? [], inner) };
  return own ? fields.map((one) => (one === own ? field : one)) : [...fields, field];
}

interface Traces {
  /** Absent for a reader that is new. */
  before?: Traced;
  now: Traced;
  restored: Traced;
}

interface Surroundings {
  base: State;
  head: State;
  changes: TableChanges;
  /** The outermost removed columns of each table. */
  removed: ReadonlyMap<string, string[]>;
}

class SqlReader {
  /** The changes of the tables that it reads or writes into. */
  private readonly changed: TableChange[];

  constructor(
    private readonly traces: Traces,
    private readonly around: Surroundings,
    private readonly effects: Effects,
  ) {
    const { reads, lineage, shapes } = traces.now;
    const filled = lineage.writes.filter((table) => isTable(table) && !shapes.has(table)).map(tableKey);
    this.changed = [...new Set([...reads, ...filled])].flatMap((key) => around.changes.get(key) ?? []);
  }

  check(): void {
    const { script, reads } = this.traces.now;
    for (const change of this.changed) {
      if (change.whole !== 'removed' && change.whole !== 'disabled') continue;
      const use = reads.has(tableKey(change.ref.name)) ? 'reads' : 'writes into';
      this.effects.addLostTable(script.reader, change, use);
    }
    for (const [place, use] of this.traces.restored.names)
      if (!this.checkRemoved(use, this.traces.now.names.get(place)))
        this.checkMiss(this.traces.now.names.get(place));
    this.checkWildcards();
    this.checkMisfits();
    this.checkOrder();
    this.checkTypes();
    this.checkUnread();
  }

  /** Takes one name as it resolves with the removed columns and without them. Tells whether it is one of those. */
  private checkRemoved(restored: NameUse, now: NameUse | undefined): boolean {
    const { script } = this.traces.now;
    let isRemoved = false;
    for (const read of restored.columns) {
      const column = this.around.removed.get(tableKey(read.table))?.find((one) => isWithin(read.column, one));
      if (column === undefined || !this.stillMeans(read, restored, now)) continue;
      const subject = script.part === undefined ? 'Its SQL' : `Its ${script.part}`;
      this.effects.addBreak(
        script.reader,
        placeOf(tableRef(read.table), column),
        `${subject} names the column, which is removed.`,
      );
      isRemoved = true;
    }
    if (restored.miss === 'doubtful') {
      for (const { ref, removed } of this.changed) {
        const column = removed.find((one) => isSameName(one, restored.name));
        const why = 'Its SQL has this name, and a missing schema hides which table is meant.';
        if (column !== undefined) this.effects.addUnknown(script.reader, placeOf(ref, column), why);
      }
    }
    return isRemoved;
  }

  /** Whether the name is still meant for the removed column, and has not been given a new source. */
  private stillMeans(read: ColumnRef, restored: NameUse, now: NameUse | undefined): boolean {
    if (!now || now.miss) return true;
    const isIn = (columns: ColumnRef[], { table, column }: ColumnRef): boolean =>
      columns.some((one) => one.table === table && isSameName(one.column, column));
    // Any name resolves in a table whose columns are not all known. In another, the script drops the column later.
    if (isIn(now.columns, read))
      return Boolean(this.around.head.tables.get(tableKey(read.table))?.stars.length);
    // The other sides of a union by name still have it.
    if (now.columns.some((one) => isIn(restored.columns, one))) return false;
    // It has fallen to an outer query or to a table with no schema. Only a table that is newly read can have mended it.
    return now.columns.every(({ table }) => this.traces.before?.reads.has(tableKey(table)));
  }

  /** A name that is newly missing or ambiguous, although no column of that name was removed. */
  private checkMiss(use: NameUse | undefined): void {
    if (!use?.miss || use.miss === 'doubtful') return;
    const { before, now } = this.traces;
    const { script } = now;
    const { name, miss } = use;
    for (const old of before?.names.values() ?? [])
      if (old.miss === miss && isSameName(old.name, name)) return;

    const [added] = this.additionsOf(name);
    if (miss === 'ambiguous' && added)
      return this.effects.addBreak(
        script.reader,
        added,
        'Its SQL has this name, which the new column makes ambiguous.',
      );
    // The SQL of a job may be in another dialect.
    if (!script.isOwn || script.reader.readerType === 'JOB') return;
    const problem = miss === 'missing' ? 'which none of its tables has' : 'which several of its tables have';
    this.addOwnFault(name, `Its ${script.part ?? 'SQL'} names ${name}, ${problem}.`);
  }

  /** A wildcard has the columns of the newest table that it matches, so only the loss in all of them is certain. */
  private checkWildcards(): void {
    const { script, names } = this.traces.now;
    const { head, removed } = this.around;
    for (const read of [...names.values()].flatMap(({ columns }) => columns)) {
      if (!read.table.endsWith('*')) continue;
      const prefix = read.table.slice(0, -1);
      const matched = [...head.tables].filter(
        ([key, { ref }]) => ref.name.startsWith(prefix) && key !== tableKey(read.table),
      );
      const losses = matched.flatMap(([key, { ref }]) =>
        (removed.get(key) ?? []).filter((one) => isWithin(read.column, one)).map((one) => placeOf(ref, one)),
      );
      const isGone = matched.every(([key]) => head.tables.presence(key, read.column) === false);
      const why = 'Its SQL names the column, which is removed, in a wildcard table.';
      for (const place of losses)
        if (isGone) this.effects.addBreak(script.reader, place, why);
        else this.effects.addUnknown(script.reader, place, why);
    }
  }

  /** Unions and inserts whose counts of columns stop matching, and tables that would have a column twice. */
  private checkMisfits(): void {
    const { before, now } = this.traces;
    const { script } = now;
    const ofKind = (traced: Traced | undefined, kind: Misfit['kind']): Misfit[] =>
      traced?.misfits.filter((misfit) => misfit.kind === kind) ?? [];
    const isAction = script.isOwn && script.action !== undefined;

    for (const { name = '', message } of ofKind(now, 'duplicate')) {
      if (ofKind(before, 'duplicate').some((old) => old.message === message)) continue;
      const [added] = this.additionsOf(name);
      if (added) this.effects.addBreak(script.reader, added, `${message}.`);
      else if (isAction) this.addOwnFault(name, `${message}.`);
    }

    const old = ofKind(before, 'columns');
    const all = ofKind(now, 'columns');
    if (all.length <= old.length) return;
    const why = `${(all.find(({ message }) => !old.some((one) => one.message === message)) ?? all[0])?.message}.`;
    const causes = this.changed.flatMap(({ ref, added, removed }) =>
      outermost([...removed, ...added]).map((column) => placeOf(ref, column)),
    );
    for (const cause of causes) this.effects.addBreak(script.reader, cause, why);
    if (causes.length === 0 && isAction) this.addOwnFault(undefined, why);
  }

  /** A union of stars matches the wrong columns once one of its tables has them in another order. */
  private checkOrder(): void {
    const { before, now } = this.traces;
    const misfitsOf = ({ misfits }: Traced): Misfit[] => misfits.filter(({ kind }) => kind === 'order');
    const misfit = before && misfitsOf(now)[misfitsOf(before).length];
    if (!misfit) return;
    for (const key of now.reads) {
      const [was, is] = [this.around.base, this.around.head].map(({ tables }) => tables.get(key));
      if (was && is && String([...was.columns.keys()]) !== String([...is.columns.keys()]))
        this.effects.addBreak(now.script.reader, placeOf(is.ref), `${misfit.message}.`);
    }
  }

  private checkTypes(): void {
    const { before, now } = this.traces;
    for (const { ref, retyped } of this.changed) {
      for (const change of retyped) {
        const isIt = ({ table, column }: ColumnRef): boolean =>
          isSameName(column, change.column) && tableKey(table) === tableKey(ref.name);
        const misfit = now.misfits.find(
          ({ columns, message }) =>
            columns?.some(isIt) && !before?.misfits.some((old) => old.message === message),
        );
        const why = `The column's type changes from ${change.from} to ${change.to}, so it ${misfit?.message}.`;
        if (misfit) this.effects.addBreak(now.script.reader, placeOf(ref, change.column), why);
        else if ([...now.names.values()].some(({ columns }) => columns.some(isIt)))
          this.effects.addNewType(now.script.reader, ref, change);
      }
    }
  }

  /** Says so where the SQL does not show all that it uses. For a job, its lineage is asked instead. */
  private checkUnread(): void {
    const { before, now } = this.traces;
    const { script, lineage } = now;
    if (!script.action || this.around.head.side.hasErrorIn(script.reader.file)) return;
    if (script.isOwn && hasUnreadSql(lineage) && !(before && hasUnreadSql(before.lineage))) {
      const problem = lineage.problems.find(
        ({ code }) => code === 'SYNTAX_ERROR' || code === 'LIMIT_EXCEEDED',
      );
      const why = `Its SQL cannot be read, in line ${problem?.line} as compiled: ${problem?.message}.`;
      this.effects.addUnknown(script.reader, placeOf(tableRef(script.target)), why);
    }
    if (mayHideTables(lineage) || script.scripts.length === 0) {
      const awaited = script.action.dependencies.flatMap(
        (table) => this.around.changes.get(tableKey(table)) ?? [],
      );
      for (const { ref, removed } of [...this.changed, ...awaited])
        for (const column of outermost(removed))
          this.effects.addUnknown(script.reader, placeOf(ref, column), 'Not all of its code can be traced.');
    }
    if (lineage.problems.some(({ message }) => message.endsWith('cannot be matched by position'))) {
      const why = 'It matches columns by position, and a missing schema hides how many there are.';
      for (const { ref, added, removed } of this.changed)
        for (const column of outermost([...removed, ...added]))
          this.effects.addUnknown(script.reader, placeOf(ref, column), why);
    }
  }

  private additionsOf(name: string): Place[] {
    return this.changed.flatMap(({ ref, added }) =>
      added
        .filter((path) => isSameName(path.split('.').at(-1) ?? '', name))
        .map((path) => placeOf(ref, path)),
    );
  }

  /** A fault that the action's own edit has brought. It is certain unless it rests on columns from the catalog. */
  private addOwnFault(name: string | undefined, why: string): void {
    const { script, lineage } = this.traces.now;
    const [only, other] = lineage.reads.filter(isTable);
    const isOfOneTable = name !== undefined && only !== undefined && other === undefined;
    const place = isOfOneTable ? placeOf(tableRef(only), name) : placeOf(tableRef(script.reader.reader));
    if (this.around.head.restsOnCatalog(this.traces.now))
      this.effects.addUnknown(script.reader, place, `${why} The catalog's columns may be out of date.`);
    else this.effects.addBreak(script.reader, place, why);
  }
}

const isSameName = (a: string, b: string): boolean => a.toLowerCase() === b.toLowerCase();
