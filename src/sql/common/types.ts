/** A column, as BigQuery's `TableFieldSchema` gives it. Other keys are allowed, and ignored. */
export interface Field {
  name: string;
  /** Absent where it is not known. */
  type?: string;
  /** `REPEATED` for an array. */
  mode?: string;
  fields?: Field[];
}

export interface SqlInput {
  /** One statement or a script, in BigQuery's GoogleSQL. */
  sql: string;
  /** The columns of each known table, by `project.dataset.table`. */
  schemas?: Readonly<Record<string, readonly Field[]>>;
  /** The table that a bare query builds. Of several, the last one at the top level builds it. */
  target?: string;
  defaultProject?: string;
  defaultDataset?: string;
}

export interface ColumnRef {
  /** `project.dataset.table` */
  table: string;
  /** A dotted path. An array adds nothing to it, so a field of the array `items` is `items.sku`. */
  column: string;
}

export interface ColumnEdge {
  from: ColumnRef;
  to: ColumnRef;
  /** DIRECT: the source's value feeds the output's. INDIRECT: it only chooses, groups or orders. */
  kind: 'DIRECT' | 'INDIRECT';
}

export type ProblemCode =
  | 'SYNTAX_ERROR'
  | 'UNKNOWN_COLUMN'
  | 'AMBIGUOUS_COLUMN'
  | 'UNKNOWN_SCHEMA'
  | 'COLUMN_MISMATCH'
  | 'UNQUALIFIED_TABLE'
  | 'DYNAMIC_SQL'
  | 'OPAQUE_ROUTINE'
  | 'LIMIT_EXCEEDED';

/** A place where lineage is missing, and why. */
export interface SqlProblem {
  code: ProblemCode;
  message: string;
  /** From 1. */
  line: number;
  /** From 1, in UTF-16 code units. */
  column: number;
  /** From 0: an index into `sql`. */
  offset: number;
}

export interface SqlLineage {
  edges: ColumnEdge[];
  /** Real tables only, as `project.dataset.table`, sorted. */
  reads: string[];
  writes: string[];
  /**
   * The columns of each table that the SQL creates or that `target` names, fit to be handed back in `schemas`.
   * A table whose columns are not all known is absent.
   */
  outputs: Record<string, Field[]>;
  problems: SqlProblem[];
}

/** The real tables that one statement names. */
export type TablesUsed = Record<'reads' | 'writes', Set<string>>;
