import { isUtf8 } from 'node:buffer';
import type { GapCode } from '../../../model/gaps.js';

export const MAX_EVENT_BYTES = 48 * 1024 * 1024;
export const MAX_EVENT_DEPTH = 512;
/** A parsed value can take over 100 bytes of heap, however short its text. Real events have one in about 22 bytes. */
export const MAX_EVENT_VALUES = 2_000_000;
/** For a key such as "33", V8 gives the object an array of that length. So its value counts as this many. */
const VALUES_PER_NUMERIC_KEY = 4;

export class Rejection {
  constructor(
    readonly code: GapCode,
    readonly message: string,
    /** What the rejection is about, where that says more than the record's position. */
    readonly subject?: string,
  ) {}
}

const REGISTRY_FRAME_BYTES = 5;

/** Reads the JSON of one record: plain, or behind a schema registry's frame. */
export function decodeEvent(record: Buffer | null): { json: unknown } | Rejection {
  if (!record?.length) return new Rejection('EMPTY_RECORD', 'The record has no value');
  if (record.length > MAX_EVENT_BYTES) {
    return new Rejection(
      'EVENT_TOO_LARGE',
      `The event has ${record.length} bytes; the limit is ${MAX_EVENT_BYTES}`,
    );
  }
  const isFramed = record[0] === 0 && record.length > REGISTRY_FRAME_BYTES;
  const bytes = isFramed ? record.subarray(REGISTRY_FRAME_BYTES) : record;
  const invalid = (reason: string): Rejection =>
    new Rejection(
      'INVALID_JSON',
      isFramed ? `${reason}; of registry formats only JSON Schema is read` : reason,
    );

  if (!isUtf8(bytes)) return invalid('The record is not UTF-8 text');
  const text = bytes.toString().replace(/^\uFEFF/, '');
  const excess = excessIn(text);
  if (excess) return excess;
  try {
    return { json: parseLeniently(text) };
  } catch (error) {
    // The parser's own message quotes the input, which may hold a secret.
    const position = /at position (\d+)/.exec(String(error))?.[1];
    return invalid(position ? `Invalid JSON at character ${position}` : 'The record is not valid JSON');
  }
}

/** The Python client writes a bare NaN or Infinity, which JSON does not have. */
function parseLeniently(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch (error) {
    if (!/NaN|Infinity/.test(text)) throw error;
    return JSON.parse(withNulls(text));
  }
}

function withNulls(text: string): string {
  // `null` is longer than `NaN`. The text is built in a buffer, because millions of pieces would fill the heap.
  const mended = Buffer.allocUnsafe(Math.ceil((Buffer.byteLength(text) * 4) / 3));
  const found = /"|NaN|-?Infinity/g;
  let length = 0;
  let copied = 0;
  for (let match = found.exec(text); match; match = found.exec(text)) {
    if (match[0] === '"') {
      found.lastIndex = endOfString(text, match.index) + 1;
    } else {
      length += mended.write(`${text.slice(copied, match.index)}null`, length);
      copied = found.lastIndex;
    }
  }
  length += mended.write(text.slice(copied), length);
  return mended.toString('utf8', 0, length);
}

/** Why JSON is not safe to parse, if it is too deep or has too many values. One scan finds both, and most text needs none. */
export function excessIn(text: string): Rejection | undefined {
  const isShallow = countOf('{', text) + countOf('[', text) <= MAX_EVENT_DEPTH;
  if (isShallow && text.length <= MAX_EVENT_VALUES) return undefined;
  let depth = 0;
  let values = 1;
  let isEmpty = false;
  let keyStart = '';
  for (let position = 0; position < text.length; position += 1) {
    const char = text.charAt(position);
    if (char <= ' ') continue;
    const closes = char === '}' || char === ']';
    // The first value of a list or an object follows its bracket, and each further one a comma.
    if (char === ',' || (isEmpty && !closes)) values += 1;
    isEmpty = char === '{' || char === '[';
    if (isEmpty) depth += 1;
    else if (closes) depth -= 1;
    else if (char === ':' && /[\d\\]/.test(keyStart)) values += VALUES_PER_NUMERIC_KEY - 1;
    else if (char === '"') {
      keyStart = text.charAt(position + 1);
      position = endOfString(text, position);
    }

    if (depth > MAX_EVENT_DEPTH)
      return new Rejection('EVENT_TOO_DEEP', `The event is nested more than ${MAX_EVENT_DEPTH} levels deep`);
    if (values > MAX_EVENT_VALUES)
      return new Rejection('EVENT_TOO_LARGE', `The event has more than ${MAX_EVENT_VALUES} JSON values`);
  }
  return undefined;
}

/** Stops counting once the limit on depth is passed. */
function countOf(char: string, text: string): number {
  let count = 0;
  for (let at = text.indexOf(char); at >= 0 && count <= MAX_EVENT_DEPTH; at = text.indexOf(char, at + 1))
    count += 1;
  return count;
}

/** The position of the quote that closes the string opened at `start`, or the end of the text. */
function endOfString(text: string, start: number): number {
  for (let quote = text.indexOf('"', start + 1); quote >= 0; quote = text.indexOf('"', quote + 1)) {
    let backslashes = 0;
    while (text[quote - backslashes - 1] === '\\') backslashes += 1;
    if (backslashes % 2 === 0) return quote;
  }
  return text.length;
}
