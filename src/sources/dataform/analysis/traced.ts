/** The outcome of analyzing one action, as its record carries it to normalize. */
import { datasetRef } from '../../../model/names/bigquery.js';
import { refKey } from '../../../model/ref.js';
import type { SqlAnalysis } from '../../../model/statement.js';
import type { ActionLineage, ProblemCode, SqlProblem } from '../../../sql/common/types.js';
import { jobLineageOf } from '../../../sql/job-lineage.js';
import { cleanText } from '../../../sql/masking/texts.js';
import { SqlProject } from '../../../sql/project.js';
import type { ActionItem, Traced } from './records.js';
import { hasUnreadSql, mayHideTables, projectActionOf } from './scripts.js';

/** With these, the SQL does not fit the columns that its tables are known to have. */
const MISFITS: ProblemCode[] = ['UNKNOWN_COLUMN', 'COLUMN_MISMATCH'];

type Flow = Pick<ActionItem, 'action' | 'reads' | 'writes'>;

/** `reads` and `writes` are the part of the lineage that is cataloged. */
export function tracedOf(
  { action, reads, writes }: Flow,
  lineage: ActionLineage,
  hasColumnLineage: boolean,
): Traced {
  if (action.disabled) return { inputs: [], outputs: [], used: [] };
  const { inputs, outputs, used } = jobLineageOf({ ...lineage, reads, writes });
  // An action looks at its own table to see how far it has come, which is no input.
  const own = writes.includes(action.target) ? datasetRef(action.target) : undefined;
  const isPartial = mayHideTables(lineage);
  const problems =
    isPartial || (hasColumnLineage && writes.length > 0)
      ? lineage.problems
      : lineage.problems.filter(({ code }) => action.kind === 'ASSERTION' && MISFITS.includes(code));
  return {
    inputs: own ? inputs.filter((input) => refKey(input) !== refKey(own)) : inputs,
    outputs: hasColumnLineage
      ? outputs
      : outputs.map(({ dataset, sources }) => ({
          dataset,
          sources: sources?.map((source) => ({ ...source, columns: [] })),
        })),
    used: hasColumnLineage ? used : used.map(({ dataset }) => ({ dataset, columns: [] })),
    isPartial: isPartial || undefined,
    hasUnreadSql: hasUnreadSql(lineage) || undefined,
    problem: summaryOf(problems),
    analysis: hasColumnLineage ? analysisOf({ action, reads, writes }, lineage) : undefined,
  };
}

const STAR = /(?:select|distinct|,|\.)\s*\*/i;

/** Nothing for an operation that writes no table, since the columns that it selects leave no trace. */
function analysisOf({ action, reads, writes }: Flow, lineage: ActionLineage): SqlAnalysis | undefined {
  if (action.kind !== 'ASSERTION')
    return writes.length > 0 ? { problem: briefly(lineage.problems) } : undefined;
  // An assertion selects `*` only to show the rows that fail, so those columns are not tested.
  const edges = STAR.test(action.build?.query ?? '') ? [] : lineage.edges;
  const { used } = jobLineageOf({ ...lineage, edges, reads, writes: [] });
  return { problem: briefly(lineage.problems.filter(({ code }) => code !== 'UNKNOWN_SCHEMA')), tests: used };
}

/** It names no line, so that a new comment in the SQL leaves the lineage as it was. */
function briefly([first]: readonly SqlProblem[]): string | undefined {
  return first && cleanText(`${first.code}: ${first.message}`);
}

/** An action has one gap however many problems it has, so that a report's count is that of the actions. */
function summaryOf([first, ...others]: readonly SqlProblem[]): string | undefined {
  if (!first) return undefined;
  const more = others.length > 0 ? `, and ${others.length} more` : '';
  return cleanText(`${first.code} in line ${first.line} of its compiled SQL${more}: ${first.message}`);
}

/** A record of an earlier release has the columns of its tables in place of an analysis, so it is analyzed by itself. */
export function tracedOfEarlierRecord(item: ActionItem, hasColumnLineage: boolean): Traced {
  const action = projectActionOf(item.action, item);
  const analysis = new SqlProject([action]).analyze(item.schemas ?? {});
  let next = analysis.next();
  while (!next.done) next = analysis.next();
  return tracedOf(item, next.value.get(action) as ActionLineage, hasColumnLineage);
}
