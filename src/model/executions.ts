/**
 * What a Dataform action really ran. The history of BigQuery's jobs states it on the action, as the lineage of job runs.
 * It counts among the action's own lineage for as long as the action has SQL that its crawl cannot follow.
 */
import { greatest } from './collections.js';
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
  const executions = ofKind(action.statements, 'lineage').filter(({ content }) => content.executed);
  return executions.length > 0 && awaitsExecutions(statements) ? executions : [];
}
