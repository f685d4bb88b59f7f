/** How a run ended is often told by an event that names no dataset, so the job tells its datasets. */
import { distinctBy, getOrAdd, greatest, groupBy } from './collections.js';
import { Failures } from './failures.js';
import { datasetsIn, type Lineage } from './job-runs.js';
import { refKey } from './ref.js';
import { forgottenSpan } from './sightings.js';
import {
  type Content,
  type DroppedTable,
  ofKind,
  type Sighting,
  type Statement,
  statement,
} from './statement.js';
import type { Subject } from './subject.js';
import type { EventTime } from './time.js';

/** Takes what one definition has said of the job, whose subject id is `job`. */
export function runOutcomes(statements: readonly Statement[], job: string): Subject[] {
  const lineage = ofKind(statements, 'lineage');
  const failures = new Failures(statements, job);
  return [
    ...failuresOf(statements, failures, job),
    ...(lineage.length > 1 ? completionsOf(lineage, failures, job) : []),
  ];
}

/** What is said of a table that a completed run has dropped or renamed. */
export function contentsOfDrop(
  definition: string,
  { dataset, renamedTo }: DroppedTable,
  isLastWord: boolean,
): Content[] {
  const drop: Content = { kind: 'drop', definition, isLastWord: isLastWord || undefined };
  return renamedTo ? [drop, { kind: 'rename', definition, from: dataset, to: renamedTo }] : [drop];
}

/** The failures go with the proof that the job has completed at some time, as its failed runs then count for nothing. */
function failuresOf(statements: readonly Statement[], failures: Failures, job: string): Subject[] {
  const failed = ofKind(statements, 'failure').filter(({ content }) => content.job === job);
  if (failed.length === 0) return [];
  const proof = ofKind(statements, 'activity').flatMap((one) => {
    const first = failures.without(one).findLast(({ completed }) => completed);
    return first ? { ...one, seen: [{ at: first.at, run: first.run, completed: first.completed, job }] } : [];
  });
  const named = ofKind(statements, 'lineage').flatMap((one) => [
    ...datasetsIn(one),
    ...(one.content.dropped ?? []).map(({ dataset }) => dataset),
  ]);
  return distinctBy(named, refKey).map((ref) => ({ ref, statements: [...failed, ...proof] }));
}

/** What an earlier event of a run said takes effect with the COMPLETE, also if that does not say it again. */
function completionsOf(lineage: readonly Lineage[], failures: Failures, job: string): Subject[] {
  const endings = new Map<string | undefined, { at: EventTime; statements: Lineage[] }>();
  for (const one of lineage) {
    for (const { run, at } of one.seen.filter(({ completed }) => completed)) {
      const ending = getOrAdd(endings, run, () => ({ at, statements: [] as Lineage[] }));
      ending.at = Math.max(ending.at, at);
      ending.statements.push(one);
    }
  }
  // A run from before the remembered completions is taken to have completed, unless it failed.
  const forgottenUntil = greatest(
    lineage.map(({ seen }) => forgottenSpan(seen.filter(({ completed }) => completed))?.until ?? -Infinity),
  );
  const hasCompleted = (sighting: Sighting): boolean =>
    endings.has(sighting.run) || (sighting.at <= forgottenUntil && !failures.includes(sighting));

  return lineage.flatMap((earlier) => {
    const interim = earlier.seen.filter(
      (one) => one.run !== undefined && !one.completed && hasCompleted(one),
    );
    // The runs that ended with the same statements have left the same untold.
    const alike = groupBy(interim, ({ run }) =>
      endings
        .get(run)
        ?.statements.map(({ hash }) => hash)
        .join(),
    );
    return [...alike.values()].flatMap((sightings) => {
      const ending = endings.get(sightings[0].run)?.statements;
      if (ending?.includes(earlier)) return [];
      const seen = sightings.map(({ at, run, parent }): Sighting => ({
        at,
        run,
        completed: true,
        parent,
        job,
      }));
      const ends = seen.map((one) => ({ ...one, at: endings.get(one.run)?.at ?? one.at }));
      return [
        ...untoldDatasets(earlier, ending ?? [], seen),
        ...(ending ? untoldDrops(earlier, ending, ends) : []),
      ];
    });
  });
}

function untoldDatasets(earlier: Lineage, ending: readonly Lineage[], seen: Sighting[]): Subject[] {
  const told = new Set(ending.flatMap(datasetsIn).map(refKey));
  const named = statement(
    { kind: 'description', definition: earlier.content.definition, attributes: {} },
    ...seen,
  );
  return datasetsIn(earlier).flatMap((ref) => (told.has(refKey(ref)) ? [] : { ref, statements: [named] }));
}

/** A COMPLETE that drops anything itself, or writes the table, has the last word. */
function untoldDrops({ content }: Lineage, ending: readonly Lineage[], seen: Sighting[]): Subject[] {
  if (!content.dropped || ending.some((one) => one.content.dropped)) return [];
  const written = new Set(ending.flatMap((one) => one.content.outputs.map(({ dataset }) => refKey(dataset))));
  return content.dropped
    .filter(({ dataset }) => !written.has(refKey(dataset)))
    .map((dropped) => ({
      ref: dropped.dataset,
      statements: contentsOfDrop(content.definition, dropped, true).map((one) => statement(one, ...seen)),
    }));
}
