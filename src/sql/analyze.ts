import { figure, LimitExceeded, LIMITS, resetBudget } from './limits.js';
import { Analysis } from './lineage/analysis.js';
import { traceScript } from './lineage/scripts.js';
import { Problems } from './problems.js';
import { parseScript } from './syntax/scripts.js';
import type { SqlInput, SqlLineage } from './types.js';

/**
 * Finds which columns feed which in a BigQuery statement or script. It throws on no SQL text:
 * what cannot be traced is listed in `problems`, and the rest is still analyzed.
 */
export function analyzeSql(input: SqlInput): SqlLineage {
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
  const { catalog } = analysis;
  return {
    edges: analysis.edges.list(),
    reads: [...catalog.reads].sort(),
    writes: [...catalog.writes].sort(),
    outputs: catalog.outputs(),
    problems: problems.locatedIn(sql),
  };
}
