/** A map for work on a whole catalog. It needs about 30 bytes of memory for each entry, however large the values are. */
import { ScratchFile } from './scratch-file.js';

/** The columns of an entry's row in the index. `NEXT` is the number of the entry that was added to its bucket before it. */
const HASH = 0;
const NEXT = 1;
const BLOCK = 2;
const LENGTH = 3;
const ROOM = 4;
const COLUMNS = 5;

/** Positions in the file are counted in blocks, so that 32 bits reach 64 GB. */
const BLOCK_BYTES = 16;
const FIRST_CAPACITY = 64;
/** Entries are numbered from 1, so that a new, zeroed index is empty. */
const NONE = 0;

/** How a value is kept as text. */
export interface TextFormat<T> {
  stringify(value: T): string;
  parse(text: string): T;
}

/**
 * Holds values by text keys, in the order in which they were added. What is read is a copy. Use either `set` and
 * `get`, or `add` and `all`, which keep several values under one key.
 */
export class SpillMap<T> implements Iterable<[string, T]> {
  private readonly file = new ScratchFile();
  private rows = new Uint32Array(FIRST_CAPACITY * COLUMNS);
  /** The latest entry of each bucket. */
  private buckets = new Uint32Array(FIRST_CAPACITY);
  private count = 0;

  constructor(private readonly format: TextFormat<T> = JSON) {}

  get size(): number {
    return this.count;
  }

  has(key: string): boolean {
    return this.find(headOf(key), 1).length > 0;
  }

  get(key: string): T | undefined {
    const [found] = this.find(headOf(key), 1);
    return found && this.format.parse(found.text);
  }

  all(key: string): T[] {
    return this.find(headOf(key), Infinity)
      .reverse()
      .map(({ text }) => this.format.parse(text));
  }

  set(key: string, value: T): void {
    const head = headOf(key);
    const [found] = this.find(head, 1);
    this.write(found?.entry ?? this.newEntry(head), head + this.format.stringify(value));
  }

  add(key: string, value: T): void {
    const head = headOf(key);
    this.write(this.newEntry(head), head + this.format.stringify(value));
  }

  *[Symbol.iterator](): Generator<[string, T]> {
    for (let entry = 1; entry <= this.count; entry += 1) {
      const text = this.read(entry);
      const headEnd = text.indexOf('\n');
      yield [JSON.parse(text.slice(0, headEnd)) as string, this.format.parse(text.slice(headEnd + 1))];
    }
  }

  *values(): Generator<T> {
    for (const [, value] of this) yield value;
  }

  /** Frees the file at once. Otherwise that happens when the map is collected as garbage. */
  clear(): void {
    this.file.clear();
    this.buckets.fill(NONE);
    this.count = 0;
  }

  /** Gives the entries of a key, the latest first. */
  private find(head: string, most: number): { entry: number; text: string }[] {
    const hash = hashOf(head);
    const found = [];
    let entry = this.buckets[hash % this.buckets.length] ?? NONE;
    for (; entry !== NONE && found.length < most; entry = this.cell(entry, NEXT)) {
      if (this.cell(entry, HASH) !== hash) continue;
      const text = this.read(entry);
      if (text.startsWith(head)) found.push({ entry, text: text.slice(head.length) });
    }
    return found;
  }

  private newEntry(head: string): number {
    if (this.count + 1 === this.buckets.length) this.grow();
    this.count += 1;
    this.rows[this.count * COLUMNS + HASH] = hashOf(head);
    this.rows[this.count * COLUMNS + ROOM] = 0;
    this.link(this.count);
    return this.count;
  }

  private grow(): void {
    const rows = new Uint32Array(this.rows.length * 2);
    rows.set(this.rows);
    this.rows = rows;
    this.buckets = new Uint32Array(this.buckets.length * 2);
    for (let entry = 1; entry <= this.count; entry += 1) this.link(entry);
  }

  private link(entry: number): void {
    const bucket = this.cell(entry, HASH) % this.buckets.length;
    this.rows[entry * COLUMNS + NEXT] = this.buckets[bucket] ?? NONE;
    this.buckets[bucket] = entry;
  }

  private read(entry: number): string {
    return this.file.read(this.cell(entry, BLOCK) * BLOCK_BYTES, this.cell(entry, LENGTH));
  }

  /** A value that outgrows its room gets half as much again, so the file stays within a few times the size of the values. */
  private write(entry: number, text: string): void {
    const length = Buffer.byteLength(text);
    const room = this.cell(entry, ROOM);
    if (length > room) {
      const newRoom = Math.ceil(Math.max(length, room * 1.5) / BLOCK_BYTES) * BLOCK_BYTES;
      this.rows[entry * COLUMNS + BLOCK] = this.file.extend(newRoom) / BLOCK_BYTES;
      this.rows[entry * COLUMNS + ROOM] = newRoom;
    }
    this.rows[entry * COLUMNS + LENGTH] = length;
    this.file.write(this.cell(entry, BLOCK) * BLOCK_BYTES, text);
  }

  private cell(entry: number, column: number): number {
    return this.rows[entry * COLUMNS + column] ?? 0;
  }
}

/** An entry's text starts with this line. As JSON, a key has no line break of its own. */
function headOf(key: string): string {
  return `${JSON.stringify(key)}\n`;
}

/** FNV-1a. */
function hashOf(text: string): number {
  let hash = 0x811c9dc5;
  for (let index = 0; index < text.length; index += 1)
    hash = Math.imul(hash ^ text.charCodeAt(index), 0x01000193);
  return hash >>> 0;
}
