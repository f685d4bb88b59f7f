import { splitEvents } from '../openlineage/split.js';
import { UsageError } from '../runtime/errors.js';
import { readUtf8 } from '../runtime/files.js';
import type { SentEvent } from '../stages/normalize/normalize.js';

export interface EventFile {
  name: string;
  events: SentEvent[];
}

/** Reads every file before any is used, so that a mistyped name sends nothing. */
export async function readEventFiles(paths: readonly string[]): Promise<EventFile[]> {
  const files: EventFile[] = [];
  for (const path of paths) {
    const name = path === '-' ? 'standard input' : path;
    const pieces = splitEvents(await readUtf8(path));
    const events = Array.from(pieces, ({ bytes, line }) => ({
      bytes,
      sentAt: Date.now(),
      isAddressed: true,
      origin: `${name}, line ${line}`,
    }));
    if (events.length === 0) throw new UsageError(`There is no event in ${name}`);
    files.push({ name, events });
  }
  return files;
}
