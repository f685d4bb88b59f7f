import { chunks } from '../../model/collections.js';
import { isObject } from '../../model/json.js';
import type { Report } from '../../model/report.js';
import { createLog, type Log } from '../../runtime/log.js';

export const EXIT = { success: 0, error: 1, usage: 2 };

export const ITEMS_PER_PIECE = 1000;

export interface OutputOptions {
  json?: boolean;
  logLevel?: string;
}

export function logOf({ logLevel }: OutputOptions, byDefault = 'warn'): Log {
  return createLog(logLevel ?? byDefault);
}

/** Results go to standard output: as JSON if asked, else as the lines that `forPeople` gives. */
export function print({ json }: OutputOptions, result: unknown, forPeople: () => string[]): void {
  if (json) for (const piece of jsonPieces(result)) process.stdout.write(piece);
  else process.stdout.write(forPeople().map(printable).join('\n'));
  process.stdout.write('\n');
}

/** Indented JSON. A long list comes in pieces, because the whole of it can be longer than a string may be. */
export function* jsonPieces(result: unknown): Generator<string> {
  const isLong = (value: unknown): value is unknown[] =>
    Array.isArray(value) && value.length > ITEMS_PER_PIECE;
  const entries = isObject(result) ? Object.entries(result).filter(([, value]) => value !== undefined) : [];
  if (!entries.some(([, value]) => isLong(value))) {
    yield JSON.stringify(result, null, 2);
    return;
  }
  const indented = (value: unknown): string => JSON.stringify(value, null, 2).replaceAll('\n', '\n  ');
  for (const [index, [key, value]] of entries.entries()) {
    yield `${index === 0 ? '{' : ','}\n  ${JSON.stringify(key)}: ${isLong(value) ? '' : indented(value)}`;
    if (!isLong(value)) continue;
    let opening = '[';
    for (const items of chunks(value, ITEMS_PER_PIECE)) {
      yield opening + indented(items).slice('['.length, -'\n  ]'.length);
      opening = ',';
    }
    yield '\n  ]';
  }
  yield '\n}';
}

export function tell(progress: string): void {
  process.stderr.write(`${printable(progress)}\n`);
}

export function exitBy(reports: readonly Pick<Report, 'status'>[]): void {
  if (reports.some(({ status }) => status === 'ERROR')) process.exitCode = EXIT.error;
}

/** Names come from events, and must not steer the terminal or pose as lines of ours. */
export function printable(line: string): string {
  return line.replace(/\p{Cc}/gu, (char) => `\\x${char.charCodeAt(0).toString(16).padStart(2, '0')}`);
}

export function table(rows: readonly (readonly (string | number)[])[]): string[] {
  const widths: number[] = [];
  for (const row of rows)
    row.forEach((cell, column) => (widths[column] = Math.max(widths[column] ?? 0, String(cell).length)));
  return rows.map((row) =>
    row
      .map((cell, column) => String(cell).padEnd(widths[column] ?? 0))
      .join('  ')
      .trimEnd(),
  );
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

/** The first lines, and how many more there are. */
export function atMost(count: number, lines: readonly string[], indent: string): string[] {
  const shown =
    lines.length > count + 1
      ? [...lines.slice(0, count), `… and ${lines.length - count} more (see --json)`]
      : lines;
  return shown.map((line) => indent + line);
}

/** Aborts on the first SIGTERM or SIGINT. A second one ends the process at once, as it would by default. */
export function stopSignal(): AbortSignal {
  const controller = new AbortController();
  const stop = (): void => {
    process.off('SIGTERM', stop).off('SIGINT', stop);
    controller.abort();
  };
  process.on('SIGTERM', stop).on('SIGINT', stop);
  return controller.signal;
}
