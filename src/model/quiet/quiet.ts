/**
 * A sighting is quiet if it changes only timestamps, and nothing that a reader sees of the subject's content. Merge takes
 * quiet sightings without loading the subject.
 *
 * The rule is that a job repeats itself: it has been seen with the statement before, the statement contradicts nothing
 * newer, and it replaces nothing that still shows. A doubtful sighting is not quiet, which costs only speed.
 */
import { failingSince } from '../activity.js';
import { greatest } from '../collections.js';
import { Failures } from '../failures.js';
import { statementsAbout } from '../links.js';
import { refKey, subjectId } from '../ref.js';
import { forgottenSpan } from '../sightings.js';
import { lastSeen, ofKind, type Sighting, type Statement } from '../statement.js';
import { definitionsOf, type Subject } from '../subject.js';
import type { EventTime } from '../time.js';
import { uncontradicted } from './attributes.js';
import { QuietColumns } from './columns.js';
import { quietLineage } from './lineage.js';

/**
 * Says which sightings of one subject are quiet. Any number of those, in any order, leave it valid. Any other fact about
 * the subject makes it out of date. The lists are texts, because merge keeps many of these in memory.
 */
export interface Quiet {
  /** The `patternOf` each kind of quiet sighting, and the hash of each statement that has no time. */
  patterns: string;
  /** The `endOf` each run, parent run and job for which a pattern does not hold. A false match costs only speed. */
  exceptions: string;
  /** A quiet sighting is later than `after`, and earlier than `before`. */
  after?: EventTime;
  before?: EventTime;
  /** Whether anything describes the subject, so that reports count it as an entity. */
  isDescribed?: true;
  /** Of a path: the statements whose sightings it passes on, each to a subject and under the hash that it has there. */
  relays?: Relay[];
}

type Relay = [ownHash: string, subject: string, hash: string];

export const NOTHING_QUIET: Quiet = { patterns: '', exceptions: '' };

const ANY_JOB = '*';

export function allows(quiet: Quiet, hash: string, seen: readonly Sighting[]): boolean {
  const { patterns, exceptions, after = -Infinity, before = Infinity } = quiet;
  if (seen.length === 0) return patterns.includes(hash);
  const isException = (id: string | undefined): boolean =>
    exceptions !== '' && id !== undefined && exceptions.includes(endOf(id));
  return seen.every((sighting) => {
    const { at, run, parent, job } = sighting;
    if (at <= after || at >= before || isException(run) || isException(parent)) return false;
    if (patterns.includes(patternOf(hash, sighting, job))) return true;
    return job !== undefined && patterns.includes(patternOf(hash, sighting, ANY_JOB)) && !isException(job);
  });
}

/** The pattern of a run that is under way is the beginning of the two others, so either of those allows it too. */
function patternOf(hash: string, { run, completed }: Omit<Sighting, 'at'>, job = ''): string {
  return `${hash} ${job} ${completed ? 'c' : run === undefined ? 'n' : ''}`;
}

function endOf(id: string): string {
  return `${id.slice(-4)},`;
}

