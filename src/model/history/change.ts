/** One entry of a table's history. */
import type { Ref } from '../ref.js';
import type { EventTime } from '../time.js';

/** In the order in which the changes of one moment are listed. */
export const CHANGE_NAMES = [
  'TABLE_ADDED',
  'TABLE_RENAMED',
  'TABLE_DROPPED',
  'TABLE_REMOVED',
  'SCHEMA_ADDED',
  'COLUMN_REMOVED',
  'COLUMN_ADDED',
  'COLUMN_TYPE_CHANGED',
  'WRITER_REMOVED',
  'WRITER_ADDED',
  'SOURCE_REMOVED',
  'SOURCE_ADDED',
  'COLUMN_SOURCE_REMOVED',
  'COLUMN_SOURCE_ADDED',
  'READER_REMOVED',
  'READER_ADDED',
] as const;
export type ChangeName = (typeof CHANGE_NAMES)[number];

export interface Change {
  at: EventTime;
  change: ChangeName;
  /** The table's column. */
  field?: string;
  /** The column's type before and after, or the table's name. */
  from?: string;
  to?: string;
  /** The table that became, or ceased to be, a source. */
  source?: Ref;
  sourceField?: string;
  /** The job that brought the change. For a writer or reader, it is that job, or a view. */
  job?: Ref;
  definition: string;
}

export interface History {
  /** Newest first. */
  changes: Change[];
  /** Nothing is known of the time before this. Absent if nothing is known at all. */
  since?: EventTime;
  /** The table, and each of its jobs, whose earlier changes are no longer known. */
  forgotten: { of: Ref; until: EventTime }[];
}
