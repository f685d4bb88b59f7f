export const LIMITS = {
  /** UTF-16 code units of SQL. BigQuery itself stops at 1,024K. */
  length: 4 * 1024 * 1024,
  /** Characters of a name, or of a table's dotted name. BigQuery stops at 1,024 for each part. */
  name: 2200,
  /** Levels of expressions, queries, types, blocks and calls of routines, one inside the other. */
  depth: 256,
  /** Columns of one row, STRUCT or FROM clause, nested ones included. */
  width: 1_000_000,
  /** Steps of tracing, which bound both time and memory. An expression takes about ten, and passing a column on a few. */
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

// An analysis is synchronous, so these can be shared instead of being handed to every function.
let workLeft = LIMITS.work;
let depth = 0;

const HEAVIEST = 4;

export function resetBudget(): void {
  workLeft = LIMITS.work;
  depth = 0;
}

/** Called wherever work is not in proportion to the length of the SQL. */
export function spend(steps: number): void {
  workLeft -= steps;
  if (workLeft < 0) throw new LimitExceeded(`Tracing takes more than ${figure(LIMITS.work)} steps`);
}

/**
 * Called around each recursion of tracing, as routines that call each other nest deeper than their text.
 * A level of the text takes up to `HEAVIEST` of these: a call (2) within a subscript (1) within an operation (1).
 */
export function descend(weight = 2): void {
  spend(4);
  depth += weight;
  if (depth > HEAVIEST * LIMITS.depth) throw tooDeep();
}

export function ascend(weight = 2): void {
  depth -= weight;
}
