/**
 * Finds the statements for which a new sighting changes only timestamps: not the subject's content, and nothing that
 * follows for other subjects. For those, merge updates the times without loading the subject. A doubtful statement is
 * left out, which costs only speed.
 */
import { failingSince } from './activity.js';
import { greatest } from './collections.js';
import { describe } from './describe.js';
import { edgesOf } from './edges.js';
import { Failures } from './failures.js';
import { listingsOf } from './listings.js';
import { Moves } from './links.js';
import { DESCRIPTIONS_REMEMBERED } from './old-descriptions.js';
import { refKey, subjectId } from './ref.js';
import { lineageInForce } from './runs-in-force.js';
import { newestFirst } from './sightings.js';
import { isOnlyOfFailedRuns } from './standing.js';
import {
  type Content,
  type ContentOf,
  lastSeen,
  ofKind,
  oldestFirst,
  type Sighting,
  type Statement,
} from './statement.js';
import { definitionsOf, saidBy, type Subject } from './subject.js';

/**
 * The statements for which a new sighting changes only timestamps. Such sightings keep this list valid. Any other fact
 * about the subject makes it out of date.
 */
export interface Quiet {
  hashes: string[];
  /** Failed runs, and those of the other lineage statements. A sighting in one of them can mean more. */
  otherRuns?: string[];
  /** The runs whose completion the subject's past must record. */
  openRuns?: string[];
}

/** A subject that has any other kind, such as a drop or a result, can change merely because a time moves. */
const PLAIN_KINDS: Content['kind'][] = [
  'description',
  'lineage',
  'usage',
  'reads',
  'target',
  'link',
  'activity',
  'failure',
  'removed',
  'rebuilt',
  'succession',
  'inherited',
];
const MOST_OTHER_RUNS = 256;
const MOST_PAIRS_COMPARED = 10_000;

export function quietOf(subject: Subject): Quiet {
  const { ref, statements } = subject;
  // A path that holds a table passes its times on to the table, so it always needs a full merge.
  const isPlain = statements.every(
    ({ content }) =>
      PLAIN_KINDS.includes(content.kind) &&
      !(content.kind === 'link' && refKey(content.path) === refKey(ref)),
  );
  const ofEach = definitionsOf(subject).map((definition) => saidBy(subject, [definition]));
  const isFailing = (some: Statement[]): boolean =>
    isOnlyOfFailedRuns(some) || failingSince({ ref, statements: some }) !== undefined;
  if (!isPlain || ofEach.some(isFailing)) return { hashes: [] };
  // A reader may see one definition alone.
  const ofOne = ofEach.length > 1 ? new Set(ofEach.flatMap(quietDescriptions)) : undefined;
  const descriptions = quietDescriptions(statements).filter((hash) => ofOne?.has(hash) ?? true);
  if (descriptions.length === 0) return { hashes: [] };

  const lineage = quietLineage(subject);
  const failedRuns = ofKind(statements, 'failure')
    .flatMap(({ seen }) => seen)
    .sort(newestFirst)
    .slice(0, MOST_OTHER_RUNS);
  const otherRuns = [...(lineage.otherRuns ?? []), ...failedRuns.flatMap(({ run }) => run ?? [])];
  return {
    hashes: [...descriptions, ...lineage.hashes, ...ofKind(statements, 'activity').map(({ hash }) => hash)],
    otherRuns: otherRuns.length > 0 ? otherRuns : undefined,
    openRuns: subject.past?.openRuns,
  };
}

export function allows(
  { hashes, otherRuns, openRuns }: Quiet,
  hash: string,
  seen: readonly Sighting[],
): boolean {
  if (openRuns && seen.some(({ run, completed }) => run && completed && openRuns.includes(run))) return false;
  return hashes.includes(hash) && !(otherRuns && seen.some(({ run }) => run && otherRuns.includes(run)));
}

/**
 * Seeing a description again moves it ahead of the newer ones. That changes nothing if it agrees with all of them, and
 * if it lists the columns that the table has, as all that lists them now does.
 */
