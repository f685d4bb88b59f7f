import { createRequire } from 'node:module';
import { promisify } from 'node:util';
import { unzip } from 'node:zlib';
import { measureFrame } from './lz4-frame.js';
import { snappyBlocks, snappySize } from './snappy-blocks.js';

const snappy = createRequire(import.meta.url)('snappyjs') as { uncompress: (block: Buffer) => Buffer };

/** What one record batch may expand to. A broker limits only its compressed size. */
export const MAX_BATCH_BYTES = 256 * 1024 * 1024;

const tooLarge = (): Error => new Error(`it expands to more than ${MAX_BATCH_BYTES / 1024 / 1024} MiB`);

/** By the name that kafkajs gives the codec. Each refuses a batch that expands beyond the limit. */
export const DECOMPRESSORS = {
  GZIP(compressed: Buffer): Promise<Buffer> {
    return promisify(unzip)(compressed, { maxOutputLength: MAX_BATCH_BYTES }).catch(
      (error: NodeJS.ErrnoException) => {
        throw error.code === 'ERR_BUFFER_TOO_LARGE' ? tooLarge() : error;
      },
    );
  },

  Snappy(compressed: Buffer): Buffer {
    const blocks = snappyBlocks(compressed);
    if (blocks.reduce((sum, block) => sum + snappySize(block), 0) > MAX_BATCH_BYTES) throw tooLarge();
    return Buffer.concat(blocks.map((block) => snappy.uncompress(block)));
  },

  async LZ4(compressed: Buffer): Promise<Buffer> {
    const { contentBytes, frameBytes } = measureFrame(compressed);
    if (contentBytes > MAX_BATCH_BYTES) throw tooLarge();
    const { decompressFrame } = await import('lz4-napi');
    return decompressFrame(compressed.subarray(0, frameBytes));
  },

  /** Streamed, because producers do not state the content size. */
  async ZSTD(compressed: Buffer): Promise<Buffer> {
    const { unzstd } = await import('./zstd.js');
    const parts: Uint8Array[] = [];
    let size = 0;
    for (const part of unzstd(compressed)) {
      if ((size += part.length) > MAX_BATCH_BYTES) throw tooLarge();
      parts.push(part);
    }
    return Buffer.concat(parts);
  },
};
