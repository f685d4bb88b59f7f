/** What the console keeps of a subject. The folder `core` runs both in the server and in the page. */
import type { Ref } from '../../../model/ref.js';
import type { Column } from '../../../model/statement.js';

export type Direction = 'up' | 'down';
export const DIRECTIONS = ['up', 'down'] as const;

/** A table or a job. */
export interface Named {
  id: string;
  type: 'dataset' | 'job';
  namespace: string;
  name: string;
  /** The short name to display, such as a table's name without its database and schema. */
  title: string;
  isRemoved?: boolean;
}

/** Where a statement came from. A crawl, and an event stored by an earlier release, have no producer. */
export interface Origin {
  definition: string;
  producers: string[];
}

/** The state of a subject under one definition. */
export interface Claim {
  definition: string;
  state: 'stands' | 'removed' | 'path' | 'hidden' | 'unconfigured';
}

/** A column edge. `from` and `to` are indexes into the summary's `ends`, and `origin` into its `origins`. */
export type ColumnLink = [
  from: number,
  fromColumn: string,
  to: number,
  toColumn: string,
  origin: number,
  transformations: string[],
];

/** What only a subject's own page, or an opened table, needs. */
export interface Detail {
  ref: Ref;
  description?: string;
  columns: Column[];
  claims: Claim[];
  /** If the subject is a storage path, the id of the table that it holds. */
  table?: string;
  /** The ids of the ends of its edges. */
  ends: string[];
  origins: Origin[];
  columnLinks: ColumnLink[];
}

export interface Summary {
  named: Named;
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
  toColumn: string;
  transformations: string[];
  statedBy: Statement;
}

/** The first items of a list, and the length of the whole list. */
export interface Some<T> {
  items: T[];
  total: number;
}

export function firstOf<T>(items: readonly T[], count: number): Some<T> {
  return { items: items.slice(0, count), total: items.length };
}
