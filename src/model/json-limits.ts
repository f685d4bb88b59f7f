/** Limits on the JSON that users send, checked before it is parsed. */
import type { GapCode } from './gaps.js';

export const MAX_EVENT_BYTES = 48 * 1024 * 1024;
export const MAX_EVENT_DEPTH = 512;
/** A parsed value can take over 100 bytes of heap, however short its text. Real events have one in about 22 bytes. */
export const MAX_EVENT_VALUES = 2_000_000;
/** For a key such as "33", V8 gives the object an array of that length. So its value counts as this many. */
const VALUES_PER_NUMERIC_KEY = 4;

/** Says so if JSON is too deep or has too many values to be parsed safely. Most text needs no scan to rule that out. */
export function excessIn(text: string): { code: GapCode; message: string } | undefined {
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
      return {
        code: 'EVENT_TOO_DEEP',
        message: `The event is nested more than ${MAX_EVENT_DEPTH} levels deep`,
      };
    if (values > MAX_EVENT_VALUES)
      return { code: 'EVENT_TOO_LARGE', message: `The event has more than ${MAX_EVENT_VALUES} JSON values` };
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
export function endOfString(text: string, start: number): number {
  for (let quote = text.indexOf('"', start + 1); quote >= 0; quote = text.indexOf('"', quote + 1)) {
    let backslashes = 0;
    while (text[quote - backslashes - 1] === '\\') backslashes += 1;
    if (backslashes % 2 === 0) return quote;
  }
  return text.length;
}

/** The position after the brace that closes the object opened at `start`, or nothing if the text ends before it. */
export function endOfObject(text: string, start: number): number | undefined {
  let depth = 0;
  for (let position = start; position < text.length; position += 1) {
    const char = text[position];
    if (char === '"') position = endOfString(text, position);
    else if (char === '{') depth += 1;
    else if (char === '}') depth -= 1;
    if (depth === 0) return position + 1;
  }
  return undefined;
}
