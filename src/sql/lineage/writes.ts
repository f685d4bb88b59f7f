/** Assigning to columns of a table that exists. */
import { getOrAdd } from '../../model/collections.js';
import { LIMITS, tooDeep } from '../common/limits.js';
import type { Analysis, Table } from './analysis.js';
import { conformed, oneOf } from './coercion.js';
import { columnsOf, field, positionOf, restWithout } from './fields.js';
import { orReported } from './names.js';
import { type Sources, union } from './sources.js';
import { changed, type Column, element, influenced, structOf, UNKNOWN, type Value } from './values.js';

export interface Write {
  path: readonly string[];
  at: number;
  value: Value;
  filters: Sources;
}

/** `replaces`: no row keeps its old values. `filters` choose the rows that are added or deleted. */
export function writeTo(
  table: Table,
  writes: readonly Write[],
  { replaces, filters }: { replaces: boolean; filters: Sources },
  analysis: Analysis,
): void {
  const old = analysis.contents(table);
  const located = writes.flatMap((write) => locate(write, old.row, analysis) ?? []);
  if (table.isTemporary) {
    const row = rewritten(old.row, located, 0, replaces);
    return analysis.state.setTable(table.name, influenced(row, union(old.filters, filters)));
  }
  for (const { path, value, filters: chosen, at } of located)
    analysis.edges.add({ table: table.name, column: path.join('.') }, value, chosen, at);
}

/** Spells the path as the table does, and gives the value the column's type. */
function locate(write: Write, row: Value, analysis: Analysis): Write | undefined {
  if (write.path.length > LIMITS.depth) throw tooDeep();
  const path: string[] = [];
  let shape = row;
  for (const name of write.path) {
    if (shape.type === 'JSON') return { ...write, path, value: conformed(write.value, shape) };
    const found = field(shape, name);
    if (found === 'missing') return void orReported(found, { text: name, at: write.at }, { analysis });
    path.push(shape.struct?.columns[positionOf(shape.struct, name) ?? -1]?.name ?? name);
    shape = typeof found === 'string' ? UNKNOWN : found;
  }
  return { ...write, path, value: conformed(write.value, shape) };
}

/** The STRUCT or row after the writes, whose paths lead to it in `depth` steps. */
function rewritten(whole: Value, writes: readonly Write[], depth: number, replaces: boolean): Value {
  const byName = new Map<string, Write[]>();
  for (const write of writes) getOrAdd(byName, write.path[depth]?.toLowerCase() ?? '', () => []).push(write);
  const after = (before: Value, own: readonly Write[]): Value => {
    const [ending, deeper] = [
      own.filter(({ path }) => path.length === depth + 1),
      own.filter(({ path }) => path.length > depth + 1),
    ];
    const kept =
      deeper.length > 0 ? [rewritten(before, deeper, depth + 1, replaces)] : replaces ? [] : [before];
    return oneOf([...kept, ...ending.map(({ value, filters }) => influenced(value, filters))]);
  };

  const columns: Column[] = columnsOf(element(whole)).map((column) => {
    const key = column.name?.toLowerCase() ?? '';
    const own = byName.get(key);
    byName.delete(key);
    return own ? { name: column.name, value: after(column.value, own) } : column;
  });
  // The remaining writes go to columns that are not known.
  const unknown = [...byName.values()].map((own) => {
    const name = own[0]?.path[depth] ?? '';
    const before = field(whole, name);
    return { name, value: after(typeof before === 'string' ? UNKNOWN : before, own) };
  });
  const kept = columns.map((column) => (column.rest ? restWithout(column, [...byName.keys()]) : column));
  return changed(structOf([...kept, ...unknown]), { isRepeated: whole.isRepeated });
}
