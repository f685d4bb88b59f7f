import { withoutByteOrderMark } from './byte-order-mark.js';

export interface Piece {
  /** From 1: the line on which the piece starts. */
  line: number;
  bytes: Buffer;
}

/** Bounds the search for the end of a value, in a file in which every line is cut short. */
const LOOK_AHEAD_DEPTH = 32;

const byte = (char: string): number => char.charCodeAt(0);
const [NEWLINE, QUOTE, BACKSLASH, COMMA, COLON] = [...'\n"\\,:'].map(byte);
const [OPEN_OBJECT, CLOSE_OBJECT, OPEN_ARRAY, CLOSE_ARRAY] = [...'{}[]'].map(byte);
const isBlank = (code: number | undefined): boolean =>
  code === 32 || code === 9 || code === 13 || code === NEWLINE;

/**
 * Cuts a file into its events without parsing them: one event, an array, NDJSON, or indented events
 * one after another. Broken text becomes a piece too, and never swallows the event after it.
 */
export function* splitEvents(file: Buffer): Generator<Piece> {
  let line = 1;
  let lineStart = 0;
  let inArray = false;
  let arrayStart = 0;
  let position = 0;
  const advanceTo = (end: number): void => {
    for (; position < end; position += 1)
      if (file[position] === NEWLINE) {
        line += 1;
        lineStart = position + 1;
      }
  };

  while (position < file.length) {
    // Files that were joined each bring their own mark.
    position = file.length - withoutByteOrderMark(file.subarray(position)).length;
    if (position === file.length) break;
    const code = file[position];
    const isArrayBracket: boolean = inArray
      ? code === CLOSE_ARRAY
      : code === OPEN_ARRAY && opensEvents(file, position);
    if (isArrayBracket) {
      inArray = !inArray;
      arrayStart = position;
    }
    if (isArrayBracket || isBlank(code) || code === COMMA) {
      advanceTo(position + 1);
      continue;
    }
    const end =
      code === OPEN_OBJECT || inArray
        ? endOfValue(file, position, indentAt(file, lineStart))
        : endOfLine(file, position);
    yield { line, bytes: file.subarray(position, end) };
    advanceTo(end);
  }
  // A file cut off between two events must not pass for a whole batch.
  if (inArray) yield { line, bytes: file.subarray(arrayStart, arrayStart + 1) };
}

/** Tells an array of events from a stray line such as `[main] INFO started`. */
function opensEvents(file: Buffer, bracket: number): boolean {
  let next = bracket + 1;
  while (isBlank(file[next])) next += 1;
  return (
    file[next] === OPEN_OBJECT ||
    file[next] === CLOSE_ARRAY ||
    file.toString('latin1', next, next + 4) === 'null'
  );
}

function endOfValue(file: Buffer, start: number, indent: number): number {
  const isOneLiner =
    file.toString('latin1', start + 1, Math.min(start + 80, endOfLine(file, start, 80))).trim() !== '';
  const isIndented = !isOneLiner && indentAt(file, endOfLine(file, start) + 1) > indent;
  let depth = 0;
  let inString = false;
  let previous: number | undefined;
  // Where the value ends if it turns out to be cut short: the next line may be an event, or go on with this one.
  let cut: number | undefined;
  for (let position = start; position < file.length; position += 1) {
    const code = file[position];
    if (code === NEWLINE) {
      const nextIndent = indentAt(file, position + 1);
      const awaitsValue = previous === COMMA || previous === COLON || previous === OPEN_ARRAY;
      const startsNext = nextIndent <= indent && file[position + 1 + nextIndent] === OPEN_OBJECT;
      if (depth === 0 || (startsNext && !awaitsValue) || (inString && isOneLiner)) return cut ?? position;
      if (startsNext && (isOneLiner || isIndented)) cut ??= position;
      if (cut !== undefined && depth > LOOK_AHEAD_DEPTH) return cut;
      inString = false;
    } else if (inString) {
      if (code === BACKSLASH && file[position + 1] !== NEWLINE) position += 1;
      else if (code === QUOTE) inString = false;
    } else if (code === QUOTE) inString = true;
    else if (code === OPEN_OBJECT || code === OPEN_ARRAY) depth += 1;
    else if (code === CLOSE_OBJECT || code === CLOSE_ARRAY) {
      if (depth === 0) return Math.max(position, start + 1);
      // An event that lacks a brace ends with the bracket of the array around it.
      if ((depth -= 1) === 0)
        return code === CLOSE_ARRAY && file[start] === OPEN_OBJECT ? (cut ?? position + 1) : position + 1;
    } else if (code === COMMA && depth === 0) return position;
    if (!isBlank(code)) previous = code;
  }
  return cut ?? file.length;
}

function endOfLine(file: Buffer, start: number, within = Infinity): number {
  const end = Math.min(file.length, start + within);
  const newline = file.subarray(start, end).indexOf('\n');
  return newline < 0 ? end : start + newline;
}

function indentAt(file: Buffer, lineStart: number): number {
  let indent = 0;
  while (file[lineStart + indent] === 32 || file[lineStart + indent] === 9) indent += 1;
  return indent;
}
