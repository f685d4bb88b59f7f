/** What `diff` answers. `--json` prints these shapes. */
import { locate } from '../../model/names/locate.js';
import type { Ref } from '../../model/ref.js';

/** A table, or with `field` one of its columns. */
export interface Place {
  schema: string;
  name: string;
  field?: string;
  /** The table's OpenLineage namespace and name. */
  namespace: string;
  fullName: string;
}

export interface Change extends Place {
  change:
    | 'TABLE_ADDED'
    | 'TABLE_REMOVED'
    | 'COLUMN_ADDED'
    | 'COLUMN_REMOVED'
    | 'COLUMN_TYPE_CHANGED'
    | 'SOURCE_ADDED'
    | 'SOURCE_REMOVED'
    | 'COLUMN_SOURCE_ADDED'
    | 'COLUMN_SOURCE_REMOVED';
  /** The old and the new type. */
  from?: string;
  to?: string;
  /** A source column of a change with no `field` chooses, joins, groups or sorts the table's rows. */
  source?: Place;
}

export interface Reader {
  /** The target of an action, or the name of a job or a check. */
  reader: string;
  readerType: 'ACTION' | 'ASSERTION' | 'JOB' | 'CHECK' | 'VIEW' | 'PROJECT';
  /** Of a job that events tell of. */
  readerNamespace?: string;
  /** Of an action. */
  file?: string;
}

/** What the change does to one reader of a table or column. `why` is a sentence about the reader. */
export interface Effect extends Place, Reader {
  why: string;
}

/** A column that now inherits a sensitive tag. */
export interface Exposure extends Place {
  tag: string;
  origins: Place[];
  hasMoreOrigins?: true;
}

export interface Diff {
  changes: Change[];
  breaks: Effect[];
  /** The readers of which it is not known whether they break. */
  unknown: Effect[];
  exposures: Exposure[];
  /** What was searched for readers, besides the head. */
  context: 'NONE' | 'FILES' | 'DEPLOYMENT';
}

export function placeOf(
  { namespace, name: fullName }: Pick<Ref, 'namespace' | 'name'>,
  field?: string,
): Place {
  const { schema, name } = locate({ type: 'dataset', namespace, name: fullName });
  return { schema, name, field, namespace, fullName };
}

export function labelOf({ schema, name, field, fullName }: Place): string {
  const isPath = schema.includes('/');
  return (isPath ? [fullName, field] : [schema, name, field]).filter(Boolean).join('.');
}
