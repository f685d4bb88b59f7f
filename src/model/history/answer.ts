/** A history as the command and the console give it. */
import { type Ref, refKey, subjectId } from '../ref.js';
import { formatEventTime } from '../time.js';
import type { Change, ChangeName, History } from './change.js';
import { TURNS_REMEMBERED } from './remember.js';

export interface Mentioned {
  id: string;
  namespace: string;
  name: string;
}

export interface ChangeItem extends Omit<Change, 'at' | 'source' | 'job'> {
  at: string;
  source?: Mentioned;
  job?: Mentioned;
  /** The change in words, without the job. */
  summary: string;
}

export interface HistoryAnswer {
  /** Newest first. */
  changes: ChangeItem[];
  since?: string;
  forgotten: (Mentioned & { until: string })[];
  /** In words: where the history begins, and what has been forgotten. */
  limits: string[];
}

const MOST_JOBS_NAMED = 5;

const SUMMARIES: Record<ChangeName, (change: Change) => string> = {
  TABLE_ADDED: () => 'Table appeared',
  TABLE_RENAMED: ({ from, to }) => `Table renamed from ${from} to ${to}`,
  TABLE_DROPPED: () => 'Table dropped',
  TABLE_REMOVED: () => 'Table removed from the catalog',
  SCHEMA_ADDED: () => 'Columns first described',
  COLUMN_REMOVED: ({ field }) => `Column ${field} removed`,
  COLUMN_ADDED: ({ field, to }) => `Column ${field} added${to ? ` (${to})` : ''}`,
  COLUMN_TYPE_CHANGED: ({ field, from, to }) => `Column ${field} changed from ${from} to ${to}`,
  WRITER_REMOVED: ({ job }) => `No longer written by ${job?.name}`,
  WRITER_ADDED: ({ job }) => `Written by ${job?.name}`,
  SOURCE_REMOVED: ({ source }) => `No longer made from ${source?.name}`,
  SOURCE_ADDED: ({ source }) => `Made from ${source?.name}`,
  COLUMN_SOURCE_REMOVED: ({ field, source, sourceField }) =>
    `Column ${field} no longer comes from ${source?.name}.${sourceField}`,
  COLUMN_SOURCE_ADDED: ({ field, source, sourceField }) =>
    `Column ${field} comes from ${source?.name}.${sourceField}`,
  READER_REMOVED: ({ job }) => `No longer read by ${job?.name}`,
  READER_ADDED: ({ job }) => `Read by ${job?.name}`,
};

export function answerOf(table: Ref, history: History): HistoryAnswer {
  const { changes, since, forgotten } = history;
  return {
    changes: changes.map((change) => ({
      ...change,
      at: formatEventTime(change.at),
      source: change.source && mentionOf(change.source),
      job: change.job && mentionOf(change.job),
      summary: SUMMARIES[change.change](change),
    })),
    since: since === undefined ? undefined : formatEventTime(since),
    forgotten: forgotten.map(({ of, until }) => ({ ...mentionOf(of), until: formatEventTime(until) })),
    limits: limitsOf(table, history),
  };
}

/** To the second, in UTC. */
export function timeText(time: string): string {
  return time.slice(0, 19).replace('T', ' ');
}

function mentionOf(ref: Ref): Mentioned {
  return { id: subjectId(ref), namespace: ref.namespace, name: ref.name };
}

function limitsOf(table: Ref, { since, forgotten }: History): string[] {
  if (since === undefined) return [];
  const when = (at: number): string => `${timeText(formatEventTime(at))} UTC`;
  const lines = forgotten.map(({ of, until }) =>
    refKey(of) === refKey(table)
      ? `Changes of the table and its columns up to ${when(until)} are not known.`
      : `Changes of the lineage of ${of.name} up to ${when(until)} are not known.`,
  );
  const more = lines.length - MOST_JOBS_NAMED;
  return [
    `Nothing is known from before ${when(since)}. Up to ${TURNS_REMEMBERED} runs that stated something new are kept for the table, and for each of its jobs.`,
    ...lines.slice(0, MOST_JOBS_NAMED),
    ...(more > 0 ? [`The same holds for ${more} more of its jobs.`] : []),
  ];
}
