import { groupBy } from '../../model/collections.js';
import { consequences } from '../../model/links.js';
import { meaningOf } from '../../model/meaning.js';
import { type Ref, subjectId } from '../../model/ref.js';
import { lastSeen, type Statement } from '../../model/statement.js';
import { join, type Subject } from '../../model/subject.js';
import { distinctCauses, isAwaited, type Outcomes } from '../outcomes.js';
import type { Cause } from '../records.js';

/** With no statements, a fact only asks for its subject to be passed on again. */
export interface Fact {
  id: string;
  ref?: Ref;
  statements: Statement[];
}

export interface Delivery {
  cause: Cause;
  facts: Fact[];
}

export interface Known {
  subject: Subject;
  /** `meaningOf(subject)`, if it has been worked out. */
  meaning?: string;
}

export interface Update extends Required<Known> {
  id: string;
  causes: Cause[];
  /** Otherwise only times have moved, and no reader needs to hear of it. */
  isNews: boolean;
}

export function recheckOf(ids: Iterable<string>, cause: Cause): Delivery {
  return {
    cause,
    facts: Array.from(new Set(ids), (id) => ({ id, statements: [] })),
  };
}

/** Folds facts into their subjects. `followUps` are facts for other subjects, to be delivered in turn. */
export function merge(
  deliveries: readonly Delivery[],
  known: ReadonlyMap<string, Known>,
  outcomes: Outcomes,
): { updates: Update[]; followUps: Delivery[] } {
  const updates: Update[] = [];
  const followUps: Delivery[] = [];
  const caused = deliveries.flatMap(({ cause, facts }) => facts.map((fact) => ({ ...fact, cause })));

  for (const [id, facts] of groupBy(caused, (fact) => fact.id)) {
    const before = known.get(id);
    const ref = before?.subject.ref ?? facts.find((fact) => fact.ref)?.ref;
    if (!ref) continue;
    const subject = join(
      ref,
      [before?.subject, ...facts].flatMap((part) => part?.statements ?? []),
    );
    const meaning = meaningOf(subject);
    const causes = distinctCauses(facts.map(({ cause }) => cause));

    const isNews = !before || causes.some(isAwaited) || hasChanged(before, subject, meaning);
    if (!isNews && subject.statements.some(({ content }) => content.kind === 'description')) {
      outcomes.count(causes, 'entities', 'unchanged');
    }
    if (isNews || timesOf(subject) !== timesOf(before.subject))
      updates.push({ id, subject, meaning, causes, isNews });

    const forOthers = newConsequences(before?.subject, subject);
    if (forOthers.length > 0) followUps.push({ cause: facts[0].cause, facts: forOthers });
  }
  return { updates, followUps };
}

function hasChanged(before: Known, after: Subject, meaning: string): boolean {
  const hashes = ({ statements }: Subject): string => statements.map(({ hash }) => hash).join();
  return (
    hashes(before.subject) !== hashes(after) || meaning !== (before.meaning ?? meaningOf(before.subject))
  );
}

function timesOf({ statements }: Subject): string {
  return JSON.stringify(statements.map(({ seen }) => seen));
}

function newConsequences(before: Subject | undefined, after: Subject): Fact[] {
  const keyOf = (ref: Ref, one: Statement): string => `${subjectId(ref)} ${one.hash} ${lastSeen(one)}`;
  const earlier = before ? consequences(before) : [];
  const passedOn = new Set(
    earlier.flatMap(({ ref, statements }) => statements.map((one) => keyOf(ref, one))),
  );
  return consequences(after)
    .map(({ ref, statements }) => ({
      id: subjectId(ref),
      ref,
      statements: statements.filter((one) => !passedOn.has(keyOf(ref, one))),
    }))
    .filter(({ statements }) => statements.length > 0);
}
