import { compareText, distinct, groupBy } from './collections.js';
import type { Column } from './statement.js';

export interface KnownColumn extends Column {
  /** From 1, in the newest schema that lists the column. Absent if only lineage names it. */
  position?: number;
  /** A `_deleted` schema facet took the column back, and no lineage names it. */
  withdrawn?: true;
}

/**
 * Folds schemas, oldest first, and adds the columns that only lineage names. A column outlives the
 * schemas that omit it, and keeps its type and description: dbt lists only documented columns, and
 * Spark sends no descriptions.
 */
export function foldColumns(schemas: (Column[] | null | undefined)[], used: string[]): KnownColumn[] {
  // Columns are grouped by their lower-case name. A group has several members only if one schema listed names that
  // differ only in case.
  const groups = new Map<string, KnownColumn[]>();
  for (const schema of schemas) {
    if (schema === null) {
      for (const [key, twins] of groups) {
        groups.set(
          key,
          twins.map(({ name }) => ({ name, withdrawn: true })),
        );
      }
    }
    const positioned = (schema ?? []).map((column, index) => ({ ...column, position: index + 1 }));
    for (const [key, twins] of groupBy(positioned, ({ name }) => name.toLowerCase())) {
      groups.set(key, restate(groups.get(key) ?? [], twins));
    }
  }
  for (const name of distinct(used).reverse()) {
    const key = name.toLowerCase();
    if (groups.get(key)?.every(({ withdrawn }) => withdrawn) ?? true) groups.set(key, [{ name }]);
  }
  return [...groups.values()]
    .flat()
    .sort((a, b) => (a.position ?? Infinity) - (b.position ?? Infinity) || compareText(a.name, b.name));
}

function restate(known: KnownColumn[], stated: KnownColumn[]): KnownColumn[] {
  const isRespelling = known.length === 1 && stated.length === 1;
  const restated = stated.map(({ name, type, description, position }) => {
    const before = isRespelling ? known[0] : known.find((column) => column.name === name);
    return { name, type: type ?? before?.type, description: description ?? before?.description, position };
  });
  const otherTwins = known.length > 1 ? known.filter(({ name }) => !stated.some((c) => c.name === name)) : [];
  return [...restated, ...otherTwins];
}

/** Finds columns by name: the exact one, else one that differs only in case. */
export function columnFinder<T extends { name: string }>(
  columns: readonly T[],
): (name: string) => T | undefined {
  const groups = groupBy(columns, ({ name }) => name.toLowerCase());
  return (name) => {
    const twins = groups.get(name.toLowerCase());
    return twins?.find((column) => column.name === name) ?? twins?.[0];
  };
}
