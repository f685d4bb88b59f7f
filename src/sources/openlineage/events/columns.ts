/** Tells a dataset's real columns from those that an engine or a SQL parser adds. */
import { unquotedColumn } from '../../../model/names/column-name.js';
import type { DatasetName } from '../../../model/names/dataset-name.js';
import { isHiddenColumn } from '../../../model/names/hidden-columns.js';
import { EXTENSION } from '../../../model/names/patterns.js';
import type { Attributes, Column } from '../../../model/statement.js';
import { optionalText, requiredText } from './facets.js';

export const columnName = requiredText.transform(unquotedColumn);
export const optionalColumnName = optionalText.transform((name) => name && unquotedColumn(name));

/** What a parser calls an expression with no alias, and the star that it could not expand. */
const UNNAMED = /^(?:_\d+|\*|\?column\?)$/;
const STRUCTURED_TEXT = /\.(?:csv|tsv|psv|json|jsonl|ndjson)(?:\.(?:gz|bz2|zst))?$/i;
/** These endings are used for plain text and for delimited values alike. */
const ANY_TEXT = /\.(?:txt|dat|tab)(?:\.(?:gz|bz2|zst))?$/i;
/** Spark names a job after its plan, and these are the plans that read a header and infer types. */
const PROBING_JOB = /collect_?limit|deserialize_?to_?object|map_?partitions/i;

const lowerCaseNames = new WeakMap<Column[], Set<string>>();

interface Described {
  name: DatasetName;
  attributes: Attributes;
  mayLackColumns?: boolean;
}

/**
 * The column that lineage means by a name, or nothing if the dataset has no such column. A schema in the same event
 * decides. If it does not list the fields of a struct, the struct stands for them.
 */
export function realColumn(
  { name, attributes, mayLackColumns }: Described,
  column: string,
): string | undefined {
  const { columns, columnsArePartial } = attributes;
  const listed = columns ? namesOf(columns) : undefined;
  if (listed?.has(column.toLowerCase())) return column;
  if (!listed || columnsArePartial || mayLackColumns) {
    return UNNAMED.test(column) || isHiddenColumn(name.store, column) ? undefined : column;
  }
  for (let dot = column.lastIndexOf('.'); dot > 0; dot = column.lastIndexOf('.', dot - 1)) {
    if (listed.has(column.slice(0, dot).toLowerCase())) return column.slice(0, dot);
  }
  return undefined;
}

/**
 * To find the header of a CSV file, Spark first reads it as lines of text, in one column named `value`. This is asked
 * only of jobs that write nothing. Where the path does not show the format, the job's name must show the probe.
 */
export function isHeaderProbe({ name, attributes: { columns } }: Described, job: string): boolean {
  if (name.store.family !== 'files' || columns?.length !== 1 || columns[0]?.name !== 'value') return false;
  const path = name.ref.name;
  const showsFormat = EXTENSION.test(path) && !ANY_TEXT.test(path);
  return showsFormat ? STRUCTURED_TEXT.test(path) : PROBING_JOB.test(job);
}

function namesOf(columns: Column[]): Set<string> {
  const names = lowerCaseNames.get(columns) ?? new Set(columns.map(({ name }) => name.toLowerCase()));
  lowerCaseNames.set(columns, names);
  return names;
}
