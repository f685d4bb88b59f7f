import { open, readFile } from 'node:fs/promises';
import { buffer } from 'node:stream/consumers';
import { gunzipSync } from 'node:zlib';
import { messageOf, UsageError } from './errors.js';

const [LF, CR] = [0x0a, 0x0d];

const REASONS: Partial<Record<string, string>> = {
  ENOENT: 'there is no such file',
  EISDIR: 'it is a folder',
  EACCES: 'permission denied',
};

/** Reads a text file, or standard input for `-`, as UTF-8 with no BOM, however it was saved. */
export async function readUtf8(path: string): Promise<Buffer> {
  try {
    const saved = await (path === '-' ? buffer(process.stdin) : readFile(path));
    const text = toUtf8(saved[0] === 0x1f && saved[1] === 0x8b ? gunzipSync(saved) : saved);
    return text.includes(LF) || !text.includes(CR)
      ? text
      : Buffer.from(text.map((byte) => (byte === CR ? LF : byte)));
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

/** Without a BOM, UTF-16 shows in the zero byte of its first, ASCII, character. */
function toUtf8(bytes: Buffer): Buffer {
  const [first, second, third] = bytes;
  if (first === 0xef && second === 0xbb && third === 0xbf) return bytes.subarray(3);
  const isLittleEndian = (first === 0xff && second === 0xfe) || (first !== 0 && second === 0);
  const isBigEndian = (first === 0xfe && second === 0xff) || (first === 0 && second !== 0);
  if (!isLittleEndian && !isBigEndian) return bytes;
  return Buffer.from(new TextDecoder(isLittleEndian ? 'utf-16le' : 'utf-16be').decode(bytes));
}
