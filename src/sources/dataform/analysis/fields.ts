/** Between BigQuery's nested fields and the catalog's dotted columns. */
import type { Column } from '../../../model/statement.js';
import { cleanText, type OnShortened } from '../../../sql/masking/texts.js';
import type { BigQueryField } from './reading.js';

/** A record keeps a row of its own, before those of its fields. */
export function columnsOf(
  fields: readonly BigQueryField[],
  onShortened?: OnShortened,
  prefix = '',
): Column[] {
  return fields.flatMap(({ name, type, mode, description, fields: inner = [] }) => [
    {
      name: prefix + name,
      type: type && (mode === 'REPEATED' ? `ARRAY<${type}>` : type),
      description: description && cleanText(description, onShortened),
    },
    ...columnsOf(inner, onShortened, `${prefix}${name}.`),
  ]);
}

/** The columns that have policy tags, with dotted names. */
export function policyTagsOf(
  fields: readonly BigQueryField[],
  prefix = '',
): { name: string; policyTags: string[] }[] {
  return fields.flatMap(({ name, policyTags: { names = [] } = {}, fields: inner = [] }) => [
    ...(names.length > 0 ? [{ name: prefix + name, policyTags: names }] : []),
    ...policyTagsOf(inner, `${prefix}${name}.`),
  ]);
}

/** The reverse of `columnsOf`, for columns that others stored. Their types are in any dialect, so only arrays are told. */
export function fieldsOf(columns: readonly Pick<Column, 'name' | 'type'>[]): BigQueryField[] {
  const root: BigQueryField = { name: '', fields: [] };
  const byPath = new Map<string, BigQueryField>();
  const fieldAt = (path: string): BigQueryField => {
    const known = byPath.get(path);
    if (known) return known;
    const dot = path.lastIndexOf('.');
    const field: BigQueryField = { name: path.slice(dot + 1) };
    ((dot < 0 ? root : fieldAt(path.slice(0, dot))).fields ??= []).push(field);
    byPath.set(path, field);
    return field;
  };
  for (const { name, type = '' } of columns) {
    const field = fieldAt(name);
    if (/^(?:array|repeated)\b/i.test(type)) field.mode = 'REPEATED';
  }
  return root.fields ?? [];
}
