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

/** What one statement reads and writes: real tables, models and files. */
export interface TablesUsed {
  reads: Set<string>;
  writes: Set<string>;
  /** Part of the statement is not understood, so it may read or write more. */
  hidesTables: boolean;
  /** What earlier statements had read into the temporary tables that this one reads. */
  readsThroughTemporary?: Set<string>;
}

/** Whether a name among reads and writes is the URI of files in an object store, which may hold a `*`. */
export const isFileUri = (name: string): boolean => /^(?:gs|s3|azure):\/\/[^/]/.test(name);

/** How a column is used indirectly, in OpenLineage's words. CONDITIONAL is a test in a CASE or an `IF()`. */
export type Subtype = 'CONDITIONAL' | 'FILTER' | 'JOIN' | 'GROUP_BY' | 'SORT' | 'WINDOW';

export interface TracedEdge extends ColumnEdge {
  /** Of an INDIRECT edge. */
  subtype?: Subtype;
}

/** A column that chooses, joins, groups or sorts the rows of a written table. */
export interface RowUse {
  from: ColumnRef;
  table: string;
  subtype: Subtype;
}

/** All that is known of a script, or of the scripts of one action. */
export interface ActionLineage {
  /** One for each pair of columns. An INDIRECT edge affects only its own column, unlike a row use. */
  edges: TracedEdge[];
  rowUses: RowUse[];
  /** Real tables and models as `project.dataset.name`, and files as their URI. Sorted. */
  reads: string[];
  writes: string[];
  /** Which of the reads and writes are models. */
  models: string[];
  /** The functions and procedures that it creates for good, as `project.dataset.name`. */
  routines: string[];
  statements: TablesUsed[];
  /** The columns that each created or altered table ends up with, if they are all known. */
  outputs: Record<string, Field[]>;
  problems: SqlProblem[];
}

/** One step of a project, such as a Dataform action. */
export interface ProjectAction {
  /** `project.dataset.name` */
  target: string;
  /** The scripts that it may run. The first is the full build, which gives a table its columns. */
  scripts: readonly string[];
  defaultProject: string;
  /** The targets of the actions that run before it. They order the analysis, and are no lineage. */
  dependencies?: readonly string[];
  /** Dotted paths of columns that the target has. It may have others. */
  documentedColumns?: readonly string[];
  /** The target keeps the stored columns that its query no longer gives. */
  isIncremental?: boolean;
  /** If several environments define one table or routine, an action sees that of its own. */
  environment?: string;
}
