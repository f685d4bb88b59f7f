/** The cap on removals, which keeps one event, clock or cut-down file from emptying the catalog. It is pure. */
import { distinctBy } from '../../model/collections.js';
import { gap } from '../../model/gaps.js';
import { type Ref, subjectId } from '../../model/ref.js';
import { type Removal, removalKey } from '../../model/removal.js';
import { type Definition, takesSnapshots } from '../definition.js';
import type { RunState, Decision, Run, Sizes } from '../records.js';
import { reportIdOf } from './state.js';
import { stillDue } from './sweep.js';
import type { Survey, Surveyed } from '../survey.js';

/** These two hold where `maxRemovalsPerRun` is not stated. */
export const DEFAULT_MAX_REMOVALS = 100;
const FEW_REMOVALS = 10;

export interface Proposal {
  run: Run;
  removals: Removal[];
  surveyed: Survey;
}

/** Over the cap, only what a person has approved goes, and the rest is held. */
export function underCap(
  { run, removals, surveyed }: Proposal,
  state: RunState,
  definition: Definition,
): Decision {
  const { approved = [] } = run;
  const approvedKeys = new Set(approved.map(removalKey));
  // A temporary table that came and went before it was written takes nothing out of the catalog.
  const shortLived = new Set(state.drops.filter((drop) => drop.isShortLived).map(({ subject }) => subject));
  const isExempt = (removal: Removal): boolean =>
    approvedKeys.has(removalKey(removal)) ||
    (removal.reason === 'DROPPED' && shortLived.has(subjectId(removal.ref)));
  const unapproved = distinctBy(
    removals.filter((removal) => !isExempt(removal)),
    removalKey,
  );
  const now = countByGroup(standingIn(surveyed, shortLived), definition);
  // A crawl or a snapshot may bring as many new subjects as it lacks old ones. So it is measured against the last one.
  const before = Object.fromEntries(
    Object.entries(now).map(([group, count]) => [group, Math.min(count, state.sizes?.[group] ?? count)]),
  );
  const listed = sizesListed(run, surveyed, definition);
  const objection = unapproved.length > 0 && objectionTo(unapproved, run, listed ? before : now, definition);

  const allowed = objection ? removals.filter(isExempt) : removals;
  const message = `${unapproved.length} removals are held back; ${objection}`;
  return {
    removals: distinctBy([...allowed, ...stillDue(approved, surveyed)], removalKey),
    held: objection ? unapproved : [],
    gaps: objection ? [gap('REMOVAL_LIMIT_EXCEEDED', reportIdOf(run), message)] : [],
    sizes: objection ? before : { ...before, ...listed },
  };
}

function objectionTo(removals: Removal[], run: Run, had: Sizes, definition: Definition): string | undefined {
  const counts = countByGroup(removals, definition);
  const objection = run.summary
    ? definition.source.crawls?.objection(run.summary, counts, had)
    : run.members?.length === 0 && 'the input is empty';
  if (objection) return objection;

  const { maxRemovalsPerRun } = definition.rules.cleanup;
  const most = maxRemovalsPerRun ?? DEFAULT_MAX_REMOVALS;
  if (removals.length > most) return `maxRemovalsPerRun is ${most}`;
  if (maxRemovalsPerRun !== undefined) return undefined;
  const [group] =
    Object.entries(counts).find(
      ([name, count]) => count > FEW_REMOVALS && count > (had[name] ?? Infinity) / 2,
    ) ?? [];
  return group && `that is over half of the ${had[group]} ${group}`;
}

/** How much a crawl or a snapshot lists. Other runs list nothing. */
function sizesListed(
  { kind, summary, members = [] }: Run,
  surveyed: Survey,
  definition: Definition,
): Sizes | undefined {
  if (summary) return definition.source.crawls?.sizes(summary);
  if (kind !== 'batch' || !takesSnapshots(definition)) return undefined;
  return countByGroup(
    members.flatMap((id) => surveyed.get(id) ?? []),
    definition,
  );
}

function* standingIn(surveyed: Survey, shortLived: ReadonlySet<string>): Generator<Surveyed> {
  for (const [id, one] of surveyed)
    if (one.standing && one.retired.length === 0 && !shortLived.has(id)) yield one;
}

function countByGroup(subjects: Iterable<{ ref: Ref }>, definition: Definition): Sizes {
  const counts: Sizes = {};
  for (const { ref } of subjects) {
    for (const group of ref.type === 'check' ? [] : definition.source.groupsOf(ref))
      counts[group] = (counts[group] ?? 0) + 1;
  }
  return counts;
}
