/** How a table is declared, how its types map to BigQuery's, and how a stored table catches up with it. */
import { type EventTime, formatEventTime } from '../../model/time.js';
import type { Field } from './client/dataset.js';

interface Values {
  boolean: boolean;
  integer: number;
  float: number;
  text: string;
  instant: EventTime;
  /** Lists and objects. */
  json: object;
}
type ValueType = keyof Values;

/** The type of a new column, then the others of a stored one that hold every such value. */
const BIGQUERY_TYPES: Record<ValueType, [string, ...string[]]> = {
  boolean: ['BOOL', 'BOOLEAN'],
  integer: ['INT64', 'INTEGER', 'NUMERIC', 'BIGNUMERIC', 'FLOAT64', 'FLOAT'],
  float: ['FLOAT64', 'FLOAT'],
  text: ['STRING'],
  instant: ['TIMESTAMP'],
  json: ['JSON'],
};
const DIGITS_OF_INT64 = 19;

export type Columns = Record<string, readonly [type: ValueType, description: string]>;

export type RowOf<C extends Columns> = { [Name in keyof C]: Values[C[Name][0]] | null | undefined };

export interface Table<C extends Columns = Columns> {
  name: string;
  description: string;
  columns: C;
  partitionBy?: string;
  clusterBy?: string[];
}

export function fieldsOf({ columns }: Table): Field[] {
  return Object.entries(columns).map(([name, [type, description]]) => ({
    name,
    type: BIGQUERY_TYPES[type][0],
    description,
  }));
}

/** One line of a load. Half of a surrogate pair is not UTF-8, and would cost the whole row. */
export function lineOf({ columns }: Table, row: RowOf<Columns>): string {
  const cells = Object.entries(columns).map(([name, [type]]) => {
    const value = row[name] ?? undefined;
    return [name, type === 'instant' && typeof value === 'number' ? timestampOf(value) : value];
  });
  return JSON.stringify(Object.fromEntries(cells), (_key, value: unknown) =>
    typeof value === 'string' ? value.toWellFormed() : value,
  );
}

function timestampOf(time: EventTime): string {
  const micros = time - Math.floor(time / 1000) * 1000;
  return formatEventTime(time).replace('Z', `${String(micros).padStart(3, '0')}Z`);
}

export interface Evolution {
  /** The whole new schema. Absent if the stored one will do. */
  fields?: Field[];
  /** Why the stored table cannot take our rows. */
  refusals: string[];
}

/** It only adds columns and lets ours be null. Whatever else the stored table has stays as it is. */
export function evolve(table: Table, stored: readonly Field[]): Evolution {
  const typeOf = ({ name }: Field): ValueType | undefined =>
    Object.entries(table.columns).find(([ours]) => ours === name.toLowerCase())?.[1][0];
  const isTooStrict = (field: Field): boolean => field.mode === 'REQUIRED' && typeOf(field) !== undefined;
  const names = new Set(stored.map(({ name }) => name.toLowerCase()));
  const missing = fieldsOf(table).filter(({ name }) => !names.has(name));
  const relaxed = stored.map((field) => (isTooStrict(field) ? { ...field, mode: 'NULLABLE' } : field));
  return {
    fields: missing.length > 0 || stored.some(isTooStrict) ? [...relaxed, ...missing] : undefined,
    refusals: stored.flatMap((field) => refusalOf(field, typeOf(field)) ?? []),
  };
}

function refusalOf(field: Field, wanted: ValueType | undefined): string | undefined {
  const { name, type, mode, maxLength, precision, scale = 0, defaultValueExpression } = field;
  if (!wanted)
    return mode === 'REQUIRED' && !defaultValueExpression
      ? `${name} is REQUIRED and has no default`
      : undefined;
  const isNarrowed =
    maxLength !== undefined || Number(precision ?? Infinity) - Number(scale) < DIGITS_OF_INT64;
  if (BIGQUERY_TYPES[wanted].includes(type) && mode !== 'REPEATED' && !isNarrowed) return undefined;
  const size = maxLength ?? (precision && `${precision}, ${scale}`);
  const found = `${mode === 'REPEATED' ? 'repeated ' : ''}${type}${size ? `(${size})` : ''}`;
  return `${name} is ${found}, which cannot hold every ${BIGQUERY_TYPES[wanted][0]}`;
}
