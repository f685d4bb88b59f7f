/** What a change to one subject means for others. It is written back to `facts`, and leads to nothing further. */
import { distinct } from '../../model/collections.js';
import { consequences } from '../../model/links.js';
import { type Ref, subjectId } from '../../model/ref.js';
import { outdatedColumns, standingOf, wasEverRemoved } from '../../model/standing.js';
import { lastSeen, ofKind, type Statement } from '../../model/statement.js';
import { definitionsOf, saidBy, type Subject } from '../../model/subject.js';
import { usageOnReturn } from '../../model/usage.js';
import type { Cause } from '../records.js';
import type { Fact } from '../facts.js';

export function newConsequences(before: Subject | undefined, after: Subject): Fact[] {
  const keyOf = (ref: Ref, one: Statement): string => `${subjectId(ref)} ${one.hash} ${lastSeen(one)}`;
  const allOf = (subject: Subject): Subject[] => [...consequences(subject), ...usageOnReturn(subject)];
  const earlier = before ? allOf(before) : [];
  const passedOn = new Set(
    earlier.flatMap(({ ref, statements }) => statements.map((one) => keyOf(ref, one))),
  );
  return allOf(after)
    .map(({ ref, statements }) => ({
      id: subjectId(ref),
      ref,
      statements: statements.filter((one) => !passedOn.has(keyOf(ref, one))),
    }))
    .filter(({ statements }) => statements.length > 0);
}

/** The subjects whose flows end at a dataset or column that has just gone or come back, or may have. */
export function usersToRevisit(before: Subject, after: Subject, causes: readonly Cause[]): string[] {
  // A reconcile, which has a run, rechecks the users anyway.
  const isDoubted = causes.some(({ recheck, run }) => recheck === 'all' && run === undefined);
  const users = definitionsOf(after).flatMap((definition) => {
    const [then, now] = [saidBy(before, [definition]), saidBy(after, [definition])];
    const hasTurned =
      wasEverRemoved(now) && !standingOf(before, definition) !== !standingOf(after, definition);
    const [outdatedThen, outdatedNow] = [outdatedColumns(then), outdatedColumns(now)];
    const hasMoved = (column: string): boolean =>
      outdatedThen.includes(column) !== outdatedNow.includes(column);
    return ofKind(now, 'usage')
      .filter(
        ({ content }) =>
          isDoubted || hasTurned || content.columns.some((column) => hasMoved(column.toLowerCase())),
      )
      .flatMap(({ content }) => (content.by ? subjectId(content.by) : []));
  });
  return distinct(users);
}
