/**
 * A dataset has a usage statement for each job that uses it. The statements of removed jobs are dropped, or the dataset
 * would grow for ever. A job that returns sends its usage again.
 */
import { highestWithinBounds } from './bounds.js';
import { distinct, getOrAdd } from './collections.js';
import { type Ref, refKey, subjectId } from './ref.js';
import { lastSeen, lastSeenOf, ofKind, type Statement, statement } from './statement.js';
import { definitionsOf, saidBy, type Subject } from './subject.js';
import type { EventTime } from './time.js';

/** When each removed job was removed, by its id. */
export type RemovedJobs = ReadonlyMap<string, EventTime>;

export function usersIn(statements: readonly Statement[]): Ref[] {
  return ofKind(statements, 'usage').flatMap(({ content }) => content.by ?? []);
}

/** The usage statements of removed jobs, if any, and one replacement that keeps the columns they named. */
export function usageOfRemoved(
  dataset: Subject,
  definition: string,
  removed: RemovedJobs,
): { outdated: Statement[]; replacement: Statement } | undefined {
  const outdated = ofKind(saidBy(dataset, [definition]), 'usage').filter((one) => {
    const removedAt = one.content.by ? removed.get(subjectId(one.content.by)) : Infinity;
    return removedAt !== undefined && lastSeen(one) <= removedAt;
  });
  if (usersIn(outdated).length === 0) return undefined;
  const named = distinct(outdated.flatMap(({ content }) => (content.addsNoColumns ? [] : content.columns)));
  const columns = distinct(highestWithinBounds(named, (name) => name));
  return { outdated, replacement: statement({ kind: 'usage', definition, columns }) };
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
