import { isLineageFull, MOST_ALIKE, MOST_OF_A_KIND } from '../../model/bounds.js';
import { groupBy } from '../../model/collections.js';
import { gap } from '../../model/gaps.js';
import { meaningOf } from '../../model/meaning.js';
import { withArrivals } from '../../model/rebuilding.js';
import { refLabel } from '../../model/ref.js';
import { standingOf } from '../../model/standing.js';
import { ofKind } from '../../model/statement.js';
import { join, type Subject } from '../../model/subject.js';
import { type Delivery, type Fact, type Known, recheckOf } from '../facts.js';
import { distinctCauses, isAwaited, type Outcomes } from '../outcomes.js';
import type { Cause, ResultRecord } from '../records.js';
import { newConsequences, usersToRevisit } from './follow-ups.js';
import { newResults } from './results.js';

export interface Update extends Required<Known> {
  id: string;
  causes: Cause[];
  /** Otherwise only times have moved, and no reader needs to hear of it. */
  isNews: boolean;
}

/** Folds facts into their subjects. `followUps` are facts for other subjects, to be delivered in turn. */
export function merge(
  deliveries: readonly Delivery[],
  known: ReadonlyMap<string, Known>,
  outcomes: Outcomes,
): { updates: Update[]; followUps: Delivery[]; results: ResultRecord[] } {
  const updates: Update[] = [];
  const followUps: Delivery[] = [];
  const results: ResultRecord[][] = [];
  const caused = deliveries.flatMap(({ cause, facts }) => facts.map((fact) => ({ ...fact, cause })));

  for (const [id, facts] of groupBy(caused, (fact) => fact.id)) {
    const before = known.get(id);
    const ref = before?.subject.ref ?? facts.find((fact) => fact.ref)?.ref;
    if (!ref) continue;
    const [earlier, arrived] = [
      before?.subject.statements ?? [],
      facts.flatMap(({ statements }) => statements),
    ];
    const subject = join(ref, withArrivals(earlier, arrived));
    const meaning = meaningOf(subject);
    const causes = distinctCauses(facts.map(({ cause }) => cause));

    const isNews = !before || causes.some(isAwaited) || hasChanged(before, subject, meaning);
    const isDescribed = ofKind(subject.statements, 'description').length > 0;
    if (isDescribed && !isNews) outcomes.count(causes, 'entities', 'unchanged');
    if (isDescribed && !before) outcomes.noteNewName(facts[0].cause, ref);
    if (isNews) reportFullLineage(subject, facts, outcomes);
    if (isNews || timesOf(subject) !== timesOf(before.subject))
      updates.push({ id, subject, meaning, causes, isNews });

    const [{ cause }] = facts;
    const forOthers = newConsequences(before?.subject, subject);
    if (forOthers.length > 0) followUps.push({ cause, facts: forOthers });
    const users = isNews && before ? usersToRevisit(before.subject, subject, causes) : [];
    if (users.length > 0) followUps.push(recheckOf(users, { ...cause, recheck: 'ends' }));
    if (ref.type === 'check') results.push(newResults(earlier, arrived, causes));
    noteDrops(before?.subject, subject, facts, outcomes);
  }
  return { updates, followUps, results: results.flat() };
}

function hasChanged(before: Known, after: Subject, meaning: string): boolean {
  const hashes = ({ statements }: Subject): string => statements.map(({ hash }) => hash).join();
  return (
    hashes(before.subject) !== hashes(after) || meaning !== (before.meaning ?? meaningOf(before.subject))
  );
}

function reportFullLineage(subject: Subject, facts: (Fact & { cause: Cause })[], outcomes: Outcomes): void {
  const causes = facts
    .filter(({ statements }) => ofKind(statements, 'lineage').length > 0)
    .map(({ cause }) => cause);
  if (causes.length === 0 || !isLineageFull(ofKind(subject.statements, 'lineage'))) return;
  const message = `Its runs keep stating other lineage. Only the latest ${MOST_ALIKE} that differ in numbers or ids count, and ${MOST_OF_A_KIND} in all`;
  outcomes.report(causes, gap('NAMES_MULTIPLYING', refLabel(subject.ref), message));
}

function timesOf({ statements }: Subject): string {
  return JSON.stringify(statements.map(({ seen }) => seen));
}

/** A DROP that is stated again is noted again, so that a batch which is delivered twice still starts the grace period. */
function noteDrops(
  before: Subject | undefined,
  after: Subject,
  facts: (Fact & { cause: Cause })[],
  outcomes: Outcomes,
): void {
  if (ofKind(after.statements, 'drop').length === 0) return;
  for (const { cause, statements } of facts) {
    const { definition = '' } = cause;
    const [was, isDropped] = [before, after].map(
      (subject) => subject !== undefined && standingOf(subject, definition)?.droppedAt !== undefined,
    );
    const isStatedAgain = isDropped && ofKind(statements, 'drop').length > 0;
    if (was !== isDropped || isStatedAgain) outcomes.noteDrop(cause, after.ref, isDropped === true);
  }
}
