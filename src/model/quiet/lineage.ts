/**
 * Which sightings leave a job's edges as they are, under every `lineageReplacement`. The statement with which the job
 * last completed is its whole lineage. A run may state parts of that on its way, and must complete with the whole.
 */
import { MOST_ALIKE } from '../bounds.js';
import { greatest, groupBy } from '../collections.js';
import { Failures } from '../failures.js';
import { datasetsIn, type Lineage, namesSomething, runsThatCount } from '../job-runs.js';
import { Moves } from '../links.js';
import { refKey, subjectId } from '../ref.js';
import { lineageInForce, type LineageReplacement } from '../runs-in-force.js';
import { forgottenSpan } from '../sightings.js';
import { lastSeen, ofKind, type Output, type Sighting, type Statement } from '../statement.js';
import { LACKING_DAYS } from '../stopped.js';
import { saidBy, type Subject } from '../subject.js';
import { DAY, type EventTime } from '../time.js';

interface Repeated {
  whole: Lineage;
  parts: Lineage[];
  /** When the job's former lineage was last seen, and when some of it may become outdated. */
  after: EventTime;
  before: EventTime;
}

export function quietLineage(subject: Subject): Pick<Repeated, 'after' | 'before'> & {
  allows(one: Statement, sighting: Sighting): boolean;
} {
  const byDefinition = groupBy(ofKind(subject.statements, 'lineage'), ({ content }) => content.definition);
  const repeated = [...byDefinition].flatMap(
    ([definition, lineage]) => repeatedOf(subject, definition, lineage) ?? [],
  );
  return {
    allows: (one, { completed }) =>
      repeated.some(({ whole, parts }) => one === whole || (!completed && parts.includes(one as Lineage))),
    after: greatest(repeated.map(({ after }) => after)),
    before: Math.min(...repeated.map(({ before }) => before)),
  };
}

function repeatedOf(subject: Subject, definition: string, lineage: Lineage[]): Repeated | undefined {
  const { ref } = subject;
  const statements = saidBy(subject, [definition]);
  const failures = new Failures(statements, subjectId(ref));
  const moves = new Moves(subject);
  const whole = lineage.length < MOST_ALIKE ? wholeOf(lineage, failures) : undefined;
  if (!whole) return undefined;
  // The runs from before a rename state other edges than those after it.
  if (
    moves.hasRenames &&
    datasetsIn(whole).some((name) => moves.follow(name, -Infinity) !== moves.tableOf(name))
  )
    return undefined;

  const others = lineage.filter((one) => one !== whole);
  const alone = { whole, parts: [], after: -Infinity, before: Infinity };
  if (others.length === 0) return alone;
  if (whole.content.declared)
    return others.every((one) => lastSeen(one) < lastSeen(whole)) ? alone : undefined;
  if (lineage.some(withdraws)) return undefined;

  const parts = others.filter((one) => !one.content.declared && contains(whole, one));
  const former = others.filter((one) => !contains(whole, one));
  if (former.length === 0) return { ...alone, parts };

  const formerInForce = (replacement: LineageReplacement): Lineage[] =>
    lineageInForce(ref, statements, moves, replacement)
      .runs.flat()
      .flatMap(({ statement }) => (former.includes(statement) ? statement : []));
  const isPast =
    namesSomething(whole.content) &&
    !whole.content.isPartial &&
    formerInForce('ON_COMPLETE').every(({ content }) => content.declared) &&
    haveEnded(former, whole, lineage, failures) &&
    // The parts forget their old runs, so those must not depend on them.
    runsThatCount(statements, failures).every((run) => widestOf([...run.statements])) &&
    !former.some((one) => [whole, ...parts].some((part) => areHalves(one, part)));
  if (!isPast) return undefined;
  const lastGood = formerInForce('AUTO').map((one) => lastSeen({ ...one, seen: failures.without(one) }));
  const before = Math.min(...lastGood) + LACKING_DAYS * DAY;
  if (before <= lastSeen(whole)) return undefined;
  return { whole, parts, after: greatest(former.map(lastSeen)), before };
}

/** The one statement with which the job last completed or was declared. A job that never has is judged by its widest. */
function wholeOf(lineage: readonly Lineage[], failures: Failures): Lineage | undefined {
  const times = lineage.map((one) =>
    greatest(
      failures.without(one).flatMap(({ at, completed }) => (completed || one.content.declared ? at : [])),
    ),
  );
  const last = greatest(times);
  if (last === -Infinity) return widestOf(lineage);
  return times.indexOf(last) === times.lastIndexOf(last) ? lineage[times.indexOf(last)] : undefined;
}

function widestOf(lineage: readonly Lineage[]): Lineage | undefined {
  return lineage.find((widest) => lineage.every((one) => contains(widest, one)));
}

/** Whether the part, alone or together with other parts, gives no edge and has no effect that the whole does not. */
function contains({ content: whole }: Lineage, { content: part }: Lineage): boolean {
  if (part === whole) return true;
  if (whole.explicit || part.explicit || part.jobEdges?.length) return false;
  if (whole.isPartial !== part.isPartial || (part.dropped && !whole.dropped)) return false;
  const inputs = new Set(whole.inputs.map(refKey));
  if (!part.inputs.every((input) => inputs.has(refKey(input)))) return false;

  // An output with no sources is fed by all inputs. Among several outputs, that may be more than the whole says.
  const sourcesOf = ({ sources, columnNames }: Output): string => JSON.stringify([sources, columnNames]);
  const isContained = (output: Output, index: number): boolean => {
    const same = part.outputs[index];
    if (!same || refKey(same.dataset) !== refKey(output.dataset) || (same.rewritten && !output.rewritten))
      return false;
    return (!same.sources && whole.outputs.length === 1) || sourcesOf(same) === sourcesOf(output);
  };
  return (
    part.outputs.length === 0 ||
    (part.outputs.length === whole.outputs.length && whole.outputs.every(isContained))
  );
}

/** A run that has not ended is taken to have completed once enough later ones have, and its datasets are then told. */
function haveEnded(
  former: Lineage[],
  whole: Lineage,
  lineage: readonly Lineage[],
  failures: Failures,
): boolean {
  const completions = (one: Lineage): Sighting[] => one.seen.filter(({ completed }) => completed);
  const completed = new Set(lineage.flatMap(completions).map(({ run }) => run));
  const toldUntil = forgottenSpan(completions(whole))?.until ?? -Infinity;
  return former
    .flatMap((one) => failures.without(one))
    .every(({ at, run }) => run === undefined || completed.has(run) || at <= toldUntil);
}

/** Whether one has only inputs and the other only outputs, so that they may be taken for the events of one run. */
function areHalves({ content: a }: Lineage, { content: b }: Lineage): boolean {
  const sideOf = ({ inputs, outputs }: typeof a): number =>
    Math.sign(inputs.length) - Math.sign(outputs.length);
  return sideOf(a) * sideOf(b) < 0;
}

function withdraws({ content }: Lineage): boolean {
  return content.withdrawsExplicit ?? content.outputs.some(({ withdrawsSources }) => withdrawsSources);
}
