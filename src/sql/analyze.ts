import { distinct } from '../model/collections.js';
import { figure, LimitExceeded, LIMITS, resetBudget } from './common/limits.js';
import { Analysis } from './lineage/analysis.js';
import { traceScript } from './lineage/scripts.js';
import { Problems } from './common/problems.js';
import { parseScript } from './syntax/scripts.js';
import type { SqlInput, SqlLineage, TablesUsed } from './common/types.js';

/**
 * Finds which columns feed which in a BigQuery statement or script. Bad SQL never makes it throw: what cannot be traced
 * is listed in `problems`, and the rest is still analyzed.
 */
export function analyzeSql(input: SqlInput): SqlLineage {
  return analyzeStatements(input).lineage;
}

/** Like `analyzeSql`, but also gives the tables that each statement reads and writes. */
export function analyzeStatements(input: SqlInput): { lineage: SqlLineage; statements: TablesUsed[] } {
  const { sql } = input;
  const problems = new Problems();
  const analysis = new Analysis(input, problems);
  resetBudget();
  try {
    if (sql.length > LIMITS.length)
      throw new LimitExceeded(`The SQL is longer than ${figure(LIMITS.length)} characters`);
    traceScript(parseScript(sql, problems), analysis);
  } catch (error) {
    if (!(error instanceof LimitExceeded)) throw error;
    problems.report('LIMIT_EXCEEDED', analysis.statementAt, `${error.message}: analysis stops here`);
  }
  const statements = [...analysis.tablesUsed.values()];
  const lineage = {
    edges: analysis.edges.list(),
    reads: distinct(statements.flatMap(({ reads }) => [...reads])),
    writes: distinct(statements.flatMap(({ writes }) => [...writes])),
    outputs: analysis.catalog.outputs(),
    problems: problems.locatedIn(sql),
  };
  return { lineage, statements };
}
