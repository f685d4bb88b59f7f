/** Compares two states of a project or of an estate. */
import { sortBy } from '../../model/collections.js';
import { partsOf, tableRef } from '../../model/names/bigquery.js';
import { refKey } from '../../model/ref.js';
import { hasUnreadSql } from '../../sources/dataform/analysis/scripts.js';
import type { GivenSchemas } from '../../sources/dataform/schemas/given-schemas.js';
import {
  listLineageChanges,
  listTableChanges,
  outermost,
  type TableChanges,
  tableChanges,
} from './changes.js';
import { Effects } from './effects.js';
import { findJobEffects } from './job-readers.js';
import { type Diff, type Place, placeOf, type Reader } from './result.js';
import { findRoutineEffects } from './routines.js';
import type { Side } from './side.js';
import { findSqlEffects } from './sql-readers.js';
import { State } from './state.js';
import { tableKey } from './tables.js';

export interface Sides {
  base: Side;
  head: Side;
  /** It must not hold its own copies of the actions and jobs of the other two. */
  estate: Side;
}

export function compare(sides: Sides, schemas?: GivenSchemas): Pick<Diff, 'changes' | 'breaks' | 'unknown'> {
  const base = new State(sides.base, sides.estate, schemas);
  const head = new State(sides.head, sides.estate, schemas);
  const changes = tableChanges(base, head);

  const effects = new Effects();
  findSqlEffects(base, head, changes, effects);
  findRoutineEffects(base, head, effects);
  findJobEffects(base, head, changes, effects);
  findCompilationEffects(base, head, changes, effects);
  findIncrementalEffects(base, head, effects);
  findViewEffects(base, head, effects);
  // What a broken reader or unreadable SQL builds cannot be traced in full, which is no further change.
  const broken = new Set(effects.breaks.map(({ reader }) => reader));
  const untraced = new Set(
    [...head.traced.values()]
      .filter(({ script, lineage }) => broken.has(script.reader.reader) || hasUnreadSql(lineage))
      .flatMap(({ lineage, shapes }) => [...lineage.writes, ...shapes.keys()].map(tableKey)),
  );
  findBuilderEffects(base, head, new Map([...changes].filter(([key]) => !untraced.has(key))), effects);

  const listed = [...listTableChanges(changes), ...listLineageChanges(base, head, untraced)];
  const spelled = <P extends Place>(place: P): P => {
    const key = refKey({ type: 'dataset', namespace: place.namespace, name: place.fullName });
    const name = (sides.head.tables.get(key) ?? sides.base.tables.get(key))?.spelling;
    return name === undefined ? place : { ...place, ...placeOf({ ...place, name }, place.field) };
  };
  return {
    changes: sortBy(listed, ({ namespace, fullName }) => `${namespace}\0${fullName}`).map((change) => ({
      ...spelled(change),
      source: change.source && spelled(change.source),
    })),
    breaks: effects.breaks.map(spelled),
    unknown: effects.unknown.map(spelled),
  };
}

