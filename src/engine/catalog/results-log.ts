/** The `results` topic: compacted, with one record for each check and run. */
import type { TypedTopic } from '../../clients/kafka/typed-topic.js';
import { groupBy } from '../../model/collections.js';
import { refKey, subjectId } from '../../model/ref.js';
import { Removal } from '../../model/removal.js';
import { checkRef, codeOf, suiteCodeOf } from '../../model/results.js';
import type { Cause, ResultRecord } from '../records.js';

/** A suite's results share a partition, so that it has one writer. */
export async function publishResults(
  typedTopic: TypedTopic<ResultRecord>,
  results: readonly ResultRecord[],
): Promise<void> {
  await typedTopic.publish(
    results.map((value) => ({
      key: resultKey(value),
      partition: typedTopic.topic.partitionOf(suiteCodeOf(value.check)),
      value,
    })),
  );
}

/** Yields a definition's results a partition at a time, put down to a new cause. */
export async function* readResults(
  typedTopic: TypedTopic<ResultRecord>,
  definition: string,
  cause: Cause,
): AsyncGenerator<ResultRecord[]> {
  for (const { partition, start, end } of await typedTopic.topic.extents()) {
    const results = new Map<string, ResultRecord>();
    for await (const { value } of typedTopic.read(partition, start, end)) {
      if (value.definition !== definition) continue;
      // The order is kept, as the last record of a check has its latest description.
      results.delete(resultKey(value));
      if (!value.isWithdrawn) results.set(resultKey(value), { ...value, causes: [cause] });
    }
    yield [...results.values()];
  }
}

/** A check, by the id of its subject, passes from one definition to another. */
export interface CheckMove {
  check: string;
  from: string;
  to: string;
}

/** Gives each heir the results that it lacks of its checks, so that it can refill its connection with them. */
export async function copyResults(
  typedTopic: TypedTopic<ResultRecord>,
  moves: readonly CheckMove[],
): Promise<void> {
  for (const alike of groupBy(moves, ({ from, to }) => `${from} ${to}`).values()) {
    const [{ from, to }] = alike;
    const checks = new Set(alike.map(({ check }) => check));
    const had = new Set<string>();
    for await (const results of readResults(typedTopic, to, {}))
      for (const one of results) had.add(resultKey(one));
    for await (const results of readResults(typedTopic, from, { definition: to })) {
      const copies = results
        .filter(({ check }) => checks.has(subjectId(checkRef(check))))
        .map((one) => ({ ...one, definition: to, mayBeStored: true }))
        .filter((one) => !had.has(resultKey(one)));
      await publishResults(typedTopic, copies);
    }
  }
}

export function resultKey({ definition, check, run }: ResultRecord): string {
  return `${definition}/${codeOf(check)}/${run}`;
}

/** The records that take the place of those which the removals name. */
export function withdrawalsOf(
  results: readonly ResultRecord[],
  removals: readonly Removal[],
  cause: Cause,
): ResultRecord[] {
  const runsByCheck = new Map(removals.map(({ ref, runs }) => [refKey(ref), new Set(runs)]));
  return results
    .filter(({ check, run }) => runsByCheck.get(refKey(checkRef(check)))?.has(run))
    .map((result) => ({ ...result, causes: [cause], isWithdrawn: true }));
}
