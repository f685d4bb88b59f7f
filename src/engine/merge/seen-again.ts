/** The fast path through merge, for the subjects of which a batch says only that they were seen again. */
import type { Received } from '../../clients/kafka/typed-topic.js';
import { getOrAdd } from '../../model/collections.js';
import { allows, NOTHING_QUIET, type Quiet, quietOf } from '../../model/quiet/quiet.js';
import { holdsSourceCode } from '../../model/source-code.js';
import type { Times } from '../catalog/cache.js';
import { type Seen, withSeen } from '../catalog/times-text.js';
import type { FactWriter, Known, Repetition, Update } from '../facts.js';
import { isAwaited, type Outcomes } from '../outcomes.js';
import type { FactsRecord } from '../records.js';
import { factsForOthers } from './follow-ups.js';

type Writer = Pick<FactWriter, 'offsetOf' | 'partitionOf'>;

interface Taken<T> {
  /** The subjects whose times have moved. */
  moved: Map<string, T>;
  /** By definition: the sightings that paths pass on to their tables and users. */
  passedOn: Map<string | undefined, Repetition[]>;
  /** The records without the facts that have been taken. */
  rest: Received<FactsRecord>[];
}

/** What a batch says of one subject, by the definition that said it. */
type Arrivals = Map<string | undefined, Seen>;

/** Many subjects are never seen again, or only by crawls, so nothing is worked out until the stream has repeated one. */
export function quietAfter({ id, subject, causes }: Update, before: ReadonlyMap<string, Known>): Quiet {
  return before.has(id) && !causes.some(isAwaited)
    ? quietOf(subject, factsForOthers(subject))
    : NOTHING_QUIET;
}

/** Takes the subjects whose sightings are all quiet, and moves their times on, in place. */
export function takeSeenAgain<T extends Times>(
  received: readonly Received<FactsRecord>[],
  known: ReadonlyMap<string, T>,
  writer: Writer,
  outcomes: Outcomes,
): Taken<T> {
  const { arrivals, loud } = sortOut(received, known);
  const taken: Taken<T> = { moved: new Map(), passedOn: new Map(), rest: [] };
  const unchanged = new Map<string | undefined, number>();
  for (const [id, byDefinition] of arrivals) {
    const times = known.get(id);
    if (!times || loud.has(id)) continue;
    const relayed = relay(times, byDefinition, writer);
    if (!relayed) {
      loud.add(id);
      continue;
    }
    for (const [definition, repetition] of relayed)
      getOrAdd(taken.passedOn, definition, () => []).push(repetition);
    for (const [definition, seen] of byDefinition) {
      if (times.quiet.isDescribed) unchanged.set(definition, (unchanged.get(definition) ?? 0) + 1);
      if (seen.length === 0) continue;
      times.seen = withSeen(times.seen, seen);
      taken.moved.set(id, times);
    }
  }
  for (const [definition, count] of unchanged)
    outcomes.count([{ definition }], 'entities', 'unchanged', count);
  taken.rest = received.map(({ record, value: { cause, facts } }) => ({
    record,
    value: { cause, facts: facts.filter(({ subject }) => loud.has(subject)) },
  }));
  return taken;
}

/** A subject is loud if any of its facts is not quiet. */
function sortOut(
  received: readonly Received<FactsRecord>[],
  known: ReadonlyMap<string, Times>,
): { arrivals: Map<string, Arrivals>; loud: Set<string> } {
  const arrivals = new Map<string, Arrivals>();
  const loud = new Set<string>();
  for (const { value } of received) {
    const { cause, facts } = value;
    for (const { subject, statements, past } of facts) {
      const quiet = isAwaited(cause) || past ? undefined : known.get(subject)?.quiet;
      const isQuiet =
        quiet?.patterns &&
        statements.every(({ hash, seen, content }) => !holdsSourceCode(content) && allows(quiet, hash, seen));
      if (!isQuiet) {
        loud.add(subject);
        continue;
      }
      const byDefinition = getOrAdd(arrivals, subject, (): Arrivals => new Map());
      const gathered = getOrAdd(byDefinition, cause.definition, () => []);
      for (const { hash, seen } of statements) {
        const same = gathered.find((one) => one.hash === hash);
        if (same) for (const sighting of seen) same.seen.push(sighting);
        else if (seen.length > 0) gathered.push({ hash, seen: [...seen] });
      }
    }
  }
  return { arrivals, loud };
}

/** What the subject passes on. Gives nothing if some content has to be sent anew, which only a full merge can do. */
function relay(
  { quiet: { relays = [] } }: Times,
  arrivals: Arrivals,
  writer: Writer,
): [definition: string | undefined, repetition: Repetition][] | undefined {
  const relayed: [string | undefined, Repetition][] = [];
  for (const [ownHash, subject, hash] of relays) {
    for (const [definition, gathered] of arrivals) {
      const seen = gathered.find((one) => one.hash === ownHash)?.seen;
      if (!seen) continue;
      const contentAt = writer.offsetOf(subject, hash);
      if (contentAt === undefined) return undefined;
      const fact = { subject, statements: [{ hash, seen, contentAt }] };
      relayed.push([definition, { fact, partition: writer.partitionOf(subject), hasEnds: false }]);
    }
  }
  return relayed;
}
