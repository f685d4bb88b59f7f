/** Keeps a subject's past up to date, and within its bounds. */
import { distinct, greatest, groupBy, sortBy } from '../collections.js';
import { viaOf } from '../links.js';
import { type Past, statementsOfPast, storedStatements } from '../past.js';
import { type Content, lastSeen, ofKind, type Statement } from '../statement.js';
import type { Subject } from '../subject.js';
import type { EventTime } from '../time.js';
import { areOfFirstRuns, firstRunsIn, repeatFirstRuns } from './first-runs.js';
import { makesHistory, statementsIn, type Step, stepsOf } from './steps.js';
import { type Role, turningPoints } from './turning-points.js';

/** A table or job remembers this many of the times at which something else began to be stated of it. */
export const TURNS_REMEMBERED = 30;
/** It remembers fewer once they hold this many columns and edges that the subject itself has forgotten. */
const MOST_WEIGHT = 20_000;
/** A sighting takes about as much room as this many columns. */
const SIGHTING_WEIGHT = 4;

type Arrival = Pick<Subject, 'statements' | 'past'>;

/**
 * Gives `after`, which is the join of `before` and the arrivals, with its past. If the past has not changed, it is the
 * same object as that of `before`.
 */
export function withPast(after: Subject, before: Subject | undefined, arrivals: readonly Arrival[]): Subject {
  if (after.ref.type === 'check') return after;
  const past = nextPast(after, before, arrivals);
  const isSame =
    before?.past && (before.past === past || JSON.stringify(before.past) === JSON.stringify(past));
  return { ...after, past: isSame ? before.past : past };
}

function nextPast(after: Subject, before: Subject | undefined, arrivals: readonly Arrival[]): Past {
  const { ref } = after;
  const arrived = arrivals.flatMap(({ statements }) => statements);
  const known = [...(before?.statements ?? []), ...arrived];
  const earlier = statementsOfPast(before?.past, known);
  const corrected = correctedDefinitions(before, arrived);
  const witnessed = corrected.length > 0 || !before ? [] : [...earlier, ...before.statements];
  const forgottenUntil = greatest([
    before ? forgottenUntilOf(before) : -Infinity,
    ...arrivals.flatMap(({ past }) => (past ? lostUntil(past, witnessed) : [])),
    // A definition that takes over from another inherits its statements, and not its past.
    ofKind(arrived, 'succession').length > 0 ? greatest(arrived.map(lastSeen)) : -Infinity,
  ]);
  if (!arrivals.some(({ past }) => past)) {
    const all = [...earlier, ...known];
    if (forgottenUntil === -Infinity && areOfFirstRuns(ref, all))
      return { statements: storedStatements(firstRunsIn(ref, all), after.statements) };
    const hasSameStatements = before?.statements.length === after.statements.length;
    if (before?.past && hasSameStatements && repeatFirstRuns(ref, arrived, earlier)) return before.past;
  }

  const stands = ({ content }: Statement): boolean => !corrected.includes(content.definition);
  const recorded = [
    ...earlier.filter(stands),
    ...arrivals.flatMap(({ past }) => statementsOfPast(past, known)),
  ];
  const statements = corrected.length > 0 ? [...after.statements, ...known.filter(stands)] : known;
  return pastOf(after, stepsOf({ ref, statements }, recorded), forgottenUntil);
}

/** What an arriving past has forgotten is lost, unless the subject was told the same sort of thing at the time. */
function lostUntil(
  { statements, forgottenUntil = -Infinity }: Past,
  witnessed: readonly Statement[],
): EventTime {
  if (forgottenUntil === -Infinity) return -Infinity;
  const isOfOtherName = statements.some(({ content }) => content && 'via' in content && content.via);
  const times = witnessed
    .filter((one) => ['description', 'lineage'].includes(one.content.kind) && (!isOfOtherName || viaOf(one)))
    .flatMap(({ seen }) => seen.map(({ at }) => at));
  const isWitnessed = times.some((at) => at <= forgottenUntil) && times.some((at) => at >= forgottenUntil);
  return isWitnessed ? -Infinity : forgottenUntil;
}

/**
 * The past of a fact that was joined from several events. It needs none if the join has forgotten no turning point.
 * `failures` come from `ManyFailures`. They travel with the fact, and are not stored.
 */
export function pastOfFact(
  joined: Subject,
  statements: Statement[],
  failures: Statement[],
): Past | undefined {
  if (statements.length === joined.statements.length && failures.length === 0) return undefined;
  const past = nextPast(joined, undefined, [{ statements }, ...toldOf(failures)]);
  if (failures.length > 0) return { ...past, statements: [...past.statements, ...failures] };
  const isHeld = past.forgottenUntil === undefined && holdsAll(joined.statements, past, -Infinity);
  return isHeld ? undefined : past;
}

/** Failures as an arrival that bears only on the past. */
export function toldOf(failures: Statement[]): Arrival[] {
  return failures.length > 0 ? [{ statements: [], past: { statements: failures } }] : [];
}

