import { getOrAdd } from './collections.js';
import { ofKind, oldestFirst, type Statement } from './statement.js';

/** The known producers of each lineage statement, by the statement's hash, the latest first. */
export function producersOf(statements: readonly Statement[]): Map<string, string[]> {
  const producers = new Map<string, string[]>();
  for (const { content } of oldestFirst(ofKind(statements, 'description')).reverse()) {
    if (!content.signature) continue;
    const { producer, lineage } = content.signature;
    for (const hash of lineage) {
      const known = getOrAdd(producers, hash, () => []);
      if (!known.includes(producer)) known.push(producer);
    }
  }
  return producers;
}
