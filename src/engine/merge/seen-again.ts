/** The short way through merge, for the subjects of which a batch says only that they were seen again. */
import type { Received } from '../../clients/kafka/typed-topic.js';
import { getOrAdd } from '../../model/collections.js';
import { allows } from '../../model/quiet.js';
import { holdsSourceCode } from '../../model/source-code.js';
import type { Times } from '../catalog/cache.js';
import { withSeen } from '../catalog/times-text.js';
import { isAwaited, type Outcomes } from '../outcomes.js';
import type { FactsRecord } from '../records.js';

/**
 * Moves the times of the quiet subjects on, in place. Gives those that have moved, and the records
 * without the facts about any quiet subject.
 */
export function takeSeenAgain<T extends Times>(
  received: readonly Received<FactsRecord>[],
  known: ReadonlyMap<string, T>,
  outcomes: Outcomes,
): { moved: Map<string, T>; rest: Received<FactsRecord>[] } {
  const loud = loudSubjects(received, known);
  const moved = new Map<string, T>();
  const unchanged = new Map<string | undefined, Set<T>>();
  const rest = received.map(({ record, value: { cause, facts } }) => {
    const counted = getOrAdd(unchanged, cause.definition, () => new Set<T>());
    for (const { subject, statements } of facts) {
      const times = loud.has(subject) ? undefined : known.get(subject);
      if (!times) continue;
      counted.add(times);
      times.seen = statements.reduce(withSeen, times.seen);
      if (statements.some(({ seen }) => seen.length > 0)) moved.set(subject, times);
    }
    return { record, value: { cause, facts: facts.filter(({ subject }) => loud.has(subject)) } };
  });
  for (const [definition, { size }] of unchanged)
    if (size > 0) outcomes.count([{ definition }], 'entities', 'unchanged', size);
  return { moved, rest };
}

function loudSubjects(
  received: readonly Received<FactsRecord>[],
  known: ReadonlyMap<string, Times>,
): Set<string> {
  const loud = new Set<string>();
  for (const { value } of received) {
    for (const { subject, statements } of value.facts) {
      const quiet = isAwaited(value.cause) ? undefined : known.get(subject)?.quiet;
      if (
        !quiet?.hashes.length ||
        !statements.every(({ hash, seen, content }) => !holdsSourceCode(content) && allows(quiet, hash, seen))
      )
        loud.add(subject);
    }
  }
  return loud;
}
