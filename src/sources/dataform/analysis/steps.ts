/** Which tables each action reads and writes. It needs no columns, and tells whose columns to ask for. */
import { distinct, getOrAdd } from '../../../model/collections.js';
import { type Action, isTable, partsOf } from './action.js';
import type { Compilation } from './reading.js';
import { analyze, isRelation } from './scripts.js';

const ROUTINE_CREATION =
  /\b(?:CREATE|REPLACE)\s+(?:TABLE\s+|AGGREGATE\s+)?(?:FUNCTION|PROCEDURE|MODEL)\s+(?:IF\s+NOT\s+EXISTS\s+)?([^\s(]+)/gi;

export interface Step {
  compilation: Compilation;
  action: Action;
  reads: string[];
  writes: string[];
  hasUnreadSql: boolean;
}

/**
 * Run order is not data flow: it lists assertions, and misses tables that are written out by hand. So it
 * stands in only where the SQL does not tell.
 */
export function stepsOf(compilation: Compilation): (action: Action) => Step {
  const tables = new Set(
    compilation.actions
      .filter((one) => hasTable(one) || one.kind === 'DECLARATION')
      .map(({ target }) => target),
  );
  return (action) => {
    if (action.kind === 'DECLARATION')
      return { compilation, action, reads: [], writes: [], hasUnreadSql: false };
    const { target, dependencies } = action;
    const { reads, writes, mayHideTables, hasUnreadSql } = analyze(action, compilation.defaultProject);
    const assumed = {
      reads: mayHideTables ? dependencies.filter((dependency) => tables.has(dependency)) : [],
      writes: hasTable(action) && (mayHideTables || !action.hasOutput) ? [target] : [],
    };
    return {
      compilation,
      action,
      reads: distinct([...reads, ...assumed.reads]).filter(isTable),
      writes: distinct([...writes, ...assumed.writes]).filter(
        (table) => isTable(table) && (table !== target || !createsRoutine(action)),
      ),
      hasUnreadSql,
    };
  };
}

function hasTable(action: Action): boolean {
  return (
    isRelation(action) ||
    (action.hasOutput === true && !createsRoutine(action)) ||
    action.kind === 'DATA_PREPARATION'
  );
}

/** The output of operations may well be a function, a procedure or a model. */
function createsRoutine({ target, queries = [] }: Action): boolean {
  const { name } = partsOf(target);
  return queries.some((query) =>
    [...query.matchAll(ROUTINE_CREATION)].some(([, created = '']) =>
      created.replaceAll('`', '').endsWith(`.${name}`),
    ),
  );
}

/** Each step after those that write what it reads. Steps on a cycle keep the order in which they are met. */
export function inDataOrder(steps: readonly Step[]): Step[] {
  const writers = new Map<string, Step[]>();
  for (const step of steps) for (const table of step.writes) getOrAdd(writers, table, () => []).push(step);

  const ordered: Step[] = [];
  const met = new Set<Step>();
  // A stack of its own, since a chain can be thousands of actions long.
  const pending = steps.map((step) => ({ step, isReady: false })).reverse();
  for (let next = pending.pop(); next; next = pending.pop()) {
    const { step, isReady } = next;
    if (isReady) ordered.push(step);
    if (met.has(step)) continue;
    met.add(step);
    pending.push({ step, isReady: true });
    for (const table of step.reads)
      for (const writer of writers.get(table) ?? [])
        if (!met.has(writer)) pending.push({ step: writer, isReady: false });
  }
  return ordered;
}
