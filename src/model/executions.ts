/**
 * What a Dataform action really ran. The history of BigQuery's jobs states it on the action, as the lineage of job runs.
 * It counts among the action's own lineage for as long as the action has SQL that its crawl cannot follow.
 */
import { distinct, greatest } from './collections.js';
import { lastSeen, ofKind, type Statement } from './statement.js';
import type { Subject } from './subject.js';

/** Takes the statements of the definition that crawls the action. */
export function awaitsExecutions(statements: readonly Statement[]): boolean {
  const lineage = ofKind(statements, 'lineage');
  const declaredAt = greatest(lineage.filter(({ content }) => content.declared).map(lastSeen));
  return lineage.some((one) => one.content.isPartial && lastSeen(one) >= declaredAt);
}

/** The executed lineage that completes the statements of one definition. */
export function executionsFor(action: Subject, statements: readonly Statement[]): Statement[] {
  const executions = executionsOf(action);
  return executions.length > 0 && awaitsExecutions(statements) ? executions : [];
}

/** The definitions that have stated executed lineage on the action, whether or not it still counts. */
export function executorsOf(action: Subject): string[] {
  return distinct(executionsOf(action).map(({ content }) => content.definition));
}

function executionsOf({ statements }: Subject): Statement[] {
  return ofKind(statements, 'lineage').filter(({ content }) => content.executed);
}
