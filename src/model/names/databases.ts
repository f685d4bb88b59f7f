/** Some producers leave a table's database in the namespace, as in a JDBC address. It belongs in the name. */
import type { Namespace } from './namespace.js';

export interface Table {
  namespace: string;
  parts: string[];
}

/** The table under its server's namespace, with the database that the namespace gave in front of its name. */
export function withDatabaseInName({ store, canonical, database }: Namespace, parts: string[]): Table {
  const { nameDepth, hasInstances, defaultCatalog } = store;
  if (nameDepth === undefined) return { namespace: canonical, parts };

  const [, server = canonical, path = ''] = /^(.*?:\/\/[^/]+)\/(.*)$/s.exec(canonical) ?? [];
  // StarRocks has `catalog.database` in the path, and Trino `catalog/schema`.
  const inPath = path.split(store.scheme === 'starrocks' ? /[/.]/ : '/').filter(Boolean);
  const qualifiers = database === undefined ? inPath : [database];
  // With a catalog in front, a name has one part more than usual.
  const missing = Math.max(0, Math.max(nameDepth, qualifiers.length + 1) - parts.length);
  const namesOtherDatabase = missing === 0 && path.toLowerCase() !== parts[0]?.toLowerCase();
  const isInstance = hasInstances && (database !== undefined || namesOtherDatabase);
  const full = [...qualifiers.slice(0, missing), ...parts];
  const hasDefaultCatalog = full.length > nameDepth && full[0]?.toLowerCase() === defaultCatalog;
  return { namespace: isInstance ? canonical : server, parts: hasDefaultCatalog ? full.slice(1) : full };
}
