/** Finds the events that OpenLineage's console transport has written into a program's log. */
import { withoutByteOrderMark } from '../../../model/byte-order-mark.js';
import { isObject, type JsonObject } from '../../../model/json.js';
import { endOfObject } from '../../../model/json-limits.js';
import type { Piece } from '../../../model/split-json.js';
import { decodeEvent, Rejection } from './decode.js';

/** A time of day or a level, as in `26/03/02 08:00:00 INFO` or `[main] WARN`. */
const LOG_PREFIX = /^[^"]{0,200}?(?:\d\d:\d\d:\d\d|\b(?:TRACE|DEBUG|INFO|WARN(?:ING)?|ERROR)\b)/;
/** Java writes `eventTime` first. Python sorts the keys, which puts `dataset` or `eventTime` first. */
const EVENT_AFTER_TEXT = /^[^"]*[^"\s][ \t]+\{"(?:eventTime|dataset)"/;
/** The quotes are escaped where a structured log holds the event as a string. */
const SIGN_OF_EVENT = /"(?:eventTime|_?schemaURL|_producer)\\*"|console(?:\.py|Transport\b)[^"]{0,80}\{\\*"/i;
const EVENT_KEYS = ['eventTime', 'job', 'run', 'dataset', 'producer', 'schemaURL'];
/** The keys under which structured logs keep their text: those of Airflow 3, Spark 4, Docker and the clouds. */
const MESSAGE_KEYS = ['event', 'msg', 'message', 'log', 'textPayload'];
/** A collector can wrap a structured log in a record of its own. */
const MAX_WRAPPERS = 3;
const LONGEST_PREFIX = 1000;

/**
 * Whether a file, as `splitEvents` has cut it, is a log. A file that starts with an event and only has stray lines is
 * not: those lines may be the error that ended an export, and must be reported.
 */
export function isLog(pieces: readonly Piece[]): boolean {
  const [first] = pieces;
  if (!first) return false;
  const startOf = ({ bytes }: Piece): string => bytes.toString('latin1', 0, LONGEST_PREFIX);
  if (isLogRecord(first.bytes)) return true;
  if (!startOf(first).startsWith('{') && pieces.some((piece) => LOG_PREFIX.test(startOf(piece)))) return true;
  return pieces.some(
    (piece) =>
      EVENT_AFTER_TEXT.test(startOf(piece)) ||
      (piece.bytes.includes('\\"eventTime\\"') && isLogRecord(piece.bytes)),
  );
}

/** Other lines are skipped. What is left of a damaged event is a piece too, so that it is reported as rejected. */
export function* eventsInLog(log: Buffer): Generator<Piece> {
  for (const { line, bytes: entry } of entriesOf(withoutByteOrderMark(log)))
    for (const bytes of eventsIn(entry, MAX_WRAPPERS)) yield { line, bytes };
}

/** An entry is one line, or all the lines of an indented JSON object. */
function* entriesOf(log: Buffer): Generator<Piece> {
  const endOfLine = (start: number): number => {
    const newline = log.indexOf('\n', start);
    return newline < 0 ? log.length : newline;
  };
  let line = 1;
  for (let start = 0; start < log.length;) {
    let end = endOfLine(start);
    let lines = 1;
    let isOpen = /\{\r?$/.test(log.toString('latin1', Math.max(start, end - 2), end));
    while (isOpen) {
      const next = log.toString('latin1', end + 1, end + 2);
      isOpen = next === ' ' || next === '\t';
      if (!isOpen && next !== '}') break;
      end = endOfLine(end + 1);
      lines += 1;
    }
    yield { line, bytes: log.subarray(start, end) };
    line += lines;
    start = end + 1;
  }
}

function eventsIn(entry: Buffer, wrappersLeft: number): Buffer[] {
  // Latin-1 has a character for each byte, so a position in the text is a position in the entry.
  const text = entry.toString('latin1');
  if (!SIGN_OF_EVENT.test(text)) return [];
  const events: Buffer[] = [];
  const objectStart = /\{\s*"/g;
  for (let match = objectStart.exec(text); match; match = objectStart.exec(text)) {
    objectStart.lastIndex = endOfObject(text, match.index) ?? text.length;
    const object = entry.subarray(match.index, objectStart.lastIndex);
    const json = parse(object);
    if (!json || isEvent(json)) events.push(object);
    else if (wrappersLeft > 0)
      for (const message of messagesOf(json))
        events.push(...eventsIn(Buffer.from(message), wrappersLeft - 1));
  }
  // A log that was rotated, or that wraps long lines, has the end of an event on a line of its own.
  const isEndOfEvent =
    events.length === 0 && !LOG_PREFIX.test(text) && text.split('}').length > text.split('{').length;
  return isEndOfEvent ? [entry] : events;
}

function isLogRecord(bytes: Buffer): boolean {
  const json = parse(bytes);
  return json !== undefined && !EVENT_KEYS.some((key) => key in json) && messagesOf(json).length > 0;
}

/** One of the keys is not enough, because other programs log an `eventTime` or a `job` too. */
function isEvent(json: JsonObject): boolean {
  return EVENT_KEYS.filter((key) => key in json).length >= 2;
}

/** dbt keeps its message one level down, under `info`, and Google Cloud under `jsonPayload`. */
function messagesOf(record: JsonObject): string[] {
  return [record, ...Object.values(record)]
    .filter(isObject)
    .flatMap((part) => MESSAGE_KEYS.map((key) => part[key]))
    .filter((message) => typeof message === 'string');
}

function parse(bytes: Buffer): JsonObject | undefined {
  const decoded = decodeEvent(bytes);
  return decoded instanceof Rejection || !isObject(decoded.json) ? undefined : decoded.json;
}
