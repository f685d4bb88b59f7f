import { randomUUID } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { HttpError } from '../http/messages.js';

/** Most keys have a single value. Giving each of those a Set would cost gigabytes in a large catalog. */
class Multimap<Value extends object> {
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

/** A row keeps its identity through updates, so other rows point at it and always see its current data. */
export interface Row<Data> {
  readonly uuid: string;
  readonly sequence: number;
  readonly createdAt: number;
  modifiedAt: number;
  data: Data;
}

export interface TableDefinition<Data> {
  /** What error messages call a row. */
  label: string;
  /** Every column is indexed. A name that ends in `Uuid` makes it a foreign key, along which deletes cascade. */
  columns: Record<string, (data: Data) => string | null | undefined>;
  /** The columns that make up the natural key. */
  key: string[];
}

/** The wanted value of each named column. */
export type Criteria = Record<string, string>;

const LISTINGS_KEPT = 16;

export class Table<Data> {
  readonly #rows = new Map<string, Row<Data>>();
  readonly #byKey = new Multimap<Row<Data>>();
  readonly #byColumn: Map<string, Multimap<Row<Data>>>;
  /** Sorting a large System anew for each of its pages would take far longer than a database does. */
  readonly #listings = new LRUCache<string, readonly Row<Data>[]>({ max: LISTINGS_KEPT });
  #nextSequence = 0;

  constructor(readonly definition: TableDefinition<Data>) {
    this.#byColumn = new Map(Object.keys(definition.columns).map((column) => [column, new Multimap()]));
  }

  get(uuid: string): Row<Data> | undefined {
    return this.#rows.get(uuid);
  }

  /** The matching rows, oldest first. */
  where(criteria: Criteria): Row<Data>[] {
    const conditions = Object.entries(criteria);
    return this.#candidates(criteria)
      .filter((row) => conditions.every(([column, value]) => this.#cell(row.data, column) === value))
      .sort((a, b) => a.sequence - b.sequence);
  }

  /** What `list` gave for the same question, if no row has changed since. */
  listing(question: string, list: () => Row<Data>[]): readonly Row<Data>[] {
    const rows = this.#listings.get(question) ?? list();
    this.#listings.set(question, rows);
    return rows;
  }

  referringTo(uuid: string): Row<Data>[] {
    return [...this.#byColumn].flatMap(([column, index]) => (column.endsWith('Uuid') ? index.get(uuid) : []));
  }

  withKeyOf(data: Data): Row<Data> | undefined {
    return this.#byKey.get(this.#keyOf(data))[0];
  }

  /** Creates a row, or replaces the data of `existing`, unless another row has the natural key. */
  save(data: Data, existing?: Row<Data>): Row<Data> {
    const holder = this.withKeyOf(data);
    if (holder && holder !== existing) {
      const { label, key } = this.definition;
      throw new HttpError(409, `Another ${label} has (${key.join(', ')}) = ${this.#keyOf(data)}`);
    }
    return this.saveUnchecked(data, existing);
  }

  /** For a batch whose keys were checked as a whole: they may clash halfway, as when two rows swap names. */
  saveUnchecked(data: Data, existing?: Row<Data>): Row<Data> {
    const now = Date.now();
    const row = existing ?? {
      uuid: compactUuid(),
      sequence: this.#nextSequence++,
      createdAt: now,
      modifiedAt: now,
      data,
    };
    if (existing) this.#updateIndexes('delete', existing);
    row.data = data;
    row.modifiedAt = now;
    this.#rows.set(row.uuid, row);
    this.#updateIndexes('add', row);
    return row;
  }

  /** Removes this row alone. `Catalog.delete` also removes what hangs on it. */
  remove(row: Row<Data>): void {
    if (this.#rows.delete(row.uuid)) this.#updateIndexes('delete', row);
  }

  /** A superset of the matches, from the narrowest index that applies. */
  #candidates(criteria: Criteria): Row<Data>[] {
    const key = this.definition.key.map((column) => criteria[column]);
    if (!key.includes(undefined)) return this.#byKey.get(JSON.stringify(key));
    const [narrowest] = [...this.#byColumn]
      .map(([column, index]) => ({ index, value: criteria[column] ?? '' }))
      .filter(({ value }) => value !== '')
      .sort((a, b) => a.index.count(a.value) - b.index.count(b.value));
    return narrowest ? narrowest.index.get(narrowest.value) : [...this.#rows.values()];
  }

  #updateIndexes(change: 'add' | 'delete', row: Row<Data>): void {
    if (this.#listings.size > 0) this.#listings.clear();
    this.#byKey[change](this.#keyOf(row.data), row);
    for (const [column, index] of this.#byColumn) {
      const value = this.#cell(row.data, column);
      if (value !== '') index[change](value, row);
    }
  }

  #keyOf(data: Data): string {
    return JSON.stringify(this.definition.key.map((column) => this.#cell(data, column)));
  }

  /** CSV cannot tell an unset value from an empty one, so keys do not either. */
  #cell(data: Data, column: string): string {
    return this.definition.columns[column]?.(data) ?? '';
  }
}

/** Node builds a uuid from many small strings and V8 keeps them all. Copying it saves some 300 bytes a row. */
function compactUuid(): string {
  return randomUUID().toLowerCase();
}
