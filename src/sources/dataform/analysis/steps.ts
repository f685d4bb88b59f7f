/** What each action of a crawl reads and writes: by its SQL, or by the run order where the SQL does not tell. */
import { distinct, getOrAdd } from '../../../model/collections.js';
import { isTable } from '../../../model/names/bigquery.js';
import type { ActionLineage, Field } from '../../../sql/common/types.js';
import { SqlProject } from '../../../sql/project.js';
import type { Action } from './action.js';
import type { Compilation } from './reading.js';
import { isRelation, mayHideTables, projectActionOf } from './scripts.js';

export interface Step {
  compilation: Compilation;
  action: Action;
  lineage: ActionLineage;
}

/** The SQL of all actions of a crawl. One repository may read the tables of another, or call its routines. */
export class CrawlSql {
  private readonly entries;
  private readonly project: SqlProject;

  constructor(compilations: readonly Compilation[]) {
    this.entries = compilations.flatMap((compilation) =>
      compilation.actions.map((action) => ({
        compilation,
        action,
        sql: projectActionOf(action, compilation),
      })),
    );
    this.project = new SqlProject(this.entries.map(({ sql }) => sql));
  }

  /** The tables that the actions name in their SQL or their config. Dynamic SQL may turn out to use others. */
  namedTables(withAssertionViews: boolean): string[] {
    const named = this.entries.flatMap(({ action, sql }) => {
      const { kind, target, parent } = action;
      const inSql = this.project.tablesNamedBy(sql);
      if (kind === 'DECLARATION') return [target];
      if (kind !== 'ASSERTION') return inSql;
      return [
        ...inSql.filter((table) => withAssertionViews || table !== target),
        ...(parent && !action.disabled ? [parent] : []),
      ];
    });
    return distinct(named).filter(isTable);
  }

  /** Yields after each action that it analyzes. A later call analyzes only those whose tables have other columns now. */
  *analyze(schemas: Record<string, Field[]>): Generator<unknown, Step[]> {
    const lineages = yield* this.project.analyze(schemas);
    const steps = this.entries.map(({ compilation, action, sql }) => ({
      compilation,
      action,
      lineage: lineages.get(sql) as ActionLineage,
    }));
    const tables = new Map<Compilation, Set<string>>();
    for (const step of steps)
      if (buildsTarget(step) || step.action.kind === 'DECLARATION')
        getOrAdd(tables, step.compilation, () => new Set()).add(step.action.target);
    return steps.map((step) => withRunOrder(step, tables.get(step.compilation) ?? new Set()));
  }
}

/** The output of operations may well be a function or a procedure, which is no table. */
function buildsTarget({ action, lineage }: Step): boolean {
  if (action.hasOutput) return !lineage.routines.includes(action.target);
  return isRelation(action) || action.kind === 'DATA_PREPARATION';
}

/**
 * Run order is not data flow: it lists assertions and tables that merely have to be ready, and misses tables that are
 * written out by hand. So it stands in only for the statement that does the action's work, and only if that one was not
 * understood. `tables` are the targets in the action's environment that are tables.
 */
function withRunOrder(step: Step, tables: ReadonlySet<string>): Step {
  const { action, lineage } = step;
  const { kind, target, dependencies, disabled } = action;
  if (kind === 'DECLARATION' || disabled) return step;
  const hasSql = action.build !== undefined || Boolean(action.queries?.length);
  if (hasSql && !mayHideTables(lineage)) return step;

  const built = buildsTarget(step) ? [target] : [];
  const work = lineage.statements.filter(({ writes }) =>
    built.length > 0 ? writes.has(target) : writes.size > 0,
  );
  const isUnderstood = work.some(({ hidesTables, reads }) => !hidesTables || reads.size > 0);
  if (isUnderstood || lineage.routines.includes(target)) return step;

  const reads = dependencies.filter((dependency) => tables.has(dependency));
  const writes = built.length > 0 ? built : work.flatMap((statement) => [...statement.writes]);
  const assumed = { reads: new Set(reads), writes: new Set(writes), hidesTables: true };
  return {
    ...step,
    lineage: {
      ...lineage,
      reads: distinct([...lineage.reads, ...reads]),
      writes: distinct([...lineage.writes, ...writes]),
      statements: [...lineage.statements, assumed],
    },
  };
}
