/** The tree keeps what lineage needs and no more. `at` is an offset into the SQL. */
import type { Field, Subtype } from '../common/types.js';

export type DataType = Omit<Field, 'name'>;

export interface Name {
  text: string;
  at: number;
}

/** The dotted name of a table or a routine. A quoted part may hold dots of its own. */
export interface Path {
  parts: string[];
  at: number;
}

export type Expression =
  | { kind: 'literal'; type?: string; text: string }
  | ({ kind: 'name' } & Path)
  /** A chain of operators. Precedence does not change lineage, so the chain is one flat node however long it is. */
  | {
      kind: 'operation';
      operands: Expression[];
      yields: Yield;
      /** Set if the chain has only this one operator. */
      operator?: string;
      /** Of any longer chain: the operator between each operand and the next. The AND of a BETWEEN counts as BETWEEN. */
      infixes?: string[];
    }
  /** Field names and subscripts, applied in turn. */
  | { kind: 'access'; base: Expression; steps: (string | Expression)[]; at: number }
  | Call
  | { kind: 'case'; conditions: Expression[]; results: Expression[] }
  | { kind: 'cast'; operand: Expression; type: DataType; format: Expression[] }
  | { kind: 'struct'; items: Item[] }
  | { kind: 'array'; elements: Expression[] }
  | { kind: 'subquery'; form: 'scalar' | 'array' | 'exists'; query: Query }
  | { kind: 'with'; bindings: Assignment[]; body: Expression }
  /** The argument `MODEL name` of a function. */
  | { kind: 'model'; path: Path }
  | { kind: 'lambda'; parameters: string[]; body: Expression };

export type Yield = 'boolean' | 'concatenation' | 'sum' | 'product' | 'quotient';

export interface Call {
  kind: 'call';
  /** In upper case, dotted, and without `SAFE.`. */
  name: string;
  written: string;
  args: Item[];
  /** The expressions that only choose or order the rows of an aggregate. */
  controls: Expression[];
  over?: Window;
  at: number;
}

export interface Window {
  base?: string;
  keys: Expression[];
}

/** An expression with the name that it was given: a column, a STRUCT's field or a named argument. */
export interface Item {
  expression: Expression;
  alias?: string;
}

export interface Assignment {
  name: Name;
  expression: Expression;
}

export interface Star {
  base?: Expression;
  except: Name[];
  replace: Assignment[];
  at: number;
}

export interface SelectList {
  items: (Item | Star)[];
  as?: 'STRUCT' | 'VALUE';
  windows: [name: string, window: Window][];
}

export interface Query {
  kind: 'query';
  with?: With;
  body: QueryBody;
  /** Pipe operators. A set operation, and an ORDER BY that follows one, mean the same and are kept here too. */
  steps: Step[];
  hasLimit?: boolean;
}

export type QueryBody = Select | Query | { kind: 'from'; from: From };

export interface With {
  isRecursive: boolean;
  /** Under WITH RECURSIVE, `mentions` has the undotted table names in a CTE's query, in lower case. */
  tables: { name: string; query: Query; mentions: string[] }[];
}

export interface Select extends SelectList {
  kind: 'select';
  from?: From;
  where?: Expression;
  groupsByAll: boolean;
  /** The keys of GROUP BY, HAVING, QUALIFY and ORDER BY, which may use the select list's aliases and positions. */
  keys: Keys[];
}

/** The expressions of a clause that chooses, groups or sorts rows. */
export interface Keys {
  subtype: Subtype;
  expressions: Expression[];
}

export interface From {
  first: FromItem;
  joins: Join[];
}

export interface Join {
  side: 'INNER' | 'LEFT' | 'RIGHT' | 'FULL';
  item: FromItem;
  on: Expression[];
  using: Name[];
}

export type TableSource =
  | { kind: 'table'; path: Path }
  | { kind: 'unnest'; array: Expression }
  | { kind: 'joined'; from: From }
  | Query
  | Call;

export interface FromItem {
  source: TableSource;
  alias?: string;
  /** The name of the column that WITH OFFSET adds. */
  offset?: string;
  reshapes: Reshape[];
}

export type Reshape = { alias?: string } & (
  | { kind: 'pivot'; aggregates: Item[]; key: Expression; values: Item[]; at: number }
  | { kind: 'unpivot'; valueNames: string[]; labelName: string; groups: Name[][]; at: number }
  | { kind: 'match'; partition: Item[]; measures: Item[]; symbols: string[]; controls: Expression[] }
);

export interface SetOperation {
  kind: 'set';
  operator: 'UNION' | 'INTERSECT' | 'EXCEPT';
  /** Which columns are kept when they are matched by name. Absent when they are matched by position. */
  byName?: 'INNER' | 'LEFT' | 'FULL' | Name[];
  /** All operands must have the same names. */
  isStrict?: boolean;
  operands: { body: QueryBody; at: number }[];
}

