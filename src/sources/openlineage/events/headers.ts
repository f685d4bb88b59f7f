import { type KafkaRecord, positionOf } from '../../../clients/kafka/record.js';
import { headerOf } from '../../../engine/headers.js';
import type { BatchMember } from '../../../engine/intake.js';
import { cleanName } from '../../../model/texts.js';
import type { SentEvent } from './normalize.js';

const MAX_BATCH_ID_LENGTH = 200;

/** With any of the three headers missing or senseless, the record is part of the stream. */
export function batchMemberOf(record: KafkaRecord): BatchMember | undefined {
  const id = headerOf(record, 'batchId');
  if (!id || id.length > MAX_BATCH_ID_LENGTH) return undefined;
  const [index = NaN, size = NaN] = (['batchIndex', 'batchSize'] as const).map((name) =>
    Number(/^\d{1,9}$/.exec(headerOf(record, name) ?? '')?.[0]),
  );
  return index < size ? { id: cleanName(id), index, size } : undefined;
}

export function sentEventOf(record: KafkaRecord): SentEvent {
  return {
    bytes: record.value,
    unreadable: record.unreadable,
    sentAt: record.timestamp > 0 ? record.timestamp : Date.now(),
    origin: headerOf(record, 'origin') ?? positionOf(record),
    isAddressed: headerOf(record, 'definition') !== undefined,
  };
}
