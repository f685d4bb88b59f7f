const MAGIC = 0x184d2204;
const HAS_BLOCK_CHECKSUMS = 0x10;
const HAS_CONTENT_SIZE = 0x08;
const HAS_CONTENT_CHECKSUM = 0x04;
const HAS_DICTIONARY = 0x01;
const STORED = 0x8000_0000;
const MIN_MATCH = 4;

/** Measures an LZ4 frame's content without decompressing it. The size in the frame's header is optional, and may be false. */
export function measureFrame(bytes: Buffer): { contentBytes: number; frameBytes: number } {
  if (bytes.readUInt32LE() !== MAGIC) throw new Error('it is not an LZ4 frame');
  const flags = bytes.readUInt8(4);
  const ifFlagged = (flag: number, size: number): number => (flags & flag ? size : 0);
  let position = 7 + ifFlagged(HAS_CONTENT_SIZE, 8) + ifFlagged(HAS_DICTIONARY, 4);
  let contentBytes = 0;
  for (let header; (header = bytes.readUInt32LE(position)) !== 0;) {
    const block = bytes.subarray(position + 4, position + 4 + (header % STORED));
    contentBytes += header >= STORED ? block.length : measureBlock(block);
    position += 4 + block.length + ifFlagged(HAS_BLOCK_CHECKSUMS, 4);
  }
  return { contentBytes, frameBytes: position + 4 + ifFlagged(HAS_CONTENT_CHECKSUM, 4) };
}

/** A block is a series of literals, each but the last followed by a match. */
function measureBlock(block: Buffer): number {
  let position = 0;
  let size = 0;
  const lengthFrom = (nibble: number): number => {
    let length = nibble;
    for (let more = nibble === 15 ? 255 : 0; more === 255; length += more) more = block.readUInt8(position++);
    return length;
  };
  while (position < block.length) {
    const token = block.readUInt8(position++);
    const literals = lengthFrom(token >> 4);
    size += literals;
    position += literals;
    if (position >= block.length) break;
    position += 2;
    size += lengthFrom(token & 15) + MIN_MATCH;
  }
  return size;
}
