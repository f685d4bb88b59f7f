/** How a run ended is often told by an event that names no dataset, so the job tells its datasets. */
import { distinctBy, greatest, groupBy } from './collections.js';
import { Failures } from './failures.js';
import { datasetsIn, type Lineage } from './job-runs.js';
import { refKey } from './ref.js';
import { forgottenSpan } from './sightings.js';
import { type Content, type ContentOf, ofKind, type Statement, statement } from './statement.js';
import type { Subject } from './subject.js';

type Dropped = NonNullable<ContentOf<'lineage'>['dropped']>[number];

/** Takes what one definition has said of the job, whose subject id is `job`. */
export function runOutcomes(statements: readonly Statement[], job: string): Subject[] {
  const lineage = ofKind(statements, 'lineage');
  return [
    ...failuresOf(statements, lineage, job),
    ...(lineage.length > 1 ? completionsOf(lineage, job) : []),
  ];
}

/** What is said of a table that a completed run has dropped or renamed. */
export function contentsOfDrop(
  definition: string,
  { dataset, renamedTo }: Dropped,
  isLastWord: boolean,
): Content[] {
  const drop: Content = { kind: 'drop', definition, isLastWord: isLastWord || undefined };
  return renamedTo ? [drop, { kind: 'rename', definition, from: dataset, to: renamedTo }] : [drop];
}

/** The failures go with the proof that the job has completed at some time, as its failed runs then count for nothing. */
function failuresOf(statements: readonly Statement[], lineage: readonly Lineage[], job: string): Subject[] {
  const failed = ofKind(statements, 'failure').filter(({ content }) => content.job === job);
  if (failed.length === 0) return [];
  const failures = new Failures(statements, job);
  const proof = ofKind(statements, 'activity').flatMap((one) => {
    const first = failures.without(one).findLast(({ completed }) => completed);
    return first ? { ...one, seen: [{ at: first.at, run: first.run, completed: first.completed, job }] } : [];
  });
  const named = lineage.flatMap((one) => [
    ...datasetsIn(one),
    ...(one.content.dropped ?? []).map(({ dataset }) => dataset),
  ]);
  return distinctBy(named, refKey).map((ref) => ({ ref, statements: [...failed, ...proof] }));
}

/** What an earlier event of a run said takes effect with the COMPLETE, also if that does not say it again. */
function completionsOf(lineage: readonly Lineage[], job: string): Subject[] {
  const completions = groupBy(
    lineage.flatMap((one) =>
      one.seen.flatMap(({ run, at, completed }) => (completed ? { run, at, one } : [])),
    ),
    ({ run }) => run,
  );
  const forgottenUntil = greatest(
    lineage.map(({ seen }) => forgottenSpan(seen.filter(({ completed }) => completed))?.until ?? -Infinity),
  );

  return lineage.flatMap((earlier) => {
    const { definition, dropped = [] } = earlier.content;
    const interim = earlier.seen.filter(({ run, completed }) => run !== undefined && !completed);
    // The runs that ended with the same statements have left the same untold.
    const byEnding = groupBy(interim, ({ run }) =>
      completions
        .get(run)
        ?.map(({ one }) => one.hash)
        .join(),
    );

    return [...byEnding.values()].flatMap((sightings) => {
      const ending = completions.get(sightings[0].run)?.map(({ one }) => one);
      if (ending?.includes(earlier)) return [];
      // A run from before the remembered completions is taken to have completed, unless it drops something.
      const completed = ending ? sightings : sightings.filter(({ at }) => at <= forgottenUntil);
      if (completed.length === 0) return [];
      const told = new Set(ending?.flatMap(datasetsIn).map(refKey));
      const seen = completed.map(({ at, run, parent }) => ({
        at,
        run,
        completed: true as const,
        parent,
        job,
      }));
      const named = statement({ kind: 'description', definition, attributes: {} }, ...seen);

      const written = new Set(
        ending?.flatMap(({ content }) => content.outputs.map(({ dataset }) => refKey(dataset))),
      );
      const drops = ending?.every(({ content }) => !content.dropped) ? dropped : [];
      const ends = seen.map((one) => ({
        ...one,
        at: greatest(completions.get(one.run)?.map(({ at }) => at) ?? []),
      }));
      return [
        ...datasetsIn(earlier).flatMap((ref) => (told.has(refKey(ref)) ? [] : { ref, statements: [named] })),
        ...drops
          .filter(({ dataset }) => !written.has(refKey(dataset)))
          .map((one) => ({
            ref: one.dataset,
            statements: contentsOfDrop(definition, one, true).map((content) => statement(content, ...ends)),
          })),
      ];
    });
  });
}
