/** Finds the tables that a script creates and then drops or renames, so that they do not outlive it. */
import { qualified } from '../../sql/lineage/catalog.js';
import { renamed } from '../../sql/syntax/ddl.js';
import { parseScript } from '../../sql/syntax/scripts.js';
import type { Query } from './client.js';

export function stagingTablesOf(queries: readonly Query[]): Set<string> {
  const created = new Set<string>();
  const staging = new Set<string>();
  for (const query of queries) {
    const rename = renameIn(query);
    const removed = isDrop(query) ? query.destination : rename?.from;
    const added = query.statementType.startsWith('CREATE') ? query.destination : rename?.to;
    if (removed && created.has(removed)) staging.add(removed);
    if (!added) continue;
    created.add(added);
    staging.delete(added);
  }
  return staging;
}

export function isDrop({ statementType }: Query): boolean {
  return /^DROP_\w*(?:TABLE|VIEW)$/.test(statementType);
}

/** BigQuery reports only one of the two names, so they are taken from the SQL. */
export function renameIn(query: Query): { from: string; to: string } | undefined {
  if (query.statementType !== 'ALTER_TABLE') return undefined;
  const [statement] = parseScript(query.sql).statements;
  if (statement?.kind !== 'alterTable') return undefined;
  const from = qualified(statement.table, query.defaultProject, query.defaultDataset);
  const rename = statement.alterations.find((alteration) => alteration.kind === 'renameTable');
  return from && rename ? { from, to: renamed(from, rename.to) } : undefined;
}
