/** What people do with dead letters. Their topic is only ever appended to, so `retries` says which are settled. */
import { positionOf } from '../../clients/kafka/record.js';
import { chunks, getOrAdd, groupBy } from '../../model/collections.js';
import { UsageError } from '../../runtime/errors.js';
import type { Pipeline } from '../pipeline.js';
import {
  type Dead,
  identityOf,
  idOf,
  isSetAside,
  isTriedByItself,
  readDeadLetters,
} from '../dead-letters/letters.js';
import type { DeadLetter } from '../records.js';
import { Resender } from './resend.js';

export interface DeadLetterFilter {
  job?: string;
  code?: string;
}

type WithTopics = Pick<Pipeline, 'topics'>;

const OFFSETS_PER_RECORD = 200;

function matches(letter: DeadLetter, { job, code }: DeadLetterFilter): boolean {
  return (job ?? letter.definition) === letter.definition && (code ?? letter.code) === letter.code;
}

/** The dead letters that have been neither sent again nor dismissed, oldest first. */
export async function* pendingDeadLetters(
  { topics }: WithTopics,
  filter: DeadLetterFilter,
): AsyncGenerator<Dead> {
  const settled = new Set<number>();
  for await (const { value } of topics.retries.readAll())
    for (const offset of value.offsets) settled.add(offset);

  const firstFailures = new Map<string, number | undefined>();
  for await (const { letter, original } of readDeadLetters(topics['dead-letters'])) {
    if (settled.has(original.offset)) continue;
    if (isSetAside(letter)) letter.since = getOrAdd(firstFailures, identityOf(letter), () => letter.since);
    if (matches(letter, filter)) yield { letter, original };
  }
}

/** The positions of the records that have killed a process. No other reader of their topics may parse them. */
export async function positionsThatCrash({ topics }: WithTopics): Promise<Set<string>> {
  const positions = new Set<string>();
  for await (const { letter } of readDeadLetters(topics['dead-letters']))
    if (letter.hasCrashed) positions.add(positionOf(letter.source));
  return positions;
}

export async function settle(
  { topics }: WithTopics,
  offsets: readonly number[],
  isDismissed?: true,
): Promise<void> {
  const records = Array.from(chunks(offsets, OFFSETS_PER_RECORD), (some) => ({ offsets: some, isDismissed }));
  await topics.retries.publish(records.map((value) => ({ key: 'retried', value })));
}

/**
 * Gives how many were sent. One that fails again becomes a new dead letter. One that `serve` tries by
 * itself only has its next try brought forward, and stays until that succeeds.
 */
export async function retryDeadLetters(pipeline: Pipeline, filter: DeadLetterFilter): Promise<number> {
  const resender = new Resender(pipeline);
  const identities = new Set<string>();
  const crashed = new Set<string>();
  const setAside: { identity: string; offset: number }[] = [];
  const sent: number[] = [];
  const settleSent = async (): Promise<void> => {
    await resender.flush();
    await settle(pipeline, sent.splice(0));
  };

  for await (const dead of pendingDeadLetters(pipeline, filter)) {
    const { letter, original } = dead;
    const identity = identityOf(letter);
    identities.add(identity);
    if (letter.hasCrashed) crashed.add(identity);
    if (isTriedByItself(letter)) {
      setAside.push({ identity, offset: original.offset });
      continue;
    }
    await resender.add(dead);
    if (sent.push(original.offset) === OFFSETS_PER_RECORD) await settleSent();
  }
  // The earlier letters of a record that went on to kill the process are sent with it.
  for (const { identity, offset } of setAside) if (crashed.has(identity)) sent.push(offset);
  await settleSent();
  const due = setAside.filter(({ identity }) => !crashed.has(identity)).map(({ offset }) => offset);
  await pipeline.topics.retries.publish(
    Array.from(chunks(due, OFFSETS_PER_RECORD), (some) => ({
      key: 'retried',
      value: { offsets: [], due: some },
    })),
  );
  return identities.size;
}

/**
 * Dismisses those that pass the filter and, if any are named, have one of these ids or source positions.
 * Gives how many there were. If a name matches none, nothing is dismissed.
 */
export async function dismissDeadLetters(
  pipeline: WithTopics,
  names: readonly string[],
  filter: DeadLetterFilter,
): Promise<number> {
  const pending: { id: string; position: string; offset: number; passes: boolean }[] = [];
  for await (const { letter, original } of pendingDeadLetters(pipeline, {})) {
    const passes = matches(letter, filter);
    pending.push({ id: idOf(letter), position: positionOf(letter.source), offset: original.offset, passes });
  }
  const isNamed = (one: (typeof pending)[number], name: string): boolean =>
    one.passes && (one.id === name || one.position === name);
  const unknown = names.filter((name) => !pending.some((one) => isNamed(one, name)));
  if (unknown.length > 0)
    throw new UsageError(
      `There is no such dead letter: ${unknown.join(', ')}. For the ids, run: tributary dead-letters list`,
    );

  const chosen = [...groupBy(pending, ({ id }) => id).values()].filter((alike) =>
    alike.some((one) => (names.length > 0 ? names.some((name) => isNamed(one, name)) : one.passes)),
  );
  const offsets = chosen.flat().map(({ offset }) => offset);
  await settle(pipeline, offsets, true);
  return chosen.length;
}
