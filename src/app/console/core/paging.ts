/** The first items of a list, and the length of the whole list. */
export interface Some<T> {
  items: T[];
  total: number;
}

export function firstOf<T>(items: readonly T[], count: number): Some<T> {
  return { items: items.slice(0, count), total: items.length };
}

export const PAGE_SIZE = 25;

export function startIn(asked: URLSearchParams): number {
  return Math.max(0, Number(asked.get('from')) || 0);
}

/** The page that starts at the parameter `from`. */
export function pageOf<T>(all: readonly T[], asked: URLSearchParams): Some<T> {
  const from = startIn(asked);
  return { items: all.slice(from, from + PAGE_SIZE), total: all.length };
}
