import { randomUUID } from 'node:crypto';
import { getOrAdd } from '../../../model/collections.js';
import type { Collection } from './blindata.js';
import type { Values } from './filters.js';
import type { Draft, Field } from './objects.js';

/** Objects by uuid, with an index for each filter. Stored objects are never changed, only replaced. */
export class Table<T extends { uuid: string }, Filter extends string> implements Collection<T, Filter> {
  private readonly objects = new Map<string, T>();
  private readonly index = new Map<string, Set<string>>();

  constructor(
    private readonly filtersOf: (object: T) => Values<Filter>,
    private readonly onReplace: (before: T | undefined, after: T | undefined) => void = () => undefined,
  ) {}

  find(filter: Partial<Record<Filter, string>> = {}): T[] {
    const matches = keysOf(filter).map((key) => this.index.get(key) ?? new Set<string>());
    const [fewest = this.objects.keys()] = matches.sort((a, b) => a.size - b.size);
    return [...fewest]
      .filter((uuid) => matches.every((set) => set.has(uuid)))
      .flatMap((uuid) => this.objects.get(uuid) ?? []);
  }

  put(uuid: string, object: T | undefined): void {
    const before = this.objects.get(uuid);
    for (const key of before ? keysOf(this.filtersOf(before)) : []) this.index.get(key)?.delete(uuid);
    for (const key of object ? keysOf(this.filtersOf(object)) : [])
      getOrAdd(this.index, key, () => new Set<string>()).add(uuid);
    if (object) this.objects.set(uuid, object);
    else this.objects.delete(uuid);
    this.onReplace(before, object);
  }

  async *list(filter?: Partial<Record<Filter, string>>): AsyncGenerator<T> {
    yield* await Promise.resolve(this.find(filter));
  }

  get(uuid: string): Promise<T | undefined> {
    return Promise.resolve(this.objects.get(uuid));
  }

  create(draft: Draft<T>): Promise<T> {
    return this.replace({ ...draft, uuid: randomUUID() } as T);
  }

  replace(object: T): Promise<T> {
    const stored = this.withUuids(object);
    this.put(object.uuid, stored);
    return Promise.resolve(stored);
  }

  remove(uuid: string): Promise<void> {
    return Promise.resolve(this.put(uuid, undefined));
  }

  private withUuids(object: T & { physicalFields?: Field[] | null }): T {
    const physicalFields = object.physicalFields?.map((field) => ({
      ...field,
      uuid: field.uuid ?? randomUUID(),
    }));
    return physicalFields ? { ...object, physicalFields } : object;
  }
}

function keysOf(filter: object): string[] {
  return Object.entries(filter).flatMap(([name, values]) =>
    [values].flat().map((value) => JSON.stringify([name, value])),
  );
}
