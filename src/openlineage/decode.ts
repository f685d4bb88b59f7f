import { isUtf8 } from 'node:buffer';
import type { GapCode } from '../model/gaps.js';

export const MAX_EVENT_BYTES = 48 * 1024 * 1024;
export const MAX_EVENT_DEPTH = 512;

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
  if (isNestedTooDeep(text)) {
    return new Rejection('EVENT_TOO_DEEP', `The event is nested more than ${MAX_EVENT_DEPTH} levels deep`);
  }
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
    let mended = '';
    let position = 0;
    while (position < text.length) {
      const quote = text.indexOf('"', position);
      const stringStart = quote < 0 ? text.length : quote;
      const stringEnd = endOfString(text, stringStart) + 1;
      mended += text.slice(position, stringStart).replace(/NaN|-?Infinity/g, 'null');
      mended += text.slice(stringStart, stringEnd);
      position = stringEnd;
    }
    return JSON.parse(mended);
  }
}

function isNestedTooDeep(text: string): boolean {
  if (countOf('{', text) + countOf('[', text) <= MAX_EVENT_DEPTH) return false;
  let depth = 0;
  for (let position = 0; position < text.length; position += 1) {
    const char = text[position];
    if (char === '"') position = endOfString(text, position);
    else if (char === '}' || char === ']') depth -= 1;
    else if ((char === '{' || char === '[') && (depth += 1) > MAX_EVENT_DEPTH) return true;
  }
  return false;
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