function quietDescriptions(statements: readonly Statement[]): string[] {
  const failures = new Failures(statements);
  const descriptions = ofKind(statements, 'description');
  const lastGood = (one: Statement): number => lastSeen({ ...one, seen: failures.without(one) });
  const columns = describe(statements)?.columns.map(({ name }) => name.toLowerCase()) ?? [];
  const current = JSON.stringify(columns);
  const listsAll = ({ content: { attributes } }: (typeof descriptions)[number]): boolean =>
    !attributes.columns ||
    JSON.stringify(attributes.columns.map(({ name }) => name.toLowerCase())) === current;

  const { schemas } = listingsOf(statements);
  const counting = new Set(schemas.map(({ hash }) => hash));
  if (!descriptions.every((one) => !counting.has(one.hash) || listsAll(one))) return [];

  const naming = ofKind(statements, 'usage').filter(
    ({ content }) => !content.addsNoColumns && content.columns.length > 0,
  );
  const quietUsage = naming.filter(
    ({ content }) =>
      !content.replaces && content.columns.every((name) => columns.includes(name.toLowerCase())),
  );
  return [
    ...oldestFirst(descriptions)
      .slice(-DESCRIPTIONS_REMEMBERED)
      .filter((one) => listsAll(one) && (!one.content.attributes.columns || schemas.length > 0))
      .filter((one) =>
        descriptions.every((other) => lastSeen(other) < lastGood(one) || agree(one.content, other.content)),
      ),
    ...quietUsage,
  ].map(({ hash }) => hash);
}

function agree(
  { attributes: a }: ContentOf<'description'>,
  { attributes: b }: ContentOf<'description'>,
): boolean {
  if (a === b) return true;
  if (a.columns && b.columns && a.columnsArePartial !== b.columnsArePartial) return false;
  return (Object.keys(a) as (keyof typeof a)[]).every(
    (key) =>
      a[key] === undefined || b[key] === undefined || JSON.stringify(a[key]) === JSON.stringify(b[key]),
  );
}

/**
 * A lineage statement qualifies if it is the only one. So does the newest, if it has both inputs and outputs, its run
 * completed after all the others were last seen, and nothing of the others is left to become outdated.
 */
function quietLineage(subject: Subject): Quiet {
  const { ref, statements } = subject;
  const lineage = ofKind(statements, 'lineage');
  const [newest, ...others] = oldestFirst(lineage).reverse();
  if (!newest) return { hashes: [] };
  if (others.length === 0) return { hashes: [newest.hash] };

  const otherRuns = [...new Set(others.flatMap(({ seen }) => seen.flatMap(({ run }) => run ?? [])))];
  const good = new Failures(statements, subjectId(ref)).without(newest);
  const completedAt = greatest(good.filter(({ completed }) => completed).map(({ at }) => at));
  const quiet = { hashes: [newest.hash], otherRuns };
  const standsAlone =
    newest.content.inputs.length > 0 &&
    newest.content.outputs.length > 0 &&
    others.every((one) => lastSeen(one) < completedAt) &&
    otherRuns.length <= MOST_OTHER_RUNS &&
    allows(quiet, newest.hash, newest.seen) &&
    !lineage.some(withdraws) &&
    statesAllThatCounts(subject, newest);
  return standsAlone ? quiet : { hashes: [] };
}

/** Older lineage may still count. If it adds no edge, nothing changes when it stops counting. */
function statesAllThatCounts(subject: Subject, newest: Statement<ContentOf<'lineage'>>): boolean {
  const { ref } = subject;
  const inForce = lineageInForce(
    ref,
    saidBy(subject, [newest.content.definition]),
    new Moves(subject),
    'AUTO',
  );
  const stated = inForce.runs.flat();
  const own = stated.filter(({ statement }) => statement === newest);
  if (own.length === stated.length) return true;
  const pairs =
    stated.reduce((sum, { inputs }) => sum + inputs.length, 0) *
    stated.reduce((sum, { outputs }) => sum + outputs.length, 0);
  if (pairs > MOST_PAIRS_COMPARED) return false;
  return [true, false].every((processLayer) => {
    const [all, alone] = [inForce, { ...inForce, runs: [own] }].map((lineage) =>
      JSON.stringify(
        edgesOf(ref, lineage, { processLayer, includeIndirect: true }).map(({ from, to, columns }) => [
          from,
          to,
          columns,
        ]),
      ),
    );
    return all === alone;
  });
}

function withdraws({ content }: Statement<ContentOf<'lineage'>>): boolean {
  return content.withdrawsExplicit ?? content.outputs.some(({ withdrawsSources }) => withdrawsSources);
}
