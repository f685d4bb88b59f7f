const XERIAL_MAGIC = Buffer.from('\x82SNAPPY\0', 'latin1');
const XERIAL_HEADER_BYTES = 16;
const LONGEST_SHORT_LITERAL = 60;

/** Java frames its snappy blocks in the xerial format; librdkafka writes one bare block. */
export function snappyBlocks(compressed: Buffer): Buffer[] {
  if (!compressed.subarray(0, XERIAL_MAGIC.length).equals(XERIAL_MAGIC)) return [compressed];
  const blocks: Buffer[] = [];
  for (let position = XERIAL_HEADER_BYTES; position < compressed.length;) {
    const end = position + 4 + compressed.readUInt32BE(position);
    blocks.push(compressed.subarray(position + 4, end));
    position = end;
  }
  return blocks;
}

/** The size that a block states. It is checked, because snappyjs pads a block that is cut short with zeros. */
export function snappySize(block: Buffer): number {
  let position = 0;
  let stated = 0;
  let actual = 0;
  for (let byte = 0x80; byte >= 0x80; position += 1) {
    byte = block.readUInt8(position);
    stated += (byte & 0x7f) * 128 ** position;
  }
  while (position < block.length) {
    const tag = block.readUInt8(position++);
    const kind = tag & 3;
    const length = (tag >> 2) + 1;
    if (kind === 0) {
      const lengthBytes = Math.max(0, length - LONGEST_SHORT_LITERAL);
      const literals = lengthBytes > 0 ? block.readUIntLE(position, lengthBytes) + 1 : length;
      actual += literals;
      position += lengthBytes + literals;
    } else {
      // A copy, with an offset of one, two or four bytes.
      actual += kind === 1 ? ((tag >> 2) & 7) + 4 : length;
      position += kind === 3 ? 4 : kind;
    }
  }
  if (actual !== stated || position !== block.length) throw new Error('it is not valid snappy');
  return stated;
}
