/**
 * Finds the statements for which a new sighting changes only timestamps: not the subject's content, and nothing that
 * follows for other subjects. For those, merge updates the times without loading the subject. A doubtful statement is
 * left out, which costs only speed.
 */
import { greatest } from './collections.js';
import { refKey } from './ref.js';
import {
  type Content,
  type ContentOf,
  lastSeen,
  ofKind,
  oldestFirst,
  type Sighting,
  type Statement,
} from './statement.js';
import { DESCRIPTIONS_REMEMBERED, type Subject } from './subject.js';

/**
 * The statements for which a new sighting changes only timestamps. Such sightings keep this list valid. Any other fact
 * about the subject makes it out of date.
 */
export interface Quiet {
  hashes: string[];
  /** The runs of the other lineage statements. A sighting in one of them would add to that run's lineage. */
  otherRuns?: string[];
}

/** A subject that has any other kind, such as a drop or a result, can change merely because a time moves. */
const PLAIN_KINDS: Content['kind'][] = [
  'description',
  'lineage',
  'usage',
  'target',
  'link',
  'removed',
  'rebuilt',
  'succession',
];
const MOST_OTHER_RUNS = 256;

export function quietOf({ ref, statements }: Subject): Quiet {
  // A path that holds a table passes its times on to the table, so it always needs a full merge.
  const isPlain = statements.every(
    ({ content }) =>
      PLAIN_KINDS.includes(content.kind) &&
      !(content.kind === 'link' && refKey(content.path) === refKey(ref)),
  );
  const descriptions = isPlain ? quietDescriptions(ofKind(statements, 'description')) : [];
  if (descriptions.length === 0) return { hashes: [] };
  const { hashes, otherRuns } = quietLineage(ofKind(statements, 'lineage'));
  return { hashes: [...descriptions, ...hashes], otherRuns };
}

export function allows({ hashes, otherRuns }: Quiet, hash: string, seen: readonly Sighting[]): boolean {
  return hashes.includes(hash) && !(otherRuns && seen.some(({ run }) => run && otherRuns.includes(run)));
}

/** Seeing a description again moves it ahead of the newer ones. That changes nothing if it agrees with all of them. */
function quietDescriptions(descriptions: Statement<ContentOf<'description'>>[]): string[] {
  return oldestFirst(descriptions)
    .slice(-DESCRIPTIONS_REMEMBERED)
    .filter((one) =>
      descriptions.every((other) => lastSeen(other) < lastSeen(one) || agree(one.content, other.content)),
    )
    .map(({ hash }) => hash);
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
 * A lineage statement qualifies if it is the only one. So does the newest, if it has both inputs and outputs and its
 * run completed after all the others were last seen.
 */
function quietLineage(lineage: Statement<ContentOf<'lineage'>>[]): Quiet {
  const [newest, ...others] = oldestFirst(lineage).reverse();
  if (!newest) return { hashes: [] };
  if (others.length === 0) return { hashes: [newest.hash] };

  const otherRuns = [...new Set(others.flatMap(({ seen }) => seen.flatMap(({ run }) => run ?? [])))];
  const completedAt = greatest(newest.seen.filter(({ completed }) => completed).map(({ at }) => at));
  const quiet = { hashes: [newest.hash], otherRuns };
  const standsAlone =
    newest.content.inputs.length > 0 &&
    newest.content.outputs.length > 0 &&
    others.every((one) => lastSeen(one) < completedAt) &&
    otherRuns.length <= MOST_OTHER_RUNS &&
    allows(quiet, newest.hash, newest.seen) &&
    !lineage.some(withdraws);
  return standsAlone ? quiet : { hashes: [] };
}

function withdraws({ content }: Statement<ContentOf<'lineage'>>): boolean {
  return content.withdrawsExplicit ?? content.outputs.some(({ withdrawsSources }) => withdrawsSources);
}
