/**
 * A replay of the source topics can find that today's rules no longer produce a statement. Taking a statement back is
 * the only change that a join cannot express. So it gives the subject a new revision, which replaces all states of
 * earlier revisions.
 */
import { distinct, groupBy } from './collections.js';
import { columnsEverOf } from './describe.js';
import {
  type Content,
  lastSeen,
  lastSeenOf,
  ofKind,
  type Retraction,
  type Statement,
  statement,
} from './statement.js';
import type { EventTime } from './time.js';

/**
 * The kinds that a replay never takes back. Results are taken back in their own topic, and old targets are needed to
 * find an action's old flows. Inherited tags come from no event, and are worked out again when the replay closes.
 */
const KEPT: Content['kind'][] = ['check', 'inherited', 'result', 'rebuilt', 'succession', 'target'];

export function revisionOf(statements: readonly Statement[]): EventTime {
  return lastSeenOf(statements, 'rebuilt');
}

/** Combines two states of one subject. If their revisions differ, only the statements of the later one count. */
export function ofLatestRevision(a: readonly Statement[], b: readonly Statement[]): Statement[] {
  const [first, second] = [revisionOf(a), revisionOf(b)];
  return first === second ? [...a, ...b] : [...(first > second ? a : b)];
}

/**
 * The statements that turn `stored`, which is all that one definition has said of a subject, into `rebuilt`. Each
 * retraction is limited to the times in `stored`, so events that arrive during the replay stay.
 */
export function correction(
  definition: string,
  stored: readonly Statement[],
  rebuilt: readonly Statement[],
  revision: EventTime,
  further: readonly Retraction[] = [],
): Statement[] {
  const lookOf = ({ hash, seen }: Statement): string =>
    JSON.stringify([
      hash,
      seen.map(({ at, run, completed, job, parent, days }) => [at, run, completed, job, parent, days]),
    ]);
  const [had, has] = [new Set(stored.map(lookOf)), new Set(rebuilt.map(lookOf))];
  const outdated = stored.filter((one) => !KEPT.includes(one.content.kind) && !has.has(lookOf(one)));
  if (outdated.length === 0) return rebuilt.filter((one) => !had.has(lookOf(one)));

  const remaining = new Set(columnsEverOf(rebuilt).map((name) => name.toLowerCase()));
  const columns = distinct(columnsEverOf(stored).filter((name) => !remaining.has(name.toLowerCase())));
  const retracts = outdated.map((one) => ({
    hash: one.hash,
    until: one.seen.length > 0 ? lastSeen(one) : 0,
  }));
  return [
    statement(
      { kind: 'rebuilt', definition, columns, retracts: [...retracts, ...further] },
      { at: revision },
    ),
    ...rebuilt,
  ];
}

/**
 * Adds the arrived statements to the earlier ones, and applies any retractions among them. Applying the same arrivals
 * twice gives the same result.
 */
export function withArrivals(earlier: readonly Statement[], arrived: readonly Statement[]): Statement[] {
  const corrections = ofKind(arrived, 'rebuilt');
  if (corrections.length === 0) return [...earlier, ...arrived];
  return [
    ...withoutRetracted(
      earlier,
      corrections.flatMap(({ content }) => content.retracts ?? []),
    ),
    ...arrived.filter(({ content }) => content.kind !== 'rebuilt'),
    ...corrections.map(({ content: { kind, definition, columns }, seen }) =>
      statement({ kind, definition, columns }, ...seen),
    ),
  ];
}

export function withoutRetracted(
  statements: readonly Statement[],
  retractions: readonly Retraction[],
): Statement[] {
  const byHash = groupBy(retractions, ({ hash }) => hash);
  return statements.flatMap((one) => {
    const own = byHash.get(one.hash);
    if (!own) return one;
    const until = new Map(own.map((retraction) => [retraction.job, retraction.until]));
    const seen = one.seen.filter(
      ({ at, job }) => at > Math.max(until.get(undefined) ?? -Infinity, until.get(job) ?? -Infinity),
    );
    return seen.length > 0 ? { ...one, seen } : [];
  });
}
