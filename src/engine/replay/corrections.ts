/** How `catalog` must change to hold what history gives. Nothing here reads or writes. */
import { getOrAdd } from '../../model/collections.js';
import { correction, revisionOf } from '../../model/rebuilding.js';
import { type Ref, subjectId } from '../../model/ref.js';
import type { Removal } from '../../model/removal.js';
import { checkRef } from '../../model/results.js';
import { standingOf } from '../../model/standing.js';
import { ofKind, type Statement, statement } from '../../model/statement.js';
import { saidBy, type Subject, unite } from '../../model/subject.js';
import type { EventTime } from '../../model/time.js';
import type { Fact } from '../facts.js';
import type { ResultRecord } from '../records.js';

/** What a definition has in `catalog` and in `results`, by the ids of the subjects. */
export class Stored {
  readonly subjects = new Map<string, Subject>();
  /** The empty run stands for the record that only defines a check. */
  readonly checks = new Map<string, { ref: Ref; runs: string[] }>();

  addResults(results: readonly ResultRecord[]): void {
    for (const { check, run } of results) {
      const ref = checkRef(check);
      getOrAdd(this.checks, subjectId(ref), () => ({ ref, runs: [] })).runs.push(run);
    }
  }
}

export interface Corrections {
  facts: Fact[];
  /** The subjects that history no longer gives at all. Like any removal, these come under the cap. */
  removals: Removal[];
}

/** With `isWhole` false, history proves nothing about what it lacks, so it only adds. */
export function correctionsFor(
  definition: string,
  { subjects: stored, checks }: Stored,
  rebuilt: ReadonlyMap<string, Subject>,
  { isWhole, now }: { isWhole: boolean; now: EventTime },
): Corrections {
  const corrections: Corrections = { facts: [], removals: [] };
  // What the definition took over stems from inbox or crawl records that bear its predecessor's name.
  const isInherited = (id: string): boolean => {
    const subject = stored.get(id);
    return subject !== undefined && ofKind(saidBy(subject, [definition]), 'succession').length > 0;
  };
  for (const [id, { ref }] of new Map([...rebuilt, ...stored])) {
    const [before, after] = [stored.get(id), rebuilt.get(id)];
    let statements = after?.statements ?? [];
    if (isWhole && before && ref.type !== 'check' && !isInherited(id)) {
      const had = saidBy(before, [definition]);
      const standing = standingOf(before, definition);
      if (standing && !(after && standingOf(after, definition))) {
        corrections.removals.push({ ref, reason: 'NOT_IN_HISTORY', at: standing.seenAt });
        // Its entity stays as it is until the removal is made.
        statements = [
          ...ofKind(had, 'description'),
          ...ofKind(had, 'lineage'),
          ...ofKind(statements, 'usage'),
        ];
      }
      // What is gone stays marked so, in case the sinks have yet to hear of it.
      if (ofKind(statements, 'description').length === 0)
        statements = unite([...statements, ...ofKind(had, 'removed')]);
      const revision = Math.max(now, revisionOf(before.statements) + 1);
      statements = correction(definition, had, withScopeKept(had, statements, definition), revision);
    }
    if (statements.length > 0) corrections.facts.push({ id, ref, statements });
  }
  for (const [id, { ref, runs }] of isWhole ? checks : []) {
    if (isInherited(id)) continue;
    const found = new Set(rebuilt.get(id)?.statements.flatMap(({ seen }) => seen.map(({ run = '' }) => run)));
    const gone = runs.filter((run) => !found.has(run));
    if (gone.length > 0) corrections.removals.push({ ref, reason: 'NOT_IN_HISTORY', runs: gone });
  }
  return corrections;
}

/** A scope is emptied only by a subject that has lineage, if only none. */
function withScopeKept(had: Statement[], has: Statement[], definition: string): Statement[] {
  if (ofKind(had, 'lineage').length === 0 || ofKind(has, 'lineage').length > 0) return has;
  return [...has, statement({ kind: 'lineage', definition, inputs: [], outputs: [] }, { at: 0 })];
}
