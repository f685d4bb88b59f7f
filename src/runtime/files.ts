import { open, readFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { gunzipSync } from 'node:zlib';
import { toUtf8 } from '../model/byte-order-mark.js';
import { messageOf, UsageError } from './errors.js';

const REASONS: Partial<Record<string, string>> = {
  ENOENT: 'there is no such file',
  EISDIR: 'it is a folder',
  EACCES: 'permission denied',
};

/** Reads a text file, or standard input for `-`, as UTF-8. It may be gzipped, and may be UTF-16 with a byte order mark. */
export async function readUtf8(path: string): Promise<Buffer> {
  try {
    const saved = await (path === '-' ? buffer(process.stdin) : readFile(path));
    const text = toUtf8(saved[0] === 0x1f && saved[1] === 0x8b ? gunzipSync(saved) : saved);
    if (text.subarray(0, 2).includes(0))
      throw new Error('it is neither UTF-8, nor UTF-16 with a byte order mark');
    return text;
  } catch (error) {
    const reason = REASONS[(error as NodeJS.ErrnoException).code ?? ''] ?? messageOf(error);
    throw new UsageError(`Cannot read ${path}: ${reason}`);
  }
}

/** Enough of a file's text to tell what kind of file it is. */
export async function startOf(path: string): Promise<string> {
  const file = await open(path);
  const { buffer: bytes, bytesRead } = await file.read().finally(() => file.close());
  return bytes.toString('utf8', 0, bytesRead);
}