/** `forOthers` are the facts that follow from the subject for others. */
export function quietOf(subject: Subject, forOthers: readonly Subject[]): Quiet {
  const { ref, statements } = subject;
  // Each sighting of a check is a result, which has to be passed on.
  if (ref.type === 'check') return NOTHING_QUIET;
  const relays = ref.type === 'job' ? [] : relaysOf(subject, forOthers);
  if (!relays) return NOTHING_QUIET;
  const readings = readingsOf(subject);
  if (readings.some((some) => failingSince({ ref, statements: some }) !== undefined)) return NOTHING_QUIET;

  const failures = new Failures(statements, ref.type === 'job' ? subjectId(ref) : undefined);
  const agreeing = uncontradicted(statements, failures);
  const lineage = quietLineage(subject);
  const columns = readings.map((some) => new QuietColumns(some));
  const after = Math.max(lastUpheavalOf(statements), lineage.after);
  const isQuiet = (one: Statement, sighting: Sighting): boolean => {
    const { kind } = one.content;
    if (kind === 'activity') return true;
    if (kind === 'lineage') return lineage.allows(one, sighting);
    if (kind === 'link') return agreeing.has(one);
    if (kind !== 'description' && kind !== 'usage') return false;
    return agreeing.has(one) && columns.every((some) => some.allows(one, sighting.job));
  };

  const patterns = new Set<string>();
  const exceptions = new Set<string>();
  const except = (...ids: (string | undefined)[]): void => {
    for (const id of ids) if (id) exceptions.add(endOf(id));
  };
  // The subject's past must record how these runs end.
  except(...(subject.past?.openRuns ?? []));
  const hasStrangers = columns.some(({ forgetsJobs }) => forgetsJobs);
  for (const one of statements) {
    const { hash, seen } = one;
    const quiet = seen.filter((some) => some.at > after && !failures.includes(some) && isQuiet(one, some));
    for (const sighting of quiet) patterns.add(patternOf(hash, sighting, sighting.job));
    if (seen.length === 0) patterns.add(hash);

    const isOpen = hasStrangers && quiet.length > 0 && columns.every((some) => some.allowsAnyReader(one));
    if (isOpen) patterns.add(patternOf(hash, { completed: true }, ANY_JOB));
    const quietJobs = new Set(quiet.map(({ job }) => job));
    for (const sighting of seen) {
      // One more event in a run that said something else, or in its parent run, could make that count again.
      if (!quietJobs.has(sighting.job) || failures.includes(sighting)) except(sighting.run, sighting.parent);
      if (hasStrangers && !isOpen && one.content.kind === 'description') except(sighting.job);
    }
  }
  // The runs under one parent count as one, so an event that names only the run has the same effect.
  for (const { run, parent } of statements.flatMap(({ seen }) => seen))
    if (parent && exceptions.has(endOf(parent))) except(run);

  const finite = (time: EventTime): EventTime | undefined => (Number.isFinite(time) ? time : undefined);
  return {
    patterns: [...patterns].join(),
    exceptions: [...exceptions].join(''),
    after: finite(after),
    before: finite(lineage.before),
    isDescribed: statements.some(({ content }) => content.kind === 'description') || undefined,
    relays: relays.length > 0 ? relays : undefined,
  };
}

/**
 * A statement that is passed on as it is keeps its list of sightings, by which it is recognized. Gives nothing if any
 * times are computed instead. Nor may a path relay what it was told of other names, because links can form a circle.
 */
function relaysOf({ ref, statements }: Subject, forOthers: readonly Subject[]): Relay[] | undefined {
  if (forOthers.length === 0) return [];
  const isOwn = ({ content }: Statement): boolean =>
    content.kind === 'link' ? refKey(content.path) === refKey(ref) : content.kind !== 'rename';
  if (!statements.every(isOwn)) return undefined;

  const bySightings = new Map(statements.map(({ hash, seen }) => [seen, hash]));
  const relays: Relay[] = [];
  for (const fact of forOthers) {
    for (const { hash, seen } of fact.statements.filter((one) => one.seen.length > 0)) {
      const ownHash = bySightings.get(seen);
      if (ownHash === undefined) return undefined;
      relays.push([ownHash, subjectId(fact.ref), hash]);
    }
  }
  return relays;
}

/** The statements that a reader may see: those of each definition, and of each pair, as in `meaningOf`. */
function readingsOf(subject: Subject): Statement[][] {
  const definitions = definitionsOf(subject);
  return definitions.flatMap((first, index) =>
    definitions.slice(index).map((second) => statementsAbout(subject, [first, second])),
  );
}

/** The last time of anything whose effect depends on whether a statement was seen before it or after it. */
function lastUpheavalOf(statements: readonly Statement[]): EventTime {
  const upheavals = statements.filter(({ content }) =>
    content.kind === 'description'
      ? content.renamed === true || content.attributes.columns === null
      : ['drop', 'rename', 'removed', 'retired'].includes(content.kind),
  );
  // Up to these times, a run is taken to have failed because of its day.
  const forgottenFailures = ofKind(statements, 'failure').flatMap(
    ({ seen }) => forgottenSpan(seen)?.until ?? [],
  );
  return greatest([...upheavals.map(lastSeen), ...forgottenFailures]);
}
