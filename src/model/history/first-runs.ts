/**
 * Most subjects have never changed, so their past is the first run of each job. These two tests spare them the search
 * for turning points.
 */
import { MOST_OF_A_KIND } from '../bounds.js';
import { groupBy, sortBy } from '../collections.js';
import { type Ref, refKey } from '../ref.js';
import { type Content, ofKind, type Sighting, type Statement } from '../statement.js';
import { makesHistory, mostTellingFirst, recorded } from './steps.js';

/** What these kinds say bears on runs that have been recorded already. */
const REVISING: Content['kind'][] = ['failure', 'rebuilt', 'succession'];

/** Whether the statements tell of only one run of each job. */
export function areOfFirstRuns(ref: Ref, statements: readonly Statement[]): boolean {
  const runs = new Map<string, string | number>();
  return statements.every(({ content, seen }) => {
    if (!makesHistory(ref, content)) return !REVISING.includes(content.kind);
    return seen.every((sighting) => {
      const job = jobOf(content, sighting);
      const run = sighting.run ?? sighting.at;
      if (!runs.has(job)) runs.set(job, run);
      return runs.get(job) === run && runs.size < MOST_OF_A_KIND;
    });
  });
}

/** Takes statements that are of first runs, and gives each once, with the one sighting of each job that counts. */
export function firstRunsIn(ref: Ref, statements: readonly Statement[]): Statement[] {
  const dated = statements.filter(({ content, seen }) => seen.length > 0 && makesHistory(ref, content));
  return sortBy(
    groupBy(dated, ({ hash }) => hash),
    ([hash]) => hash,
  ).map(([hash, copies]) => {
    const byJob = groupBy(copies.flatMap(({ seen }) => seen).sort(mostTellingFirst), ({ job }) => job);
    const seen = Array.from(byJob.values(), ([first]) => recorded(first)).sort((a, b) => a.at - b.at);
    return { hash, content: copies[0].content, seen };
  });
}

/** Whether each job has only ever stated one thing, on which the jobs agree, and the arrivals state it again later. */
export function repeatFirstRuns(
  ref: Ref,
  arrived: readonly Statement[],
  past: readonly Statement[],
): boolean {
  const firsts = new Map<string, { hash: string; sighting: Sighting }>();
  for (const { hash, content, seen } of past) {
    for (const sighting of seen) {
      const job = jobOf(content, sighting);
      if (firsts.has(job) || (sighting.run !== undefined && !sighting.completed)) return false;
      firsts.set(job, { hash, sighting });
    }
  }
  return (
    agree(past) &&
    arrived.every(({ hash, content, seen }) => {
      if (!makesHistory(ref, content)) return !REVISING.includes(content.kind);
      return seen.every((sighting) => {
        const first = firsts.get(jobOf(content, sighting));
        return first?.hash === hash && first.sighting.at < sighting.at;
      });
    })
  );
}

/** Jobs can undo each other's work by repeating themselves, unless one writes the table and the others read its columns. */
function agree(past: readonly Statement[]): boolean {
  const contents = past.map(({ content }) => content);
  if (!contents.every(({ kind }) => ['description', 'usage', 'lineage'].includes(kind))) return false;
  const [writer, ...rivals] = ofKind(past, 'description')
    .map(({ content }) => content)
    .filter(
      ({ attributes, written, replaces }) =>
        attributes.columns && (written ?? replaces ?? attributes.fromBigQuery),
    );
  if (!writer || rivals.length > 0) return !writer;
  const names = new Set(writer.attributes.columns?.map(({ name }) => name));
  return contents.every((content) =>
    content.kind === 'usage'
      ? content.columns.every((name) => names.has(name))
      : content.kind !== 'description' ||
        (content.attributes.columns ?? []).every(({ name }) => names.has(name)),
  );
}

function jobOf(content: Content, { job }: Sighting): string {
  return job ?? (content.kind === 'usage' && content.by ? refKey(content.by) : '');
}
