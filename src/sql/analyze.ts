/** The analysis of one statement or script on its own. `project.ts` analyzes many together. */
import { distinctBy } from '../model/collections.js';
import {
  type ActionLineage,
  type ColumnRef,
  isFileUri,
  type SqlInput,
  type SqlLineage,
  type TracedEdge,
} from './common/types.js';
import type { Context } from './lineage/analysis.js';
import { keyOf } from './lineage/edges.js';
import { Evidence, Questions } from './lineage/evidence.js';
import { schemaIn } from './lineage/schemas.js';
import { hitLimit, MOST_ROUNDS, type Trace, trace } from './lineage/trace.js';
import { parseScript } from './syntax/scripts.js';

/**
 * Finds which columns feed which in a BigQuery statement or script. Bad SQL never makes it throw: what cannot be traced
 * is listed in `problems`, and the rest is still analyzed.
 */
export function analyzeSql(input: SqlInput): SqlLineage {
  const lineage = analyzeWithSubtypes(input);
  return { ...lineage, edges: lineage.edges.map(({ from, to, kind }) => ({ from, to, kind })) };
}

/** Like `analyzeSql`, and each indirect edge says how its column is used. */
export function analyzeWithSubtypes(input: SqlInput): Omit<SqlLineage, 'edges'> & { edges: TracedEdge[] } {
  const { lineage, created } = traceAlone(input, { spreadsRowUses: true });
  const models = new Set(lineage.models);
  const isTable = (name: string): boolean => !isFileUri(name) && !models.has(name);
  return {
    edges: lineage.edges.filter(({ to }) => isTable(to.table)),
    reads: lineage.reads.filter(isTable),
    writes: lineage.writes.filter(isTable),
    outputs: Object.fromEntries(Object.entries(lineage.outputs).filter(([table]) => created.has(table))),
    problems: lineage.problems,
  };
}

/** Like `analyzeSql`, with all that is found. `columnsRead` has every column of a real table that the SQL names. */
export function traceSql(
  input: SqlInput,
  isStaging?: Context['isStaging'],
): ActionLineage & { columnsRead: ColumnRef[] } {
  const columnsRead = new Set<ColumnRef>();
  const { lineage } = traceAlone(input, { columnsRead, isStaging });
  return { ...lineage, columnsRead: distinctBy(columnsRead, keyOf) };
}

/** What a later part of the script shows of a table may settle an earlier part, which is then traced again. */
function traceAlone(
  { sql, schemas = {}, target, defaultProject, defaultDataset }: SqlInput,
  options: Pick<Context, 'spreadsRowUses' | 'columnsRead' | 'isStaging'>,
): Trace {
  const script = parseScript(sql);
  const context = { ...options, target, defaultProject, defaultDataset, evidence: new Evidence() };
  for (let round = 1; ; round++) {
    const questions = new Questions();
    options.columnsRead?.clear();
    const traced = trace(script, { ...context, questions, schemaOf: (table) => schemaIn(schemas, table) });
    if (round === MOST_ROUNDS || hitLimit(traced.lineage) || !questions.haveNewAnswers()) return traced;
  }
}
