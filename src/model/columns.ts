import { distinct, groupBy, sortBy } from './collections.js';
import { isSameType } from './column-types.js';
import type { Column } from './statement.js';

/** Stands for all the columns of a table. No column has this name. */
export const EVERY_COLUMN = '';

export interface KnownColumn extends Column {
  /** From 1. Absent if no current schema lists the column. */
  position?: number;
}

/**
 * Folds schemas, oldest first, and adds the columns that only lineage names. A column keeps its type and description
 * when a schema omits them: dbt lists only documented columns, and Spark sends no descriptions.
 */
export function foldColumns(schemas: (Column[] | null | undefined)[], used: string[]): Column[] {
  // Columns are grouped by their lower-case name. A group has several members only if one schema listed names that
  // differ only in case.
  const groups = new Map<string, Column[]>();
  const withdrawn = new Set<string>();
  for (const schema of schemas) {
    for (const [key, twins] of schema === null ? groups : []) {
      withdrawn.add(key);
      groups.set(
        key,
        twins.map(({ name }) => ({ name })),
      );
    }
    for (const [key, twins] of groupBy(schema ?? [], lowerCaseName)) {
      withdrawn.delete(key);
      groups.set(key, restate(groups.get(key) ?? [], twins));
    }
  }
  for (const name of distinct(used).reverse()) {
    const key = name.toLowerCase();
    if (!groups.has(key) || withdrawn.delete(key)) groups.set(key, [{ name }]);
  }
  return sortBy([...groups.values()].flat(), ({ name }) => name);
}

function restate(known: Column[], stated: Column[]): Column[] {
  const isRespelling = known.length === 1 && stated.length === 1;
  const restated = stated.map(({ name, type, description }) => {
    const before = isRespelling ? known[0] : known.find((column) => column.name === name);
    return { name, type: type ?? before?.type, description: description ?? before?.description };
  });
  const otherTwins = known.length > 1 ? known.filter(({ name }) => !stated.some((c) => c.name === name)) : [];
  return [...restated, ...otherTwins];
}

/** Numbers the columns in the order in which the schemas, taken in turn, first list them. The others come last. */
export function inOrderOf(schemas: readonly Column[][], columns: readonly Column[]): KnownColumn[] {
  const find = columnFinder(columns);
  const listed = new Set(schemas.flat().flatMap(({ name }) => find(name) ?? []));
  return [
    ...[...listed].map((column, index) => ({ position: index + 1, ...column })),
    ...columns.filter((column) => !listed.has(column)),
  ];
}

/**
 * Spells each type as the first schema does that has the same type. Spark says `integer` where Airflow says `int4`, and
 * the newest spelling would change with every run.
 */
export function withTypesSpelledAs(schemas: readonly Column[][], columns: readonly Column[]): Column[] {
  if (schemas.length < 2) return [...columns];
  const stated = groupBy(schemas.flat(), lowerCaseName);
  return columns.map((column) => {
    const { type } = column;
    const isSame = (other: Column): boolean =>
      other.type === type || (type !== undefined && other.type !== undefined && isSameType(other.type, type));
    return { ...column, type: stated.get(lowerCaseName(column))?.find(isSame)?.type ?? type };
  });
}

export function lowerCaseName({ name }: { name: string }): string {
  return name.toLowerCase();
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
