import { Sizes } from '../../engine/records.js';
import type { Survey } from '../../engine/survey.js';
import type { CrawlSummary } from '../../model/crawl.js';
import { environmentOf, labelOf, LOCAL } from '../../model/environment.js';
import { Ref } from '../../model/ref.js';
import type { Removal } from '../../model/removal.js';
import { ActionPart } from '../../model/statement.js';

/**
 * What a whole crawl is proof of. An action that a completely read environment lacks loses its routine,
 * statement and flows at once. Its entity, and the actions of environments that are no longer read, wait
 * for `cleanupOptions`. Age is that of the last crawl to see the action, so nothing live ever grows old.
 */
export function crawlRemovals(surveyed: Survey, { at, environments, cleanup }: CrawlSummary): Removal[] {
  const complete = new Set(environments.filter(({ isComplete }) => isComplete).map(({ name }) => name));
  return [...surveyed.values()].flatMap(({ ref, standing, retired }): Removal | [] => {
    if (ref.type !== 'job' || !standing || standing.seenAt >= at) return [];
    const environment = environmentOf(ref.namespace);
    const isMissing = complete.has(labelOf(environment));
    const isForbidden = cleanup?.forbidden?.includes(`${environment.project}/${environment.location}`);
    const wasLookedFor = isMissing || (!cleanup?.isLocal && environment.location !== LOCAL && !isForbidden);
    const due = cleanup && wasLookedFor && standing.seenAt <= cleanup.before ? cleanup : undefined;
    if (due?.entities) return { ref, reason: 'STALE', at };
    const parts = ActionPart.options.filter((part) => (isMissing || due?.[part]) && !retired.includes(part));
    return parts.length > 0 ? { ref, reason: isMissing ? 'MISSING_FROM_CRAWL' : 'STALE', at, parts } : [];
  });
}

/** The cap measures the actions of each environment by themselves. */
export function groupsOf({ type, namespace }: Ref): string[] {
  return [type === 'job' ? actionsOf(labelOf(environmentOf(namespace))) : 'datasets'];
}

export function sizesListed({ environments }: CrawlSummary): Sizes {
  const complete = environments.filter(({ isComplete }) => isComplete);
  return Object.fromEntries(complete.map(({ name, actions }) => [actionsOf(name), actions]));
}

export function objectionTo({ environments }: CrawlSummary, going: Sizes, had: Sizes): string | undefined {
  if (environments.every(({ actions }) => actions === 0)) return 'the input is empty';
  for (const { name, actions } of environments) {
    const count = going[actionsOf(name)] ?? 0;
    if (count > 0 && actions === 0) return `${name} is empty`;
    // A project that was compiled locally has a guessed name, which another project may have too.
    if (name.split('/')[1] === LOCAL && count > 1 && count >= (had[actionsOf(name)] ?? Infinity))
      return `it has none of the actions of ${name}. If it is another project, name it with --repository`;
  }
  return undefined;
}

function actionsOf(environment: string): string {
  return `actions of ${environment}`;
}
