import type { KafkaRecord } from '../../clients/kafka/record.js';
import { type Definition, isLive } from '../../engine/definition.js';
import type { Pipeline } from '../../engine/pipeline.js';
import { headerOf } from './headers.js';

/** Tells which definitions see an event that one of them has found, in the order of the configuration. */
export function readersFor(
  { config, topics: { inbox } }: Pipeline,
  finder: Definition,
): (record: KafkaRecord) => Definition[] {
  const definitions = config.definitions.filter(({ dataform }) => !dataform);
  return (record) => {
    const topic = record.topic === inbox.name ? headerOf(record, 'sourceTopic') : record.topic;
    if (topic !== undefined) return definitions.filter(({ topics }) => topics.includes(topic));
    if (headerOf(record, 'dryRun') && isLive(finder)) return [];
    const addressee = headerOf(record, 'definition');
    return definitions.filter(({ name }) => addressee === undefined || name === addressee);
  };
}
