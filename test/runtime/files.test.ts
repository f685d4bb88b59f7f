import { expect, test } from 'vitest';
import { readUtf8 } from '../../src/runtime/files.js';
import { scratchFolder } from '../support/cli.js';

const read = (bytes) => readUtf8(scratchFolder().save('file', bytes));

test('UTF-16 with no byte order mark is refused by name', async () => {
  const littleEndian = Buffer.from('{}', 'utf16le');
  for (const bytes of [littleEndian, Buffer.from(littleEndian).swap16()])
    await expect(read(bytes)).rejects.toThrow(/^Cannot read .*UTF-16 with a byte order mark$/);
});

test('invalid UTF-8 is kept as it is, so that only its event is rejected', async () => {
  expect([...(await read(Buffer.from([0xef, 0xbb, 0xbf, 0x7b, 0xe9])))]).toEqual([0x7b, 0xe9]);
});
