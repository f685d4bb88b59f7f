/** The schemas that are given for tables. */
import type { Field, SqlInput } from '../common/types.js';

export type Schemas = NonNullable<SqlInput['schemas']>;

/** The columns of a table or a wildcard. Every table has columns, so an empty list means that they are not known. */
export function schemaIn(schemas: Schemas, table: string): readonly Field[] | undefined {
  let name: string | undefined = table;
  if (!Object.hasOwn(schemas, table)) {
    const prefix = table.slice(0, -1);
    name = table.endsWith('*') ? (newestShard(schemas, prefix) ?? widerWildcard(schemas, prefix)) : undefined;
  }
  const fields = name === undefined ? undefined : schemas[name];
  return fields?.length ? fields : undefined;
}

/** Dates sort by name. `events_20260101` is preferred to `events_intraday_20260101`, which also matches. */
function newestShard(schemas: Schemas, prefix: string): string | undefined {
  const rank = (name: string): string => `${Number(/^\d*$/.test(name.slice(prefix.length)))}${name}`;
  let newest: string | undefined;
  for (const name of Object.keys(schemas))
    if (name.startsWith(prefix) && (newest === undefined || rank(name) > rank(newest))) newest = name;
  return newest;
}

/** The schema of `events_*` serves for `events_2026*`. */
function widerWildcard(schemas: Schemas, prefix: string): string | undefined {
  for (let end = prefix.length - 1; end > prefix.lastIndexOf('.'); end--) {
    const name = `${prefix.slice(0, end)}*`;
    if (Object.hasOwn(schemas, name)) return name;
  }
  return undefined;
}

/**
 * The columns that the SQL gives a table, with the stored types where the SQL does not tell them. The SQL decides which
 * columns there are, as the stored table may be from before a change. With `keepsOthers`, the other stored ones stay.
 */
export function withStoredTypes(
  fields: readonly Field[],
  stored: readonly Field[] | undefined,
  keepsOthers: boolean,
): Field[] {
  const others = new Map(stored?.map((field) => [field.name.toLowerCase(), field]));
  const merged = fields.map((field): Field => {
    const key = field.name.toLowerCase();
    const old = others.get(key);
    others.delete(key);
    if (!old) return field;
    if (field.fields) return { ...field, fields: withStoredTypes(field.fields, old.fields, keepsOthers) };
    const isUntold = field.type === undefined || (field.type === 'RECORD' && old.fields !== undefined);
    return isUntold ? { ...old, ...field } : field;
  });
  return keepsOthers ? [...merged, ...others.values()] : merged;
}
