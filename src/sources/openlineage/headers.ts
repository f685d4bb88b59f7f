import { type KafkaRecord, positionOf } from '../../clients/kafka/record.js';
import type { BatchMember } from '../../engine/intake.js';
import { cleanName } from '../../model/texts.js';
import type { SentEvent } from './normalize.js';

export const HEADERS = {
  /** On any topic, these three make records a batch. The index counts from 0. */
  batchId: 'tributary-batch-id',
  batchIndex: 'tributary-batch-index',
  batchSize: 'tributary-batch-size',
  /** In the inbox: the definition that the event is for. */
  definition: 'tributary-definition',
  /** In the inbox: the event was sent to a dry run, and a live run must not take it. */
  dryRun: 'tributary-dry-run',
  /** In the inbox: the topic whose definitions a retried dead letter is for. */
  sourceTopic: 'tributary-source-topic',
  /** Where the event came from, for reports: a file and line. */
  origin: 'tributary-origin',
} as const;

const MAX_BATCH_ID_LENGTH = 200;

export function headerOf({ headers }: KafkaRecord, name: keyof typeof HEADERS): string | undefined {
  return headers[HEADERS[name]]?.toString();
}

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
