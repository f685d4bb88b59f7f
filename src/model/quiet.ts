/**
 * Which statements can be seen again without any change to what their subject means, or to what follows
 * from it for others. Merge then needs only their times, and not the subject. Where in doubt, none can.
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

/** It still holds after any sightings that it allows. */
export interface Quiet {
  hashes: string[];
  /** The runs of the other lineage statements. Seen in one of these, lineage would be paired with them. */
  otherRuns?: string[];
}

/** With any other kind, times have a meaning of their own. */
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
  // A path that holds a table passes its times on to that.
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

/** Those that agree with every description that is as new, and that they could so overtake. */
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

/** The only statement, or else one that is a whole run by itself and has completed since all others were seen. */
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
