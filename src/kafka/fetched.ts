/** Replacements for the two kafkajs functions that turn a fetch response into messages. */

export interface FetchedMessage {
  offset: string;
  timestamp?: string;
  key: Buffer | null;
  value?: Buffer | null;
  isControlRecord: boolean;
  batchContext: { producerId: string; inTransaction: boolean };
}

interface Decoder {
  buffer: Buffer;
  offset: number;
  readInt32(): number;
  readBytes(length: number): Buffer;
  canReadBytes(length: number): boolean;
}

interface Internals {
  Decoder: new (buffer: Buffer) => Decoder;
  decodeBatch: (decoder: Decoder) => Promise<
    FetchedMessage['batchContext'] & {
      firstOffset: string;
      lastOffsetDelta: number;
      records: FetchedMessage[];
    }
  >;
  decodeLegacy: (decoder: Decoder) => Promise<FetchedMessage[]>;
}

const SIZE_BYTES = 4;
const MAGIC_POSITION = 16;
const BATCH_HEADER_BYTES = 61;
const ABORT_MARKER = Buffer.alloc(4);

/**
 * The original overflows the stack on a batch of about 130,000 records (kafkajs #1723), and never
 * gets past a batch that compaction has emptied (#1072).
 */
export function decodeFetched({ Decoder, decodeBatch, decodeLegacy }: Internals): Internals['decodeLegacy'] {
  return async (response) => {
    const size = response.buffer.readInt32BE(response.offset);
    const magic = response.buffer[response.offset + SIZE_BYTES + MAGIC_POSITION];
    if (size < BATCH_HEADER_BYTES || magic !== 2) return decodeLegacy(response);

    const batches = new Decoder(response.readBytes(response.readInt32()));
    const messages: FetchedMessage[] = [];
    while (batches.canReadBytes(BATCH_HEADER_BYTES)) {
      const batch = await decodeBatch(batches).catch((error: Error) => {
        // A fetch ends wherever its size limit falls.
        if (error.name !== 'KafkaJSPartialMessageError') throw error;
      });
      if (!batch) break;
      for (const record of batch.records) messages.push(record);
      const offset = String(Number(batch.firstOffset) + batch.lastOffsetDelta);
      // Control records are hidden from handlers but move the position, as these need to.
      if (batch.records.at(-1)?.offset !== offset) {
        messages.push({ offset, key: null, isControlRecord: true, batchContext: batch });
      }
    }
    return messages;
  };
}

interface Fetched {
  messages: FetchedMessage[];
  abortedTransactions?: { producerId: string; firstOffset: string }[] | null;
}

/** The original lets aborted records through where the transactions of two producers overlap. */
export function withoutAborted({ messages, abortedTransactions }: Fetched): FetchedMessage[] {
  if (!abortedTransactions?.length) return messages;
  const ahead = abortedTransactions.toSorted((a, b) => Number(b.firstOffset) - Number(a.firstOffset));
  const aborting = new Set<string>();
  return messages.filter(({ offset, key, isControlRecord, batchContext: { producerId, inTransaction } }) => {
    for (let next = ahead.at(-1); next && Number(next.firstOffset) <= Number(offset); next = ahead.at(-1)) {
      aborting.add(next.producerId);
      ahead.pop();
    }
    if (isControlRecord && key?.equals(ABORT_MARKER)) aborting.delete(producerId);
    return !(inTransaction && aborting.has(producerId));
  });
}
