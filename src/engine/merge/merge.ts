import { isLineageFull, MOST_ALIKE, MOST_OF_A_KIND } from '../../model/bounds.js';
import { greatest, groupBy } from '../../model/collections.js';
import { gap } from '../../model/gaps.js';
import { withPast } from '../../model/history/remember.js';
import { meaningOf } from '../../model/meaning.js';
import { withArrivals } from '../../model/rebuilding.js';
import { refLabel } from '../../model/ref.js';
import { resultsByRun } from '../../model/results.js';
import { RUNS_REMEMBERED } from '../../model/sightings.js';
import { standingOf } from '../../model/standing.js';
import { lastSeen, ofKind, oldestFirst, type Statement } from '../../model/statement.js';
import { join, type Subject } from '../../model/subject.js';
import { formatEventTime } from '../../model/time.js';
import { type Delivery, type Fact, type Known, recheckOf, type Update } from '../facts.js';
import { distinctCauses, isAwaited, type Outcomes } from '../outcomes.js';
import type { Cause, ResultRecord } from '../records.js';
import { newConsequences, usersToRevisit } from './follow-ups.js';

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
    const earlier = before?.subject.statements ?? [];
    const arrived = facts.flatMap(({ statements }) => statements);
    const subject = withPast(join(ref, withArrivals(earlier, arrived)), before?.subject, facts);
    const causes = distinctCauses(facts.map(({ cause }) => cause));

    const mayBeUnchanged =
      before !== undefined && !causes.some(isAwaited) && hashesOf(before.subject) === hashesOf(subject);
    // The meaning is costly, and is needed only to tell whether other times alone have changed anything.
    const meaning = mayBeUnchanged ? meaningOf(subject) : undefined;
    const isNews = !mayBeUnchanged || meaning !== (before.meaning ?? meaningOf(before.subject));
    const isDescribed = ofKind(subject.statements, 'description').length > 0;
    if (isDescribed && !isNews) outcomes.count(causes, 'entities', 'unchanged');
    if (isDescribed && !before) outcomes.noteNewName(facts[0].cause, ref);
    if (isNews) reportFullLineage(subject, facts, outcomes);
    if (isNews || subject.past !== before.subject.past || timesOf(subject) !== timesOf(before.subject))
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

function hashesOf({ statements }: Subject): string {
  return statements.map(({ hash }) => hash).join();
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
    // A follow-up can have the cause of a recheck or of another definition, so each statement names its own.
    for (const [definition, stated] of groupBy(statements, ({ content }) => content.definition)) {
      const [was, isDropped] = [before, after].map(
        (subject) => subject !== undefined && standingOf(subject, definition)?.droppedAt !== undefined,
      );
      const isStatedAgain = isDropped && ofKind(stated, 'drop').length > 0;
      if (was === isDropped && !isStatedAgain) continue;
      const isNew = !(before && standingOf(before, definition));
      outcomes.noteDrop(
        cause.definition === definition ? cause : { definition },
        after.ref,
        isDropped === true,
        isNew,
      );
    }
  }
}

/**
 * The results that new statements about a check add to its time series. A job run has one: its newest
 * statement. The check remembers only its latest runs, so the sink must look whether it has stored an older one.
 */
export function newResults(
  before: readonly Statement[],
  arrived: readonly Statement[],
  causes: Cause[],
): ResultRecord[] {
  return [...groupBy(arrived, ({ content }) => content.definition)].flatMap(([definition, statements]) => {
    const known = before.filter(({ content }) => content.definition === definition);
    const remembered = new Map(resultsByRun(known).map(([result]) => [result.sighting.run, result]));
    const mentioned = new Set(statements.flatMap(({ seen }) => seen.map(({ run }) => run)));
    const runs = resultsByRun([...known, ...statements]);
    const defined = oldestFirst(ofKind([...known, ...statements], 'check')).at(-1);
    const check = (defined ?? runs[0]?.[0])?.content.check;
    const own = causes.filter((cause) => cause.definition === definition);

    // A sink may keep only one result per millisecond, so runs in the same millisecond all get the worst metric.
    const byTime = groupBy(runs, ([{ sighting }]) => formatEventTime(sighting.at));

    const results = runs.flatMap(([{ hash, sighting }, ...outdated], rank): ResultRecord | [] => {
      const { run = '', at } = sighting;
      const prior = remembered.get(run);
      const isRepeat = prior?.hash === hash && prior.sighting.at === at;
      if (!check || !mentioned.has(run) || (isRepeat && !causes.some(isAwaited))) return [];
      const replaces = [...new Set(outdated.map((one) => one.sighting.at))].filter((time) => time !== at);
      const mayBeStored = prior !== undefined || replaces.length > 0 || rank >= RUNS_REMEMBERED;
      const metric = greatest(byTime.get(formatEventTime(at))?.map(([{ content }]) => content.metric) ?? []);
      return { causes: own, definition, check, run, at, metric, replaces, mayBeStored };
    });
    if (!defined || !statements.includes(defined)) return results;
    const bare = { run: '', at: lastSeen(defined), replaces: [], mayBeStored: false };
    return [{ causes: own, definition, check: defined.content.check, ...bare }, ...results];
  });
}
