/**
 * A large batch is cheap, as each subject is read and written once however often the batch names it. But a subject's
 * state is many times the size of a fact about it, so only a slice of the batch's subjects is worked on at a time.
 */
import type { Received } from '../../clients/kafka/typed-topic.js';
import { getOrAdd, groupBy } from '../../model/collections.js';
import type { FactsRecord } from '../records.js';

const SUBJECTS_PER_SLICE = 400;

/** All facts of a subject are in one slice, in their order and under their records. */
export function slicesOf(
  received: readonly Received<FactsRecord>[],
  size = SUBJECTS_PER_SLICE,
): Received<FactsRecord>[][] {
  const ranks = new Map<string, number>();
  const sliceOf = (subject: string): number => Math.floor(getOrAdd(ranks, subject, () => ranks.size) / size);
  const slices: Received<FactsRecord>[][] = [];
  for (const { record, value } of received) {
    for (const [index, facts] of groupBy(value.facts, ({ subject }) => sliceOf(subject)))
      (slices[index] ??= []).push({ record, value: { cause: value.cause, facts } });
  }
  return slices;
}

export function subjectsOf(received: readonly Received<FactsRecord>[]): string[] {
  const subjects = new Set<string>();
  for (const { value } of received) for (const { subject } of value.facts) subjects.add(subject);
  return [...subjects];
}
