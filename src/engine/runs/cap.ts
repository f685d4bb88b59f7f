/** The cap on removals, which keeps one event, clock or cut-down file from emptying the catalog. It is pure. */
import { distinctBy } from '../../model/collections.js';
import { gap } from '../../model/gaps.js';
import type { Ref } from '../../model/ref.js';
import { type Removal, removalKey } from '../../model/removal.js';
import { environmentOf, labelOf, LOCAL } from '../../model/environment.js';
import { type Definition, takesSnapshots } from '../definition.js';
import type { Decision, Sizes } from '../records.js';
import { type Book, reportIdOf, type Run } from './book.js';
import { stillDue, type Survey } from './sweep.js';

/** These two hold where `maxRemovalsPerRun` is not stated. */
const DEFAULT_MAX_REMOVALS = 100;
const FEW_REMOVALS = 10;

export interface Proposal {
  run: Run;
  removals: Removal[];
  surveyed: Survey;
}

/** Over the cap, only what a person has approved goes, and the rest is held. */
export function underCap(
  { run, removals, surveyed }: Proposal,
  book: Book,
  definition: Definition,
): Decision {
  const { approved = [] } = run;
  const approvedKeys = new Set(approved.map(removalKey));
  const unapproved = distinctBy(
    removals.filter((removal) => !approvedKeys.has(removalKey(removal))),
    removalKey,
  );
  const standing = [...surveyed.values()].filter((one) => one.standing && one.retired.length === 0);
  const now = countByGroup(standing, definition);
  // A crawl or a snapshot may bring as many new subjects as it lacks old ones. So it is measured against the last one.
  const before = Object.fromEntries(
    Object.entries(now).map(([group, count]) => [group, Math.min(count, book.sizes?.[group] ?? count)]),
  );
  const listed = sizesListed(run, surveyed, definition);
  const objection = unapproved.length > 0 && objectionTo(unapproved, run, listed ? before : now, definition);

  const allowed = objection ? removals.filter((removal) => approvedKeys.has(removalKey(removal))) : removals;
  const message = `${unapproved.length} removals are held back; ${objection}`;
  return {
    removals: distinctBy([...allowed, ...stillDue(approved, surveyed)], removalKey),
    held: objection ? unapproved : [],
    gaps: objection ? [gap('REMOVAL_LIMIT_EXCEEDED', reportIdOf(run), message)] : [],
    sizes: objection ? before : { ...before, ...listed },
  };
}

function objectionTo(removals: Removal[], run: Run, had: Sizes, definition: Definition): string | undefined {
  if (isEmpty(run)) return 'the input is empty';
  const going = Object.entries(countByGroup(removals, definition));
  const shareOf = ([group, count]: [string, number]): number => count / (had[group] ?? Infinity);

  for (const { name, actions } of run.summary?.environments ?? []) {
    const entry = going.find(([group]) => group === actionsOf(name));
    if (entry && actions === 0) return `${name} is empty`;
    // A project that was compiled locally has a guessed name, which another project may have too.
    if (entry && name.split('/')[1] === LOCAL && entry[1] > 1 && shareOf(entry) >= 1)
      return `it has none of the actions of ${name}. If it is another project, name it with --repository`;
  }

  const { maxRemovalsPerRun } = definition.rules.cleanup;
  const most = maxRemovalsPerRun ?? DEFAULT_MAX_REMOVALS;
  if (removals.length > most) return `maxRemovalsPerRun is ${most}`;
  if (maxRemovalsPerRun !== undefined) return undefined;
  const [group] = going.find((entry) => entry[1] > FEW_REMOVALS && shareOf(entry) > 0.5) ?? [];
  return group && `that is over half of the ${had[group]} ${group}`;
}

function isEmpty({ summary, members }: Run): boolean {
  return summary ? summary.environments.every(({ actions }) => actions === 0) : members?.length === 0;
}

/** How much a crawl or a snapshot lists. Other runs list nothing. */
function sizesListed(
  { kind, summary, members = [] }: Run,
  surveyed: Survey,
  definition: Definition,
): Sizes | undefined {
  if (summary) {
    const complete = summary.environments.filter(({ isComplete }) => isComplete);
    return Object.fromEntries(complete.map(({ name, actions }) => [actionsOf(name), actions]));
  }
  if (kind !== 'batch' || !takesSnapshots(definition)) return undefined;
  return countByGroup(
    members.flatMap((id) => surveyed.get(id) ?? []),
    definition,
  );
}

function countByGroup(subjects: readonly { ref: Ref }[], definition: Definition): Sizes {
  const counts: Sizes = {};
  for (const group of subjects.flatMap(({ ref }) => groupsOf(ref, definition)))
    counts[group] = (counts[group] ?? 0) + 1;
  return counts;
}

/** Jobs also count by themselves: a definition that loses every job has lost its lineage, however many tables stay. */
function groupsOf({ type, namespace }: Ref, { dataform }: Definition): string[] {
  if (type === 'check') return [];
  if (!dataform) return [`${type}s`, 'jobs and datasets'];
  return [type === 'job' ? actionsOf(labelOf(environmentOf(namespace))) : 'datasets'];
}

function actionsOf(environment: string): string {
  return `actions of ${environment}`;
}
