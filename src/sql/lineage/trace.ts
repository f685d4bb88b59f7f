import { distinct } from '../../model/collections.js';
import { LimitExceeded, resetBudget } from '../common/limits.js';
import { Problems } from '../common/problems.js';
import type { ActionLineage } from '../common/types.js';
import type { ParsedScript } from '../syntax/scripts.js';
import { Analysis, type Context } from './analysis.js';
import { qualified } from './catalog.js';
import type { ColumnChange } from './edges.js';
import type { Inspection } from './inspection.js';
import type { Model } from './models.js';
import { traceScript } from './scripts.js';

/** Evidence that one round of tracing finds may settle a doubt of the round before. Real projects need two or three. */
export const MOST_ROUNDS = 5;

export interface Trace {
  lineage: ActionLineage;
  created: ReadonlySet<string>;
  /** The tables that are created or altered, also those whose columns are not known. */
  redefined: readonly string[];
  changes: readonly ColumnChange[];
  trained: ReadonlyMap<string, Model>;
  inspection?: Inspection;
}

/** Traces a script once, with what is known now. */
export function trace(script: ParsedScript, context: Context): Trace {
  const problems = new Problems(script.problems);
  const analysis = new Analysis(context, problems);
  resetBudget();
  try {
    traceScript(script.statements, analysis);
  } catch (error) {
    if (!(error instanceof LimitExceeded)) throw error;
    analysis.reportHidden(
      'LIMIT_EXCEEDED',
      analysis.statement?.at ?? 0,
      `${error.message}: analysis stops here`,
    );
  }
  const { catalog, edges } = analysis;
  const statements = [...analysis.tablesUsed.values()];
  const outputs = [...catalog.outputs()];
  const lineage = {
    edges: edges.list(),
    rowUses: edges.rowUses(),
    reads: distinct(statements.flatMap(({ reads }) => [...reads])),
    writes: distinct(statements.flatMap(({ writes }) => [...writes])),
    models: distinct(analysis.models),
    routines: distinct(
      script.names.routines.flatMap(({ routine }) => qualified(routine.path, context.defaultProject) ?? []),
    ),
    statements,
    outputs: Object.fromEntries(outputs.flatMap(([table, fields]) => (fields ? [[table, fields]] : []))),
    problems: problems.locatedIn(script.sql),
  };
  return {
    lineage,
    created: catalog.created,
    redefined: outputs.map(([table]) => table),
    changes: edges.changes,
    trained: analysis.trained,
    inspection: analysis.inspection,
  };
}

/** Tracing again would only spend the budget again. */
export const hitLimit = ({ problems }: ActionLineage): boolean =>
  problems.some(({ code }) => code === 'LIMIT_EXCEEDED');
