export const LIMITS = {
  /** UTF-16 code units of SQL. BigQuery itself stops at 1,024K. */
  length: 4 * 1024 * 1024,
  /** Levels of expressions, queries, types, blocks and calls of routines, one inside the other. */
  depth: 256,
  /** Columns of one row or STRUCT, nested ones included. */
  width: 250_000,
  /** Steps of tracing, each roughly one expression or one column handled. */
  work: 20_000_000,
  edges: 500_000,
  problems: 1000,
};

export class LimitExceeded extends Error {}

export const figure = (count: number): string => count.toLocaleString('en-US');

export const tooDeep = (): LimitExceeded =>
  new LimitExceeded(`The SQL is nested more than ${LIMITS.depth} levels deep`);

// An analysis is synchronous, so these can be shared instead of being handed to every function.
let workLeft = 0;
let depth = 0;

export function resetBudget(): void {
  workLeft = LIMITS.work;
  depth = 0;
}

/** Called wherever work is not in proportion to the length of the SQL. */
export function spend(steps: number): void {
  workLeft -= steps;
  if (workLeft < 0) throw new LimitExceeded(`Tracing takes more than ${figure(LIMITS.work)} steps`);
}

/** Called around each recursion of tracing: routines that call each other nest deeper than their text. */
export function descend(): void {
  spend(4);
  // A level of the text, such as a subquery, can be an operation, a call and a query at once.
  if (++depth > 3 * LIMITS.depth) throw tooDeep();
}

export function ascend(): void {
  depth--;
}
