/** Compares by code unit: unlike `localeCompare`, it gives one order on every machine. */
export function compareText(a: string, b: string): number {
  return a < b ? -1 : a > b ? 1 : 0;
}

export function sortBy<T>(items: Iterable<T>, keyOf: (item: T) => string): T[] {
  const all = [...items];
  if (all.length < 2) return all;
  return all
    .map((item) => ({ item, key: keyOf(item) }))
    .sort((a, b) => compareText(a.key, b.key))
    .map(({ item }) => item);
}

/** One item per key, in key order. The last one given wins. */
export function distinctBy<T>(items: Iterable<T>, keyOf: (item: T) => string): T[] {
  const all = [...items];
  if (all.length < 2) return all;
  const byKey = new Map<string, T>();
  for (const item of all) byKey.set(keyOf(item), item);
  return [...byKey.keys()].sort().map((key) => byKey.get(key) as T);
}

export function distinct(texts: Iterable<string>): string[] {
  return [...new Set(texts)].sort();
}

export function getOrAdd<K, V>(map: Map<K, V>, key: K, create: () => V): V {
  let value = map.get(key);
  if (value === undefined) map.set(key, (value = create()));
  return value;
}

export function groupBy<T, K>(items: Iterable<T>, keyOf: (item: T) => K): Map<K, [T, ...T[]]> {
  const groups = new Map<K, [T, ...T[]]>();
  for (const item of items) {
    const key = keyOf(item);
    const group = groups.get(key);
    if (group) group.push(item);
    else groups.set(key, [item]);
  }
  return groups;
}

export function* chunks<T>(items: Iterable<T>, size: number): Generator<T[]> {
  let chunk: T[] = [];
  for (const item of items) {
    if (chunk.push(item) < size) continue;
    yield chunk;
    chunk = [];
  }
  if (chunk.length > 0) yield chunk;
}

/** Unlike `Math.max(...numbers)`, it takes any count. */
export function greatest(numbers: Iterable<number>): number {
  let most = -Infinity;
  for (const number of numbers) if (number > most) most = number;
  return most;
}

/** `flatMap` for any iterable. It holds only what `map` gives, and not all the items. */
export function flatMapOf<T, R>(items: Iterable<T>, map: (item: T) => R | R[]): R[] {
  const results: R[] = [];
  for (const item of items) {
    const mapped = map(item);
    for (const result of Array.isArray(mapped) ? mapped : [mapped]) results.push(result);
  }
  return results;
}