/** Whether the subject's own past has every sighting of another, apart from those that it has left behind. */
export function holdsPast(subject: Subject, other: Past): boolean {
  return holdsAll(subject.past?.statements ?? [], other, forgottenUntilOf(subject));
}

function holdsAll(holder: Past['statements'], { statements }: Past, after: EventTime): boolean {
  const times = new Map(holder.map(({ hash, seen }) => [hash, new Set(seen.map(({ at }) => at))]));
  return statements.every(({ hash, seen }) =>
    seen.every(({ at }) => at <= after || times.get(hash)?.has(at)),
  );
}

/** An earlier release kept no past. What it stored cannot tell when anything changed. */
export function forgottenUntilOf({ ref, statements, past }: Subject): EventTime {
  if (past) return past.forgottenUntil ?? -Infinity;
  return greatest(statements.filter(({ content }) => makesHistory(ref, content)).map(lastSeen));
}

/**
 * The definitions of which a replay takes back a schema or lineage. Their past was made under other rules, so it would
 * show the change of rules as a change of the table. The replay brings a past of its own.
 */
function correctedDefinitions(before: Subject | undefined, arrived: readonly Statement[]): string[] {
  return ofKind(arrived, 'rebuilt').flatMap(({ content: { definition, retracts = [] } }) => {
    const hashes = new Set(retracts.flatMap(({ hash, job }) => (job ? [] : hash)));
    const isCorrected = before?.statements.some(
      ({ hash, content: { kind } }) => hashes.has(hash) && (kind === 'description' || kind === 'lineage'),
    );
    return isCorrected ? definition : [];
  });
}

function pastOf(subject: Subject, steps: readonly Step[], forgottenBefore: EventTime): Past {
  const roles = turningPoints(steps);
  const points = steps.filter((step) => roles.has(step));
  const live = liveSeries(subject, steps);
  const until = Math.max(forgottenBefore, boundOf(subject, points, roles, live));

  // The last step of each series up to the bound tells what the first change after it was a change from.
  const kept = [...groupBy(points, ({ series }) => series)].flatMap(([series, own]) => {
    const recent = own.filter(({ at }) => at > until);
    const old = own.filter(({ at }) => at <= until);
    const base = old.findLast(({ isFinished }) => isFinished) ?? old.at(-1);
    return base && (recent.length > 0 || live.has(series)) ? [base, ...recent] : recent;
  });
  const statements = sortBy(statementsIn(points.filter(isAmong(kept))), ({ hash }) => hash);
  const openRuns = distinct(
    kept
      .filter((step) => !step.isFinished && roles.get(step) === 'turn')
      .flatMap(({ seen }) => seen.flatMap(({ sighting }) => sighting.run ?? [])),
  );
  return {
    statements: storedStatements(statements, subject.statements),
    forgottenUntil: until > -Infinity ? until : undefined,
    openRuns: openRuns.length > 0 ? openRuns : undefined,
  };
}

function isAmong<T>(items: readonly T[]): (item: T) => boolean {
  const set = new Set(items);
  return (item) => set.has(item);
}

/** The series of the jobs that the subject still has. The join bounds their number. */
function liveSeries({ statements }: Subject, steps: readonly Step[]): Set<string> {
  const jobs = new Set(statements.flatMap(({ seen }) => seen.map(({ job }) => job)));
  const hashes = new Set(statements.map(({ hash }) => hash));
  const isLive = ({ job, seen }: Step): boolean =>
    job === undefined ||
    jobs.has(job) ||
    seen.some(({ statement }) => statement.content.kind === 'usage' && hashes.has(statement.hash));
  return new Set(steps.filter(isLive).map(({ series }) => series));
}

/** The time of the newest turn for which there is no room, or minus infinity. A table's new readers take none. */
function boundOf(
  { statements }: Subject,
  points: readonly Step[],
  roles: ReadonlyMap<Step, Role>,
  live: ReadonlySet<string>,
): EventTime {
  const weighed = new Set(statements.map(({ hash }) => hash));
  const turns = new Set<EventTime>();
  let weight = 0;
  for (const step of points.toReversed()) {
    const role = roles.get(step);
    if (role === 'first' && live.has(step.series)) continue;
    if (role !== 'witness') turns.add(step.at);
    if (turns.size > TURNS_REMEMBERED || weight > MOST_WEIGHT) return step.at;
    for (const { statement } of step.seen) {
      weight += SIGHTING_WEIGHT + (weighed.has(statement.hash) ? 0 : weightOf(statement.content));
      weighed.add(statement.hash);
    }
  }
  return -Infinity;
}

function weightOf(content: Content): number {
  if (content.kind === 'description') return content.attributes.columns?.length ?? 0;
  if (content.kind === 'usage') return content.columns.length;
  if (content.kind !== 'lineage') return 0;
  const sources = content.outputs.flatMap((output) => output.sources ?? []);
  return sources.reduce(
    (sum, { columns }) => sum + columns.length,
    content.inputs.length + content.outputs.length,
  );
}
