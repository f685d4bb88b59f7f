const UTF8_MARK = Buffer.from('\uFEFF');

/** The bytes after UTF-8's byte order mark, which Windows tools write and JSON does not allow. */
export function withoutByteOrderMark(bytes: Buffer): Buffer {
  return UTF8_MARK.equals(bytes.subarray(0, UTF8_MARK.length)) ? bytes.subarray(UTF8_MARK.length) : bytes;
}

/** Converts text whose mark says that it is UTF-16. Other bytes are not decoded, so invalid UTF-8 still shows later. */
export function toUtf8(bytes: Buffer): Buffer {
  const encoding = { fffe: 'utf-16le', feff: 'utf-16be' }[bytes.toString('hex', 0, 2)];
  return encoding ? Buffer.from(new TextDecoder(encoding).decode(bytes)) : withoutByteOrderMark(bytes);
}
