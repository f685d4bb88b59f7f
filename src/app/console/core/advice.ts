/** Which gaps still ask for action. A gap stays until something shows that it is mended: time alone shows nothing. */
import { groupBy } from '../../../model/collections.js';
import type { Finding, LoggedGap } from './gap-log.js';
import type { Knowledge } from './knowledge.js';
import { isInForce } from './remedies.js';

/** Newest first. */
export function standingGaps(known: Knowledge): Finding[] {
  const mendingOf = mendingIn(known);
  return known.runs.gaps.latest().flatMap((logged) => (mendingOf(logged) ? [] : logged.finding));
}

/** Makes a function that says why a gap needs no more action, if that is so. */
export function mendingIn(known: Knowledge): (logged: LoggedGap) => string | undefined {
  const { definitions, live } = known;
  const isSettled = live?.letters.settlement();
  let isUnignored: ((gap: Finding) => boolean) | undefined;
  return ({ finding, run, mended }) => {
    if (mended) return mended;
    if (!run?.dryRun && isSettled?.(finding)) return 'Its dead letters have been sent again or dismissed.';
    if (run && !definitions.some(({ name }) => name === run.definition))
      return 'Its definition is no longer in the configuration.';
    if (finding.code === 'IGNORED_NAMESPACE' && (isUnignored ??= unignoredIn(known))(finding))
      return 'The namespace is no longer ignored. Its datasets come with their next events, or with a replay.';
    return undefined;
  };
}

/** A gap does not name the pattern that ignored its namespace. The omissions in that namespace do. */
function unignoredIn({ runs, definitions }: Knowledge): (gap: Finding) => boolean {
  const ignored = runs.omissions.named().filter(({ rules }) => rules[0]?.key === 'ignoredNamespaces');
  const byNamespace = groupBy(ignored, ({ source, ref }) => `${source.name} ${ref?.namespace}`);
  return ({ source, subject }) =>
    byNamespace
      .get(`${source.name} ${subject}`)
      ?.flatMap(({ rules }) => rules)
      .every((rule) => rule.key !== 'ignoredNamespaces' || !isInForce(rule, source.name, definitions)) ??
    false;
}
