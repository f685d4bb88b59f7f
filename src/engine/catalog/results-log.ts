/** The `results` topic: compacted, with one record for each check and run. */
import type { TypedTopic } from '../../clients/kafka/typed-topic.js';
import { groupBy } from '../../model/collections.js';
import { refKey, subjectId } from '../../model/ref.js';
import { Removal } from '../../model/removal.js';
import { checkRef, codeOf, suiteCodeOf } from '../../model/results.js';
import { SpillMap } from '../../runtime/spill-map.js';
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

/** A batch ends with the first check that takes it past this size. */
const RESULTS_PER_BATCH = 10_000;

/** Yields a definition's results in batches, put down to a new cause. All results of a check are in one batch. */
export async function* readResults(
  typedTopic: TypedTopic<ResultRecord>,
  definition: string,
  cause: Cause,
): AsyncGenerator<ResultRecord[]> {
  for (const { partition, start, end } of await typedTopic.topic.extents()) {
    const byCheck = new SpillMap<ResultRecord>();
    const codes = new Set<string>();
    try {
      for await (const { value } of typedTopic.read(partition, start, end)) {
        if (value.definition !== definition) continue;
        const code = codeOf(value.check);
        codes.add(code);
        byCheck.add(code, { ...value, causes: [cause] });
      }
      let batch: ResultRecord[] = [];
      for (const code of codes) {
        for (const result of standingResults(byCheck.all(code))) batch.push(result);
        if (batch.length < RESULTS_PER_BATCH) continue;
        yield batch;
        batch = [];
      }
      if (batch.length > 0) yield batch;
    } finally {
      byCheck.clear();
    }
  }
}

/** The order is kept, as the last record of a check has its latest description. */
function standingResults(ofCheck: readonly ResultRecord[]): Iterable<ResultRecord> {
  const byRun = new Map<string, ResultRecord>();
  for (const result of ofCheck) {
    byRun.delete(result.run);
    if (!result.isWithdrawn) byRun.set(result.run, result);
  }
  return byRun.values();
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
