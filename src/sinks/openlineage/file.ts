import { access, constants, type FileHandle, open, stat } from 'node:fs/promises';
import { dirname } from 'node:path';
import { messageOf, Outage, UsageError } from '../../runtime/errors.js';
import { startOf } from '../../runtime/files.js';
import { failed, type Finding, ok } from '../../runtime/finding.js';
import type { OutgoingEvent, Refused, Transport } from './events.js';

const NOT_EVENTS = 'holds something other than an event per line, and is left as it is';
const EVENT_START = '{"eventTime"';

/** Appends an event per line. The file is opened for each write, so it can be rotated. */
export class FileTransport implements Transport {
  constructor(private readonly path: string) {}

  async send(events: readonly OutgoingEvent[]): Promise<Refused[]> {
    let file: FileHandle | undefined;
    try {
      if (!(await isEventFile(this.path))) throw new Error(`it ${NOT_EVENTS}`);
      file = await open(this.path, 'a+');
      const lines = events.map(({ json }) => `${JSON.stringify(json)}\n`);
      await file.appendFile(((await endsInMidLine(file)) ? '\n' : '') + lines.join(''));
      await file.datasync();
      return [];
    } catch (cause) {
      throw new Outage(`Cannot write to ${this.path}`, { cause });
    } finally {
      await file?.close();
    }
  }

  async check(): Promise<Finding> {
    try {
      const found = await stat(this.path).catch(() => undefined);
      if (found?.isDirectory()) return failed('file', `${this.path} is a folder`, 'Name a file in it');
      if (!(await isEventFile(this.path)))
        return failed('file', `${this.path} ${NOT_EVENTS}`, 'Name a new file');
      await access(found ? this.path : dirname(this.path), constants.W_OK);
      return ok('file', `${this.path} can be ${found ? 'appended to' : 'created'}`);
    } catch (error) {
      return failed('file', messageOf(error), 'Create its folder, and let the user of Tributary write there');
    }
  }
}

/** Throws if a destination's file is one that appending would spoil, such as the configuration itself. */
export async function requireEventFile(path: string): Promise<void> {
  // A file that cannot be read is an outage of its destination, and no reason not to start.
  if (!(await isEventFile(path).catch(() => true))) throw new UsageError(`${path} ${NOT_EVENTS}`);
}

/** Judges by the first line, which may have been cut short. A file that does not exist yet will do. */
async function isEventFile(path: string): Promise<boolean> {
  if (!(await stat(path).catch(() => undefined))?.isFile()) return true;
  const [line = ''] = (await startOf(path)).trimStart().split('\n');
  if (line === '{') return false;
  return EVENT_START.startsWith(line) || (line.startsWith('{') && line.includes('"eventTime"'));
}

/** A crash or a full disk can cut a line short, which must not spoil the next. */
async function endsInMidLine(file: FileHandle): Promise<boolean> {
  const { size } = await file.stat();
  return size > 0 && (await file.read(Buffer.alloc(1), 0, 1, size - 1)).buffer.toString() !== '\n';
}
