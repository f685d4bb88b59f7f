export const LIMITS = {
  /** UTF-16 code units of SQL. BigQuery itself stops at 1,024K. */
  length: 4 * 1024 * 1024,
  /** Characters of a name, or of a table's dotted name. BigQuery stops at 1,024 for each part. */
  name: 2200,
  /** Levels of expressions, queries, types, blocks and calls of routines, one inside the other. */
  depth: 256,
  /** Columns of one row, STRUCT or FROM clause, nested ones included. */
  width: 1_000_000,
  /** Steps of tracing, which bound time and memory. An expression takes about ten, and copying a column a few. */
  work: 20_000_000,
  edges: 500_000,
  problems: 1000,
};

export class LimitExceeded extends Error {}

export const figure = (count: number): string => count.toLocaleString('en-US');

export const NAME_TOO_LONG = `A name is longer than ${figure(LIMITS.name)} characters`;

export const tooDeep = (): LimitExceeded =>
  new LimitExceeded(`The SQL is nested more than ${LIMITS.depth} levels deep`);

export function checkWidth(columns: number): void {
  if (columns > LIMITS.width) throw new LimitExceeded(`A row has more than ${figure(LIMITS.width)} columns`);
}

// An analysis is synchronous, so its budget can be module state instead of an argument of every function.
let workLeft = LIMITS.work;
let depth = 0;

const HEAVIEST = 4;

export function resetBudget(): void {
  workLeft = LIMITS.work;
  depth = 0;
}

/** Charges the budget. Call it wherever the work can grow faster than the length of the SQL. */
export function spend(steps: number): void {
  workLeft -= steps;
  if (workLeft < 0) throw new LimitExceeded(`Tracing takes more than ${figure(LIMITS.work)} steps`);
}

/**
 * Called before each recursion of tracing, because routines that call each other nest deeper than their text. One level
 * of text weighs at most `HEAVIEST`: a call (2) within a subscript (1) within an operation (1).
 */
export function descend(weight = 2): void {
  spend(4);
  depth += weight;
  if (depth > HEAVIEST * LIMITS.depth) throw tooDeep();
}

export function ascend(weight = 2): void {
  depth -= weight;
}
