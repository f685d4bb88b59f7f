const POLYNOMIAL = 0x82f63b78;
const STEP = 8;

/** Row n holds the remainder of each byte followed by n zero bytes. */
const TABLE = new Int32Array(STEP * 256);
for (let byte = 0; byte < 256; byte += 1) {
  let crc = byte;
  for (let row = 0; row < STEP; row += 1) {
    for (let bit = 0; bit < 8; bit += 1) crc = (crc >>> 1) ^ (crc & 1 ? POLYNOMIAL : 0);
    TABLE[row * 256 + byte] = crc;
  }
}

const entry = (row: number, byte: number): number => TABLE[row * 256 + (byte & 0xff)] as number;
const ofWord = (row: number, word: number): number =>
  entry(row + 3, word) ^ entry(row + 2, word >>> 8) ^ entry(row + 1, word >>> 16) ^ entry(row, word >>> 24);

/** The checksum of a record batch. It takes eight bytes a step, where kafkajs takes one. */
export function crc32c(bytes: Buffer): number {
  const view = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  const { length } = bytes;
  let crc = -1;
  let at = 0;
  for (; at + STEP <= length; at += STEP)
    crc = ofWord(4, crc ^ view.getInt32(at, true)) ^ ofWord(0, view.getInt32(at + 4, true));
  for (; at < length; at += 1) crc = entry(0, crc ^ view.getUint8(at)) ^ (crc >>> 8);
  return ~crc >>> 0;
}
