/** An action may alter a table that earlier ones built, wrote or read. Their lineage then names the columns as they end up. */
import { getOrAdd } from '../../model/collections.js';
import type { ActionLineage } from '../common/types.js';
import { afterChange, afterRename, type ColumnChange } from '../lineage/edges.js';
import type { Trace } from '../lineage/trace.js';
import type { ParsedAction } from './parsed-action.js';

export function withLaterAlterations(
  ordered: readonly ParsedAction[],
  traces: ReadonlyMap<ParsedAction, Trace>,
): Map<ParsedAction, ActionLineage> {
  const results = new Map<ParsedAction, ActionLineage>();
  /** By environment and table: the actions that have used it, from the first that builds it. */
  const users = new Map<string, ActionLineage[]>();
  for (const parsed of ordered) {
    const trace = traces.get(parsed);
    if (!trace) continue;
    const keyOf = (table: string): string => `${parsed.action.environment}\0${table}`;
    const lineage = { ...trace.lineage };
    for (const table of trace.redefined.filter((table) => !trace.created.has(table))) {
      const changes = trace.changes.filter((change) => change.table === table);
      const fields = lineage.outputs[table];
      for (const earlier of users.get(keyOf(table)) ?? []) {
        for (const change of changes) follow(earlier, change);
        if (fields && earlier.outputs[table]) earlier.outputs = { ...earlier.outputs, [table]: fields };
      }
    }
    for (const table of trace.created) getOrAdd(users, keyOf(table), () => []);
    for (const table of new Set([...lineage.reads, ...lineage.writes]))
      users.get(keyOf(table))?.push(lineage);
    results.set(parsed, lineage);
  }
  return results;
}

function follow(lineage: ActionLineage, change: ColumnChange): void {
  lineage.edges = afterChange(lineage.edges, change);
  lineage.rowUses = lineage.rowUses.map((use) => ({ ...use, from: afterRename(use.from, change) }));
}
