/** Most keys have a single value. Giving each of those a Set would cost gigabytes in a large catalog. */
export class Multimap<Value extends object> {
  readonly #entries = new Map<string, Value | Set<Value>>();

  add(key: string, value: Value): void {
    const entry = this.#entries.get(key);
    if (entry instanceof Set) entry.add(value);
    else this.#entries.set(key, entry ? new Set([entry, value]) : value);
  }

  delete(key: string, value: Value): void {
    const entry = this.#entries.get(key);
    const emptied = entry instanceof Set ? entry.delete(value) && entry.size === 0 : entry === value;
    if (emptied) this.#entries.delete(key);
  }

  count(key: string): number {
    const entry = this.#entries.get(key);
    return entry instanceof Set ? entry.size : Number(entry !== undefined);
  }

  get(key: string): Value[] {
    const entry = this.#entries.get(key);
    if (entry instanceof Set) return [...entry];
    return entry ? [entry] : [];
  }
}