export type Step =
  | SetOperation
  | Reshape
  | ({ kind: 'select' | 'extend' } & SelectList)
  | { kind: 'aggregate'; aggregates: (Item | Star)[]; keys: Item[] }
  | ({ kind: 'filter' } & Keys)
  | { kind: 'assign'; assignments: Assignment[] }
  | { kind: 'drop'; names: Name[] }
  | { kind: 'rename'; renames: [from: Name, to: string][] }
  | { kind: 'as'; alias: string }
  | { kind: 'join'; join: Join }
  | { kind: 'call'; call: Call; alias?: string }
  | { kind: 'with'; with: With };

/** What INSERT, UPDATE, DELETE and each WHEN of a MERGE do to a table. */
export type Change = { at: number } & (
  | { kind: 'insert'; columns?: Name[]; rows: Query | Expression[][] | 'ROW' }
  | { kind: 'update'; assignments: { path: Path; expression: Expression }[] }
  | { kind: 'delete' }
);

export interface Modification {
  kind: 'modify';
  table: Path;
  alias?: string;
  /** The FROM of an UPDATE, or the USING of a MERGE. */
  from?: From;
  condition?: Expression;
  changes: { change: Change; condition?: Expression; sees: 'both' | 'source' | 'target' }[];
}

export interface CreateTable {
  kind: 'createTable';
  table: Path;
  isTemporary: boolean;
  ifNotExists: boolean;
  columns?: Field[];
  /** COPY and CLONE are kept as a query of the whole table. */
  query?: Query;
  like?: Path;
  /** The files of an external table, or those that are loaded into a temporary one. */
  uris?: Expression;
}

export type Alteration =
  | { kind: 'add'; column: Field }
  | { kind: 'drop'; name: string }
  | { kind: 'rename'; name: string; to: string }
  | { kind: 'retype'; name: string; type: DataType }
  | { kind: 'renameTable'; to: Path };

export interface Parameter {
  name: string;
  type?: DataType;
  mode?: 'IN' | 'OUT' | 'INOUT';
}

/** A routine has no body if it is written in another language, or is remote. */
export type Routine = { name: string; path: Path; parameters: Parameter[] } & (
  | { kind: 'function'; returns?: DataType; body?: Expression }
  | { kind: 'tableFunction'; body?: Query }
  | { kind: 'procedure'; body?: Statement[] }
);

export type Jump = 'break' | 'continue' | 'return';

export type Action =
  /** `query` is absent if it could not be parsed. */
  | { kind: 'select'; query?: Query }
  | Modification
  | CreateTable
  | Routine
  | { kind: 'alterTable'; table: Path; alterations: Alteration[] }
  | { kind: 'dropTable' | 'truncate'; table: Path }
  | { kind: 'load'; table: Path; columns?: Field[]; replaces: boolean; uris?: Expression }
  | { kind: 'export'; uri?: Expression; query: Query }
  | {
      kind: 'createModel';
      model: Path;
      options?: Map<string, Expression>;
      transform?: (Item | Star)[];
      queries: Query[];
    }
  | { kind: 'declare'; names: string[]; type?: DataType; value?: Expression }
  | { kind: 'set'; names: string[]; value?: Expression }
  | { kind: 'setSystem'; name: string; value: Expression }
  | { kind: 'call'; call: Call }
  | { kind: 'execute'; sql: Expression; using: Item[]; into: string[] }
  | { kind: 'block'; body: Statement[]; handler?: Statement[] }
  /** IF and CASE. A missing ELSE is an empty branch. */
  | { kind: 'branch'; subject?: Expression; conditions: Expression[]; branches: Statement[][] }
  | { kind: 'for'; name: string; query: Query; body: Statement[] }
  /** WHILE, REPEAT and LOOP. */
  | { kind: 'loop'; while?: Expression; until?: Expression; body: Statement[] }
  | { kind: 'jump'; jump: Jump; hasLabel: boolean }
  /** A statement that may read tables, and writes none: ASSERT, RAISE, COMMIT. */
  | { kind: 'evaluate'; operands: Expression[] }
  /** A statement that manages access, capacity, indexes or options. The parser skips its text. */
  | { kind: 'administer' };

/** `isIncomplete`: the statement could not be parsed, and this is what it is known to do. */
export type Statement = Action & { at: number; isIncomplete?: true };

/** The names in a script, collected while it is parsed. */
export interface Names {
  /** What is named where a table stands. It includes CTEs, and paths to arrays. */
  tables: Path[];
  /** The tables that are created or loaded. */
  created: Path[];
  /** The tables whose columns are altered. */
  altered: Path[];
  /** The dotted names of the routines that are called. */
  called: Path[];
  /** The names that the items of FROM clauses go by, in lower case. */
  aliases: Set<string>;
  /** The routines that are defined, each with its SQL. */
  routines: { routine: Routine & Statement; text: string }[];
  /** Where keys, partitions, indexes and policies name columns of a table. Each `sql` is a list of expressions. */
  settings: { table: Path; sql: string }[];
}
