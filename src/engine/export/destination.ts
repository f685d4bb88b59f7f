/** What a destination implements, and what it is given. Every name is a canonical OpenLineage name. */
import { z } from 'zod';
import type { CurrentEntity, CurrentView } from '../../model/current.js';
import type { Ref } from '../../model/ref.js';
import type { Report } from '../../model/report.js';
import type { Check } from '../../model/statement.js';
import type { EventTime } from '../../model/time.js';
import type { Finding } from '../../runtime/finding.js';
import { kafkaName } from '../../runtime/settings/values.js';
import type { Task } from '../../runtime/waiting.js';

/** The keys that every destination has. A plugin extends them with its `type` and its own keys. */
export const DestinationKeys = z.object({
  name: kafkaName(100).describe(
    'Names the destination in reports and its consumer group. A new name is a new destination.',
  ),
  jobs: z
    .array(z.string())
    .min(1)
    .optional()
    .describe('The job definitions whose catalog it gets. By default, all that are live.'),
});
export type DestinationKeys = z.infer<typeof DestinationKeys>;

export interface Destination {
  /** A batch is written once its first change has waited `seconds`, or it holds about `rows`, as `rowsOf` counts. */
  readonly batching: { seconds: number; rows: number };
  /** Whether the `ends` of a batch come with their entities. */
  readonly wantsEnds?: boolean;
  /** Whether batches hold `activities`. They change with every job run, so they should be cheap to write. */
  readonly wantsActivities?: boolean;
  /**
   * For a destination that can show a last run or write only as part of its subject, and so takes no `activities`.
   * It is asked before each write, and gets the whole subject again if it answers true.
   */
  needsSubjectAgain?(activity: ExportedActivity): boolean;
  /**
   * Resolves once the batch is durable, and gives the items that were rejected. For an outage it throws, and is
   * given the same batch again after a pause, so a write must be safe to repeat. One process makes one write at
   * a time, but several processes may write at once.
   */
  write(batch: ExportBatch, task: Task): Promise<Rejection[]>;
  /** For `doctor`. A failure is a finding and is not thrown. Nothing may be changed unless `mayWrite` is set. */
  check(task: Task, mayWrite?: boolean): Promise<Finding[]>;
  /** Called after a rebalance. Another process may now send newer changes of the items that this one has sent. */
  onAssigned?(): void;
  close?(): Promise<void>;
}

/** What has changed, from any partitions. It is never empty, and holds each `id` once. */
export interface ExportBatch {
  /** The same for the same content at the same positions, in any process, and new in each replay. Of `[\w-]`. */
  id: string;
  subjects: ExportedSubject[];
  /** Empty unless the destination `wantsActivities`. */
  activities: ExportedActivity[];
  results: ExportedResult[];
  /** Empty unless the plugin `takesReports`. */
  reports: ExportedReport[];
  /** By `refKey`: the subjects that the edges and the results name, as they stand now. */
  ends: ReadonlyMap<string, End>;
}

export interface Exported {
  /** The item's key, which never changes. It is safe in a file name or a URL. */
  id: string;
  /**
   * Compared as text, it orders the writes of one `id` under one `kafka.prefix`. A destination that stores it can
   * ignore a lower one, which is a late write. An equal one must be written: a rule has changed, or this is a replay.
   */
  version: string;
  /** When Tributary learnt of it, in milliseconds since 1970. */
  changedAt: number;
}

/** The current view of a dataset or a job. It replaces everything that was given under its `id` before. */
export interface ExportedSubject extends Exported, SubjectView {}

export interface SubjectView {
  ref: Ref;
  /** Absent if the subject was removed, is a path that has turned out to hold a table, or is a job with no dataset. */
  entity?: ExportedEntity;
  /** The lineage that the subject states. That of a dataset comes from a DatasetEvent. */
  edges: ExportedEdge[];
  /** The table that the subject, a path, has turned out to hold. */
  table?: Ref;
  /** It has no edges now, and may have had some. */
  mayHaveLostLineage: boolean;
  /** It has stated lineage at some time. Of a dataset, that is lineage with no job between, as a view has. */
  hasStatedLineage: boolean;
}

/** A job's last run, or a dataset's last write. A change of it alone does not make its subject changed. */
export type Activity = Pick<CurrentView, 'lastRun' | 'lastWrite'>;

/** It replaces what was given under its `id` before. That of a removed subject has neither a run nor a write. */
export interface ExportedActivity extends Exported, Activity {
  ref: Ref;
}

/** A subject that an edge or a result names. */
export interface End extends Pick<SubjectView, 'entity' | 'table'> {
  /** The definitions that had it, and have it no longer. */
  goneFor: string[];
  /** In lower case. */
  removedColumns: string[];
}

export interface ExportedEntity extends Omit<CurrentEntity, 'queryText'> {
  /** It was removed once, and has come back. */
  hasReturned: boolean;
  activity: Activity;
}

/**
 * Table lineage is given both ways: dataset → job → dataset, and dataset → dataset. Jobs can also feed
 * jobs. No edge ends at a dataset or column that was removed.
 */
export interface ExportedEdge {
  /** The job definition that stated it. */
  definition: string;
  from: Ref;
  to: Ref;
  /** Absent on a table edge. With `wantsEnds` the names are the fields' own, and otherwise as lineage spelled them. */
  columns?: { from: string; to: string; isIndirect: boolean; transformations: string[] };
}

/** One run's outcome of one check. */
export interface ExportedResult extends Exported {
  definition: string;
  /** The same for all results of the check. */
  checkId: string;
  check: Check;
  /** The tables that it tests. */
  tables: Ref[];
  run: string;
  at: EventTime;
  /** The measure, or for an assertion 0 if it held. If not, its failing rows where they are known, or else 1. */
  metric: number;
  /** A replay no longer finds it, and it is to be deleted. */
  isWithdrawn: boolean;
}

/** The report of a live run of one of the destination's job definitions. */
export interface ExportedReport extends Exported {
  report: Report;
}

/** Something that the destination did not take. It becomes a dead letter and a gap. */
export interface Rejection {
  /** The `id` of the rejected item, if it is known. That item then does not count as written. */
  id?: string;
  /** What was refused, for people. */
  subject: string;
  message: string;
  /** The refused event or row. */
  content?: string;
  /** The item was not refused for good, but keeps failing while others pass. `serve` retries it later. */
  hasFailed?: true;
}

/** The measure of a batch's size. A result and a report are one row each. */
export function rowsOf({ entity, edges }: Pick<ExportedSubject, 'entity' | 'edges'>): number {
  return 1 + (entity?.columns.length ?? 0) + edges.length;
}
