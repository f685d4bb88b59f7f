/** Matches the globs and properties that users write against a dataset, whose database they may give in the namespace. */
import type { Ref } from '../ref.js';
import { joinParts, nameParts } from './dataset-name.js';
import { matchesNamespace, parseNamespace } from './namespace.js';

export type QualifiedName = Pick<Ref, 'namespace' | 'name'>;

/**
 * The table as a producer names it that leaves the database in the namespace, and then the schema too:
 * `postgres://db:5432/shop` and `public.orders`. Other datasets have no such names.
 */
export function namesWithinDatabase({ namespace, name }: QualifiedName): QualifiedName[] {
  if (parseNamespace(namespace).store.nameDepth === undefined) return [];
  const parts = nameParts(name);
  return [1, 2]
    .filter((count) => count < parts.length)
    .map((count) => ({
      namespace: [namespace, ...parts.slice(0, count)].join('/'),
      name: joinParts(parts.slice(count)),
    }));
}

/** Whether a glob over namespaces matches the dataset's namespace, or the address of its database. */
export function matchesNamespaceOf(pattern: string, dataset: QualifiedName): boolean {
  if (matchesNamespace(pattern, dataset.namespace)) return true;
  if (!/\/\/[^/]+\/./.test(pattern)) return false;
  const { ignoresCase } = parseNamespace(dataset.namespace).store;
  return namesWithinDatabase(dataset).some(({ namespace }) =>
    matchesNamespace(ignoresCase ? pattern.toLowerCase() : pattern, namespace),
  );
}
