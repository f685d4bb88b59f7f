import { isUtf8 } from 'node:buffer';
import { withoutByteOrderMark } from '../../../model/byte-order-mark.js';
import type { GapCode } from '../../../model/gaps.js';
import { endOfObject, endOfString, excessIn, MAX_EVENT_BYTES } from '../../../model/json-limits.js';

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
  const text = withoutByteOrderMark(bytes).toString();
  const excess = excessIn(text);
  if (excess) return new Rejection(excess.code, excess.message);
  try {
    return { json: parseLeniently(text) };
  } catch (error) {
    if (text.startsWith('{') && endOfObject(text, 0) === undefined)
      return invalid(`The event is cut short: its JSON is still open after ${text.length} characters`);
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
