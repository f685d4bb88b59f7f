/** Sending dead letters again. Their topic is only ever appended to, so `retries` says which have been. */
import { type KafkaRecord, type OutgoingRecord, positionOf } from '../kafka/record.js';
import { identityOf, readDeadLetters } from './dead-letters.js';
import { ExportRetry } from './export/retry.js';
import { HEADERS, headerOf } from './normalize/headers.js';
import type { Pipeline } from './pipeline.js';
import type { DeadLetter } from './dead-letter-records.js';
import { publishResults } from './sink/results-log.js';

export interface DeadLetterFilter {
  job?: string;
  code?: string;
}

async function retriedOffsets({ topics }: Pipeline): Promise<Set<number>> {
  const offsets = new Set<number>();
  for await (const { value } of topics.retries.readAll())
    for (const offset of value.offsets) offsets.add(offset);
  return offsets;
}

/** The dead letters that have not been sent again, oldest first. */
export async function* pendingDeadLetters(
  pipeline: Pipeline,
  { job, code }: DeadLetterFilter,
): AsyncGenerator<{ letter: DeadLetter; original: KafkaRecord }> {
  const retried = await retriedOffsets(pipeline);
  for await (const dead of readDeadLetters(pipeline.topics['dead-letters'])) {
    const { letter, original } = dead;
    const isWanted =
      (job ?? letter.definition) === letter.definition && (code ?? letter.code) === letter.code;
    if (isWanted && !retried.has(original.offset)) yield dead;
  }
}

const OFFSETS_PER_RECORD = 200;

/** One that fails again becomes a new dead letter. Gives how many were sent. */
export async function retryDeadLetters(pipeline: Pipeline, filter: DeadLetterFilter): Promise<number> {
  const sent = new Set<string>();
  const exports = new ExportRetry(pipeline);
  const offsets: number[] = [];
  const markSent = async (): Promise<void> => {
    if (offsets.length > 0)
      await pipeline.topics.retries.publish([{ key: 'retried', value: { offsets: offsets.splice(0) } }]);
  };
  for await (const { letter, original } of pendingDeadLetters(pipeline, filter)) {
    const { destination, source } = letter;
    if (!sent.has(identityOf(letter)))
      await (destination
        ? exports.sendAgain(destination, source, original)
        : sendAgain(pipeline, letter, original));
    sent.add(identityOf(letter));
    if (offsets.push(original.offset) === OFFSETS_PER_RECORD) await markSent();
  }
  await markSent();
  return sent.size;
}

async function sendAgain(
  pipeline: Pipeline,
  { code, source }: DeadLetter,
  original: KafkaRecord,
): Promise<void> {
  const { changes, flows, results, inbox } = pipeline.topics;
  if (code === 'UNREADABLE_RECORD') {
    await pipeline.kafka.producer.send(source.topic, [{ ...original, partition: source.partition }]);
  } else if (source.topic === results.topic.name) {
    const result = results.decode(original);
    if (result)
      await publishResults(results, [
        { ...result, causes: [{ definition: result.definition }], mayBeStored: true },
      ]);
  } else if (source.topic === changes.topic.name || source.topic === flows.topic.name) {
    // The change itself may be out of date by now.
    const { subject } =
      (source.topic === changes.topic.name ? changes.decode(original) : flows.decode(original)) ?? {};
    await pipeline.recheck(subject ? [subject] : []);
  } else {
    await inbox.write([forInbox(pipeline, source, original)]);
  }
}

/** Not to the topic that it came from, which others read too. Its batch has had its report, so it joins the stream. */
function forInbox(
  { topics: { inbox } }: Pipeline,
  source: DeadLetter['source'],
  original: KafkaRecord,
): OutgoingRecord {
  const ours: string[] = Object.values(HEADERS);
  const routing: string[] = source.topic === inbox.name ? [HEADERS.definition, HEADERS.sourceTopic] : [];
  const kept = Object.entries(original.headers).filter(
    ([name]) => !ours.includes(name) || routing.includes(name),
  );
  const headers = {
    ...Object.fromEntries(kept),
    ...(source.topic !== inbox.name && { [HEADERS.sourceTopic]: source.topic }),
    [HEADERS.origin]: headerOf(original, 'origin') ?? positionOf(source),
  };
  return {
    partition: inbox.partitionOf(positionOf(source)),
    key: original.key,
    value: original.value,
    headers,
  };
}
