/** Finds the names in a rejected record, so that a search for a table finds its dead letter. It need not be valid JSON. */
import { excerpt } from '../../model/gaps.js';
import { unescapedText } from './mask-record.js';

/** A dead letter may be one that used up the memory of a stage. */
const MOST_BYTES_READ = 16 * 2 ** 20;
const MOST_CHARACTERS = 20_000;
const MOST_CHARACTERS_OF_COLUMNS = 2000;
/** The event is an object, and its job and datasets are the objects directly inside it. */
const DEPTH_OF_DATASETS = 2;

/** A brace, or a key with its text. The quotes are escaped if a producer has encoded its event twice. */
const PIECE = /[{}]|"(name|namespace)\\?"\s{0,8}:\s{0,8}\\?"((?:[^"\\\n]|\\[^"\n]){1,4096})\\?"/g;

/** The names, redacted and one to a line. `isPartial`: those of some jobs or datasets may be missing. */
export function namesIn(record: Buffer | null): { names: string; isPartial: boolean } {
  const subjects = new Names(MOST_CHARACTERS);
  const columns = new Names(MOST_CHARACTERS_OF_COLUMNS);
  /** The latest name and namespace at each depth of the open objects. */
  const open = new Map<number, { name?: string; namespace?: string }>();
  let depth = 0;
  for (const [piece, key, text = ''] of (record?.toString('utf8', 0, MOST_BYTES_READ) ?? '').matchAll(
    PIECE,
  )) {
    if (piece === '{') depth += 1;
    else if (piece === '}') open.delete(depth--);
    else if (key) {
      const object = { ...open.get(depth), [key]: text };
      open.set(depth, object);
      const isSubject = object.namespace !== undefined || depth <= DEPTH_OF_DATASETS;
      (isSubject ? subjects : columns).add(object.name, object.namespace);
    }
  }
  const all = unescapedText([...subjects.found, ...columns.found].join('\n')).normalize();
  // It is copied, because a part of a text keeps the whole of it in memory.
  const names = Buffer.from(excerpt(all, Infinity)).toString();
  return { names, isPartial: subjects.isFull || (record?.length ?? 0) > MOST_BYTES_READ };
}

class Names {
  readonly found = new Set<string>();
  isFull = false;

  constructor(private room: number) {}

  add(...names: (string | undefined)[]): void {
    for (const name of names) {
      if (name === undefined || this.found.has(name)) continue;
      this.isFull ||= name.length > this.room;
      if (this.isFull) return;
      this.room -= name.length;
      this.found.add(name);
    }
  }
}
