import { randomBytes } from 'node:crypto';
import { isDeepStrictEqual } from 'node:util';
import { messageOf } from '../../../runtime/errors.js';
import { collect, type Collection } from '../client/blindata.js';
import { type Named, valuesOf } from '../client/objects.js';

/** With what a CSV file or a careless server would mangle. */
export const TEXT = 'Made by tributary doctor, and "safe" to delete: é';
export const EDITED = `${TEXT}, edited`;
const MARK = { name: 'tributary.doctor', value: 'true' };

type Stored = { uuid: string };

/** Where scratch objects of one kind are, and how to tell them from everybody else's. */
export interface Shelf<T extends Stored> {
  /** For people: `The entity X`. */
  label: string;
  collection: Pick<Collection<T, string>, 'list' | 'remove'>;
  filter?: Partial<Record<string, string>>;
  /** Must rest on the scratch name or on a uuid of ours, since a filter such as a search is loose. */
  isOurs(object: T): boolean;
}

export function objectsOn<T extends Stored>(shelf: Shelf<T>): Promise<T[]> {
  return collect(shelf.collection.list(shelf.filter), (object) => shelf.isOurs(object));
}

/** Throws unless what was read has all that was written. */
export function expectSame(what: string, written: Record<string, unknown>, read: object | undefined): void {
  if (!read) throw new Error(`The ${what} was written, but is not found`);
  for (const [key, value] of Object.entries(written)) {
    const found: unknown = Reflect.get(read, key);
    if (!isDeepStrictEqual(found, value))
      throw new Error(
        `The ${what} was written with ${key} = ${JSON.stringify(value)}, and has ${JSON.stringify(found) ?? 'none'}`,
      );
  }
}

interface Entry {
  label: string;
  remove: () => Promise<void>;
}

/** Notes each write before it is made, as one that fails or gets no answer may have happened all the same. */
export class Scratch {
  /** Starts the name of each object. */
  readonly name = `tributary-doctor-${randomBytes(6).toString('hex')}`;
  private readonly entries: Entry[] = [];

  constructor(private readonly stop: AbortSignal) {}

  get isEmpty(): boolean {
    return this.entries.length === 0;
  }

  /**
   * `shelves` has the objects that the write may leave behind, those that others hang on first.
   * `known` may be given their uuids later.
   */
  make<R>(shelves: Shelf<Stored>[], write: () => Promise<R>, known: readonly string[] = []): Promise<R> {
    this.stop.throwIfAborted();
    for (const shelf of shelves) this.entries.push({ label: shelf.label, remove: () => empty(shelf, known) });
    return write();
  }

  /** Creates an object, finds it, edits it and reads it again. `links` are sent, and left to the caller to compare. */
  async tripOf<T extends Named & { uuid: string }>(
    what: string,
    collection: Collection<T, string>,
    filter: Record<string, string> | undefined,
    traits: Named,
    links: object = {},
  ): Promise<T> {
    const shelf = { ...this.shelfOf(what, collection, filter), label: `The ${what} ${traits.name}` };
    const draft = { ...traits, ...links, description: TEXT, additionalProperties: [MARK] };
    const known: string[] = [];
    const created = await this.make([shelf], () => collection.create(draft as unknown as T), known);
    if (shelf.isOurs(created)) known.push(created.uuid);
    expectSame(what, { ...traits, description: TEXT }, created);
    await collection.replace({ ...created, description: EDITED });
    const listed = (await objectsOn(shelf)).find(({ uuid }) => uuid === created.uuid);
    expectSame(what, traits, listed);
    const read = await collection.get(created.uuid);
    expectSame(
      what,
      { ...traits, description: EDITED, [MARK.name]: [MARK.value] },
      read && { ...read, [MARK.name]: valuesOf(read, MARK.name) },
    );
    return read ?? created;
  }

  shelfOf<T extends Named & { uuid: string }>(
    what: string,
    collection: Shelf<T>['collection'],
    filter: Record<string, string> | undefined,
  ): Shelf<T> {
    const { name } = this;
    return {
      label: `A ${what} whose name starts with ${name}`,
      collection,
      filter,
      isOurs: (object) => object.name.toLowerCase().startsWith(name),
    };
  }

  /** Removes all, the newest first. Gives what may be left, and why. */
  async clear(): Promise<{ label: string; reason: string }[]> {
    const left: { label: string; reason: string }[] = [];
    for (const { label, remove } of this.entries.toReversed())
      await remove().catch((error: unknown) => left.push({ label, reason: messageOf(error) }));
    return left;
  }
}

/** A route that does not exist answers a deletion as if the object were gone, so only a second look is proof. */
async function empty<T extends Stored>(shelf: Shelf<T>, known: readonly string[]): Promise<void> {
  for (const uuid of known) await shelf.collection.remove(uuid);
  const found = await objectsOn(shelf);
  for (const { uuid } of found) await shelf.collection.remove(uuid);
  if (found.length > 0 && (await objectsOn(shelf)).length > 0)
    throw new Error('It is still listed after its deletion');
}
