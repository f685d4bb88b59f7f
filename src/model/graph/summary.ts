/** What the lineage graph keeps of a subject. The console's page uses these shapes too. */
import type { CurrentView } from '../current.js';
import type { InheritedTag } from '../inherited.js';
import type { Ref } from '../ref.js';
import type { Column } from '../statement.js';
import type { EventTime } from '../time.js';

export type Direction = 'up' | 'down';
export const DIRECTIONS = ['up', 'down'] as const;

/** A table, a job or a check. */
export interface Named {
  id: string;
  type: Ref['type'];
  namespace: string;
  name: string;
  /** The short name to display, such as a table's name without its database and schema. */
  title: string;
  isRemoved?: boolean;
  /** It was removed because a run dropped or renamed it. */
  isGone?: boolean;
  /** It is a job that has failed since it last completed. */
  isFailing?: boolean;
}

/** Where a statement came from. A crawl, and an event stored by an earlier release, have no producer. */
export interface Origin {
  definition: string;
  producers: string[];
}

/** The state of a subject under one definition. */
export interface Claim {
  definition: string;
  /** `gone`: it was removed because a run dropped or renamed it. `failed`: only failed runs have named it. */
  state: 'stands' | 'gone' | 'failed' | 'removed' | 'path' | 'hidden' | 'unconfigured';
}

/** A column edge. `from` and `to` are indexes into the summary's `ends`, and `origin` into its `origins`. */
export type ColumnLink = [
  from: number,
  fromColumn: string,
  to: number,
  toColumn: string,
  origin: number,
  transformations: string[],
  isIndirect?: 1,
];

export interface DetailedColumn extends Column {
  /** No schema lists it, so it may have siblings that are not known. */
  isFromLineage?: true;
  /** The names of the tags that it carries itself. */
  tags?: string[];
  inheritedTags?: ShownInheritedTag[];
}

/** An origin has the id and the name of its table. With no column, the tag is on the whole table. */
export interface ShownInheritedTag extends Omit<InheritedTag, 'origins'> {
  origins: { id: string; name: string; column?: string }[];
}

/** What a check tests. */
export interface Tested {
  /** The ids of the tables. */
  tables: string[];
  column?: string;
  /** Of a Dataform assertion: the id of its action, whose SQL tells the columns. */
  action?: string;
  isMetric?: true;
}

/** What only a subject's own page, or an opened table, needs. */
export interface Detail {
  ref: Ref;
  description?: string;
  owners?: string[];
  tags?: string[];
  columns: DetailedColumn[];
  reads?: CurrentView['reads'];
  /** It is a job that only runs tests, so its checks stand for it. */
  isTest?: true;
  /** Of a Spark job. Spark reports one write as several jobs, of which only one may have column lineage. */
  application?: string;
  /** Of an action whose SQL was analyzed. `tests` pairs an index into `ends` with the columns of an assertion. */
  analysis?: { problem?: string; tests?: [end: number, columns: string[]][] };
  failingSince?: EventTime;
  dependencies?: Dependency[];
  claims: Claim[];
  /** If the subject is a storage path, the id of the table that it holds. */
  table?: string;
  /** The ids of the ends of its edges. */
  ends: string[];
  origins: Origin[];
  columnLinks: ColumnLink[];
}

/** One task runs before another. Neither need be in the catalog. */
export type Dependency = Record<'first' | 'next', { name: string; id?: string }>;

/** These change with every job run, so they are no part of a summary. */
export type LastActivity = Pick<CurrentView, 'lastRun' | 'lastWrite' | 'reads'>;

/** What no edge may end at, although the lineage of others still names it. */
export interface Losses {
  /** The definitions that had the subject, and have it no longer. */
  definitions: string[];
  /** The columns that the table had, and has no longer. */
  columns: string[];
}

export interface Summary {
  named: Named;
  /** Absent if there are none, as for most subjects. */
  losses?: Losses;
  /** Of a check that still runs. */
  tested?: Tested;
  ends: Named[];
  links: [from: number, to: number, origin: number][];
  detail: Detail;
}

/** Who stated an edge. `owner` is the job, or a dataset that states its own lineage, as a view does. */
export interface Statement extends Origin {
  owner: Named;
}

export interface ColumnEdge {
  from: string;
  fromColumn: string;
  to: string;
  /** `EVERY_COLUMN` if the source chooses, joins, groups or sorts the rows. */
  toColumn: string;
  transformations: string[];
  isIndirect: boolean;
  statedBy: Statement;
}
