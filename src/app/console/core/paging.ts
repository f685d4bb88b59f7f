/** The first items of a list, and the length of the whole list. */
export interface Some<T> {
  items: T[];
  total: number;
}

export function firstOf<T>(items: readonly T[], count: number): Some<T> {
  return { items: items.slice(0, count), total: items.length };
}
