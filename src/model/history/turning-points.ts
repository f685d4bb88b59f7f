/**
 * Picks the steps that a history needs. Nearly every step repeats the one before it in its series. A stretch of such
 * steps is told well enough by its ends.
 */
import { groupBy } from '../collections.js';
import { viaOf } from '../links.js';
import { onlyReads, type Step } from './steps.js';

/**
 * `first`: the first step of its series. `turn`: it says something else than the step before it. `witness`: it repeats
 * a turn. The step after a turn stands in for it if its run is later found to have failed, and the step before a turn
 * shows how long the stretch lasted.
 */
export type Role = 'first' | 'turn' | 'witness';

/** Takes steps in the order of their times. Those that the result lacks can be forgotten. */
export function turningPoints(steps: readonly Step[]): Map<Step, Role> {
  const roles = new Map<Step, Role>();
  for (const series of groupBy(steps, (step) => step.series).values()) markSeries(series, roles);
  for (const step of turnsAcrossJobs(steps)) if (roles.get(step) !== 'first') roles.set(step, 'turn');
  markRenames(steps, roles);
  return roles;
}

/** What was said of another name reaches the table with the next rename, even if that rename repeats the last. */
function markRenames(steps: readonly Step[], roles: Map<Step, Role>): void {
  let isAwaited = false;
  for (const step of steps) {
    if (isAwaited && step.seen.some(({ statement }) => statement.content.kind === 'rename')) {
      if (roles.get(step) !== 'first') roles.set(step, 'turn');
      isAwaited = false;
    } else if (roles.get(step) === 'turn') {
      isAwaited ||= step.seen.some(({ statement }) => viaOf(statement));
    }
  }
}

function markSeries(series: readonly Step[], roles: Map<Step, Role>): void {
  const hasFinished = series.some(({ isFinished }) => isFinished);
  const compared = series.filter(({ isFinished }) => isFinished || !hasFinished);
  const lastStep = new Map<string, Step>();
  for (const step of compared) for (const part of finalPartsOf(step)) lastStep.set(part, step);

  let stretch: { parts: Set<string>; last?: Step; needsSecond: boolean } | undefined;
  let said = new Set<string>();
  for (const step of series) {
    if (hasFinished && !step.isFinished) {
      if (step === series[0]) roles.set(step, 'first');
      else if (partsOf(step).some((part) => !said.has(part))) roles.set(step, 'turn');
    } else {
      const parts = new Set(finalPartsOf(step));
      const isContained = [...parts].every((part) => stretch?.parts.has(part));
      const lacking = [...(stretch?.parts ?? [])].filter((part) => !parts.has(part));
      // The join may have forgotten a part of an old run, and the newest run may have siblings to come.
      const mayBeIncomplete =
        parts.size === 0 ||
        step === compared.at(-1) ||
        lacking.every((part) => (lastStep.get(part)?.at ?? -Infinity) > step.at);
      if (!stretch || !isContained || (lacking.length > 0 && !mayBeIncomplete)) {
        if (stretch?.last) roles.set(stretch.last, 'witness');
        roles.set(step, stretch ? 'turn' : 'first');
        const isRun = step.seen.some(({ sighting }) => sighting.run !== undefined);
        stretch = { parts, needsSecond: stretch !== undefined && isRun };
        said = new Set();
      } else if (lacking.length === 0) {
        if (stretch.needsSecond) roles.set(step, 'witness');
        stretch.needsSecond = false;
        stretch.last = step;
      }
    }
    for (const part of partsOf(step)) said.add(part);
  }
}

function partsOf({ seen }: Step): string[] {
  return seen.flatMap(({ part }) => part ?? []);
}

/** A schema that a run gives on completing replaces those that it gave on the way. */
function finalPartsOf({ seen }: Step): string[] {
  const schemas = seen.filter(({ part, statement }) => part && statement.content.kind === 'description');
  const isSettled = schemas.some(({ sighting }) => sighting.completed);
  return seen.flatMap((one) =>
    isSettled && schemas.includes(one) && !one.sighting.completed ? [] : (one.part ?? []),
  );
}

/**
 * A job can change a table by repeating itself: after a drop, or after another job has given the table other columns.
 * This follows the columns roughly, to find those steps. A step too many costs only room.
 */
function turnsAcrossJobs(steps: readonly Step[]): Step[] {
  /** The types by the names of the columns. Absent while the table is gone. */
  let columns: Map<string, string | undefined> | undefined;
  /** The parts that would change nothing if they were said again. */
  const settled = new Set<string | undefined>();
  const hasColumn = (name: string): boolean => columns?.has(name.toLowerCase()) ?? false;
  return steps.filter((step) => {
    const { seen, isFinished } = step;
    if (!isFinished) return false;
    if (columns && (seen.every(({ part }) => settled.has(part)) || onlyReads(step, hasColumn))) return false;
    const before = columns;
    columns = columnsAfter(seen, before);
    const isTurn = !haveSameEntries(before, columns);
    if (isTurn) settled.clear();
    for (const { part } of seen) settled.add(part);
    return isTurn;
  });
}

type Types = Map<string, string | undefined>;

function columnsAfter(seen: Step['seen'], before: Types | undefined): Types | undefined {
  const contents = seen.map(({ statement }) => statement.content);
  if (contents.some(({ kind }) => kind === 'drop' || kind === 'removed')) return undefined;
  const descriptions = contents.filter((content) => content.kind === 'description');
  const usage = contents.filter((content) => content.kind === 'usage');
  if (descriptions.length + usage.length === 0) return before;

  const replaces = descriptions.some((one) => one.replaces ?? one.attributes.fromBigQuery);
  const hasSchema = descriptions.some(({ attributes }) => attributes.columns);
  const after: Types = new Map(replaces && hasSchema ? [] : before);
  for (const { attributes, written } of descriptions) {
    for (const { name, type } of attributes.columns ?? []) {
      const key = name.toLowerCase();
      after.set(key, ((written ?? replaces) && type) || before?.get(key));
    }
  }
  for (const name of usage.flatMap((one) => one.columns))
    after.set(name.toLowerCase(), after.get(name.toLowerCase()));
  return after;
}

function haveSameEntries(a: Types | undefined, b: Types | undefined): boolean {
  if (!a || !b) return a === b;
  return a.size === b.size && [...a].every(([name, type]) => b.has(name) && b.get(name) === type);
}
