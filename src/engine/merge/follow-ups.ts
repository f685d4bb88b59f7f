/** What a change to one subject means for others. Merge writes it back to `facts`. */
import { distinct, getOrAdd } from '../../model/collections.js';
import { consequences } from '../../model/consequences.js';
import { describe } from '../../model/describe.js';
import { digest } from '../../model/digest.js';
import { statementsAbout } from '../../model/links.js';
import { linksThroughPath } from '../../model/names/shared-path.js';
import { type Ref, refKey, subjectId } from '../../model/ref.js';
import { isOnlyOfFailedRuns, standingOf, wasEverRemoved } from '../../model/standing.js';
import { ofKind, type Statement } from '../../model/statement.js';
import { definitionsOf, saidBy, type Subject } from '../../model/subject.js';
import type { Fact } from '../facts.js';
import type { Cause } from '../records.js';

export function newConsequences(before: Subject | undefined, after: Subject): Fact[] {
  const keys = new Map<Statement, string>();
  const keyOf = (ref: Ref, one: Statement): string =>
    refKey(ref) + getOrAdd(keys, one, () => digest([one.hash, one.seen]));
  const earlier = before ? factsForOthers(before) : [];
  const passedOn = new Set(
    earlier.flatMap(({ ref, statements }) => statements.map((one) => keyOf(ref, one))),
  );
  return factsForOthers(after)
    .map(({ ref, statements, past }) => ({
      id: subjectId(ref),
      ref,
      past: after.past === before?.past ? undefined : past,
      statements: statements.filter((one) => !passedOn.has(keyOf(ref, one))),
    }))
    .filter(({ statements, past }) => statements.length > 0 || past);
}

export function factsForOthers(subject: Subject): Subject[] {
  return [...consequences(subject), ...linksThroughPath(subject)];
}

/** The subjects whose flows end at a dataset or column that has just gone or come back, or may have. */
export function usersToRevisit(before: Subject, after: Subject, causes: readonly Cause[]): string[] {
  // A reconcile, which has a run, rechecks the users anyway.
  const isDoubted = causes.some(({ recheck, run }) => recheck === 'all' && run === undefined);
  const users = definitionsOf(after).flatMap((definition) => {
    const [then, now] = [presenceOf(before, definition), presenceOf(after, definition)];
    const hasMoved = (column: string): boolean =>
      then.goneColumns.has(column) !== now.goneColumns.has(column);
    return ofKind(saidBy(after, [definition]), 'usage')
      .filter(
        ({ content }) =>
          isDoubted ||
          then.state !== now.state ||
          content.columns.some((column) => hasMoved(column.toLowerCase())),
      )
      .flatMap(({ content }) => (content.by ? subjectId(content.by) : []));
  });
  return distinct(users);
}

function presenceOf(
  subject: Subject,
  definition: string,
): { state: 'there' | 'dropped' | 'hidden' | 'removed'; goneColumns: Set<string> } {
  const statements = statementsAbout(subject, [definition]);
  const standing = standingOf(subject, definition);
  const goneColumns = new Set(describe(statements)?.goneColumns.map((name) => name.toLowerCase()));
  if (!standing) return { state: wasEverRemoved(statements) ? 'removed' : 'there', goneColumns };
  if (standing.droppedAt !== undefined) return { state: 'dropped', goneColumns };
  return { state: isOnlyOfFailedRuns(statements) ? 'hidden' : 'there', goneColumns };
}
