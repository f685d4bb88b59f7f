/**
 * A dataset has a usage statement for each job that uses it. The statements of removed jobs are dropped, or the dataset
 * would grow for ever. A job that returns sends its usage again.
 */
import { highestWithinBounds } from './bounds.js';
import { distinct, getOrAdd, groupBy } from './collections.js';
import { Failures } from './failures.js';
import { type Ref, refKey, subjectId } from './ref.js';
import { lastSeen, lastSeenOf, ofKind, type Retraction, type Statement, statement } from './statement.js';
import { definitionsOf, saidBy, type Subject } from './subject.js';
import type { EventTime } from './time.js';

/** When each removed job was removed, by its id. */
export type RemovedJobs = ReadonlyMap<string, EventTime>;

export function usersIn(statements: readonly Statement[]): Ref[] {
  return ofKind(statements, 'usage').flatMap(({ content }) => content.by ?? []);
}

/**
 * The usage statements of removed jobs, if any, and one replacement that keeps the columns they named. `traces` are what
 * else the dataset can forget of those jobs.
 */
export function usageOfRemoved(
  dataset: Subject,
  definition: string,
  removed: RemovedJobs,
): { outdated: Statement[]; replacement: Statement; traces: Retraction[] } | undefined {
  const outdated = ofKind(saidBy(dataset, [definition]), 'usage').filter((one) => {
    const removedAt = one.content.by ? removed.get(subjectId(one.content.by)) : Infinity;
    return removedAt !== undefined && lastSeen(one) <= removedAt;
  });
  if (usersIn(outdated).length === 0) return undefined;
  const named = distinct(outdated.flatMap(({ content }) => (content.addsNoColumns ? [] : content.columns)));
  const columns = distinct(highestWithinBounds(named, (name) => name));
  const gone = new Set<Statement>(outdated);
  const traces = tracesOfFormerUsers(saidBy(dataset, [definition]).filter((one) => !gone.has(one)));
  return { outdated, replacement: statement({ kind: 'usage', definition, columns }), traces };
}

/** The sightings and failures of the jobs that have no usage. A job that was the last to state a description stays. */
function tracesOfFormerUsers(statements: readonly Statement[]): Retraction[] {
  const failures = new Failures(statements);
  const descriptions = ofKind(statements, 'description');
  const needed = new Set([
    ...usersIn(statements).map(subjectId),
    ...descriptions.flatMap((one) => [
      one.seen[0]?.job,
      failures.without(one).find(({ completed }) => completed)?.job,
    ]),
    // A job that drops or renames the table need not use it.
    ...[...ofKind(statements, 'drop'), ...ofKind(statements, 'rename')].flatMap(({ seen }) =>
      seen.map(({ job }) => job),
    ),
  ]);
  return [
    ...descriptions.flatMap(({ hash, seen }) =>
      [...groupBy(seen, ({ job }) => job)].flatMap(([job, [newest]]) =>
        job && !needed.has(job) ? { hash, until: newest.at, job } : [],
      ),
    ),
    ...[...ofKind(statements, 'failure'), ...ofKind(statements, 'activity')]
      .filter(({ content }) => !needed.has(content.job))
      .map((one) => ({ hash: one.hash, until: lastSeen(one) })),
  ];
}

/**
 * The usage statements of a job that has returned after a removal. They are dated after the removal, so that
 * `usageOfRemoved` does not drop them.
 */
export function usageOnReturn(job: Subject): Subject[] {
  if (job.ref.type !== 'job' || ofKind(job.statements, 'removed').length === 0) return [];
  return definitionsOf(job).flatMap((definition) => {
    const said = saidBy(job, [definition]);
    const at = lastSeenOf(said, 'removed') + 1;
    if (at === -Infinity) return [];
    return columnsUsed(said).map(({ ref, columns }) => ({
      ref,
      statements: [
        statement(
          { kind: 'usage', definition, by: job.ref, columns: distinct(columns), addsNoColumns: true },
          { at },
        ),
      ],
    }));
  });
}

function columnsUsed(statements: readonly Statement[]): { ref: Ref; columns: string[] }[] {
  const used = new Map<string, { ref: Ref; columns: string[] }>();
  const columnsOf = (ref: Ref): string[] => getOrAdd(used, refKey(ref), () => ({ ref, columns: [] })).columns;
  for (const { content } of ofKind(statements, 'lineage')) {
    content.inputs.forEach(columnsOf);
    for (const { dataset, sources = [], columnNames = [] } of content.outputs) {
      const written = columnsOf(dataset);
      for (const name of columnNames) written.push(name);
      for (const source of sources) {
        const read = columnsOf(source.dataset);
        for (const { from, to } of source.columns) {
          read.push(from);
          if (to !== undefined) written.push(to);
        }
      }
    }
  }
  return [...used.values()];
}
