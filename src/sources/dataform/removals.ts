import type { Survey } from '../../engine/runs/sweep.js';
import type { CrawlSummary } from '../../model/crawl.js';
import type { Removal } from '../../model/removal.js';
import { ActionPart } from '../../model/statement.js';
import { environmentOf, labelOf, LOCAL } from '../../model/environment.js';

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