/** Each error that the base does not have is a break: of the readers of a removed table that it names, or else of its file. */
function findCompilationEffects(base: State, head: State, changes: TableChanges, effects: Effects): void {
  // The two sides are compiled in different folders.
  const withoutFolders = (error: string): string => error.replace(/(?<![\w.])\/\S*\//g, '');
  const old = new Set(base.side.errors.map(withoutFolders));
  const actions = [...head.traced.values(), ...base.traced.values()].filter(
    ({ script }) => script.isOwn && script.action,
  );
  const lost = [...changes].filter(([, { whole }]) => whole === 'removed');

  // Dataform reports a `ref` to nothing twice, and only one of the two errors names the action's file.
  const isRepeat = (error: string): boolean => {
    const [, name] = /^index\.js: Could not resolve ("[^"]+")$/.exec(error) ?? [];
    return name !== undefined && head.side.errors.some((other) => other !== error && other.includes(name));
  };

  for (const error of head.side.errors.filter((one) => !isRepeat(one))) {
    const inFile = actions.filter(({ script }) => error.startsWith(`${script.reader.file}: `));
    const named = lost.filter(([, { ref }]) => error.includes(`"${partsOf(ref.name).name}"`));
    const reading = named.flatMap(([key, change]) =>
      inFile
        .filter(({ script, reads }) => reads.has(key) && head.traced.has(script.key))
        .map(({ script }) => ({ reader: script.reader, change })),
    );
    for (const { reader, change } of reading) effects.addLostTable(reader, change);
    if (reading.length > 0) continue;

    const [first] = inFile;
    const file = /^(\S+\.\w+): /.exec(error)?.[1];
    const reader: Reader = first?.script.reader ?? {
      reader: file ?? 'the project',
      readerType: 'PROJECT',
      file,
    };
    const table = named[0]?.[1].ref ?? (first && tableRef(first.script.target));
    const place = table
      ? placeOf(table)
      : { schema: '', name: file ?? 'project', namespace: '', fullName: '' };
    if (old.has(withoutFolders(error)))
      effects.addUnknown(
        reader,
        place,
        `It is not checked, since it does not compile in the base either: ${error}`,
      );
    else effects.addBreak(reader, place, `It does not compile: ${error}`);
  }
}

/** An incremental run inserts every column of the table, so its query must give all that the full build does. */
function findIncrementalEffects(base: State, head: State, effects: Effects): void {
  for (const [key, { script, notIncremented }] of head.traced) {
    const old = base.traced.get(key)?.notIncremented ?? [];
    for (const column of notIncremented.filter((one) => !old.includes(one))) {
      const why = 'Its incremental query lacks the column, which its full build has.';
      effects.addBreak(script.reader, placeOf(tableRef(script.target), column), why);
    }
  }
}

/** BigQuery refuses to write into a view. */
function findViewEffects(base: State, head: State, effects: Effects): void {
  const viewsOf = ({ side }: State): Set<string> =>
    new Set(side.actions().flatMap(({ kind, target }) => (kind.endsWith('VIEW') ? target : [])));
  const before = viewsOf(base);
  const after = viewsOf(head);
  for (const { script, lineage, shapes } of head.traced.values())
    for (const table of lineage.writes)
      if (after.has(table) && !before.has(table) && !shapes.has(table) && script.target !== table)
        effects.addBreak(
          script.reader,
          placeOf(tableRef(table)),
          'It writes into the table, which becomes a view.',
        );
}

/** What the change means for the action or job that builds a table. */
function findBuilderEffects(base: State, head: State, changes: TableChanges, effects: Effects): void {
  const copied = new Set(
    base
      .flows()
      .filter(({ fromColumn, toColumn }) => fromColumn?.toLowerCase() === toColumn?.toLowerCase())
      .map(({ to, toColumn }) => `${refKey(to)} ${toColumn}`),
  );
  const builders = [
    ...[...head.traced.values()]
      .filter(({ script }) => script.isOwn && script.action)
      .flatMap(({ script, shapes }) =>
        Array.from(shapes.keys(), (table) => ({ ...script, key: tableKey(table) })),
      ),
    ...[...head.side.jobs.values()].flatMap(({ reader, outputs }) =>
      outputs.map((table) => ({ reader, key: refKey(table), action: undefined })),
    ),
  ];
  for (const { reader, key, action } of builders) {
    const change = changes.get(key);
    if (!change) continue;
    // A column that was a plain copy of its namesake is still there if a `*` has taken its place.
    const hasStar = head.tables.get(key)?.stars.some(({ table }) => table !== undefined);
    for (const column of outermost(change.doubted).filter(
      (one) => !(hasStar && copied.has(`${key} ${one}`)),
    )) {
      const why = 'The columns that it writes are not all known, so this one may be removed.';
      effects.addUnknown(reader, placeOf(change.ref, column), why);
    }
    if (action?.kind !== 'INCREMENTAL_TABLE') continue;
    for (const column of [...outermost(change.removed), ...change.retyped.map((one) => one.column)]) {
      const why = 'Its stored table has the column as it was, so its next run may need a full refresh.';
      effects.addUnknown(reader, placeOf(change.ref, column), why);
    }
  }
}
