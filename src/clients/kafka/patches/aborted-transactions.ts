/** kafkajs lets aborted records through where the transactions of two producers overlap. */
import { replaceModule } from '../protocol/internals.js';
import type { FetchedMessage } from '../protocol/record-batch.js';

const ABORT_MARKER = Buffer.alloc(4);

interface Fetched {
  messages: FetchedMessage[];
  abortedTransactions?: { producerId: string; firstOffset: string }[] | null;
}

replaceModule('consumer/filterAbortedMessages', withoutAborted);

function withoutAborted({ messages, abortedTransactions }: Fetched): FetchedMessage[] {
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
