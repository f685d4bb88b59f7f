import { createRequire } from 'node:module';

const snappy = createRequire(import.meta.url)('snappyjs') as { uncompress: (block: Buffer) => Buffer };

const XERIAL_MAGIC = Buffer.from('\x82SNAPPY\0', 'latin1');
const XERIAL_HEADER_BYTES = 16;

/** kafkajs knows only gzip, and any other codec stops its consumer. Each is loaded when first met. */
export const DECOMPRESSORS = {
  /** Java frames its snappy blocks in the xerial format; librdkafka writes one bare block. */
  Snappy(compressed: Buffer): Buffer {
    if (!compressed.subarray(0, XERIAL_MAGIC.length).equals(XERIAL_MAGIC))
      return snappy.uncompress(compressed);
    const blocks: Buffer[] = [];
    for (let position = XERIAL_HEADER_BYTES; position < compressed.length;) {
      const end = position + 4 + compressed.readUInt32BE(position);
      blocks.push(snappy.uncompress(compressed.subarray(position + 4, end)));
      position = end;
    }
    return Buffer.concat(blocks);
  },

  async LZ4(compressed: Buffer): Promise<Buffer> {
    const { decompressFrame } = await import('lz4-napi');
    return decompressFrame(compressed);
  },

  /** Streamed, because producers do not state the content size. */
  async ZSTD(compressed: Buffer): Promise<Buffer> {
    const { ZSTDDecoder } = await import('zstddec/stream');
    const decoder = new ZSTDDecoder();
    await decoder.init();
    return Buffer.concat([...decoder.decodeStreaming([compressed])]);
  },
};
