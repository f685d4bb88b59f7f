/** The Kafka headers that Tributary reads on events. */
import type { KafkaRecord } from '../clients/kafka/record.js';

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

export function headerOf({ headers }: KafkaRecord, name: keyof typeof HEADERS): string | undefined {
  return headers[HEADERS[name]]?.toString();
}
