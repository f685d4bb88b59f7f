/** Rebuilds what a subject was at each of its turning points, so that the rules of what is current can be applied to it. */
import { greatest, groupBy } from '../collections.js';
import { statementsOfPast } from '../past.js';
import { dayOf, daysOf, withDays } from '../sightings.js';
import { type Statement, statement } from '../statement.js';
import { definitionsOf, join, type Subject } from '../subject.js';
import type { EventTime } from '../time.js';
import { forgottenUntilOf } from './remember.js';
import { makesHistory, statementsIn, type Step, stepsOf } from './steps.js';
import { turningPoints } from './turning-points.js';

export interface Moment {
  at: EventTime;
  /** The steps that were made at this time. A crawl makes several. */
  steps: Step[];
  /** One of the steps says something else than the step before it. */
  isTurn: boolean;
  /** Each of the steps is the first of its series. */
  isFirst: boolean;
  /** The subject as it was just after this moment. That of the last moment is the subject itself. */
  subject(): Subject;
}

/** Oldest first. If changes have been forgotten, the first moment stands for all time up to then. */
export function momentsOf(subject: Subject): Moment[] {
  const until = forgottenUntilOf(subject);
  const all = stepsOf(subject, statementsOfPast(subject.past, subject.statements));
  const roles = turningPoints(all);
  const steps = all.filter((step) => step.at <= until || roles.has(step) || step === all.at(-1));
  const groups = [
    ...groupBy(steps, ({ at, isRemoval }) => (at <= until ? 'forgotten' : `${at} ${isRemoval}`)).values(),
  ];
  return groups.map((own, index) => ({
    at: Math.max(own[0].at, until),
    steps: own,
    isTurn: own.some((step) => roles.get(step) === 'turn'),
    isFirst: own.every((step) => roles.get(step) === 'first'),
    subject: () =>
      index === groups.length - 1 ? subject : subjectAfter(subject, groups.slice(0, index + 1).flat()),
  }));
}

/**
 * The subject if only these steps had been made. It keeps all that is known of paths, and a job all that is known of
 * renames, so its lineage has the present names throughout.
 */
export function subjectAfter(subject: Subject, steps: readonly Step[]): Subject {
  const { ref, statements } = subject;
  const timeless = statements.filter(
    ({ content, seen }) =>
      seen.length === 0 ||
      content.kind === 'link' ||
      (content.kind === 'rename' && ref.type === 'job') ||
      (content.kind === 'usage' && !makesHistory(ref, content)),
  );
  const at = greatest(steps.map((step) => step.at));
  const said = statementsIn(steps).map((one) => withDaysUpTo(at, one, statements));
  return join(ref, [...timeless, ...said, ...(ref.type === 'job' ? descriptionsOfJob(subject, steps) : [])]);
}

/** Whether a link has stopped depends on the days on which it was seen, which only the statement itself remembers. */
function withDaysUpTo(at: EventTime, said: Statement, statements: readonly Statement[]): Statement {
  const remembered = said.content.kind === 'lineage' && statements.find(({ hash }) => hash === said.hash);
  if (!remembered) return said;
  return {
    ...said,
    seen: withDays(
      said.seen,
      daysOf(remembered.seen).filter((day) => day <= dayOf(at)),
    ),
  };
}

/** A past keeps no description of a job, but a job counts only if it has one. */
function descriptionsOfJob(subject: Subject, steps: readonly Step[]): Statement[] {
  return definitionsOf(subject).flatMap((definition) => {
    const last = steps.findLast(
      ({ seen, isRemoval }) => !isRemoval && seen[0]?.statement.content.definition === definition,
    );
    return last ? statement({ kind: 'description', definition, attributes: {} }, { at: last.at }) : [];
  });
}
