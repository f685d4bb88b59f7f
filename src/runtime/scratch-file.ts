import { randomUUID } from 'node:crypto';
import { closeSync, openSync, readSync, unlinkSync, writeSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { messageOf } from './errors.js';

const MOST_BYTES_IN_MEMORY = 2 ** 20;

const abandoned = new FinalizationRegistry<number>(closeSync);
const readBuffer = Buffer.allocUnsafe(65_536);

/**
 * Room for texts. The last megabyte is in memory, so small work never touches the disk. The rest is in a
 * temporary file that has no name: no other user can open it, and it goes with the process, however that ends.
 */
export class ScratchFile {
  private descriptor?: number;
  private bytesOnDisk = 0;
  private tail = Buffer.alloc(0);
  private bytesInTail = 0;

  /** Gives the position of that many new bytes. Each read or write must stay within one such range. */
  extend(length: number): number {
    if (this.bytesInTail + length > Math.max(this.tail.length, MOST_BYTES_IN_MEMORY)) this.moveTailToDisk();
    const start = this.bytesInTail;
    this.bytesInTail += length;
    if (this.bytesInTail > this.tail.length) {
      const larger = Buffer.alloc(2 ** Math.ceil(Math.log2(this.bytesInTail)));
      this.tail.copy(larger, 0, 0, start);
      this.tail = larger;
    }
    return this.bytesOnDisk + start;
  }

  write(position: number, text: string): void {
    if (position >= this.bytesOnDisk) this.tail.write(text, position - this.bytesOnDisk);
    else this.writeToDisk(Buffer.from(text), position);
  }

  read(position: number, length: number): string {
    const start = position - this.bytesOnDisk;
    if (start >= 0) return this.tail.toString('utf8', start, start + length);
    const buffer = length > readBuffer.length ? Buffer.allocUnsafe(length) : readBuffer;
    return buffer.toString('utf8', 0, readSync(this.descriptor as number, buffer, 0, length, position));
  }

  clear(): void {
    abandoned.unregister(this);
    if (this.descriptor !== undefined) closeSync(this.descriptor);
    this.descriptor = undefined;
    this.bytesOnDisk = 0;
    this.tail = Buffer.alloc(0);
    this.bytesInTail = 0;
  }

  private moveTailToDisk(): void {
    this.descriptor ??= this.open();
    if (this.descriptor === undefined) return;
    this.writeToDisk(this.tail.subarray(0, this.bytesInTail), this.bytesOnDisk);
    this.bytesOnDisk += this.bytesInTail;
    this.bytesInTail = 0;
  }

  /** Gives nothing where there is no folder to write to. All texts then stay in memory. */
  private open(): number | undefined {
    const path = join(tmpdir(), `tributary-${randomUUID()}`);
    let descriptor: number;
    try {
      descriptor = openSync(path, 'wx+', 0o600);
    } catch {
      return undefined;
    }
    unlinkSync(path);
    abandoned.register(this, descriptor, this);
    return descriptor;
  }

  private writeToDisk(bytes: Buffer, position: number): void {
    try {
      for (let done = 0; done < bytes.length;)
        done += writeSync(this.descriptor as number, bytes, done, bytes.length - done, position + done);
    } catch (error) {
      const advice = 'make room there, or set TMPDIR to another folder';
      throw new Error(`Cannot write a temporary file in ${tmpdir()} (${messageOf(error)}); ${advice}`, {
        cause: error,
      });
    }
  }
}
